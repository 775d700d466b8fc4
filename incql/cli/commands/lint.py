"""`incql lint`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import click

from incql.cli.console import say, show
from incql.cli.flag_help import FlagsByTopic
from incql.cli.flags import Flags, with_flags
from incql.cli.reader_flags import READER_FLAGS
from incql.cli.run_config import UNSET
from incql.cli.session_flags import SESSION_FLAGS, session_of
from incql.cli.suite_flags import INPUT_FLAGS, inputs_of

if TYPE_CHECKING:
    from incql.session.session import Session
    from incql.syntax.lint import Lint

_LINT_FLAGS = (
    *INPUT_FLAGS,
    click.option("--no-data", is_flag=True, help="Open no relation, so check no column or type."),
)


def _read(session: Session, flags: Flags) -> tuple[Lint, str]:
    """The lint of the suite that `incql check` would run, and what that suite is, in words."""
    from incql.ir.printing import counted
    from incql.runtime.run import clock_of
    from incql.session.session import runner_of
    from incql.syntax.lint import Lint

    inputs = inputs_of(session, flags)
    lint = Lint(inputs.relations, flags["params"], clock_of(runner_of(session).options))
    if inputs.scripts is not None:
        lint.read_scripts(session, inputs.scripts)
        return lint, counted(len(inputs.scripts), "script")
    from incql.importers.faults import InvalidCheckError
    from incql.session.importing import add_rule_file

    try:
        if (rule_file := inputs.rule_file(flags)) is None:
            lint.read_rules(inputs.stored_rules(session, flags), [])
        else:
            lint.read_with(partial(add_rule_file, session, rule_file))
    except InvalidCheckError as error:
        lint.read_rules([], error.faults)
        lint.unchecked["columns, types and repeats, until the rule set loads"] = None
    return lint, "the rule set"


@click.command("lint", cls=FlagsByTopic)
@with_flags(_LINT_FLAGS, READER_FLAGS, SESSION_FLAGS)
def command(**flags: Any) -> int:
    """List a suite's faults, without running a check.

    It finds unknown checks and columns, wrong types, unused names and repeated checks. SUITE and
    DATA are as for `incql check`. The exit code is 1 if there is a fault.
    """
    from incql.ir.printing import counted
    from incql.report.wording import log_text
    from incql.session.session import runner_of

    flags[UNSET] = []
    with session_of(flags) as session:
        lint, suite = _read(session, flags)
        if not flags["no_data"] and lint.program.jobs:
            with runner_of(session).run(relations=lint.relations_by_name()) as run:
                lint.bind(run)
    lines = [line for fault in lint.faults for line in fault.text.split("\n")]
    total = counted(len(lint.faults), "fault") if lines else "no faults"
    for what in dict.fromkeys([*map(str, flags[UNSET]), *lint.unchecked]):
        say(f"not checked: {what}")
    show(log_text([*lines, f"{total} in {suite}"]))
    return int(bool(lines))
