"""Warning a check that looks for NaN in a pandas column, where NaN is read as null."""

from __future__ import annotations

from collections.abc import Iterator

from incql.checks.rules import AggregateRule, RowRule
from incql.ir.diagnostics import ExecutionDiagnostic, warning
from incql.ir.expressions import Call, Column, column_names, walk
from incql.ir.relations import sources_in
from incql.ir.sources import InMemoryTable
from incql.plan.bind.relations import BoundRelation
from incql.plan.planner import Check


def nan_warnings(check: Check, relation: BoundRelation) -> Iterator[ExecutionDiagnostic]:
    rule, assertion = check.rule, check.assertion
    if not isinstance(rule, RowRule | AggregateRule) or not assertion.null_allowed:
        return
    condition = rule.predicate if isinstance(rule, RowRule) else rule.condition
    tests = [
        node
        for node in walk(condition.node)
        if isinstance(node, Call) and node.function in ("is_nan", "is_finite")
    ]
    sources = sources_in([check.frames[0].plan]) if tests else ()
    origins = (each.origin for each in sources if isinstance(each, InMemoryTable) and each.origin)
    counts = {name: n for each in origins for name, n in each.nans_read_as_null().items()}
    for test in tests if counts else ():
        for name in column_names(test):
            column = relation.columns.resolve(name)
            # A renamed column is still read under the source's name.
            scanned = column.value.name if isinstance(column.value, Column) else ""
            count = counts.get(scanned, counts.get(column.column or ""))
            fault = f"`{name}` is a NumPy float column, where NaN means null"
            hint = "check it with not_null"
            if count:
                yield warning("source.nan_as_null", f"{fault}, so its {count:,} NaN pass", hint)
            elif count is not None and test.function == "is_nan":
                yield warning("check.sees_no_nan", f"{fault}, so no NaN is ever found", hint)
