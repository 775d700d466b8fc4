"""`incql history`."""

from __future__ import annotations

from typing import Any

import click

from incql.cli.console import say, show
from incql.cli.flags import DEBUG_FLAG, Flags, given, with_flags
from incql.cli.run_config import run_config_of

# The flags that each action takes.
_ACTIONS = {
    "list": ("format", "output", "last"),
    "accept": ("select",),
    "prune": ("before", "keep"),
}
_FLAGS = (
    click.argument("words", metavar="[list|accept|prune] [LOCATION]", nargs=-1),
    click.option("--history", metavar="LOCATION", help="The same as LOCATION."),
    click.option("--run-config", metavar="NAME", help="Take the history from this run config."),
    click.option("--format", type=click.Choice(("text", "json")), help="Default: text."),
    click.option("--output", metavar="FILE", help="Also write a page of trends, or a .json."),
    click.option("--last", type=click.IntRange(1), metavar="N", help="List only the last N runs."),
    click.option(
        "--select",
        metavar="NAME",
        multiple=True,
        help="Accept only the checks with this name, or of this relation:NAME.",
    ),
    click.option("--before", metavar="DATE", help="Prune the periods before this one."),
    click.option("--keep", type=click.IntRange(1), metavar="N", help="Prune all but N periods."),
    DEBUG_FLAG,
)


@click.command("history")
@with_flags(_FLAGS)
def command(**flags: Any) -> int:
    """List recorded runs and their changes, accept or prune.

    LOCATION is a SQLite file or a postgresql:// URL; by default, the history of incql.toml.
    `accept` makes the changed schema or level of each check's last run the normal one.
    """
    words = list(flags["words"])
    action = next((word for word in words if word in _ACTIONS), "list")
    locations = [word for word in (*words, flags["history"]) if word not in (action, None)]
    if locations[1:]:
        raise click.UsageError("give one LOCATION, after list, accept or prune")
    for other, names in _ACTIONS.items():
        for name in given(flags, names) if other != action else ():
            raise click.UsageError(f"--{name} goes with `incql history {other}`")
    location = locations[0] if locations else _configured(flags)
    {"list": _list, "accept": _accept, "prune": _prune}[action](location, flags)
    return 0


def _configured(flags: Flags) -> str:
    from incql.storage.installation import nearest_installation

    config = run_config_of({**flags, "suite": None})[1] if nearest_installation() else None
    if config is None or not config.options.get("history"):
        raise click.UsageError("give a LOCATION, or set `history` in incql.toml")
    return str(config.options["history"])


def _list(location: str, flags: Flags) -> None:
    from incql.history.database import sqlite_path
    from incql.history.timeline import read_timeline
    from incql.outputs.files import refuse_overlap, write_text
    from incql.report.history import history_json, history_page, history_text

    timeline, last = read_timeline(location), flags["last"]
    if (output := flags["output"]) is not None:
        refuse_overlap([output], list(filter(None, [sqlite_path(location)])))
        if not output.lower().endswith((".html", ".htm", ".json")):
            raise click.UsageError("--output takes a file that ends in .html or .json")
        is_json = output.lower().endswith(".json")
        write_text(output, history_json(timeline, last) if is_json else history_page(timeline))
    show((history_json if flags["format"] == "json" else history_text)(timeline, last))


def _accept(location: str, flags: Flags) -> None:
    from incql.history.timeline import accept
    from incql.report.wording import log_text

    accepted = accept(location, flags["select"])
    for each in accepted:
        said = f"accepted {each.name} on {each.relation}, as of {each.period.isoformat()}"
        show(log_text([said]))
    if not accepted:
        say("nothing to accept: no last run found a changed schema or an anomaly")


def _prune(location: str, flags: Flags) -> None:
    from incql.history.timeline import prune
    from incql.ir.literals import parse_moment
    from incql.ir.printing import counted

    if len(given(flags, _ACTIONS["prune"])) != 1:
        raise click.UsageError("give --before DATE or --keep N")
    before: Any = flags["before"] and parse_moment(flags["before"])
    if flags["before"] is not None and not before:
        raise click.UsageError("--before takes a date such as 2026-01-31")
    show(f"removed {counted(prune(location, before, flags['keep']), 'run')}\n")
