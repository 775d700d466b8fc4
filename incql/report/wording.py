"""Observations in words, for every format that people read."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.observation import QualityObservation, Violation, known_in_words
from incql.ir.diagnostics import ExecutionDiagnostic, Severity
from incql.ir.printing import counted, quote, shortened

# Errors come before failures, because they hide whatever their checks would have found.
STATUS_ORDER = (Status.Errored, Status.Unsupported, Status.Failed, Status.Skipped, Status.Passed)
_NEEDS_NO_QUOTES = re.compile(r"[-+]?[0-9][0-9.:eET +-]*(?<! )|NaN|-?inf|true|false")
_SHOWN_LENGTH = 80
_WIDEST_PADDING = 44
# The last character of what makes a line of a log a command to GitHub Actions or Azure Pipelines.
_CI_COMMAND = re.compile(r"^(\s*:)(:)|(##(?:vso)?)(\[)", re.MULTILINE)


def printable(text: str) -> str:
    """The text with nothing that a terminal would act on."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def inert_in_logs(text: str) -> str:
    """The text with nothing that a CI runner would take for a command."""
    return _CI_COMMAND.sub(lambda m: f"{m[1] or m[3]}\\u{ord(m[2] or m[4]):04x}", text)


def log_text(lines: Iterable[str]) -> str:
    """The lines as one text, on which neither a terminal nor a CI runner would act."""
    return inert_in_logs("".join(f"{printable(line)}\n" for line in lines))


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


def diagnostic_text(diagnostic: ExecutionDiagnostic) -> str:
    return ("warning: " if diagnostic.severity is Severity.Warning else "") + diagnostic.message


def status_counts(observations: Iterable[QualityObservation]) -> dict[str, int]:
    counts = Counter(observation.status for observation in observations)
    return {status.value: counts[status] for status in Status}


def _metric_text(observation: QualityObservation, name: str) -> str | None:
    metric = next((metric for metric in observation.metrics if metric.name == name), None)
    if metric is None:
        return None
    return (
        f"{int(metric.value):,}"
        if metric.unit in ("count", "integer")
        else shortened(metric.value, _SHOWN_LENGTH)
    )


def _finding(observation: QualityObservation) -> str:
    metric, assertion = observation.metric, observation.assertion
    if metric("group_count") is not None:
        groups, failing = counted(metric("group_count"), "group"), metric("failing_group_count")
        return f"{failing or 0:,} of {groups} failing"
    if (metric("period_count") or 0) > 1:
        return f"{metric('anomaly_count'):,} of {counted(metric('period_count'), 'period')} unusual"
    if metric("distance") is not None and metric("limit") is not None:
        return f"distance {metric('distance'):.3f}, limit {metric('limit'):.3f}"
    if metric("checked_count") is not None:
        rows = counted(metric("checked_count"), "row")
        return f"{metric('violation_count'):,} of {rows}" if metric("violation_count") else rows
    if metric("null_rate") is not None and assertion.max_rate is not None:
        return f"{metric('null_rate') * 100:.4g}% null, at most {assertion.max_rate * 100:.10g}%"
    if metric("observed") is not None:
        return f"observed {_metric_text(observation, 'observed')}"
    sides = [_metric_text(observation, f"{side}_observed") for side in ("left", "right")]
    if all(sides):
        return "left {}, right {}".format(*sides)
    if metric("violation_count"):
        return counted(metric("violation_count"), "violation")
    if metric("left_row_count") is not None and metric("right_row_count") is not None:
        return f"left {metric('left_row_count'):,}, right {metric('right_row_count'):,} rows"
    is_a_count = assertion.kind == "row_count" and assertion.filter is None
    return counted(metric("row_count"), "row") if is_a_count and metric("row_count") else ""


def headline(observation: QualityObservation) -> str:
    """What was found, with the nulls and NaNs that were seen, whatever the status."""
    metric = observation.metric
    nulls = metric("null_key_count") or metric("null_count")
    extras = {
        "duplicate group": metric("duplicate_group_count"),
        "null key" if metric("null_key_count") else "null": nulls,
        "NaN": metric("nan_count"),
    }
    parts = [
        _finding(observation),
        *(counted(count, noun) for noun, count in extras.items() if count),
    ]
    parts += [
        f"{n:,} {how}"
        for how in ("missing", "changed", "extra")
        if (n := metric(f"{how}_row_count"))
    ]
    has_known = metric("known_count") or metric("fixed_count")
    if has_known:
        parts.append(known_in_words(metric))
    if observation.status is Status.Passed and metric(
        "new_count" if has_known else "violation_count"
    ):
        parts.append("tolerated")
    return ", ".join(filter(None, parts))


def place(violation: Violation) -> str:
    if violation.line is not None:
        return f"{violation.file}:{violation.line}"
    row = None if violation.row is None else f"row {violation.row}"
    return " ".join(filter(None, (violation.file, row)))


def cell(text: str | None) -> str:
    if text is None:
        return "null"
    return text if _NEEDS_NO_QUOTES.fullmatch(text) else quote(shortened(text, _SHOWN_LENGTH))


def address_parts(observation: QualityObservation, violation: Violation) -> list[str]:
    """Place, key, column, expected and observed; a part that is not known is empty."""
    key = violation.key or {}
    # A key that is itself the fault is shown once.
    is_the_key = ", ".join(key) == violation.column and violation.row is not None
    is_withheld = observation.redacted and violation.observed is None
    is_cell = observation.assertion.shape != "schema" and (
        violation.column or violation.row is None
    )
    shown = (
        cell(violation.observed)
        if is_cell and not (is_the_key and len(key) > 1)
        else violation.observed
    )
    cells = ", ".join(f"{name}={cell(value)}" for name, value in (violation.cells or {}).items())
    return [
        place(violation),
        "" if is_the_key else ", ".join(f"{name}={cell(value)}" for name, value in key.items()),
        violation.column or "",
        f"expected {violation.expected}" if violation.expected else "",
        "" if is_withheld else f"observed {shown}" + (f" (with {cells})" if cells else ""),
    ]
