"""What a column's values stand for. Only an amount has a mean, or bounds taken from its values."""

from __future__ import annotations

import re
from enum import Enum, auto

from incql.explore.records import ColumnProfile
from incql.explore.suggest.proposal import ROWS_FOR_A_PATTERN

_KEY_NAME = re.compile(r"(?i:(?:^|[ _.-])(?:id|uuid|guid|no|sku)|key)$|[a-z](?:Id|ID)$")
# As the last word of a name: `phone` is a code, and `phone_calls` an amount.
_CODE_WORD = re.compile(
    r".*code|cd|zip|postal|plz|fips|naics|sic|mcc|isbn|ean|upc|gtin|ssn|pin|phone|tel|fax|mobile"
    r"|number|num|nr|serial|account|invoice|ticket|flight|status|type|category"
)
_YEAR_WORDS = {"year", "yr", "yyyy"}
_YEARS = (1900, 2100)
# The ways in which each part of a date is counted, the usual one first.
_CALENDAR = {
    "quarter": [(1, 4)],
    "month": [(1, 12), (0, 11)],
    "week": [(1, 53), (0, 53)],
    "weekday": [(1, 7), (0, 6)],
    "dow": [(1, 7), (0, 6)],
    "dayofweek": [(1, 7), (0, 6)],
    "day": [(1, 31)],
    "dayofmonth": [(1, 31)],
    "dayofyear": [(1, 366)],
    "hour": [(0, 23), (0, 24)],
    "minute": [(0, 59)],
    "second": [(0, 59)],
}


class Role(Enum):
    AMOUNT = auto()
    # Its values name things, so tomorrow's will be others.
    KEY = auto()
    CODE = auto()
    FLAG = auto()
    # A year, or a date that is written as 20260131.
    DATE = auto()
    DATE_PART = auto()


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def _is_whole(column: ColumnProfile) -> bool:
    """pandas holds integers as floats once one is missing."""
    seen = [column.min, column.max, *(each.value for each in column.most_common)]
    return column.type == "integer" or all(value is None or value % 1 == 0 for value in seen)


def _lies_in(column: ColumnProfile, low: int, high: int) -> bool:
    return column.min is not None and low <= column.min and column.max <= high


def calendar_range(column: ColumnProfile) -> tuple[int, int] | None:
    """The range that the calendar gives a part of a date."""
    words = words_of(column.name)
    if not words or "per" in words:
        return None
    names = ["".join(words[-3:]), "".join(words[-2:]), words[-1]]
    if words[-2:-1] == ["of"]:
        names[1:] = words[-3:-2]
    ranges = next((_CALENDAR[name] for name in names if name in _CALENDAR), [])
    return next((each for each in ranges if _lies_in(column, *each)), None)


def _is_date(column: ColumnProfile) -> bool:
    words = words_of(column.name)
    if _YEAR_WORDS.intersection(words) and "per" not in words:
        # The quartiles, since a 0 or a 9999 often stands for an unknown year.
        is_year = column.q1 is not None and column.q1 >= 1000 and column.q3 <= 2200
        if is_year or (words[-1] in _YEAR_WORDS and _lies_in(column, 0, 99)):
            return True
    first, last = _YEARS
    return any(_lies_in(column, first * unit, last * unit) for unit in (1, 100, 10_000)) and (
        column.max <= last or bool({"date", "day", "month", "period"}.intersection(words))
    )


def role_of(column: ColumnProfile) -> Role:
    is_number = column.type in ("integer", "number")
    if column.type != "string" and not (is_number and _is_whole(column)):
        return Role.AMOUNT
    if is_number and _is_date(column):
        return Role.DATE
    if is_number and calendar_range(column):
        return Role.DATE_PART
    counts_up = bool(column.monotonic_direction) and column.n_finite >= ROWS_FOR_A_PATTERN
    if _KEY_NAME.search(column.name) or (counts_up and column.type != "number"):
        return Role.KEY
    if (
        is_number
        and _lies_in(column, 0, 1)
        and 0 < column.n_distinct_finite == len(column.most_common)
    ):
        return Role.FLAG
    words = words_of(column.name)
    return Role.CODE if words and _CODE_WORD.fullmatch(words[-1]) else Role.AMOUNT
