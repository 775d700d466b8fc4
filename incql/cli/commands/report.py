"""`incql report`."""

from __future__ import annotations

from typing import Any

import click

from incql.cli.flags import DEBUG_FLAG, with_flags
from incql.cli.report_flags import REPORT_FLAGS, reporting


@click.command("report")
@click.argument("saved", metavar="RUN.json", type=click.Path(readable=False))
@with_flags(REPORT_FLAGS, [DEBUG_FLAG])
def command(**flags: Any) -> int:
    """Redraw a saved JSON report in other formats.

    It reads no data and no script. The exit code is that of the saved run's gate, unless --fail-on
    or --strict judges the run again.
    """
    from incql.report.formats import saved_outline

    with reporting(flags) as reporter:
        reporter.refuse_overwriting([flags["saved"]])
        return reporter.draw(saved_outline(flags["saved"], flags["fail_on"], flags["strict"]))
