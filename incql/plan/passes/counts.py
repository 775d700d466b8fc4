"""Passes on the counts of a scan."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from attrs import evolve

from incql.ir.build import TRUE, call, count_where, total, when
from incql.ir.expressions import (
    Call,
    Cast,
    Column,
    Expr,
    Literal,
    calls,
    column_names,
    rewriter,
    walk,
)
from incql.ir.functions import Trait
from incql.ir.relations import Aggregate, Filter, Join, Outputs, Project, Relation, unchanged
from incql.ir.types import INTEGER
from incql.plan.passes.base import ColumnStatistics, Pass, Probe, has_many_rows, is_scan
from incql.plan.passes.truth import Truth, counted_condition, null_count

# Each column that is judged by value is read by a scan of its own.
_MAX_COLUMNS_BY_VALUE = 64


def _with_outputs(node: Aggregate, change: Callable[[Expr], Expr | None]) -> Relation | None:
    rewritten = rewriter(change)
    outputs = tuple((name, rewritten(value)) for name, value in node.outputs)
    if outputs == node.outputs:
        return None
    if node.keys or any(value == call("count") for _, value in outputs):
        return evolve(node, outputs=outputs)
    # With no aggregate left, the query would give a row for each row.
    counted = evolve(node, outputs=(*outputs, ("incql_rows", call("count"))))
    return Project(counted, unchanged(dict(outputs)))


def _simplified_counts(
    node: Aggregate, statistics: Mapping[str, ColumnStatistics]
) -> Relation | None:
    truth = Truth(statistics)

    def simplified(value: Expr) -> Expr | None:
        match value:
            case Call("subtract", (Call("count", ()), Call("count", (Column(name),)))):
                nulls = statistics[name].nulls if name in statistics else None
                return None if nulls is None else Cast(Literal(nulls), INTEGER)
        condition = counted_condition(value)
        if condition is None:
            return None
        match simple := truth.when(condition, True):
            case Call("is_null", (Column() as column,)):
                return simplified(null_count(column)) or null_count(column)
        counted = count_where(simple)
        # A bare constant would be of a narrower type than the count that it stands for.
        return Cast(counted, INTEGER) if isinstance(counted, Literal) else counted

    return _with_outputs(node, simplified)


def _simple_conditions(node: Relation, _: object) -> Relation | None:
    if isinstance(node, Aggregate):
        return _simplified_counts(node, {})
    if (
        isinstance(node, Filter)
        and (simple := Truth({}).when(node.condition, True)) != node.condition
    ):
        return Filter(node.input, simple)
    return None


def _footer_statistics(node: Relation, probe: Probe) -> Relation | None:
    if (
        not isinstance(node, Aggregate | Filter)
        or not is_scan(node.input)
        or not has_many_rows(node.input, probe)
    ):
        return None
    statistics = probe.statistics(node.input)
    if not statistics:
        return None
    if isinstance(node, Aggregate):
        return None if node.keys else _simplified_counts(node, statistics)
    simple = Truth(statistics).when(node.condition, True)
    if simple == node.condition:
        return None
    return node.input if simple == TRUE else Filter(node.input, simple)


def _only_column(value: Expr) -> str | None:
    """The one column that a count's condition reads."""
    condition = counted_condition(value)
    names = () if condition is None else column_names(condition)
    return names[0] if len(names) == 1 else None


def _is_costly(value: Expr) -> bool:
    condition = counted_condition(value) or TRUE
    return any(isinstance(part, Call) and not calls(part, Trait.CHEAP) for part in walk(condition))


def _by_value(scan: Relation, column: str, counts: Outputs, probe: Probe) -> Relation:
    conditions = [(name, counted_condition(value) or TRUE) for name, value in counts]
    [(name, condition), *others] = conditions
    is_set = all(
        (e.function == "in" or calls(e, Trait.CHEAP))
        for e in walk(condition)
        if isinstance(e, Call)
    )
    if is_set and not others and column in probe.statistics(scan):
        # A Parquet reader tries such a filter on each entry of the dictionary, not on each row.
        return Aggregate(Filter(scan, condition), (), ((name, call("count")),))
    rows = probe.fresh_name()
    values = Aggregate(scan, ((column, Column(column)),), ((rows, call("count")),))
    # The test stays inside the sum, since a WHERE could be pushed below the grouping.
    sums = tuple((n, Cast(total(when(c, Column(rows))), INTEGER)) for n, c in conditions)
    return Aggregate(values, (), sums)


def _once_per_value(node: Relation, probe: Probe) -> Relation | None:
    if (
        not isinstance(node, Aggregate)
        or node.keys
        or not is_scan(node.input)
        or not has_many_rows(node.input, probe)
    ):
        return None
    costly = {
        column for _, value in node.outputs if _is_costly(value) and (column := _only_column(value))
    }
    columns = sorted(probe.few_valued(node.input, costly))[:_MAX_COLUMNS_BY_VALUE] if costly else []
    if not columns:
        return None
    rest = tuple(output for output in node.outputs if _only_column(output[1]) not in columns)
    joined: Relation = Aggregate(node.input, (), (*rest, (probe.fresh_name(), call("count"))))
    for column in columns:
        counts = tuple(output for output in node.outputs if _only_column(output[1]) == column)
        joined = Join(joined, _by_value(node.input, column, counts, probe), "inner", TRUE)
    return Project(joined, unchanged(dict(node.outputs)))


SIMPLE_CONDITIONS = Pass(
    "simple_conditions",
    "a condition is asked only whether it is true, or is null just where a column is",
    _simple_conditions,
    needs_probe=False,
)
FOOTER_STATISTICS = Pass(
    "footer_statistics",
    "every row group states a column's nulls, or its range and the type has no NaN",
    _footer_statistics,
)
ONCE_PER_VALUE = Pass(
    "once_per_value",
    "a costly test reads one text column, which has few distinct values",
    _once_per_value,
)
