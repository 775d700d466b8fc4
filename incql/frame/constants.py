"""The constants that are written as text: dates, times and spans."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable
from typing import Any

from incql.frame.column import call_function, kind_of
from incql.ir import literals
from incql.ir.errors import DeclarationError


def _parsed(text: object, parse: Callable[[str], object], example: str) -> object:
    value = parse(text) if isinstance(text, str) else None
    if value is None:
        given = f"`{text}`" if isinstance(text, str) else kind_of(text)
        raise DeclarationError(f'expected text such as "{example}", not {given}')
    # Nines to the end say "the last moment", which the last microsecond says as well.
    if literals.has_nanoseconds(str(text)) and ".9999999" not in str(text):
        raise DeclarationError(
            f"`{text}` is finer than a microsecond",
            hint="write it as a plain string to keep it exact",
        )
    return value


def date(text: str) -> dt.date:
    """A date from ISO text: `date("2026-01-31")`."""
    value = _parsed(text, literals.parse_moment, "2026-01-31")
    if type(value) is not dt.date:
        raise DeclarationError(f"`{text}` has a time of day; write datetime(…)")
    return value


def datetime(text: str) -> dt.datetime:
    """A time from ISO text; without an offset, in the session's zone."""
    value = _parsed(text, literals.parse_moment, "2026-01-31T08:00:00Z")
    assert isinstance(value, dt.date)
    return value if isinstance(value, dt.datetime) else dt.datetime.combine(value, dt.time())


def time(text: str) -> dt.time:
    """A time of day: `time("08:30")`."""
    value = _parsed(text, literals.parse_time, "08:30:00")
    assert isinstance(value, dt.time)
    return value


def duration(text: str) -> dt.timedelta | Any:
    """A span of time in `w`, `d`, `h`, `m`, `s`, `ms` and `us`: `duration("1h30m")`.

    One in `y` and `mo` has no fixed length, and is an expression to add to a date or time.
    """
    if isinstance(text, str) and (months := literals.parse_months(text)) is not None:
        return call_function("months", months)
    if isinstance(text, str) and re.search("[0-9] ?(y|mo)", text):
        raise DeclarationError(
            f"`{text}` is no span of whole years and months",
            hint='write "1y 6mo"; add days apart, as in .x + duration("1mo") + duration("2d")',
        )
    value = _parsed(text, literals.parse_duration, "2h")
    assert isinstance(value, dt.timedelta)
    return value
