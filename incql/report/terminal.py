"""The report for a terminal or a CI log."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.gate import GateResult
from incql.checks.observation import QualityObservation, report_names
from incql.ir.diagnostics import ExecutionDiagnostic, Severity
from incql.report.observations import Observations
from incql.report.wording import STATUS_ORDER, address_parts, headline, printable, status_counts

_RED, _GREEN, _YELLOW, _DIM = "31;1", "32", "33", "2"
_INDENT = " " * 8
_WIDEST_PADDING = 44


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Rows of cells as lines. A column with no text takes no room."""
    cleaned = [[printable(text) for text in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cleaned, strict=True)]
    return [
        "  ".join(
            text.ljust(min(width, _WIDEST_PADDING))
            for text, width in zip(row, widths, strict=True)
            if width
        ).rstrip()
        for row in cleaned
    ]


class _Report:
    def __init__(self, observations: Observations, gate: GateResult, colour: bool) -> None:
        self._observations = observations
        self._gate = gate
        self._colour = colour
        self._counting = set(map(id, gate.failures))
        self._said_once = set(observations.diagnostics)

    def paint(self, text: str, code: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self._colour else text

    def _status(self, observation: QualityObservation) -> str:
        status = observation.status
        if status is Status.Passed:
            return self.paint("passed ", _GREEN)
        is_mild = status is Status.Skipped or (
            status is Status.Failed and id(observation) not in self._counting
        )
        return self.paint(status.upper().ljust(7), _YELLOW if is_mild else _RED)

    def _row(self, observation: QualityObservation, name: str) -> list[str]:
        found, location = headline(observation), observation.assertion.location
        if observation.status is Status.Failed and id(observation) not in self._counting:
            found += f" ({observation.assertion.severity}; does not fail the gate)"
        rule = f"{location.file}:{location.line}" if location else ""
        return [observation.target.relation or "", name, found, rule]

    def _diagnostic(self, diagnostic: ExecutionDiagnostic) -> str:
        if diagnostic.severity is Severity.Warning:
            return f"{self.paint('warning:', _YELLOW)} {printable(diagnostic.message)}"
        return printable(diagnostic.message)

    def _details(self, observation: QualityObservation) -> Iterator[str]:
        yield from (
            self._diagnostic(d) for d in observation.diagnostics if d not in self._said_once
        )
        if observation.status is not Status.Failed:
            return
        yield from aligned(
            [address_parts(observation, violation) for violation in observation.violations]
        )
        if observation.reports_truncated and observation.violations:
            yield self.paint("… and more", _DIM)
        if observation.assertion.advice:
            yield f"advice: {printable(observation.assertion.advice)}"

    def lines(self) -> Iterator[str]:
        named = zip(self._observations, report_names(self._observations), strict=True)
        ordered = sorted(named, key=lambda pair: STATUS_ORDER.index(pair[0].status))
        heads = aligned([self._row(observation, name) for observation, name in ordered])
        for (observation, _), head in zip(ordered, heads, strict=True):
            yield f"{self._status(observation)} {head}"
            yield from (_INDENT + line for line in self._details(observation))
        for diagnostic in self._observations.diagnostics:
            relation = diagnostic.target and diagnostic.target.relation
            note = "note: " if diagnostic.severity is Severity.Info else ""
            yield (
                note
                + self._diagnostic(diagnostic)
                + (f" ({printable(relation)})" if relation else "")
            )


def terminal_report(
    observations: Observations,
    gate: GateResult,
    *,
    seconds: float | None = None,
    colour: bool = False,
) -> str:
    report = _Report(observations, gate, colour)
    counts = status_counts(observations)
    summary = ", ".join(
        f"{n:,} {status}" for status, n in counts.items() if n or status in ("passed", "failed")
    )
    took = "" if seconds is None else f" in {seconds:.1f} s"
    verdict = report.paint(f"gate {gate.outcome}", _GREEN if gate else _RED)
    return (
        "\n".join([*report.lines(), f"{summary}{took}; {verdict} (exit code {gate.exit_code})"])
        + "\n"
    )
