"""How one column's values are spread: distinct values, quartiles, bins and the most common.

The exact figures come from the column grouped by value, one column at a time, which an engine
can spill to disk. Its own exact quantiles would hold every value in memory.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from fractions import Fraction
from itertools import pairwise
from typing import Any

from incql.explore.axes import Axis, value_at
from incql.explore.census import Subject
from incql.explore.measuring import ValueGroups, measure
from incql.explore.records import HistogramBin, ValueCount
from incql.ir import types
from incql.ir.build import call, count_where, total, when
from incql.ir.expressions import Expr, SortKey, Window
from incql.ir.relations import Join, Limit, Project, Relation, Sort, first_rows
from incql.plan.bind.relations import NewColumns
from incql.runtime.run import Run

MOST_COMMON = 25
# Up to here grouping is cheaper than estimating, so an approximate profile is exact too.
_FEW_VALUES = 10_000
_SAMPLE_ROWS = 100_000
_QUARTILES = {"q1": Fraction(1, 4), "median": Fraction(1, 2), "q3": Fraction(3, 4)}


class Distribution:
    def __init__(
        self, run: Run, node: Relation, subject: Subject, census: Mapping[str, Any], *, bins: bool
    ) -> None:
        self._has_bins = bins
        self._run, self._node, self._subject, self._census = run, node, subject, census
        self._count = int(census["n_finite"])
        self._is_estimated = census.get("estimate", 0) > _FEW_VALUES
        self._groups = ValueGroups(run, node, subject.value)

    def fields(self, axis: Axis | None) -> dict[str, Any]:
        """Its fields of a `ColumnProfile`."""
        if axis is not None:
            found = self._estimated(axis) if self._is_estimated else self._exact(axis)
        elif self._is_estimated:
            found = {"most_common": self._common_in_sample()}
        else:
            found = {"most_common": self._most_common(self._groups)}
            found["n_distinct_finite"] = len(found["most_common"])
            if len(found["most_common"]) == MOST_COMMON:
                found |= measure(self._run, self._groups.node, {"n_distinct_finite": call("count")})
        if self._is_estimated:
            found["n_distinct_finite"] = min(self._census["estimate"], self._count)
        elif axis is not None and found["n_distinct_finite"] <= MOST_COMMON:
            found["most_common"] = self._most_common(self._groups)
        return found

    def _most_common(self, groups: ValueGroups) -> list[ValueCount]:
        columns = [self._subject.portable(groups.value), groups.size]
        rows = self._run.fetch(first_rows(groups.node, groups.by_size, MOST_COMMON, columns))
        counts = [ValueCount(self._subject.read(value), count) for value, count in rows]
        # A select around a sorted one need not keep its order.
        return sorted(counts, key=lambda each: (-each.count, each.value))

    def _common_in_sample(self) -> list[ValueCount]:
        """The values that are most common in the first rows, each with its true count."""
        run, value = self._run, self._subject.value
        sample = ValueGroups(run, Limit(self._node, _SAMPLE_ROWS), value)
        new = NewColumns(run.binder)
        candidate = new.add(sample.value)
        top = Project(Limit(Sort(sample.node, sample.by_size), MOST_COMMON), new.outputs)
        matching = Join(self._node, top, "inner", call("eq", value, candidate))
        return self._most_common(ValueGroups(run, matching, value))

    def _exact(self, axis: Axis) -> dict[str, Any]:
        groups, new = self._groups, NewColumns(self._run.binder)
        through = new.add(Window(call("sum", groups.size), (), (SortKey(groups.value),)))
        number = new.add(self._subject.portable(groups.value))
        ranks = {name: share * (self._count - 1) for name, share in _QUARTILES.items()}
        wanted: dict[object, Expr] = {
            rank: call("min", when(call("gt", through, rank), number))
            for between in ranks.values()
            for rank in (math.floor(between), math.ceil(between))
        }
        wanted["distinct"] = call("count")
        wanted |= self._below_edges(axis, number, lambda test: total(when(test, groups.size)))
        found = measure(self._run, new.beside(groups.node), wanted)
        fields = {"n_distinct_finite": found["distinct"], "histogram": self._bins(axis, found)}
        for name, rank in ranks.items():
            low, high = Fraction(found[math.floor(rank)]), Fraction(found[math.ceil(rank)])
            fields[name] = self._quartile(low + (high - low) * (rank % 1))
        return fields

    def _estimated(self, axis: Axis) -> dict[str, Any]:
        new = NewColumns(self._run.binder)
        number = new.add(self._subject.portable(self._subject.value))
        wanted: dict[object, Expr] = {
            name: call("approx_quantile", axis.place(number), float(share))
            for name, share in _QUARTILES.items()
        }
        wanted |= self._below_edges(axis, number, count_where)
        found = measure(self._run, Project(self._node, new.outputs), wanted)
        quartiles = {name: self._quartile(axis.point_at(found[name])) for name in _QUARTILES}
        return quartiles | {"histogram": self._bins(axis, found)}

    def _quartile(self, point: Fraction) -> Any:
        of = self._subject.type
        return value_at(point, of if of.is_temporal else types.FLOAT64)

    def _edges(self, axis: Axis) -> list[Fraction]:
        return axis.edges() if self._has_bins else [axis.low, axis.high]

    def _below_edges(
        self, axis: Axis, number: Expr, counted: Callable[[Expr], Expr]
    ) -> dict[object, Expr]:
        return {
            ("below", edge): counted(call("lt", axis.place(number), axis.place_of(edge)))
            for edge in self._edges(axis)[1:-1]
        }

    def _bins(self, axis: Axis, found: Mapping[object, Any]) -> list[HistogramBin]:
        edges, of = self._edges(axis), self._subject.type
        below = [0, *(int(found["below", edge]) for edge in edges[1:-1]), self._count]
        return [
            HistogramBin(value_at(low, of), value_at(high, of), through - before)
            for (low, high), (before, through) in zip(pairwise(edges), pairwise(below), strict=True)
        ]
