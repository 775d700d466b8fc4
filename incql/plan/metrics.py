"""Metrics: the aggregates that checks ask for, and their states, which merge.

An engine measures a metric's state. A verdict is computed afterwards, from finished metrics.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property

from attrs import evolve, frozen

from incql.ir import types
from incql.ir.build import NULL, call, when
from incql.ir.expressions import Call, Cast, Column, Expr, Literal, Window, calls, rewriter
from incql.ir.functions import FUNCTIONS, Merge, Trait
from incql.ir.relations import (
    Aggregate,
    Outputs,
    Project,
    Relation,
    Table,
    numbered,
)
from incql.ir.types import DataType, Kind
from incql.plan.bind.bound import as_text

# A value for each of a metric's parts: a count, or else text, in which no digit is lost.
State = tuple[int | str | None, ...]
ONE_ROW = Table("(SELECT 1 AS incql_row) AS t", "one row")
_COMPANIONS = {Merge.MEAN: ("count",), Merge.MOMENTS: ("count", "mean", "min", "max")}
_MERGED_BY = {Merge.ADD: "sum", Merge.LEAST: "min", Merge.GREATEST: "max"}
_MICROSECOND_DIGITS, _NANOSECOND_DIGITS = 6, 9


@frozen(cache_hash=True)
class Metric:
    """One aggregate of a relation.

    Its fields are its key, which has no bound, name or message of any check. The scope is the
    condition around the aggregate's argument.
    """

    relation: Relation
    aggregate: Call
    groups: Outputs = ()

    @property
    def parts(self) -> tuple[Call, ...]:
        """The aggregates of which its state consists. The last one is its finished value."""
        merge = FUNCTIONS[self.aggregate.function].merge
        companions = _COMPANIONS.get(merge, ()) if merge else ()
        return (*(Call(name, self.aggregate.arguments) for name in companions), self.aggregate)


@frozen(cache_hash=True)
class MeasuredGroups(Aggregate):
    """The states of the groups that a check asked for."""


def _on_aggregates(change: Callable[[Call], Expr]) -> Callable[[Expr], Expr]:
    return rewriter(
        lambda node: (
            change(node) if isinstance(node, Call) and calls(node, Trait.AGGREGATE) else None
        )
    )


def metrics_in(relation: Relation, values: Iterable[Expr], groups: Outputs = ()) -> list[Metric]:
    found, pending = [], list(values)[::-1]
    seen: set[Expr] = set()
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            if isinstance(node, Call) and calls(node, Trait.AGGREGATE):
                found.append(Metric(relation, node, groups))
            else:
                pending += node.operands[::-1]
    return found


class States:
    """The states of metrics of one relation and grouping, as a table with a row for each group."""

    def __init__(self, metrics: Sequence[Metric]) -> None:
        self.metrics = metrics
        parts = dict.fromkeys(part for metric in metrics for part in metric.parts)
        self.columns = {p: Column(f"incql_state_{i}", p.type) for i, p in enumerate(parts)}
        # Gives a value that was computed from the aggregates, in terms of the table's columns.
        self.finished = _on_aggregates(self.columns.__getitem__)

    @cached_property
    def measured(self) -> Aggregate:
        outputs = tuple((column.name, part) for part, column in self.columns.items())
        relation, groups = self.metrics[0].relation, self.metrics[0].groups
        return (MeasuredGroups if groups else Aggregate)(relation, groups, outputs)

    def merged(self, states: Relation) -> Aggregate:
        """The states of a whole, from the rows that hold those of its parts."""
        groups = self.metrics[0].groups
        centres = []
        outputs: list[tuple[str, Expr]] = []
        for part, column in self.columns.items():
            merge = FUNCTIONS[part.function].merge
            assert merge is not None
            if merge in _MERGED_BY:
                merged = call(_MERGED_BY[merge], column)
                outputs.append(
                    (column.name, Cast(merged, types.INTEGER) if _is_count(part) else merged)
                )
                continue
            count, mean = (self.columns[Call(f, part.arguments)] for f in ("count", "mean"))
            weight = Cast(count, types.FLOAT64)
            sums = (call("sum", call("multiply", weight, mean)), call("sum", weight))
            if merge is Merge.MEAN:
                outputs.append((column.name, call("divide", sums[0], call("nullif", sums[1], 0.0))))
                continue
            # Squares are taken about the whole's own mean, so that a large mean costs no digits.
            top, rows = (Window(each, tuple(key for _, key in groups)) for each in sums)
            centre = Column(f"{column.name}_centre", types.FLOAT64)
            centres.append((centre.name, call("divide", top, call("nullif", rows, 0.0))))
            is_root = part.function == "stddev"
            variance = _pooled_variance(
                weight,
                call("subtract", mean, centre),
                call("multiply", column, column) if is_root else column,
                *(self.columns[Call(end, part.arguments)] for end in ("min", "max")),
            )
            outputs.append((column.name, call("sqrt", variance) if is_root else variance))
        return Aggregate(
            Project(states, tuple(centres), keep=True) if centres else states,
            groups,
            tuple(outputs),
        )

    def stored(self, states: Relation) -> Relation:
        """The one row of states with no groups, in the form that leaves an engine."""
        columns = self.columns.items()
        return Project(states, numbered([c if _is_count(p) else _as_text(c) for p, c in columns]))

    def read(self, row: Sequence[int | str | Decimal | None]) -> dict[Metric, State]:
        """Each metric's state, from the row that `stored` gives."""
        values = (int(each) if isinstance(each, Decimal) else each for each in row)
        found = dict(zip(self.columns, values, strict=True))
        return {metric: tuple(found[part] for part in metric.parts) for metric in self.metrics}


