"""What each pass of a leakage scan computes of one feature and the target."""

from __future__ import annotations

import math
from collections.abc import Callable

from attrs import evolve

from incql.ir import types
from incql.ir.build import FALSE, NULL, all_of, any_of, call, count_where, is_present, when
from incql.ir.errors import PlanError
from incql.ir.expressions import Cast, Expr, Literal
from incql.ir.types import Kind
from incql.plan.bind.bound import Bound
from incql.plan.bind.comparison import compare
from incql.plan.finite import finite_number, text_if_doubted

Named = dict[str, Expr]

_UNITS_IN_LAST_PLACE = 4
_EPSILON = {32: 2.0**-23, 64: 2.0**-52}
_TIDY_DIGITS = {32: 4, 64: 11}
_WHOLE_FLOATS = 2.0**50


def _float(value: Expr) -> Expr:
    is_float = isinstance(value, Literal) and isinstance(value.value, float)
    return value if is_float else Cast(value, types.FLOAT64)


def _minus(a: Expr, b: Expr) -> Expr:
    return call("subtract", a, b)


def _half(value: Expr) -> Expr:
    if isinstance(value, Literal) and isinstance(value.value, float):
        return Literal(value.value / 2)
    return call("multiply", _float(value), 0.5)


def _half_gap(high: Expr, low: Expr) -> Expr:
    """Halved first, so that no two floats are too far apart."""
    return _minus(_half(high), _half(low))


def _tidy_scale(magnitude: Expr, bits: int) -> Expr:
    """The power of ten below whose unit the digits are rounding noise beside `magnitude`."""
    ordinary = call("least", call("greatest", magnitude, 1e-100), 1e100)
    digits = call("floor", call("divide", call("ln", ordinary), math.log(10)))
    return call("power", 10.0, _minus(Literal(float(_TIDY_DIGITS[bits])), _float(digits)))


def _rounded(value: Expr, scale: Expr) -> Expr:
    return call("divide", call("float_round", call("multiply", value, scale), 0), scale)


def _as_number(value: Bound) -> Bound | None:
    if value.type == types.BOOLEAN:
        return Bound(Cast(value.value, types.INTEGER), types.INTEGER)
    return value if value.type.is_number else None


def ordered_text(value: Bound) -> Expr:
    if value.type.kind is Kind.NULL:
        return Cast(NULL, types.TEXT)  # A bare null has no type on some engines.
    return call("by_code_point", value.text())


