"""`incql lint`."""

from __future__ import annotations

from typing import Any

import click

from incql.cli.console import say, show
from incql.cli.flags import split_pairs, with_flags
from incql.cli.reader_flags import READER_FLAGS
from incql.cli.session_flags import SESSION_FLAGS, relation_of, session_of

_LINT_FLAGS = (
    click.argument("suite"),
    click.argument("data", required=False),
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


@click.command("lint")
@with_flags(_LINT_FLAGS, READER_FLAGS, SESSION_FLAGS)
def command(**flags: Any) -> int:
    """List a suite's faults, without running a check.

    It finds unknown checks and columns, wrong types, unused names and repeated checks. The exit
    code is 1 if there is a fault.
    """
    from incql.report.wording import counted, inert_in_logs, printable
    from incql.session.linting import lint_suite
    from incql.syntax.program import DATA
    from incql.syntax.suites import scripts_at

    locations = flags["named_data"] | ({} if flags["data"] is None else {DATA: flags["data"]})
    with session_of(flags) as session:
        data = {name: relation_of(session, place, flags) for name, place in locations.items()}
        scripts = scripts_at(flags["suite"])
        lint = lint_suite(session, scripts, data, flags["params"], reads_data=not flags["no_data"])
    lines = [printable(line) for fault in lint.faults for line in str(fault).split("\n")]
    total = counted(len(lint.faults), "fault") if lines else "no faults"
    for what in lint.unchecked:
        say(f"not checked: {what}")
    show(inert_in_logs("\n".join([*lines, f"{total} in {counted(len(scripts), 'script')}\n"])))
    return int(bool(lines))
