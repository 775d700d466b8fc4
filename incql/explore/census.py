"""The first pass of a profile: what one scan can count of every column."""

from __future__ import annotations

import math
from typing import Any

from incql.explore.axes import calendar_limits, finite_time, ticks_of, value_at
from incql.ir import conversions, types
from incql.ir.build import FALSE, all_of, any_of, call, count_where, is_null, negated, when
from incql.ir.expressions import Cast, Expr
from incql.ir.types import Kind
from incql.plan.bind.bound import Bound, tainted
from incql.plan.finite import finite_number, text_if_doubted

# A sum of this many digits over any number of rows still fits a decimal.
_SUMMABLE_DIGITS = 24


class Subject:
    """A column as a profile sees it. `value` is null but for its finite values."""

    def __init__(self, name: str, column: Bound) -> None:
        self.name = name
        self.column = column = text_if_doubted(column)
        self.type = of = column.type
        self.is_on_axis = of.is_number or of.is_temporal
        self.is_text = of == types.TEXT
        self.has_order = of.kind not in (Kind.NULL, Kind.STRUCT, Kind.OTHER)
        self.is_stray = all_of(is_null(column.value), tainted(column.strays))
        self.value: Expr = column.value
        if of.is_number:
            self.value = finite_number(column)
        elif of.is_temporal:
            self.value = finite_time(column)
        elif of == types.BOOLEAN:
            self.value = Cast(column.value, types.INTEGER)
        elif not self.has_order:
            self.value = Cast(column.value, types.TEXT)
        elif self.is_text:
            self.value = call("by_code_point", column.value)

    def portable(self, value: Expr) -> Expr:
        """A value in a form that reaches Python whole from every engine."""
        if self.type.is_temporal:
            return ticks_of(value, self.type)
        return Cast(value, types.TEXT) if self.type.kind in (Kind.TIME, Kind.DURATION) else value

    def read(self, portable: Any) -> Any:
        if portable is None:
            return None
        if self.type == types.BOOLEAN:
            return bool(portable)
        return value_at(portable, self.type) if self.is_on_axis else portable

    def census(self, *, approximate: bool) -> dict[str, Expr]:
        value = self.value
        wanted = {
            "n_rows": call("count"),
            "n_null": count_where(self.column.missing()),
            "n_finite": call("count", value),
            "n_stray": count_where(self.is_stray),
        }
        if self.has_order:
            wanted |= {end: self.portable(call(end, value)) for end in ("min", "max")}
        if approximate:
            wanted["estimate"] = call("approx_count_distinct", value)
        if self.type.is_number:
            wanted |= self._of_numbers()
        if self.type.is_temporal:
            low, high = calendar_limits(self.type)
            time = Cast(self.column.value, self.type)
            wanted["n_neg_inf"] = count_where(call("lt", time, low))
            wanted["n_pos_inf"] = count_where(call("gt", time, high))
        if self.is_text:
            wanted |= self._of_text()
        return wanted

    def _of_numbers(self) -> dict[str, Expr]:
        column, value = self.column, self.value
        wanted = {
            "n_zero": count_where(call("eq", value, 0)),
            "n_negative": count_where(call("lt", value, 0)),
        }
        if column.is_float:
            wanted["n_pos_inf"] = count_where(call("eq", column.value, math.inf))
            wanted["n_neg_inf"] = count_where(call("eq", column.value, -math.inf))
        elif self.type.precision <= _SUMMABLE_DIGITS:
            wanted["sum"] = call("sum", value)
        return wanted

    def _of_text(self) -> dict[str, Expr]:
        text = self.value
        length = call("length", text)
        # Comparing is far cheaper than trimming or matching, and rules out most text.
        starts_blank = any_of(call("lt", text, "!"), call("ge", text, "\u00a0"))
        is_blank = when(starts_blank, call("eq", conversions.trimmed(text), ""), FALSE)
        starts_as_number = all_of(call("ge", text, "+"), call("lt", text, ":"))
        is_boolean = call("in", text, "true", "false", "True", "False", "TRUE", "FALSE")
        return {
            "min_length": call("min", length),
            "max_length": call("max", length),
            "mean_length": call("mean", Cast(length, types.FLOAT64)),
            "n_blank": count_where(is_blank),
            "may_convert": count_where(any_of(starts_as_number, is_boolean)),
        }

    def type_census(self) -> dict[str, Expr]:
        """For text, the cells that do not convert to each type; the narrower types come first."""
        codes = count_where(conversions.matches(self.column.value, "0[0-9]+"))
        return {"codes": codes} | {
            name: count_where(self.strays_from(name)) for name in _CELL_TYPES
        }

    def strays_from(self, type_name: str) -> Expr:
        converted = conversions.from_text(self.column.value, _CELL_TYPES[type_name])
        return all_of(negated(self.column.missing()), is_null(converted))


_CELL_TYPES = {
    "integer": types.integer(types.MAX_PRECISION),
    "number": types.FLOAT64,
    "date": types.DATE,
    "datetime": types.INSTANT,
    "boolean": types.BOOLEAN,
}


def main_type(type_census: dict[str, int], cells: int) -> tuple[str, int]:
    """The type that most cells of a text column convert to, and the number that do not."""
    name = min(_CELL_TYPES, key=type_census.__getitem__)
    # 007 is a code, however much it looks like a number.
    are_codes = name in ("integer", "number") and type_census["codes"]
    is_most = type_census[name] * 2 < cells
    return (name, type_census[name]) if is_most and not are_codes else ("string", 0)
