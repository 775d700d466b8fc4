"""Dates as people write them. A layout is a pattern whose named groups are the parts."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from attrs import frozen

from incql.ir import conversions, types
from incql.ir.build import all_of, call, case, when
from incql.ir.errors import DeclarationError
from incql.ir.expressions import Cast, Expr, Literal
from incql.ir.types import DataType, Kind

_MONTHS = (
    *("jan/uary", "feb/ruary", "mar/ch", "apr/il", "may/", "jun/e"),
    *("jul/y", "aug/ust", "sep/tember", "oct/ober", "nov/ember", "dec/ember"),
)
# As POSIX has it, 69 is 1969 and 68 is 2068.
FIRST_YEAR = 1969


def any_case(word: str) -> str:
    return "".join(f"[{c.upper()}{c.lower()}]" if c.isalpha() else c for c in word)


def literal_pattern(text: str) -> str:
    """A pattern for just this text, in the syntax that all engines share."""
    return re.sub(r"[\\.^$*+?()\[\]{}|]", lambda special: "\\" + special[0], text)


def _month_names() -> str:
    halves = (map(any_case, month.split("/")) for month in (*_MONTHS, "sep/t"))
    return "|".join(f"{short}(?:{rest})?" if rest else short for short, rest in halves)


_YEAR, _SHORT_YEAR = "(?P<year>[0-9]{4})", "(?P<year>[0-9]{2})"
_ANY_YEAR = "(?P<year>[0-9]{4}|[0-9]{2})"
_MONTH, _DAY = "(?P<month>[0-9]{1,2})", "(?P<day>[0-9]{1,2})"
_NAME = f"(?P<name>{_month_names()})"
_WEEKDAY = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6}"
_NTH = f"{_DAY}(?:st|nd|rd|th|[.])?"
_HOUR, _MINUTE, _SECOND = "(?P<hour>[0-9]{1,2})", "(?P<minute>[0-9]{2})", "(?P<second>[0-9]{2})"
_FRACTION, _HALF = "(?P<fraction>[0-9]{1,9})", "(?P<half>[AaPp][Mm])"
_ZONE = "(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?[+-][0-9]{2}(?::?[0-9]{2})?)"
_TIME = (
    f"(?:(?:T|,? {{1,2}}){_HOUR}:{_MINUTE}(?::{_SECOND}(?:[.,]{_FRACTION})?)?"
    f"(?:[ \u202f]?{_HALF})?(?: ?{_ZONE})?)?"
)
_DIRECTIVES = {
    "Y": _YEAR,
    "y": _SHORT_YEAR,
    "m": _MONTH,
    "d": _DAY,
    "b": _NAME,
    "B": _NAME,
    "H": _HOUR,
    "I": _HOUR,
    "M": _MINUTE,
    "S": _SECOND,
    "f": _FRACTION,
    "p": _HALF,
    "z": _ZONE,
    "Z": _ZONE,
    "a": _WEEKDAY,
    "A": _WEEKDAY,
    "%": "%",
}
_GROUP = re.compile(r"\(\?P<(\w+)>")
_STRICT_ISO = re.compile(
    f"{conversions.DATE}(?:[T ][0-9]{{2}}:[0-9]{{2}}(?::[0-9]{{2}}(?:[.][0-9]+)?)?"
    "(?:Z|[+-][0-9]{2}(?::?[0-9]{2})?)?)?"
)


@frozen(slots=False)
class DateLayout:
    """One way to write a date, as a pattern.

    `named` has no anchors. Like the patterns of numbers, it takes all digits alike.
    """

    name: str
    named: str

    @cached_property
    def pattern(self) -> str:
        return _GROUP.sub("(?:", self.named)

    @property
    def is_day_first(self) -> bool:
        parts = _GROUP.findall(self.named)
        return "day" in parts and "month" in parts[parts.index("day") :]

    @property
    def may_match_numbers(self) -> bool:
        """For a stated format: whether nothing but one point parts its digits."""
        return re.sub("%-?[YymdHIMSf]", "", self.name) in ("", ".")

    def parts(self, cell: str) -> dict[str, str] | None:
        match = re.fullmatch(self.named, cell)
        return match and {part: text for part, text in match.groupdict().items() if text}

    def fits(self, cell: str) -> bool:
        return re.fullmatch(self.named, cell) is not None

    def has_short_year(self, text: Expr) -> Expr:
        return call("eq", call("length", self._part(text, "year")), 2)

    def value(
        self, text: Expr, examples: Sequence[str], of: DataType, timezone: str, first_year: int
    ) -> Expr:
        """The cells of this layout, with only the work that the examples call for."""
        fitting = {cell: parts for cell in examples if (parts := self.parts(cell))}
        if self is ISO and all(map(_STRICT_ISO.fullmatch, fitting)):
            return conversions.from_text(text, of, timezone)
        seen = {part for parts in fitting.values() for part in parts}
        has_short_year = any(len(parts["year"]) == 2 for parts in fitting.values())
        return self._converted(text, seen, first_year if has_short_year else None, of, timezone)

    def _converted(
        self, text: Expr, seen: set[str], first_year: int | None, of: DataType, timezone: str
    ) -> Expr:
        fits: Expr = conversions.matches(text, self.pattern)
        day = self._day(text, seen, first_year)
        if of.kind is Kind.DATE:
            if "hour" in seen:
                fits = all_of(fits, call("eq", self._part(text, "hour"), ""))
            return when(fits, Cast(day, of, or_null=True))
        clock = call("concat", day, " ", self._clock(text, seen))
        local = Cast(clock, types.TIMESTAMP, or_null=True)
        if of.kind is Kind.TIMESTAMP:
            return when(fits, local)
        value: Expr = call("to_instant", local, timezone)
        if "zone" in seen:
            zone = self._part(text, "zone")
            offset = call("nullif", call("regexp_extract", zone, "[+-][0-9:]+"), "")
            offset = call("coalesce", offset, "+00:00")
            zoned = Cast(call("concat", clock, offset), of, or_null=True)
            is_real = conversions.matches(offset, conversions.OFFSET)
            value = case((call("eq", zone, ""), value), (is_real, zoned))
        return when(fits, value)

    def stated_value(self, text: Expr, timezone: str) -> tuple[Expr, DataType]:
        """The cells of a stated format, with their type. It needs no look at them."""
        parts = set(_GROUP.findall(self.named))
        of = moment_type([dict.fromkeys(parts, "")])
        value = self._converted(
            text, parts, FIRST_YEAR if "%y" in self.name else None, of, timezone
        )
        if "hour" in parts:  # Some engines take 24:00 for midnight, and :60 for a leap second.
            clock = self._clock(text, parts - {"fraction"})
            value = when(conversions.matches(clock, conversions.TIME), value)
        return value, of

    def _part(self, text: Expr, part: str) -> Expr:
        pattern = _GROUP.sub(lambda group: "(" if group[1] == part else "(?:", self.named)
        return call("regexp_group", text, f"^{pattern}$", 1)

    def _two_digits(self, text: Expr, part: str, seen: set[str], absent: str) -> Expr:
        if part not in seen:
            return Literal(absent)
        return call("pad_left", self._part(text, part), 2, "0")

    def _day(self, text: Expr, seen: set[str], first_year: int | None) -> Expr:
        year = self._part(text, "year")
        if first_year is not None:
            hundreds, rest = divmod(first_year, 100)
            century = case(
                (call("eq", call("length", year), 4), Literal("")),
                (call("lt", year, f"{rest:02}"), Literal(str(hundreds + 1))),
                otherwise=Literal(str(hundreds)),
            )
            year = call("concat", century, year)
        month = self._two_digits(text, "month", seen, "01")
        if "name" in seen:
            month = call("lower", call("substring", self._part(text, "name"), 1, 3))
            for number, name in enumerate(_MONTHS, 1):
                month = call("replace", month, name[:3], f"{number:02}")
        return call("concat", year, "-", month, "-", self._two_digits(text, "day", seen, "01"))

    def _clock(self, text: Expr, seen: set[str]) -> Expr:
        hour, minute, second = (
            self._two_digits(text, part, seen, "00") for part in ("hour", "minute", "second")
        )
        if "half" in seen:
            half = call("lower", self._part(text, "half"))
            number = Cast(hour, types.INTEGER, or_null=True)
            added = when(call("eq", half, "pm"), Literal(12), Literal(0))
            of_day = Cast(call("add", call("modulo", number, 12), added), types.TEXT)
            hour = case(
                (call("eq", half, ""), hour),
                (call("le", number, 12), call("pad_left", of_day, 2, "0")),
            )
        fraction = (".", self._part(text, "fraction"), "0") if "fraction" in seen else ()
        return call("concat", hour, ":", minute, ":", second, *fraction)


def _either_order(first: str, second: str) -> str:
    return f"{first}[./-]{second}[./-]{_ANY_YEAR}{_TIME}"


ISO = DateLayout("ISO 8601", f"{_YEAR}-(?P<month>[0-9]{{2}})-(?P<day>[0-9]{{2}}){_TIME}")
DAY_FIRST = DateLayout("day, month, year", _either_order(_DAY, _MONTH))
MONTH_FIRST = DateLayout("month, day, year", _either_order(_MONTH, _DAY))
COMPACT = DateLayout("%Y%m%d", f"{_YEAR}(?P<month>[0-9]{{2}})(?P<day>[0-9]{{2}})")
LAYOUTS = (
    ISO,
    DateLayout("year, month, day", f"{_YEAR}[./-]{_MONTH}[./-]{_DAY}{_TIME}"),
    DAY_FIRST,
    DateLayout(
        "day, month name, year",
        f"(?:{_WEEKDAY},? )?{_NTH}[ /-]?{_NAME}[.,]?[ /-]?{_ANY_YEAR}{_TIME}",
    ),
    DateLayout(
        "month name, day, year", f"(?:{_WEEKDAY},? )?{_NAME}[.]?[ -]{_NTH},?[ -]{_YEAR}{_TIME}"
    ),
)
# A version number, and a date whose year could stand at either end.
_LOOKS_LIKE_VERSION = re.compile(r"(?:[0-9][.][0-9]{1,2}|[0-9]{2}[.][0-9])[.][0-9]{2}")
_YEAR_AT_EITHER_END = re.compile(r"[0-9]{2}-[0-9]{1,2}-[0-9]{2}(?![0-9])")


def looks_like_version(cell: str) -> bool:
    return _LOOKS_LIKE_VERSION.fullmatch(cell) is not None


def hides_its_year(cell: str) -> bool:
    return _YEAR_AT_EITHER_END.match(cell) is not None


def moment_type(parts: Sequence[dict[str, str]]) -> DataType:
    if any("zone" in each for each in parts):
        return types.INSTANT
    return types.TIMESTAMP if any("hour" in each for each in parts) else types.DATE


def layout_of(date_format: str, *, any_time: bool = True) -> DateLayout:
    """The layout of a `strptime` format. One with no time may take any after the date."""
    pieces = re.findall("%-?.?|[^%]", date_format, re.DOTALL)
    named = ""
    for index, piece in enumerate(pieces):
        if not piece.startswith("%"):
            named += literal_pattern(piece)
            continue
        directive = _DIRECTIVES.get(piece[-1]) if len(piece) > 1 else None
        if directive is None:
            known = " ".join(f"%{letter}" for letter in _DIRECTIVES)
            raise DeclarationError(f"`{piece}` is not one of {known}")
        neighbours = (*pieces[max(index - 1, 0) : index], *pieces[index + 1 : index + 2])
        touches_digits = any(re.fullmatch("%-?[YymdHIMS]", other) for other in neighbours)
        named += directive.replace("{1,2}", "{2}") if touches_digits else directive
    parts = [part.replace("name", "month") for part in _GROUP.findall(named)]
    if not {"year", "month"} <= set(parts) or len(set(parts)) < len(parts):
        raise DeclarationError('must name the year and month, and no part twice, as "%d/%m/%Y"')
    return DateLayout(
        date_format, named + (_TIME if any_time and len({*parts, "day"}) == 3 else "")
    )
