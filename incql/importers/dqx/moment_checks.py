"""DQX's checks that Spark can read a text as a date or time."""

import re

from incql.checks.assertion import QualityAssertion
from incql.frame.column import ColumnExpr, lit
from incql.importers.dqx.arguments import Field, OptionalText
from incql.importers.dqx.functions import function, holds
from incql.importers.entries import no_counterpart
from incql.ir.patterns import escape

_MONTHS = "January February March April May June July August September October November December"
_NAMES = _MONTHS.split()
_TO_12, _TO_31, _TO_59 = "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])", r"[0-5]\d"
_TO_23 = r"(?:[01]\d|2[0-3])"
_TWO_DIGITS = {"M": _TO_12, "d": _TO_31, "H": _TO_23, "h": _TO_12, "m": _TO_59, "s": _TO_59}
_PARTS = {
    **{letter * 2: digits for letter, digits in _TWO_DIGITS.items()},
    # A letter by itself also takes one digit.
    **{
        letter: f"(?:{digits}|[{int(letter in 'Mdh')}-9])" for letter, digits in _TWO_DIGITS.items()
    },
    "yyyy": r"\d{4}",
    "yy": r"\d\d",
    "MMM": f"(?i:{'|'.join(name[:3] for name in _NAMES)})",
    "MMMM": f"(?i:{'|'.join(_NAMES)})",
    **{"S" * count: rf"\d{{1,{count}}}" for count in range(1, 10)},
    "a": "(?i:am|pm)",
    "XXX": rf"(?:Z|[+-](?:0\d|1[0-7]):{_TO_59})",
    "Z": rf"[+-](?:0\d|1[0-7]){_TO_59}",
}
_PIECE = re.compile(r"'[^']+'|([A-Za-z])\1*|.", re.DOTALL)
# How `to_date` spells the parts of a date.
_DIRECTIVES = {"yyyy": "%Y", "yy": "%y", "MMM": "%b", "MMMM": "%B"}
_DIRECTIVES |= {"M": "%m", "MM": "%m", "d": "%d", "dd": "%d"}
_ZONE = rf" ?(?:Z|UTC|GMT|(?:UTC|GMT)?[+-](?:0?\d|1[0-7])(?::?{_TO_59})?)"
_CLOCK = rf"{_PARTS['H']}(?::{_PARTS['m']}(?::{_PARTS['s']}(?:\.\d*)?(?:{_ZONE})?)?)?"
# What Spark reads with no format.
_LOOSE_ISO = rf"\s*\d{{4}}(?:-{_PARTS['M']}(?:-{_PARTS['d']}(?:[ T]{_CLOCK})?)?)?\s*"


def _pattern(piece: str, layout: str) -> str:
    if piece in _PARTS:
        return _PARTS[piece]
    if piece[0].isalpha() or piece in "[]{}#'":
        raise no_counterpart(f"`{piece}` in the format `{layout}`")
    return "".join(map(escape, piece.strip("'")))


def _is_real(day: ColumnExpr, layout: str) -> ColumnExpr:
    """A day that the calendar lacks does not convert, and so violates."""
    return day.to_date(layout).year() >= 0


def _has_layout(text: ColumnExpr, layout: str) -> ColumnExpr:
    pieces = [match[0] for match in _PIECE.finditer(layout)]
    patterns = [_pattern(piece, layout) for piece in pieces]
    fits = text.is_match("".join(patterns))
    places = {piece[0]: place for place, piece in enumerate(pieces) if piece in _DIRECTIVES}
    if not {"M", "d"} <= places.keys():
        return fits

    def part(letter: str) -> tuple[ColumnExpr, str]:
        if (place := places.get(letter)) is None:
            return lit("1970"), "%Y"  # As Spark takes it.
        before, after = "".join(patterns[:place]), "".join(patterns[place + 1 :])
        return text.extract(f"^{before}({patterns[place]}){after}$"), _DIRECTIVES[pieces[place]]

    (day, _), (month, of_month), (year, of_year) = map(part, "dMy")
    return fits & _is_real(day.concat(" ", month, " ", year), f"%d {of_month} {of_year}")


def _is_moment(column: ColumnExpr, layout: str | None) -> QualityAssertion:
    """DQX takes a date for a timestamp, and a timestamp for a date."""
    text = column.to_text()
    if layout:
        return holds(column.is_stored_time() | _has_layout(text, layout))
    day = text.extract(r"\d+-\d+-\d+").coalesce("1970-01-01")
    fits = text.is_match(_LOOSE_ISO) & _is_real(day, "%Y-%m-%d")
    return holds(column.is_stored_time() | fits)


@function
def is_valid_date(column: Field, date_format: OptionalText = None) -> QualityAssertion:
    return _is_moment(column, date_format)


@function
def is_valid_timestamp(column: Field, timestamp_format: OptionalText = None) -> QualityAssertion:
    return _is_moment(column, timestamp_format)
