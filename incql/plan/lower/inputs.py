"""The cells that aggregates read. One that is NaN or does not convert is a violation."""

from __future__ import annotations

from collections.abc import Sequence

from incql.checks.observation import QualityMetric, plain_digits
from incql.ir import types
from incql.ir.build import (
    NULL,
    TRUE,
    all_of,
    any_of,
    count_where,
    is_present,
)
from incql.ir.printing import shortened
from incql.ir.types import Kind
from incql.plan.bind.aggregates import left_out, with_values
from incql.plan.bind.bound import Bound, tainted
from incql.plan.lower.base import Listing, Marked, Planning
from incql.plan.lower.outcome import Scope
from incql.plan.lower.wording import (
    CELL_LENGTH,
    Shown,
    null_cases,
    taint_cases,
    violating_taints,
)

_UNITS = {
    Kind.INTEGER: "integer",
    Kind.DECIMAL: "decimal",
    Kind.FLOAT: "float",
    Kind.BOOLEAN: "boolean",
}


def value_metric(name: str, value: Bound, text: str) -> QualityMetric:
    """The metric of an aggregate, from the engine's text of it."""
    shown = Shown.of(value).read(shortened(text, CELL_LENGTH)) or ""
    if value.is_float:
        return QualityMetric(name, plain_digits(float(shown)), "float")
    unit = value.type.name if value.type.is_temporal else _UNITS.get(value.type.kind, "text")
    return QualityMetric(name, shown, unit)


class AggregateInputs:
    def __init__(self, planning: Planning, scope: Scope, inputs: Sequence[Bound]) -> None:
        self._planning = planning
        assertion = planning.assertion
        read, skipped = with_values(inputs), Bound(NULL, types.NULL_TYPE, *left_out(inputs))
        own = [
            *taint_cases(violating_taints(skipped, assertion), TRUE),
            *null_cases(read, assertion),
        ]
        self.cases = [*scope.cases, *(case.only(scope.inside) for case in own)]
        self.fault = any_of(scope.doubt, all_of(scope.inside, any_of(*(c.when for c in own))))
        self.reads_values = bool(read)
        self.tallies = {
            "faults": count_where(self.fault),
            "null_count": count_where(all_of(scope.inside, any_of(*(e.missing() for e in read)))),
            "nan_count": count_where(all_of(scope.inside, tainted(skipped.nans))),
            "with_values": count_where(
                all_of(scope.inside, any_of(*(is_present(e.comparable()) for e in read)))
            ),
        }

    @property
    def faulty_rows(self) -> Marked:
        return Marked(self._planning.relation.node, self.fault, self.cases)

    def listings(self, faults: int, limit: int) -> list[Listing]:
        planning = self._planning
        key = planning.labelled(planning.assertion.group_by) | planning.row_key()
        return [planning.listing(self.faulty_rows, key, limit)] if faults else []
