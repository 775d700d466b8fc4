"""Numbers and times on one number line, where their spread can be measured and drawn."""

from __future__ import annotations

import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from typing import Any

from incql.ir import types
from incql.ir.build import all_of, call, when
from incql.ir.expressions import Cast, Expr, Literal
from incql.ir.types import DataType, Kind
from incql.plan.bind.bound import Bound

MICROSECOND = timedelta(microseconds=1)
_EPOCH = datetime(1970, 1, 1)
_MOST_BINS = 24
# Past this ratio of size to range, a float's digits would go to the offset.
_LARGE_OFFSET = 1024
# Past this power of two, squares overflow or vanish.
_LARGE_EXPONENT = 300
_CLOCK_UNITS = (86_400_000_000, 3_600_000_000, 60_000_000, 1_000_000, 1)


def calendar_limits(of: DataType) -> tuple[Expr, Expr]:
    """The years 1 to 9999. What lies outside counts as an infinity."""
    if of.kind is Kind.DATE:
        return Literal(date.min), Literal(date.max)
    zone = UTC if of.kind is Kind.INSTANT else None
    return Literal(datetime.min.replace(tzinfo=zone)), Literal(datetime.max.replace(tzinfo=zone))


def finite_time(time: Bound) -> Expr:
    # A column of nanoseconds cannot be compared with a year that it cannot hold.
    value = Cast(time.value, time.type)
    low, high = calendar_limits(time.type)
    return when(all_of(call("ge", value, low), call("le", value, high)), time.value)


def ticks_of(value: Expr, of: DataType) -> Expr:
    """Days since 1970 for a date, and microseconds for a time."""
    if of.kind is Kind.DATE:
        return call("days_between", _EPOCH.date(), value)
    local = call("to_local", Cast(value, of), "UTC") if of.kind is Kind.INSTANT else value
    return call("epoch_microseconds", local)


def ticks(time: Bound) -> Expr:
    return ticks_of(finite_time(time), time.type)


def value_at(number: Any, of: DataType) -> Any:
    """A point of the line, or an engine's number, as a value of the column."""
    if of.kind is Kind.DATE:
        return _EPOCH.date() + timedelta(days=math.floor(number))
    if of.is_temporal:
        moment = _EPOCH + MICROSECOND * math.floor(number)
        return moment.replace(tzinfo=UTC) if of.kind is Kind.INSTANT else moment
    if of.kind is Kind.INTEGER:
        return int(number)
    if of.kind is Kind.DECIMAL and isinstance(number, Fraction):
        return Decimal(f"{round(number * 10**of.scale)}e-{of.scale}")
    return number if of.kind is Kind.DECIMAL else float(number) + 0.0


def round_step(rough: Fraction) -> Fraction:
    """The least of 1, 2 or 5 times a power of ten that is no smaller."""
    digits = len(str(rough.numerator)) - len(str(rough.denominator))
    powers = (Fraction(10) ** exponent for exponent in range(digits - 1, digits + 2))
    return next(power * n for power in powers for n in (1, 2, 5) if power * n >= rough)


class Axis:
    """Maps a column's numbers to floats that lose no digits to an offset and cannot overflow."""

    def __init__(self, of: DataType, low: Any, high: Any) -> None:
        self._of = of
        self.low, self.high = Fraction(low), Fraction(high)
        size = max(abs(self.low), abs(self.high))
        has_offset = (self.high - self.low) * _LARGE_OFFSET < size
        self._origin = low if has_offset else 0
        _, exponent = math.frexp(self.high - self.low if has_offset else size)
        is_extreme = abs(exponent) > _LARGE_EXPONENT
        self._factor = 2.0 ** -max(exponent, -1000) if is_extreme else 1.0

    def place(self, number: Expr) -> Expr:
        moved = call("subtract", number, self._origin) if self._origin else number
        if self._of.kind is not Kind.FLOAT:
            return Cast(moved, types.FLOAT64)
        return moved if self._factor == 1 else call("multiply", moved, self._factor)

    def place_of(self, point: Fraction) -> float:
        # A float column holds the float nearest to 0.1, which must fall in the bin from 0.1.
        nearest = Fraction(float(point)) if self._of.kind is Kind.FLOAT else point
        return float((nearest - Fraction(self._origin)) * Fraction(self._factor))

    def point_at(self, place: float) -> Fraction:
        point = Fraction(place) / Fraction(self._factor) + Fraction(self._origin)
        return min(max(point, self.low), self.high)

    def length_of(self, length: float) -> float | None:
        unscaled = length / self._factor
        return unscaled if math.isfinite(unscaled) else None

    def edges(self) -> list[Fraction]:
        """The bounds of a histogram's bins: the extremes, and round points between them."""
        span = self.high - self.low
        if not span:
            return [self.low, self.high]
        unit = Fraction(1, 10**self._of.scale)
        if self._of.kind in (Kind.TIMESTAMP, Kind.INSTANT):
            unit = Fraction(next((u for u in _CLOCK_UNITS if span >= 4 * u), 1))
        step = round_step(span / unit / _MOST_BINS) * unit
        is_discrete = self._of.kind is not Kind.FLOAT and step <= unit
        step = unit if is_discrete else step
        first, last = math.floor(self.low / step) + 1, math.ceil(self.high / step)
        inner = [step * n for n in range(first, last)]
        # Where each value has a bin of its own, so has the largest.
        if is_discrete and self.high % step == 0:
            inner.append(self.high)
        return [self.low, *inner, self.high]
