"""Checks that the schema answers."""

from __future__ import annotations

from incql.checks.observation import QualityMetric, Violation
from incql.checks.rules import ColumnFacts, SchemaRule
from incql.ir.build import call
from incql.plan.bind.bound import Bound
from incql.plan.bind.expressions import fields_of
from incql.plan.lower.base import LoweredCheck, Measure, Planning, Values, Verdict, counts


def _facts(name: str, column: Bound) -> ColumnFacts:
    fields = fields_of(column, name).by_name
    nested = tuple(_facts(f"{name}.{field}", each) for field, each in fields.items())
    return ColumnFacts(name, column.type, column.written is not None, bool(column.strays), nested)


class SchemaCheck(LoweredCheck):
    def __init__(self, planning: Planning, rule: SchemaRule) -> None:
        super().__init__(planning)
        columns = planning.relation.columns
        for name in rule.typed_columns:
            if (found := columns.names.find(name)) is not None:
                columns.by_name[found].trusted()
        self._faults = rule.find_faults([_facts(*each) for each in columns.by_name.items()])

    def measures(self) -> dict[str, Measure]:
        # A count of no column reads no rows where the source keeps its size.
        return {"row_count": Measure(self.planning.relation.node, call("count"))}

    def judge(self, values: Values) -> Verdict:
        violations = [
            Violation(column=f.column, expected=f.expected, observed=f.observed)
            for f in self._faults
        ]
        metrics = [
            *counts(values, "row_count"),
            QualityMetric.count("violation_count", len(violations)),
        ]
        return Verdict(
            not violations, metrics, violations=violations, address_count=len(violations)
        )