def _pooled_variance(rows: Expr, shift: Expr, variance: Expr, low: Expr, high: Expr) -> Expr:
    within = call("multiply", call("subtract", rows, 1.0), variance)
    squares = call("add", call("coalesce", within, 0.0), call("multiply", rows, shift, shift))
    freedom = call("subtract", call("sum", rows), 1.0)
    # The means of equal numbers can differ in their last digit.
    varies = call("lt", call("min", low), call("max", high))
    pooled = when(varies, call("divide", call("sum", squares), freedom), Literal(0.0))
    return when(call("gt", freedom, 0.0), pooled)


def _is_count(part: Expr) -> bool:
    return calls(part, Trait.COUNTS)


def _as_text(value: Expr) -> Expr:
    return as_text(value, value.type or types.NULL_TYPE)


def _constant(stored: int | str | None, part: Call) -> Expr:
    of = part.type
    if of is None:
        return NULL
    return Cast(Literal(stored), _holding(stored, of) if isinstance(stored, str) else of)


def _holding(text: str, of: DataType) -> DataType:
    """The type with room for all that the text has. A computed type may say less."""
    places = len(text.partition(".")[2].partition("+")[0])
    if of.kind in (Kind.TIMESTAMP, Kind.INSTANT, Kind.TIME) and places > _MICROSECOND_DIGITS:
        return evolve(of, scale=_NANOSECOND_DIGITS)
    is_narrow = of.kind is Kind.INTEGER and of.precision <= types.INT64_DIGITS
    if not of.is_exact or (is_narrow and not places and abs(int(text)) < 2**63):
        return of
    return types.decimal(types.MAX_PRECISION, places)


def known_value(relation: Relation, value: Expr, states: Mapping[Metric, State]) -> Expr:
    """A measure with each of its aggregates finished. A count or a constant is a plain literal."""
    if isinstance(value, Call) and _is_count(value):
        return Literal(states[Metric(relation, value)][-1])
    return _on_aggregates(lambda part: _constant(states[Metric(relation, part)][-1], part))(value)