class Pair:
    """One feature and the target. `row` names what a row has, `known` what earlier passes found."""

    def __init__(
        self, feature: Bound, target: Bound, timezone: str, name: Callable[[Expr], Expr]
    ) -> None:
        """`name` gives an expression a column, so that the target's is computed only once."""
        feature, target = text_if_doubted(feature), text_if_doubted(target)
        first, second = _as_number(target), _as_number(feature)
        self.is_numeric = first is not None and second is not None
        equal: Expr
        if first is not None and second is not None:
            self._types = {"x": first.type, "y": second.type}
            self._bits = second.type.bits or 64
            x, y = name(finite_number(first)), name(finite_number(second))
            if first.type.is_exact and second.type.is_exact:
                equal = _equal_exactly(Bound(x, first.type), Bound(y, second.type))
            else:
                equal = call("eq", _float(x), _float(y))
        else:
            x, y = name(ordered_text(target)), name(ordered_text(feature))
            equal = any_of(call("eq", x, y), name(_equal_by_value(feature, target, timezone)))
        self.row: Named = {"x": when(is_present(y), x), "y": when(is_present(x), y), "equal": equal}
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
        found = {
            "target_varies": when(call("ne", known["x_min"], known["x_max"]), Literal(1)),
            "feature_varies": when(call("ne", known["y_min"], known["y_max"]), Literal(1)),
        }
        for side in "xy" if self.is_numeric else "":
            found[f"{side}_span"] = call("nullif", self._rise(side, known[f"{side}_max"]), 0.0)
        return found

    def _rise(self, side: str, value: Expr) -> Expr:
        """How far a value lies above the least, in a unit that suits the side."""
        low, high = self.known[f"{side}_min"], self.known[f"{side}_max"]
        if not self._types[side].is_exact:
            return _half_gap(value, low)
        cannot_overflow = any_of(call("ge", low, 0), call("lt", high, 0))
        return when(cannot_overflow, _float(_minus(value, low)), _half_gap(value, low))

    def _share_of_range(self, side: str) -> Expr:
        """The value from 0 to 1, so that neither a large offset nor a large size costs digits."""
        return call("divide", self._rise(side, self.row[side]), self.known[f"{side}_span"])

    def anchors(self) -> Named:
        x, y = self.row["x"], _float(self.row["y"])
        return {
            "y_first": call("min", when(call("eq", x, self.known["x_min"]), y)),
            "y_last": call("min", when(call("eq", x, self.known["x_max"]), y)),
            "pearson": call("correlation", self._share_of_range("x"), self._share_of_range("y")),
        }

    def _tolerance(self, value: Expr) -> Expr:
        return call("multiply", call("abs", value), _UNITS_IN_LAST_PLACE * _EPSILON[self._bits])

    def slope(self) -> Named:
        known = self.known
        first, last = known["y_first"], known["y_last"]
        run = call("nullif", _half_gap(known["x_max"], known["x_min"]), 0.0)
        return {
            "slope": call("divide", _half_gap(last, first), run),
            "size": call("greatest", call("abs", first), call("abs", last)),
        }

    def line(self) -> Named:
        known = self.known
        first, slope = known["y_first"], known["slope"]
        rise = call("abs", _half_gap(known["y_last"], first))
        # A line that rises by little more than the tolerance would fit noise.
        margin = call("multiply", self._tolerance(known["size"]), 256.0)
        return {
            "intercept": _minus(first, call("multiply", slope, _float(known["x_min"]))),
            "rises_clearly": when(call("gt", rise, margin), Literal(1)),
            "slope_scale": _tidy_scale(call("abs", slope), self._bits),
            "intercept_scale": _tidy_scale(known["size"], self._bits),
        }

    def tidy_line(self) -> Named:
        """The line as a person would have written it, which gives their floats back bit for bit."""
        return {
            f"tidy_{part}": _rounded(self.known[part], self.known[f"{part}_scale"])
            for part in ("slope", "intercept")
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
        tolerance, found = self._tolerance(_float(self.row["y"])), {}
        for line in ("", "tidy_"):
            found[f"{line}fits"] = count_where(call("le", self._residual(line), tolerance))
            found[f"{line}residual"] = call("max", self._residual(line))
        if all(of.is_exact for of in self._types.values()):
            found["exact_fits"] = count_where(self._lies_exactly_on_line())
        return found

    def worst(self, position: Expr) -> Named:
        is_worst = call("eq", self._residual(), self.known["residual"])
        return {"worst": call("min", when(is_worst, position))}


def _equal_exactly(a: Bound, b: Bound) -> Expr:
    whole_digits = max(each.type.precision - each.type.scale for each in (a, b))
    if whole_digits + max(a.type.scale, b.type.scale) <= types.MAX_PRECISION:
        return call("eq", a.value, b.value)
    # No decimal holds both, but numbers that are this close fit the one with more places.
    are_close = call("eq", _float(a.value), _float(b.value))
    return when(are_close, call("eq", a.value, b.value), FALSE)


def _equal_by_value(feature: Bound, target: Bound, timezone: str) -> Expr:
    if {feature.type.kind, target.type.kind} & {Kind.NULL, Kind.STRUCT, Kind.OTHER}:
        return FALSE
    try:
        return compare(
            "eq", evolve(feature, written=None), evolve(target, written=None), timezone
        ).value
    except PlanError:  # Types that do not compare can still be written alike.
        return FALSE
