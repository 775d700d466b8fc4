"""The distance between two samples, and the distance that chance alone would give.

Both are exact, and computed in the engine from the number of rows that have each value.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

from incql.checks.drift import DriftMethod
from incql.ir import types
from incql.ir.build import (
    NULL,
    TRUE,
    all_of,
    any_of,
    call,
    count_where,
    is_null,
    is_present,
    is_true,
    negated,
    when,
)
from incql.ir.errors import PlanError
from incql.ir.expressions import Cast, Expr, Literal, SortKey, Window
from incql.ir.relations import Aggregate, Project, Relation
from incql.ir.types import Kind
from incql.plan.bind.bound import Bound, as_text
from incql.plan.bind.coercion import unify, with_order
from incql.plan.bind.keys import matched_keys
from incql.plan.bind.order import ordered
from incql.plan.bind.relations import NewColumns, RelationBinder, StackedColumns
from incql.plan.drift.samples import Sample

# Equal distributions pass the limit once in a thousand times.
_ALPHA = 0.001
_KS_NOISE = math.sqrt(math.log(2 / _ALPHA) / 2)
_BEYOND_MEAN = math.sqrt(math.log(1 / _ALPHA) / 2)
_NORMAL_QUANTILE = 3.0902
_PSI_BINS = 10
_ZERO = Literal(0.0)

# A value of the current sample, and one of the reference.
Pair = tuple[Expr, Expr]


def _real(value: Expr) -> Expr:
    return Cast(value, types.FLOAT64)


def ratio(part: Expr | float, whole: Expr) -> Expr:
    return call("divide", part, call("nullif", whole, 0.0))


def _gap(counts: Pair, sizes: Pair) -> Expr:
    """The difference of two shares, times both sizes: a whole number, so that sums stay exact."""
    return call(
        "subtract", call("multiply", counts[0], sizes[1]), call("multiply", counts[1], sizes[0])
    )


def _variance(sizes: Pair) -> Expr:
    return call("add", ratio(1.0, sizes[0]), ratio(1.0, sizes[1]))


def _are_on_a_scale(values: Sequence[Bound]) -> bool:
    """A reader that left a column as text has seen that it holds no numbers."""
    is_words = any(each.type.kind is Kind.TEXT and each.written is not None for each in values)
    return any(each.type.is_quantity and not each.type.levels for each in values) and not is_words


class Comparison:
    """The plan that measures the distance between two samples.

    `cells` has a row for each value or bin of each group, and `results` one for each group.
    """

    def __init__(
        self,
        current: Sample,
        reference: Sample,
        binder: RelationBinder,
        max_distance: float,
        method: DriftMethod | None,
    ) -> None:
        self._binder, self._max_distance = binder, max_distance
        values = [with_order(sample.value) for sample in (current, reference)]
        is_scale = _are_on_a_scale(values)
        self.method: DriftMethod = method or ("ks" if is_scale else "total_variation")
        if (
            self.method == "ks"
            and not is_scale
            and any(v.type.kind is not Kind.NULL for v in values)
        ):
            raise PlanError(
                'method="ks" needs numbers or times', code="type.mismatch", hint="leave method out"
            )
        self.is_ordered = self.method == "ks" or (self.method == "psi" and is_scale)
        self._count_values(current, reference, values, is_scale=is_scale)
        if self.method == "psi" and self.is_ordered:
            self._gather_in_bins()
        self._add_sizes()

    def _count_values(
        self, current: Sample, reference: Sample, values: list[Bound], *, is_scale: bool
    ) -> None:
        zone, stack = self._binder.clock.timezone, StackedColumns(self._binder)
        keys = matched_keys(current.groups, reference.groups, zone)
        groups = list(map(stack.add, *(key.columns for key in keys)))
        self.groups: list[Expr] = [*groups]
        texts = [
            stack.add(a.text(), b.text())
            for a, b in zip(current.groups, reference.groups, strict=True)
        ]
        if is_scale:
            values, self.type = unify(values, zone)
            parts = [stack.add(*(Cast(ordered(each), self.type) for each in values))]
        else:
            self.type = types.TEXT
            sides = matched_keys(values[:1], values[1:], zone)
            parts = list(map(stack.add, *(side.columns for side in sides)))
        # The current value as it is compared, which has the cells that could not be used.
        self.compared = values[0]
        self.undecided = any_of(keys[0].undecided, values[0].undecided)
        shown = None if is_scale else stack.add(*(each.text() for each in values))
        none = Literal(0)
        weights = (stack.add(current.weight, none), stack.add(none, reference.weight))
        new = NewColumns(self._binder)
        self.counts: Pair = _each(new, [_real(call("sum", weight)) for weight in weights])
        self.group_texts = [new.add(call("min", text)) for text in texts]
        self.value = self.exact_value = parts[0]
        self.low = self.high = (
            as_text(self.value, self.type)
            if shown is None
            else new.add(call("min", call("by_code_point", shown)))
        )
        by = tuple({c.name: c for c in (*groups, *parts)}.items())
        self.values: Relation = Aggregate(stack.of(current.node, reference.node), by, new.outputs)
        self.cells: Relation = self.values
        self.value_counts = self.counts
        self.is_missing = is_null(self.value if is_scale else self.low)

    def _over_group(self, count: Expr, *, up_to_here: bool = False) -> Expr:
        order = (SortKey(self.value),) if up_to_here else ()
        return Window(call("sum", count), tuple(self.groups), order)

    def _present(self, count: Expr) -> Expr:
        return when(self.is_missing, _ZERO, count)

    def _gather_in_bins(self) -> None:
        """Tenths of the reference. A value goes by its middle rank, so ties share a bin."""
        new, own = NewColumns(self._binder), self._present(self.counts[1])
        through = new.add(self._over_group(own, up_to_here=True))
        middle = call("subtract", through, call("divide", own, 2.0))
        place = ratio(call("multiply", middle, float(_PSI_BINS)), new.add(self._over_group(own)))
        tenth = call("least", call("floor", call("coalesce", place, 0.0)), _PSI_BINS - 1.0)
        keys, outputs = NewColumns(self._binder), NewColumns(self._binder)
        self.groups = list(map(keys.add, self.groups))
        cell = keys.add(when(self.is_missing, NULL, tenth))
        self.counts = _each(outputs, [call("sum", count) for count in self.counts])
        self.group_texts = [outputs.add(call("min", text)) for text in self.group_texts]
        self.low, self.high = (
            as_text(outputs.add(call(end, self.value)), self.type) for end in ("min", "max")
        )
        self.cells = Aggregate(new.beside(self.cells), keys.outputs, outputs.outputs)
        self.value, self.is_missing = cell, is_null(cell)

    def _add_sizes(self) -> None:
        """Give each cell the two shares that it compares: for KS, of the values up to its own."""
        new, is_ks = NewColumns(self._binder), self.method == "ks"
        own = [self._present(count) if is_ks else count for count in self.counts]
        self.sizes = _each(new, list(map(self._over_group, own)))
        self.parts = (
            _each(new, [self._over_group(count, up_to_here=True) for count in own])
            if is_ks
            else self.counts
        )
        self.cells = new.beside(self.cells)
        self.gap = _gap(self.parts, self.sizes)
        self.is_compared = negated(self.is_missing) if is_ks else TRUE

    def _psi_term(self) -> Expr:
        """An empty bin counts as half a row, and as no more than the other sample has there."""
        shares = [ratio(part, size) for part, size in zip(self.parts, self.sizes, strict=True)]
        a, b = (
            when(call("gt", own, 0.0), own, call("least", other, ratio(0.5, size)))
            for own, other, size in zip(shares, shares[::-1], self.sizes, strict=True)
        )
        return call("multiply", call("subtract", a, b), call("ln", ratio(a, b)))

    def _distance_and_noise(self, sizes: Pair) -> tuple[Expr, Expr, Expr]:
        """Aggregates of a group's cells, and the largest distance that such samples can have."""
        both, variance = call("multiply", *sizes), _variance(sizes)
        spread, gap = call("sqrt", variance), call("abs", self.gap)
        if self.method == "ks":
            return ratio(call("max", gap), both), call("multiply", spread, _KS_NOISE), Literal(1.0)
        if self.method == "total_variation":
            # Its mean is at most half the sum of the categories' standard errors, and
            # McDiarmid's inequality bounds how far above the mean it gets.
            pooled = ratio(call("add", *self.counts), call("add", *self.sizes))
            errors = call("sqrt", call("multiply", pooled, call("subtract", 1.0, pooled)))
            mean = call("multiply", call("sum", errors), 0.5)
            noise = call("multiply", spread, call("add", mean, _BEYOND_MEAN))
            return ratio(call("sum", gap), call("multiply", both, 2.0)), noise, Literal(1.0)
        # PSI over that variance is chi-squared, whose quantile is Wilson and Hilferty's.
        freedom = call("greatest", call("subtract", _real(call("count")), 1.0), 1.0)
        term = ratio(2 / 9, freedom)
        root = call("multiply", call("sqrt", term), _NORMAL_QUANTILE)
        cube = call("power", call("add", call("subtract", 1.0, term), root), 3.0)
        largest = call("ln", call("multiply", call("greatest", both, 1.0), 4.0))
        return call("sum", self._psi_term()), call("multiply", variance, freedom, cube), largest

    @cached_property
    def results(self) -> Results:
        sizes = (call("max", self.sizes[0]), call("max", self.sizes[1]))
        distance, noise, largest = self._distance_and_noise(sizes)
        rows = (call("sum", self.counts[0]), call("sum", self.counts[1]))
        nulls = [call("sum", when(self.is_missing, count, _ZERO)) for count in self.counts]
        null_distance = ratio(
            call("abs", _gap((nulls[0], nulls[1]), rows)), call("multiply", *rows)
        )
        null_noise = call("multiply", call("sqrt", _variance(rows)), _KS_NOISE)
        is_apart = self.method == "ks"
        figures = {
            "distance": distance,
            "limit": self._limit(noise),
            "largest": largest,
            "null_distance": null_distance if is_apart else _real(NULL),
            "null_limit": self._limit(null_noise) if is_apart else _real(NULL),
            "rows": rows[0],
            "reference_rows": rows[1],
            "nulls": nulls[0],
            "reference_nulls": nulls[1],
            "moved_cells": count_where(self.has_moved),
            **{f"group {i}": call("min", text) for i, text in enumerate(self.group_texts)},
        }
        keys, new = NewColumns(self._binder), NewColumns(self._binder)
        groups = [keys.add(group) for group in self.groups]
        columns = {name: new.carry(figure) for name, figure in figures.items()}
        return Results(Aggregate(self.cells, keys.outputs, new.outputs), groups, columns)

    def _limit(self, noise: Expr) -> Expr:
        return when(is_present(noise), call("greatest", noise, self._max_distance))

    @property
    def has_moved(self) -> Expr:
        return all_of(self.is_compared, call("ne", self.gap, 0.0))

    def ranked_cells(self) -> tuple[Relation, Expr]:
        """The cells, with each one's place in its group: the one that moved most is the first."""
        new = NewColumns(self._binder)
        moved = when(self.has_moved, call("abs", self.gap))
        order = (SortKey(moved, descending=True), SortKey(self.value))
        place = new.add(Window(call("row_number"), tuple(self.groups), order))
        return Project(self.cells, new.outputs, keep=True), place


class Results:
    """A row for each group, with its figures by name, and the conditions that judge it."""

    def __init__(self, node: Relation, groups: Sequence[Expr], figures: dict[str, Expr]) -> None:
        self.node, self.groups, self.figures = node, groups, figures
        self.values_moved = is_true(call("gt", figures["distance"], figures["limit"]))
        self.nulls_moved = is_true(call("gt", figures["null_distance"], figures["null_limit"]))
        self.fails = any_of(self.values_moved, self.nulls_moved)
        can_fail = is_true(call("lt", figures["limit"], figures["largest"]))
        self.is_too_small = all_of(negated(self.fails), negated(can_fail))


def _each(new: NewColumns, values: Sequence[Expr]) -> Pair:
    return new.add(values[0]), new.add(values[1])
