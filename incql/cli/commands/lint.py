"""`incql lint`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from incql.cli.console import say, show
from incql.cli.flags import Flags, split_pairs, with_flags
from incql.cli.reader_flags import READER_FLAGS
from incql.cli.session_flags import SESSION_FLAGS, relation_of, session_of
from incql.cli.suite_flags import _is_script, _run_config_name, _run_config_of, _stored_rules

if TYPE_CHECKING:
    from incql.session.session import Session
    from incql.syntax.lint import Lint

_LINT_FLAGS = (
    click.argument("suite", required=False),
    click.argument("data", required=False),
    click.option(
        "--run-config", metavar="NAME", help="The run config of a table of rules, or of incql.toml."
    ),
    click.option("--fingerprint", metavar="HASH", help="Lint this rule set, not the latest."),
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


def _read(session: Session, flags: Flags) -> tuple[Lint, str]:
    """The lint of the suite that `incql check` would run, and what that suite is, in words."""
    from incql.report.wording import counted
    from incql.syntax.lint import Lint
    from incql.syntax.program import DATA
    from incql.syntax.suites import scripts_at

    _, config = _run_config_of(flags)
    suite = config.checks_location if config else flags["suite"]
    data = flags["data"] or (config and config.input)
    named = {**(config.relations if config else {}), **flags["named_data"]}
    locations = named | ({DATA: data} if data else {})
    lint = Lint(
        {n: relation_of(session, at, flags) for n, at in locations.items()}, flags["params"]
    )
    asks_for_version = flags["fingerprint"] or not (config or _run_config_name(flags) == "default")
    if _is_script(suite) and not asks_for_version:
        scripts = scripts_at(suite)
        lint.read_scripts(session, scripts)
        return lint, counted(len(scripts), "script")
    from incql.storage.errors import InvalidCheckError

    try:
        lint.read_rules(_stored_rules(session, flags, config)[0], [])
    except InvalidCheckError as error:
        lint.read_rules([], error.faults)
        lint.unchecked["columns, types and repeats, until the rule set loads"] = None
    return lint, "the rule set"


@click.command("lint")
@with_flags(_LINT_FLAGS, READER_FLAGS, SESSION_FLAGS)
def command(**flags: Any) -> int:
    """List a suite's faults, without running a check.

    It finds unknown checks and columns, wrong types, unused names and repeated checks. SUITE and
    DATA are as for `incql check`. The exit code is 1 if there is a fault.
    """
    from incql.report.wording import counted, inert_in_logs, printable
    from incql.session.linting import lint_columns

    with session_of(flags) as session:
        lint, suite = _read(session, flags)
        if not flags["no_data"]:
            lint_columns(session, lint)
    lines = [printable(line) for fault in lint.faults for line in fault.split("\n")]
    total = counted(len(lint.faults), "fault") if lines else "no faults"
    for what in lint.unchecked:
        say(f"not checked: {what}")
    show(inert_in_logs("\n".join([*lines, f"{total} in {suite}\n"])))
    return int(bool(lines))
