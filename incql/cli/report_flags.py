"""The flags that choose the gate and the reports."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from incql.cli.console import say, show, wants_colour
from incql.cli.flags import Flags

if TYPE_CHECKING:
    from incql.checks.gate import GateResult
    from incql.report.observations import Observations

REPORT_FLAGS = (
    click.option(
        "--fail-on",
        type=click.Choice(["require", "error", "warning", "never"]),
        default="error",
        help="The failures that count. Default: error.",
    ),
    click.option(
        "--format",
        "output_format",
        type=click.Choice(["text", "json"]),
        default="text",
        help="What goes to standard output.",
    ),
)


class Reporter:
    def __init__(self, flags: Flags) -> None:
        self._flags = flags
        self._started = time.perf_counter()

    def refuse_overwriting(self, inputs: Sequence[str], outputs: Sequence[str] = ()) -> None:
        """Call it before any work, with the command's inputs and its outputs other than reports."""
        from incql.sources.outputs import refuse_overlap

        refuse_overlap(outputs, inputs)

    def report(self, observations: Observations, gate: GateResult) -> int:
        """Show the run, and give its exit code."""
        from incql.report.json_report import json_report
        from incql.report.terminal import terminal_report

        if self._flags["output_format"] == "json":
            show(json_report(observations, gate))
        else:
            seconds = time.perf_counter() - self._started
            show(terminal_report(observations, gate, seconds=seconds, colour=wants_colour()))
        if gate.outcome == "errored":
            say(gate.reasons[0])
        return gate.exit_code


@contextmanager
def reporting(flags: Flags) -> Iterator[Reporter]:
    """An error that ends the run early still gives a report, where a program will read one."""
    from incql.checks.gate import GateResult
    from incql.ir.errors import IncqlError
    from incql.report.json_report import json_report
    from incql.report.observations import Observations

    try:
        yield Reporter(flags)
    except IncqlError as error:
        if flags["output_format"] == "json":
            gate = GateResult("errored", flags["fail_on"], reasons=(str(error),))
            show(json_report(Observations(diagnostics=[error.diagnostic()]), gate))
        raise
