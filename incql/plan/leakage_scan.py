"""The plan that compares features with a target, for the report and for `no_leakage`.

Each pass over the rows needs what the one before found: the extremes, then the line through
them, then the residuals, then the worst row. A pass is joined to the one row of the last, so
the whole is one query, however many features there are.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from attrs import evolve

from incql.ir import types
from incql.ir.build import (
    FALSE,
    NULL,
    TRUE,
    all_of,
    any_of,
    call,
    count_where,
    is_present,
    is_true,
    negated,
    when,
)
from incql.ir.errors import PlanError
from incql.ir.expressions import Cast, Expr, Literal
from incql.ir.relations import Aggregate, Join, Project, Relation
from incql.ir.types import Kind
from incql.plan.bind.bound import Bound
from incql.plan.bind.comparison import compare
from incql.plan.bind.relations import NewColumns, RelationBinder
from incql.plan.finite import finite_number, text_if_doubted

Named = dict[str, Expr]

# No select list of the plan has more entries than this for one feature.
COLUMNS_PER_FEATURE = 32
_UNITS_IN_LAST_PLACE = 4
_EPSILON = {32: 2.0**-23, 64: 2.0**-52}
_TIDY_DIGITS = 11
_WHOLE_FLOATS = 2.0**50
# What a judgement reads. The line and its misses are there only for numbers.
_RESULTS = (
    *("rows", "compared", "equal", "target_varies", "feature_varies", "pearson", "worst"),
    *("slope", "intercept", "misses", "residual", "rises_clearly", "exact_misses"),
    *("tidy_slope", "tidy_intercept", "tidy_misses", "tidy_residual"),
)


def _float(value: Expr) -> Expr:
    return Cast(value, types.FLOAT64)


def _minus(a: Expr, b: Expr) -> Expr:
    return call("subtract", a, b)


def _over(a: Expr, b: Expr) -> Expr:
    return call("divide", a, call("nullif", b, 0.0))


def _half_gap(high: Expr, low: Expr) -> Expr:
    """Halved first, so that no two floats are too far apart."""
    return _minus(call("multiply", _float(high), 0.5), call("multiply", _float(low), 0.5))


def _tidied(value: Expr, magnitude: Expr) -> Expr:
    """The value without the digits that are rounding noise beside `magnitude`."""
    is_ordinary = all_of(call("gt", magnitude, 1e-100), call("lt", magnitude, 1e100))
    digits = call("floor", call("divide", call("ln", when(is_ordinary, magnitude)), math.log(10)))
    scale = call("power", 10.0, _minus(Literal(float(_TIDY_DIGITS)), _float(digits)))
    return call("divide", call("float_round", call("multiply", value, scale), 0), scale)


def _as_number(value: Bound) -> Bound | None:
    if value.type == types.BOOLEAN:
        return Bound(Cast(value.value, types.INTEGER), types.INTEGER)
    return value if value.type.is_number else None


def _usable(value: Bound) -> Expr:
    if value.type.kind is Kind.NULL:
        return FALSE
    return is_present(finite_number(value)) if value.type.is_number else negated(value.missing())


def _text(value: Bound) -> Expr:
    return Cast(NULL, types.TEXT) if value.type.kind is Kind.NULL else value.text()


class _Pair:
    """One feature and the target. `row` names what a row has, `known` what earlier passes found."""

    def __init__(self, feature: Bound, target: Bound, timezone: str) -> None:
        feature, target = text_if_doubted(feature), text_if_doubted(target)
        both = all_of(_usable(feature), _usable(target))
        x, y = _as_number(target), _as_number(feature)
        self.is_numeric = x is not None and y is not None
        if x is not None and y is not None:
            self._types = {"x": x.type, "y": y.type}
            values = {"x": finite_number(x), "y": finite_number(y)}
            equal = compare("eq", y, x, timezone).value
        else:
            values = {
                "x": call("by_code_point", _text(target)),
                "y": call("by_code_point", _text(feature)),
            }
            equal = call("eq", _text(feature), _text(target))
            if not {feature.type.kind, target.type.kind} & {Kind.STRUCT, Kind.OTHER}:
                equal = any_of(equal, _equal_by_value(feature, target, timezone))
        # A bare null has no type on some engines.
        self.row: Named = {
            name: Cast(NULL, types.TEXT) if both == FALSE else when(both, value)
            for name, value in values.items()
        }
        self.row["equal"] = all_of(both, equal)
        self.known: Named = {}

    def extremes(self) -> Named:
        x, y = self.row["x"], self.row["y"]
        return {
            "rows": call("count"),
            "compared": call("count", x),
            "equal": count_where(self.row["equal"]),
            "x_min": call("min", x),
            "x_max": call("max", x),
            "y_min": call("min", y),
            "y_max": call("max", y),
        }

    def variation(self) -> Named:
        known = self.known
        return {
            "target_varies": when(call("ne", known["x_min"], known["x_max"]), Literal(1)),
            "feature_varies": when(call("ne", known["y_min"], known["y_max"]), Literal(1)),
        }

    def _share_of_range(self, side: str) -> Expr:
        """The value from 0 to 1, so that neither a large offset nor a large size costs digits."""
        low, high = self.known[f"{side}_min"], self.known[f"{side}_max"]

        def above_low(value: Expr) -> Expr:
            if not self._types[side].is_exact:
                return _half_gap(value, low)
            cannot_overflow = any_of(call("ge", low, 0), call("le", high, -1))
            return when(cannot_overflow, _float(_minus(value, low)), _half_gap(value, low))

        return _over(above_low(self.row[side]), above_low(high))

    def anchors(self) -> Named:
        x, y = self.row["x"], _float(self.row["y"])
        return {
            "y_first": call("min", when(call("eq", x, self.known["x_min"]), y)),
            "y_last": call("min", when(call("eq", x, self.known["x_max"]), y)),
            "pearson": call("correlation", self._share_of_range("x"), self._share_of_range("y")),
        }

    def _tolerance(self, value: Expr) -> Expr:
        epsilon = _EPSILON[self._types["y"].bits or 64]
        return call("multiply", call("abs", value), _UNITS_IN_LAST_PLACE * epsilon)

    def line(self) -> Named:
        known = self.known
        first, last, x_min = known["y_first"], known["y_last"], _float(known["x_min"])
        slope = _over(_half_gap(last, first), _half_gap(known["x_max"], x_min))
        size = call("greatest", call("abs", first), call("abs", last))
        # A line that rises by no more than the tolerance would fit noise.
        margin = call("multiply", self._tolerance(size), 256.0)
        return {
            "slope": slope,
            "intercept": _minus(first, call("multiply", slope, x_min)),
            "size": size,
            "rises_clearly": when(
                call("gt", call("abs", _half_gap(last, first)), margin), Literal(1)
            ),
        }

    def tidy_line(self) -> Named:
        """The line as a person would have written it, which gives their floats back bit for bit."""
        slope = self.known["slope"]
        return {
            "tidy_slope": _tidied(slope, call("abs", slope)),
            "tidy_intercept": _tidied(self.known["intercept"], self.known["size"]),
        }

    def _residual(self, line: str = "") -> Expr:
        slope, intercept = self.known[f"{line}slope"], self.known[f"{line}intercept"]
        fitted = call("add", call("multiply", slope, _float(self.row["x"])), intercept)
        return call("abs", _minus(_float(self.row["y"]), fitted))

    def _lies_exactly_on_line(self) -> Expr:
        """For integers and decimals, whose last digits count as whole numbers in a float."""
        known = self.known

        def units(side: str, value: Expr) -> Expr:
            scale = self._types[side].scale
            scaled = call("multiply", _float(value), 10.0**scale)
            return call("float_round", scaled, 0) if scale else _float(value)

        x, x_min, x_max = (units("x", v) for v in (self.row["x"], known["x_min"], known["x_max"]))
        y, first, last = (units("y", v) for v in (self.row["y"], known["y_first"], known["y_last"]))
        left = call("multiply", _minus(y, first), _minus(x_max, x_min))
        right = call("multiply", _minus(x, x_min), _minus(last, first))
        largest = call("greatest", *(call("abs", v) for v in (left, x_min, x_max, first, last)))
        return all_of(call("eq", left, right), call("lt", largest, _WHOLE_FLOATS))

    def residuals(self) -> Named:
        def misses(fits: Expr) -> Expr:
            return count_where(all_of(is_present(self.row["x"]), negated(is_true(fits))))

        tolerance, found = self._tolerance(_float(self.row["y"])), {}
        for line in ("", "tidy_"):
            found[f"{line}misses"] = misses(call("le", self._residual(line), tolerance))
            found[f"{line}residual"] = call("max", self._residual(line))
        if all(of.is_exact for of in self._types.values()):
            found["exact_misses"] = misses(self._lies_exactly_on_line())
        return found

    def worst(self, position: Expr) -> Named:
        is_worst = call("eq", self._residual(), self.known["residual"])
        return {"worst": call("min", when(is_worst, position))}


def _equal_by_value(feature: Bound, target: Bound, timezone: str) -> Expr:
    try:
        return compare(
            "eq", evolve(feature, written=None), evolve(target, written=None), timezone
        ).value
    except PlanError:  # Types that do not compare can still be written alike.
        return FALSE


class LeakageScan:
    """`node` has one row, and `results` are each feature's columns of it.

    With a `position`, one more pass finds the row that lies farthest from each line.
    """

    def __init__(
        self,
        node: Relation,
        target: Bound,
        features: Sequence[Bound],
        binder: RelationBinder,
        position: Expr | None = None,
    ) -> None:
        self._binder = binder
        self._pairs = [_Pair(feature, target, binder.clock.timezone) for feature in features]
        new = NewColumns(binder)
        for pair in self._pairs:
            pair.row = {name: new.add(value) for name, value in pair.row.items()}
        place = position and new.add(position)
        self._rows = Project(node, new.outputs)
        numeric = [pair for pair in self._pairs if pair.is_numeric]
        self._pass(self._pairs, _Pair.extremes, self._rows)
        self._derive(self._pairs, _Pair.variation)
        if numeric:
            self._pass(numeric, _Pair.anchors)
            self._derive(numeric, _Pair.line)
            self._derive(numeric, _Pair.tidy_line)
            self._pass(numeric, _Pair.residuals)
            if place is not None:
                self._pass(numeric, lambda pair: pair.worst(place))
        self.results = [
            {name: pair.known[name] for name in _RESULTS if name in pair.known}
            for pair in self._pairs
        ]

    def _pass(
        self, pairs: Sequence[_Pair], step: Callable[[_Pair], Named], rows: Relation | None = None
    ) -> None:
        found = {pair: step(pair) for pair in pairs}
        new = NewColumns(self._binder)
        for pair in self._pairs:
            kept = {name: call("min", value) for name, value in pair.known.items()}
            pair.known = {name: new.add(v) for name, v in (kept | found.get(pair, {})).items()}
        source = rows or Join(self._rows, self.node, "inner", TRUE)
        self.node: Relation = Aggregate(source, (), new.outputs)

    def _derive(self, pairs: Sequence[_Pair], step: Callable[[_Pair], Named]) -> None:
        new = NewColumns(self._binder)
        for pair in pairs:
            pair.known |= {name: new.add(value) for name, value in step(pair).items()}
        self.node = new.beside(self.node)


def batches(count: int, max_columns: int | None) -> list[slice]:
    """The features that share a plan."""
    size = max(count if max_columns is None else max_columns // COLUMNS_PER_FEATURE, 1)
    return [slice(start, start + size) for start in range(0, count, size)]
