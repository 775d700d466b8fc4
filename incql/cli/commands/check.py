"""`incql check`."""

from __future__ import annotations

from typing import Any

import click

from incql.cli.flag_help import FlagsByTopic
from incql.cli.flags import given, with_flags
from incql.cli.option_flags import options_in
from incql.cli.reader_flags import READER_FLAGS
from incql.cli.report_flags import REPORT_FLAGS, reporting
from incql.cli.session_flags import SESSION_FLAGS, session_of
from incql.cli.suite_flags import SUITE_FLAGS, suite_of
from incql.cli.violation_flags import VIOLATION_FLAGS
from incql.runtime.options import GivenTo


@click.command("check", cls=FlagsByTopic)
@with_flags(SUITE_FLAGS, VIOLATION_FLAGS, REPORT_FLAGS, READER_FLAGS, SESSION_FLAGS)
def command(**flags: Any) -> int:
    """Observe a suite, report, and gate.

    SUITE is a script or a folder of them. DATA is the relation for blocks that have no FROM.
    """
    from incql.checks.gate import gate

    with reporting(flags) as reporter:
        with session_of(flags) as session:
            suite = suite_of(session, flags)
            reporter.refuse_overwriting(suite.input_paths, [*given(flags, ["violations"]).values()])
            of_gate = options_in(flags, GivenTo.GATE)
            observations = suite.observe(reporter.check_options(), flags["violations"], **of_gate)
        return reporter.report(observations, gate(observations, **of_gate))
