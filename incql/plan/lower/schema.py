"""Checks that the schema answers."""

from __future__ import annotations

from incql.checks.observation import QualityMetric, Violation
from incql.checks.rules import ColumnFacts, SchemaRule
from incql.ir.build import call
from incql.plan.lower.base import LoweredCheck, Measure, Planning, Values, Verdict, counts


class SchemaCheck(LoweredCheck):
    def __init__(self, planning: Planning, rule: SchemaRule) -> None:
        self._relation = planning.relation
        columns = self._relation.columns
        for name in rule.typed_columns:
            if (found := columns.names.find(name)) is not None:
                columns.by_name[found].trusted()
        facts = [
            ColumnFacts(name, column.type, column.written is not None, bool(column.strays))
            for name, column in columns.by_name.items()
        ]
        self._faults = rule.find_faults(facts)

    def measures(self) -> dict[str, Measure]:
        # A count of no column reads no rows where the source keeps its size.
        return {"row_count": Measure(self._relation.node, call("count"))}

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
