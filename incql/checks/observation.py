"""`QualityObservation`: the evidence that a run gives for one assertion."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from datetime import date, datetime
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

from attrs import field, frozen

from incql.checks.assertion import QualityAssertion
from incql.checks.enums import QualityObservationStatus
from incql.checks.trends import Trend
from incql.ir.diagnostics import ExecutionDiagnostic, SemanticTarget, Severity

# The diagnostic of a check that had no row to look at.
EMPTY_SCOPE = "scope.empty"
# That of one which failed above `warn_above`, and within `tolerate`.
ONLY_WARNS = "check.only_warns"

_RATIO_DIGITS = Context(prec=18)
_READERS: dict[str, Callable[[str], Any]] = {
    "count": int,
    "integer": int,
    "decimal": Decimal,
    "ratio": float,
    "float": float,
    "boolean": lambda text: text == "true",
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
}


@frozen
class QualityMetric:
    """One named figure of an observation.

    `value` is text, so that no digit is lost; `unit` says how to read it.
    """

    name: str
    value: str
    unit: str

    @classmethod
    def count(cls, name: str, value: int) -> QualityMetric:
        return cls(name, str(value), "count")

    @classmethod
    def ratio(cls, name: str, part: int, whole: int) -> QualityMetric:
        """A share, which is 0 of nothing."""
        return cls(name, plain_digits(Fraction(part, whole or 1)), "ratio")


def plain_digits(number: Fraction | float) -> str:
    """A number with no exponent, and with a point if it is finite."""
    if isinstance(number, Fraction):
        digits = _RATIO_DIGITS.divide(Decimal(number.numerator), Decimal(number.denominator))
    elif math.isfinite(number):
        digits = Decimal(repr(number))
    else:
        return "NaN" if math.isnan(number) else repr(number)
    text = f"{digits:f}"
    return text if "." in text else f"{text}.0"


@frozen
class Violation:
    """The address of one failure. What the source cannot tell is None.

    `column` labels `observed`: a column's name, or the expression that was computed from `cells`.
    `whole_row` has every cell of the row as text, in a run with `whole_rows`.
    """

    row: int | None = None
    file: str | None = None
    line: int | None = None
    key: dict[str, str | None] | None = None
    column: str | None = None
    expected: str | None = None
    observed: str | None = None
    cells: dict[str, str | None] | None = None
    whole_row: dict[str, str | None] | None = field(default=None, repr=False)


@frozen
class QualityObservation:
    observation_id: str
    target: SemanticTarget
    assertion: QualityAssertion
    status: QualityObservationStatus
    execution_observation_ids: list[str] = field(factory=list)
    metrics: list[QualityMetric] = field(factory=list)
    diagnostics: list[ExecutionDiagnostic] = field(factory=list)
    violations: list[Violation] = field(factory=list)
    # There are more violations than are listed.
    reports_truncated: bool = False
    # A budget stopped the check before it had seen every row.
    work_truncated: bool = False
    # Cell values were withheld, so an `observed` of None need not mean null.
    redacted: bool = False
    redacted_sample_refs: list[str] = field(factory=list)
    evidence_refs: list[str] = field(factory=list)
    # Of a check on anomalies: the latest periods, for the groups that fail and the largest.
    trends: list[Trend] = field(factory=list, repr=False)

    @property
    def passed(self) -> bool:
        return self.status is QualityObservationStatus.Passed

    @property
    def only_warns(self) -> bool:
        """Whether it failed above `warn_above` and within `tolerate`, and so as a warning."""
        return any(each.code == ONLY_WARNS for each in self.diagnostics)

    @property
    def severity(self) -> Severity:
        """That of its assertion, but at most a warning where it only warns."""
        stated = self.assertion.severity
        return Severity.Warning if self.only_warns and stated is Severity.Error else stated

    def metric(self, name: str) -> Any:
        """The metric's typed value, or None where it is absent."""
        for metric in self.metrics:
            if metric.name == name:
                try:
                    return _READERS.get(metric.unit, str)(metric.value)
                except ValueError:  # A date that Python cannot hold, such as infinity.
                    return metric.value
        return None


def known_in_words(metric: Callable[[str], int | None]) -> str:
    """How violations compare with the known ones, given the count of each name."""
    return ", ".join(f"{metric(f'{n}_count') or 0:,} {n}" for n in ("known", "new", "fixed"))


def report_names(observations: Iterable[QualityObservation]) -> list[str]:
    """Each observation's name, numbered where it repeats on a relation: `between:x#2`."""
    seen: dict[tuple[str | None, str], int] = {}
    names = []
    for observation in observations:
        name = observation.assertion.name
        slot = (observation.target.relation, name)
        seen[slot] = seen.get(slot, 0) + 1
        names.append(name if seen[slot] == 1 else f"{name}#{seen[slot]}")
    return names
