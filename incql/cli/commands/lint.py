"""`incql lint`."""

from __future__ import annotations

from typing import Any

import click

from incql.cli.console import say, show
from incql.cli.flags import Flags, split_pairs, with_flags
from incql.cli.reader_flags import READER_FLAGS
from incql.cli.session_flags import SESSION_FLAGS, relation_of, session_of

_LINT_FLAGS = (
    click.argument("suite", required=False),
    click.argument("data", required=False),
    click.option("--run-config", metavar="NAME", help="With no SUITE, the one of incql.toml."),
    click.option(
        "--data",
        "named_data",
        metavar="NAME=PATH",
        multiple=True,
        callback=split_pairs,
        help="Bind or replace a named relation.",
    ),
    click.option(
        "--param",
        "params",
        metavar="NAME=VALUE",
        multiple=True,
        callback=split_pairs,
        help="Set a parameter.",
    ),
    click.option("--no-data", is_flag=True, help="Open no relation, so check no column or type."),
)


def _suite_and_data(flags: Flags) -> tuple[str, dict[str, str]]:
    from incql.storage.configs import DEFAULT_RUN_CONFIG
    from incql.storage.installation import load_run_config, nearest_installation
    from incql.syntax.program import DATA

    suite, data, named = flags["suite"] or nearest_installation(), flags["data"], {}
    if suite is None:
        raise click.UsageError("give a SUITE: there is no incql.toml in this folder or above it")
    if suite.lower().endswith(".toml"):
        config = load_run_config(flags["run_config"] or DEFAULT_RUN_CONFIG, suite)
        suite, data, named = config.checks_location, data or config.input, dict(config.relations)
    if "://" in suite or suite.lower().endswith((".yml", ".yaml", ".json", ".db", ".sqlite")):
        raise click.UsageError("lint reads .incql scripts; `incql explain` vets stored rules")
    return suite, named | flags["named_data"] | ({} if data is None else {DATA: data})


@click.command("lint")
@with_flags(_LINT_FLAGS, READER_FLAGS, SESSION_FLAGS)
def command(**flags: Any) -> int:
    """List a suite's faults, without running a check.

    It finds unknown checks and columns, wrong types, unused names and repeated checks. The exit
    code is 1 if there is a fault.
    """
    from incql.report.wording import counted, inert_in_logs, printable
    from incql.session.linting import lint_suite
    from incql.syntax.suites import scripts_at

    suite, locations = _suite_and_data(flags)
    with session_of(flags) as session:
        data = {name: relation_of(session, place, flags) for name, place in locations.items()}
        scripts = scripts_at(suite)
        lint = lint_suite(session, scripts, data, flags["params"], reads_data=not flags["no_data"])
    lines = [printable(line) for fault in lint.faults for line in str(fault).split("\n")]
    total = counted(len(lint.faults), "fault") if lines else "no faults"
    for what in lint.unchecked:
        say(f"not checked: {what}")
    show(inert_in_logs("\n".join([*lines, f"{total} in {counted(len(scripts), 'script')}\n"])))
    return int(bool(lines))
