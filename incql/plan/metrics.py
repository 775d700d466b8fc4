"""Metrics: the aggregates that checks ask for, and their states, which merge.

An engine measures a metric's state. A verdict is computed afterwards, from finished metrics.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property, reduce

from attrs import evolve, frozen

from incql.ir import types
from incql.ir.build import NULL, call, when
from incql.ir.expressions import Call, Cast, Column, Expr, Literal, Window, calls, rewriter
from incql.ir.functions import FUNCTIONS, Merge, Trait
from incql.ir.relations import (
    Aggregate,
    Append,
    Filter,
    Outputs,
    Project,
    Relation,
    Table,
    nodes,
    numbered,
)
from incql.ir.types import DataType, Kind
from incql.plan.bind.bound import as_text

# A value for each of a metric's parts: a count, or else text, in which no digit is lost.
State = tuple[int | str | None, ...]
ONE_ROW = Table("(SELECT 1 AS incql_row) AS t", "one row")
_COMPANIONS = {Merge.MEAN: ("count",), Merge.MOMENTS: ("count", "mean")}
_MERGED_BY = {Merge.ADD: "sum", Merge.LEAST: "min", Merge.GREATEST: "max"}
_MICROSECOND_DIGITS, _NANOSECOND_DIGITS = 6, 9


@frozen(cache_hash=True)
class Metric:
    """Its fields are its key, which has no bound, name or message of any check.

    The scope is the condition around the aggregate's argument.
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

    @property
    def merges(self) -> bool:
        """Whether its states over the parts of a table give its state over the whole."""
        return FUNCTIONS[self.aggregate.function].merge is not None and all(
            map(_keeps_rows_apart, nodes(self.relation))
        )


def _keeps_rows_apart(node: Relation) -> bool:
    if isinstance(node, Project):
        return not any(isinstance(value, Window) for _, value in node.outputs)
    return isinstance(node, Table | Filter)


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
        self._columns = {p: Column(f"incql_state_{i}", p.type) for i, p in enumerate(parts)}
        # Gives a value that was computed from the aggregates, in terms of the table's columns.
        self.finished = _on_aggregates(self._columns.__getitem__)

    @cached_property
    def measured(self) -> Aggregate:
        outputs = tuple((column.name, part) for part, column in self._columns.items())
        return Aggregate(self.metrics[0].relation, self.metrics[0].groups, outputs)

    def merged(self, states: Relation) -> Aggregate:
        """The states of a whole, from the rows that hold those of its parts."""
        groups = self.metrics[0].groups
        centres = []
        outputs: list[tuple[str, Expr]] = []
        for part, column in self._columns.items():
            merge = FUNCTIONS[part.function].merge
            assert merge is not None
            if merge in _MERGED_BY:
                outputs.append((column.name, call(_MERGED_BY[merge], column)))
                continue
            count, mean = (self._columns[Call(f, part.arguments)] for f in ("count", "mean"))
            weight = Cast(count, types.FLOAT64)
            sums = (call("sum", call("multiply", weight, mean)), call("sum", weight))
            if merge is Merge.MEAN:
                outputs.append((column.name, call("divide", sums[0], call("nullif", sums[1], 0.0))))
                continue
            # Squares are taken about the whole's own mean, so that a large mean costs no digits.
            top, rows = (Window(each, tuple(key for _, key in groups)) for each in sums)
            centre = Column(f"{column.name}_centre", types.FLOAT64)
            centres.append((centre.name, call("divide", top, call("nullif", rows, 0.0))))
            outputs.append(
                (column.name, _pooled_spread(weight, call("subtract", mean, centre), column))
            )
        return Aggregate(
            Project(states, tuple(centres), keep=True) if centres else states,
            groups,
            tuple(outputs),
        )

    def stored(self, states: Relation) -> Relation:
        """The one row of states with no groups, in the form that leaves an engine."""
        columns = self._columns.items()
        return Project(states, numbered([c if _is_count(p) else _as_text(c) for p, c in columns]))

    def read(self, row: Sequence[int | str | Decimal | None]) -> dict[Metric, State]:
        """Each metric's state, from the row that `stored` gives."""
        values = (int(each) if isinstance(each, Decimal) else each for each in row)
        found = dict(zip(self._columns, values, strict=True))
        return {metric: tuple(found[part] for part in metric.parts) for metric in self.metrics}

    def restored(self, stored: Iterable[Mapping[Metric, State]]) -> Relation:
        """A row for each set of states that `read` gave."""

        def row(states: Mapping[Metric, State]) -> Relation:
            found = {p: v for m in self.metrics for p, v in zip(m.parts, states[m], strict=True)}
            columns = self._columns.items()
            return Project(ONE_ROW, tuple((c.name, _constant(found[p], p)) for p, c in columns))

        return reduce(Append, map(row, stored))


def _pooled_spread(rows: Expr, shift: Expr, spread: Expr) -> Expr:
    within = call("multiply", call("subtract", rows, 1.0), spread, spread)
    squares = call("add", call("coalesce", within, 0.0), call("multiply", rows, shift, shift))
    freedom = call("subtract", call("sum", rows), 1.0)
    return when(
        call("gt", freedom, 0.0), call("sqrt", call("divide", call("sum", squares), freedom))
    )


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
