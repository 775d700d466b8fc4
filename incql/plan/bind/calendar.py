"""The rules of the functions that count and cut times by the calendar, and of spans of months."""

from __future__ import annotations

from datetime import timedelta

from attrs import evolve

from incql.ir import types
from incql.ir.build import all_of, call, case
from incql.ir.errors import PlanError
from incql.ir.expressions import Cast, Expr, Literal
from incql.ir.functions import ARITHMETIC
from incql.plan.bind import coercion
from incql.plan.bind.bound import Bound, derived

_MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}
_ON_THE_CALENDAR = {"week": timedelta(weeks=1), "day": timedelta(days=1)}
_ELAPSED = {
    "hour": timedelta(hours=1),
    "minute": timedelta(minutes=1),
    "second": timedelta(seconds=1),
}


def _wall_clock(moment: Bound, timezone: str) -> Expr:
    return coercion.retimed(moment, types.TIMESTAMP, timezone).value


def _like(moment: Bound, wall_clock: Expr, timezone: str, *others: Bound) -> Bound:
    """A wall-clock time, in the type of the moment that it was computed from."""
    result = derived(wall_clock, types.TIMESTAMP, moment, *others)
    return coercion.retimed(result, evolve(moment.type, scale=0), timezone)


def truncated(value: Bound, unit: str, timezone: str) -> Bound:
    moment = coercion.as_moment(value, timezone)
    local = _wall_clock(moment, timezone)
    start = call("date_trunc", local, unit)
    if moment.type == types.INSTANT and unit in _ELAPSED:
        # Where the clocks go back, an hour of the wall clock starts twice.
        past = call("subtract", *(call("epoch_microseconds", each) for each in (local, start)))
        return derived(
            call("subtract", moment.value, call("microseconds", past)), moment.type, moment
        )
    return _like(moment, start, timezone)


def _whole(amount: Expr, size: int) -> Expr:
    """The quotient of integers, cut towards zero. The float of an exact quotient is exact."""
    if size == 1:
        return amount
    rest = call("modulo", amount, size)
    even = Cast(call("subtract", amount, rest), types.FLOAT64)
    return Cast(call("float_round", call("divide", even, float(size)), 0), types.INTEGER)


def _months_between(start: Expr, end: Expr) -> Expr:
    def number(moment: Expr) -> Expr:
        year = Cast(call("year", moment), types.INTEGER)
        return call("add", call("multiply", year, 12), call("month", moment))

    crossed = call("subtract", number(end), number(start))
    reached = call("add_months", start, crossed)
    return case(
        (all_of(call("gt", crossed, 0), call("gt", reached, end)), call("subtract", crossed, 1)),
        (all_of(call("lt", crossed, 0), call("lt", reached, end)), call("add", crossed, 1)),
        otherwise=crossed,
    )


def difference(start: Bound, end: Bound, unit: str, timezone: str) -> Bound:
    """Days and longer units go by the wall clock, and shorter ones by the time that has passed."""
    ends = [coercion.as_moment(each, timezone) for each in (start, end)]
    if unit in _ELAPSED:
        instants = (coercion.retimed(each, types.INSTANT, timezone) for each in ends)
        first, last = (_wall_clock(each, "UTC") for each in instants)
    else:
        first, last = (_wall_clock(each, timezone) for each in ends)
    if unit in _MONTHS_IN:
        count = _whole(_months_between(first, last), _MONTHS_IN[unit])
    else:
        passed = call("subtract", *(call("epoch_microseconds", each) for each in (last, first)))
        count = _whole(passed, (_ELAPSED | _ON_THE_CALENDAR)[unit] // timedelta(microseconds=1))
    return derived(count, types.INTEGER, *ends)


def with_months(operator: str, left: Bound, right: Bound, timezone: str) -> Bound:
    """Arithmetic with a span of months. A day that the month lacks becomes its last."""
    if operator != "subtract" and left.type == types.MONTHS:
        left, right = right, left
    if operator == "multiply" and left.type != types.MONTHS:
        times = coercion.as_integer(left)
        return derived(call("multiply", times.value, right.value), types.MONTHS, times, right)
    if operator in ("add", "subtract") and left.type != types.MONTHS:
        moment = coercion.as_moment(left, timezone)
        months = right.value if operator == "add" else call("negate", right.value)
        later = call("add_months", _wall_clock(moment, timezone), months)
        return _like(moment, later, timezone, right)
    raise PlanError(
        f"{left.type} {ARITHMETIC[operator]} {right.type} has no meaning; add months to a date",
        code="type.mismatch",
    )


def months_on(moment: Bound, months: Bound, timezone: str) -> Bound:
    """The latest that may follow in a series: after the end of a month, the end of another."""
    local, day = _wall_clock(moment, timezone), Literal(timedelta(days=1))
    of_next_day = call("subtract", call("add_months", call("add", local, day), months.value), day)
    latest = call("greatest", call("add_months", local, months.value), of_next_day)
    return _like(moment, latest, timezone)
