"""`incql explain`."""

from __future__ import annotations

from typing import Any

import click

from incql.cli.console import show
from incql.cli.flag_help import FlagsByTopic
from incql.cli.flags import with_flags
from incql.cli.option_flags import options_in
from incql.cli.reader_flags import READER_FLAGS
from incql.cli.session_flags import SESSION_FLAGS, session_of
from incql.cli.suite_flags import SUITE_FLAGS, suite_of
from incql.runtime.options import GivenTo


@click.command("explain", cls=FlagsByTopic)
@with_flags(SUITE_FLAGS, READER_FLAGS, SESSION_FLAGS)
def command(**flags: Any) -> int:
    """Show a suite's plan and its SQL, without running a check."""
    from incql.report.wording import log_text

    with session_of(flags) as session:
        explanation = suite_of(session, flags).explain(options_in(flags, GivenTo.CHECKS))
    show(log_text(explanation.text.split("\n")))
    return 0 if explanation.is_complete else 2
