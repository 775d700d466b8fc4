"""`incql report`."""

from __future__ import annotations

from typing import Any

import click

from incql.cli.flags import DEBUG_FLAG, with_flags
from incql.cli.report_flags import FAIL_ON, FORMAT_FLAGS, reporting


@click.command("report")
@click.argument("saved", metavar="RUN.json", type=click.Path(readable=False))
@click.option("--fail-on", type=FAIL_ON, help="Judge the run again. Default: as it was judged.")
@with_flags(FORMAT_FLAGS, [DEBUG_FLAG])
def command(**flags: Any) -> int:
    """Redraw a saved JSON report in other formats.

    It reads no data and no script. The exit code is that of the saved run's gate.
    """
    from incql.report.formats import saved_outline

    with reporting(flags) as reporter:
        reporter.refuse_overwriting([flags["saved"]])
        return reporter.draw(saved_outline(flags["saved"], flags["fail_on"]))
