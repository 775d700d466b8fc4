"""`incql run`."""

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

_PART_FLAGS = (
    click.option("--accepted", metavar="FILE", help="Write the rows that pass to this file."),
    click.option(
        "--quarantined",
        metavar="FILE",
        help="Write the rows that QUARANTINE sets aside.",
    ),
)


@click.command("run", cls=FlagsByTopic)
@with_flags(SUITE_FLAGS, _PART_FLAGS, VIOLATION_FLAGS, REPORT_FLAGS, READER_FLAGS, SESSION_FLAGS)
def command(**flags: Any) -> int:
    """Observe a suite, gate, and then write its outputs.

    It writes the files that the flags name (.csv, .parquet or .jsonl) and those of the script's
    write_… calls, unless the gate does not pass.
    """
    from incql.outputs.files import refuse_irreplaceable

    with reporting(flags) as reporter:
        with session_of(flags) as session:
            suite = suite_of(session, flags)
            writes = suite.writes(flags["accepted"], flags["quarantined"])
            outputs = [*(write.path for write in writes), *given(flags, ["violations"]).values()]
            reporter.refuse_overwriting(suite.input_paths, outputs)
            # Reports come last, when it is too late for one that fails to hold the data back.
            refuse_irreplaceable(flags["report_paths"])
            observations, gate = suite.run(
                reporter.check_options(),
                writes,
                flags["violations"],
                **options_in(flags, GivenTo.GATE),
            )
        return reporter.report(observations, gate)
