"""The rules of the functions that take text apart, or test how it is written."""

from __future__ import annotations

import string
from collections.abc import Callable
from functools import reduce

from incql.ir import conversions, patterns, types
from incql.ir.build import FALSE, all_of, call, is_present, negated, when
from incql.ir.dates import layout_of
from incql.ir.expressions import Cast, Expr, Literal
from incql.plan.bind import coercion
from incql.plan.bind.bound import Bound, Taint, derived, merged, stray_taint
from incql.plan.bind.times import Clock

_IBAN, _CARD = "[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}", "[0-9]{12,19}"
# An IBAN's number has 68 digits at most, and is taken in pieces that an integer holds.
_PIECE, _PIECES = 14, 5
_CARD_DIGITS = 19
# Each digit doubled, with the two digits of the result added.
_DOUBLED = "0246813579"
_JSON_STRING = patterns.portable(r'"[^"\\]*(?:\\.[^"\\]*)*"')
# What some engines' parsers take, and JSON does not.
_LAX_JSON = patterns.portable(r"(?i),\s*[\]}]|nan|inf")


def extract(_: Clock, text: Bound, pattern: Bound, group: Bound | None = None) -> Bound:
    number = None if group is None else int(str(group.constant))
    wanted = patterns.extraction(str(pattern.constant), number)
    primitive = "preferred_group" if wanted.has_preference else "regexp_group"
    part = call(primitive, text.value, wanted.pattern, 1)
    return derived(when(call("search", text.value, wanted.pattern), part), types.TEXT, text)


def _moment_in(text: Bound, layout: Bound, timezone: str, *, any_time: bool) -> Bound:
    value, of = layout_of(str(layout.constant), any_time=any_time).stated_value(
        text.value, timezone
    )
    return derived(value, of, text)


def _is_stored_time(operand: Bound) -> bool:
    return operand.written is None and operand.type.is_temporal


def is_stored_time(_: Clock, operand: Bound) -> Bound:
    cell = operand.written or operand.value
    return Bound(when(is_present(cell), Literal(_is_stored_time(operand))), types.BOOLEAN)


def date_in_layout(clock: Clock, operand: Bound, layout: Bound) -> Bound:
    """Text of another layout is a stray. What is stored as a date needs none."""
    if _is_stored_time(operand):
        return coercion.retimed(operand, types.DATE, clock.timezone)
    text = coercion.text_of(operand)
    moment = _moment_in(text, layout, clock.timezone, any_time=True)
    day = coercion.retimed(moment, types.DATE, clock.timezone).value
    stray = stray_taint(text.value, day, text.column, types.DATE)
    own = Taint(stray.when, stray.column, stray.cell, f"a date as {layout.constant}")
    return Bound(day, types.DATE, text.nans, merged(text.strays, [own]))


def _test(text: Bound, holds: Expr) -> Bound:
    """Unknown only where the text is."""
    return derived(
        when(is_present(text.value), call("coalesce", holds, FALSE)), types.BOOLEAN, text
    )


def fits_layout(clock: Clock, text: Bound, layout: Bound) -> Bound:
    return _test(text, is_present(_moment_in(text, layout, clock.timezone, any_time=False).value))


def is_json(_: Clock, text: Bound) -> Bound:
    outside_strings = call("replace_matches", text.value, _JSON_STRING, "0")
    is_lax = call("search", outside_strings, _LAX_JSON)
    # Some parsers stop at the end of the first value. Nothing can follow it in both of these.
    enclosed = (
        call("concat", start, text.value, end) for start, end in (("[", "]"), ('{"":', "}"))
    )
    parses = (is_present(call("parse_json", each)) for each in enclosed)
    return _test(text, all_of(*parses, negated(is_lax)))


def _number_at(digits: Expr, start: int, size: int) -> Expr:
    return Cast(call("substring", digits, start + 1, size), types.INTEGER)


def _iban_holds(text: Expr) -> Expr:
    """ISO 7064: with its start moved to the end and A as 10, the number is 1 modulo 97."""
    plain = call("replace", text, " ", "")
    iban = when(conversions.matches(plain, _IBAN), plain)
    moved: Expr = call("concat", call("substring", iban, 5), call("substring", iban, 1, 4))
    letters = enumerate(string.ascii_uppercase, 10)
    digits = reduce(lambda done, pair: call("replace", done, pair[1], str(pair[0])), letters, moved)
    digits = call("pad_left", digits, _PIECE * _PIECES, "0")
    weighted = (
        call("multiply", _number_at(digits, i * _PIECE, _PIECE), pow(10, after * _PIECE, 97))
        for i, after in enumerate(reversed(range(_PIECES)))
    )
    return call("eq", call("modulo", call("add", *weighted), 97), 1)


def _luhn_holds(text: Expr) -> Expr:
    """With each second digit from the right doubled, the digits add up to a multiple of 10."""
    plain = call("translate", text, " -", "")
    digits = call("pad_left", when(conversions.matches(plain, _CARD), plain), _CARD_DIGITS, "0")
    doubled = call("translate", digits, string.digits, _DOUBLED)
    terms = (_number_at(doubled if i % 2 else digits, i, 1) for i in range(_CARD_DIGITS))
    return call("eq", call("modulo", call("add", *terms), 10), 0)


_CHECK_DIGITS: dict[object, Callable[[Expr], Expr]] = {
    "iban": _iban_holds,
    "credit_card": _luhn_holds,
}


def has_check_digits(_: Clock, text: Bound, scheme: Bound) -> Bound:
    return _test(text, _CHECK_DIGITS[scheme.constant](text.value))
