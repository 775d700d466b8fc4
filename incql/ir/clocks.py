"""Clock times and spans as people write them: `9:00`, `01:00 PM`, `41:30:00`."""

from __future__ import annotations

import re
from datetime import time, timedelta

from incql.ir import types
from incql.ir.build import all_of, call, case, when
from incql.ir.conversions import matches, trimmed
from incql.ir.expressions import Cast, Expr, Literal

_HALF = "[ \u00a0\u202f]?[AaPp][.]?[Mm][.]?"
_REST = ":[0-5][0-9](?::[0-5][0-9](?:[.][0-9]{1,9})?)?"
_SPAN, _HALF_DAY = f"-?[0-9]{{1,7}}{_REST}", f"(?:0?[0-9]|1[0-2]){_REST}{_HALF}"
# It takes all digits alike, so one cell can speak for all the cells of its shape.
CLOCK_SHAPE = f"-?[0-9]{{1,7}}{_REST.replace('0-5', '0-9')}(?:{_HALF})?"
# Hours, minutes, seconds and microseconds.
_PARTS = "([0-9]+):([0-9]+):?([0-9]*)[.]?([0-9]{0,6})"


def span_of(text: Expr) -> Expr:
    """The time since midnight, which may be negative or days; null for any other text."""
    text = trimmed(text)

    def number(digits: Expr) -> Expr:
        return Cast(digits, types.INTEGER, or_null=True)

    hours, minutes, seconds, fraction = (call("regexp_group", text, _PARTS, n) for n in range(1, 5))
    afternoon = when(call("contains", call("lower", text), "p"), Literal(12), Literal(0))
    count = case(
        (matches(text, _SPAN), number(hours)),
        (matches(text, _HALF_DAY), call("add", call("modulo", number(hours), 12), afternoon)),
    )
    for size, digits in (
        (60, minutes),
        (60, call("concat", "0", seconds)),
        (1_000_000, call("substring", call("concat", fraction, "000000"), 1, 6)),
    ):
        count = call("add", call("multiply", count, size), number(digits))
    sign = when(call("starts_with", text, "-"), Literal(-1), Literal(1))
    return call("microseconds", call("multiply", count, sign))


def time_of_day(span: Expr) -> Expr:
    is_in_day = all_of(call("ge", span, timedelta()), call("lt", span, timedelta(1)))
    return when(is_in_day, Cast(call("add", time(), span), types.TIME))


def parse_span(text: str) -> timedelta | None:
    """What `span_of` gives for a constant."""
    if not re.fullmatch(f"{_SPAN}|{_HALF_DAY}", text):
        return None
    [(hours, minutes, seconds, fraction)] = re.findall(_PARTS, text)[:1]
    whole = int(hours) % 12 + 12 * ("p" in text.lower()) if "m" in text.lower() else int(hours)
    span = timedelta(0, int(seconds or 0), int(fraction.ljust(6, "0")), 0, int(minutes), whole)
    return -span if text.startswith("-") else span
