"""The cells that aggregates read. One that is NaN or does not convert is a violation."""

from __future__ import annotations

from collections.abc import Sequence

from incql.checks.observation import QualityMetric, plain_digits
from incql.ir import types
from incql.ir.build import FALSE, TRUE, all_of, any_of, count_where, is_null, is_true, negated
from incql.ir.expressions import Call, Expr, walk
from incql.ir.functions import is_aggregate_call
from incql.ir.types import Kind
from incql.plan.bind.bound import Bound, merged, tainted
from incql.plan.lower.base import Listing, Planning
from incql.plan.lower.evidence import Case, Evidence, Shown, key_texts, row_listing, taint_cases
from incql.plan.lower.outcome import Scope

_COUNTS = ("count", "count_if", "count_distinct", "row_count", "null_rate")
_UNITS = {
    Kind.INTEGER: "integer",
    Kind.DECIMAL: "decimal",
    Kind.FLOAT: "float",
    Kind.BOOLEAN: "boolean",
}


def is_count(expression: Expr) -> bool:
    """Whether its value comes from numbers of rows alone, and so shows no cell."""
    aggregates = [node for node in walk(expression) if is_aggregate_call(node)]
    return bool(aggregates) and all(
        isinstance(a, Call) and a.function in _COUNTS for a in aggregates
    )


def value_metric(name: str, value: Bound, text: str) -> QualityMetric:
    """The metric of an aggregate, from the engine's text of it."""
    shown = Shown.of(value).read(text) or ""
    if value.is_float:
        return QualityMetric(name, plain_digits(float(shown)), "float")
    unit = value.type.name if value.type.is_temporal else _UNITS.get(value.type.kind, "text")
    return QualityMetric(name, shown, unit)


class AggregateInputs:
    def __init__(self, planning: Planning, scope: Scope, inputs: Sequence[Bound]) -> None:
        self._planning = planning
        self._scope = scope
        assertion = planning.assertion
        strays = merged(t.only(is_null(each.value)) for each in inputs for t in each.strays)
        read = [each for each in inputs if each.type != types.NULL_TYPE or each.column]
        nans = merged(t.only(is_null(each.comparable())) for each in read for t in each.all_nans())
        nulls = [
            Case(
                all_of(each.missing(), negated(is_true(tainted(each.all_nans())))),
                each.column,
                "not null",
            )
            for each in read
        ]
        self._cases = taint_cases(strays if assertion.nan_allowed else (*strays, *nans), TRUE)
        self._cases += [] if assertion.null_allowed else nulls
        self.fault = any_of(
            scope.doubt, all_of(scope.inside, any_of(*(case.when for case in self._cases)))
        )
        self.reads_values = bool(read)
        self.tallies = {
            "faults": count_where(self.fault),
            "null_count": count_where(all_of(scope.inside, any_of(*(case.when for case in nulls)))),
            "nan_count": count_where(all_of(scope.inside, tainted(nans))),
        }

    def listings(self, faults: int, limit: int) -> list[Listing]:
        if self.fault == FALSE or not faults:
            return []
        planning = self._planning
        key = key_texts(planning.labelled(planning.assertion.group_by), planning.row_key())
        evidence = Evidence([*self._scope.cases, *self._cases], key, redact=planning.redact)
        return [row_listing(planning, planning.relation.node, self.fault, evidence, limit)]
