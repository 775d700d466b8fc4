"""Python values as literals, and text as values."""

from __future__ import annotations

import math
import numbers
import re
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from incql.ir import conversions, types
from incql.ir.errors import DeclarationError
from incql.ir.expressions import UntypedText
from incql.ir.types import DataType, Scalar

# The digits of a time that lie past its microseconds, up to the last that is not 0.
FINER_DIGITS = ":[0-9]{2}[.,][0-9]{6}([0-9]*[1-9])"
_MAX_EXPONENT = 400
_UNITS = {
    "w": timedelta(weeks=1),
    "d": timedelta(days=1),
    "h": timedelta(hours=1),
    "m": timedelta(minutes=1),
    "s": timedelta(seconds=1),
    "ms": timedelta(milliseconds=1),
    "us": timedelta(microseconds=1),
}
_DURATION_PART = r"([0-9]+(?:\.[0-9]+)?) ?(ms|us|[wdhms]) ?"


def scalar(value: object) -> Scalar:
    """The one form of a value, so that a script and Python build equal literals."""
    if type(value).__module__ == "numpy":
        value = _from_numpy(value)
    elif type(value).__module__ == "pyarrow.lib" and hasattr(value, "as_py"):
        value = value.as_py()
    if type(value).__name__ in ("NaTType", "NAType"):  # pandas' spellings of null.
        return None
    if value is None or isinstance(value, bool | UntypedText | time):
        return value
    if isinstance(value, str):
        return _checked_text(value)
    if isinstance(value, numbers.Integral):
        _checked_size(Decimal(int(value)))
        return int(value)
    if isinstance(value, Decimal | numbers.Real) and not isinstance(value, numbers.Rational):
        return _number(Decimal(str(value)))
    if isinstance(value, datetime):
        plain = datetime.combine(value.date(), value.timetz())
        return plain.astimezone(UTC) if plain.tzinfo else plain
    if isinstance(value, date):
        return value
    if isinstance(value, timedelta):
        return timedelta(value.days, value.seconds, value.microseconds)
    raise DeclarationError(f"a {type(value).__name__} cannot be used as a value")


def _from_numpy(value: Any) -> object:
    if getattr(value, "ndim", None) != 0:
        return value
    if value.dtype.kind in "mM":  # In nanoseconds, item() would give a bare integer.
        return (
            value.astype(f"{value.dtype.kind}8[us]").item()
            if "ns" in value.dtype.name
            else value.item()
        )
    return value if isinstance(value, numbers.Number) else value.item()


def _checked_text(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise DeclarationError("text cannot hold a NUL character or half a surrogate pair")
    return str.__str__(text)


def _checked_size(number: Decimal) -> None:
    if number and abs(number.adjusted()) > _MAX_EXPONENT:
        raise DeclarationError(
            f"a number must lie between 1e-{_MAX_EXPONENT} and 1e{_MAX_EXPONENT}"
        )


def _number(number: Decimal) -> Decimal | float:
    if not number.is_finite():
        return math.nan if number.is_nan() else float(number)
    if not number:
        return Decimal("0.0")
    _checked_size(number)
    whole, _, fraction = f"{number:f}".partition(".")
    return Decimal(f"{whole}.{fraction.rstrip('0') or '0'}")


def parse_number(text: str) -> Scalar:
    """None where the text is no number; the other parsers do the same."""
    if re.fullmatch(conversions.INTEGER, text):
        return scalar(int(Decimal(text)))
    return scalar(Decimal(text)) if re.fullmatch(conversions.FLOAT, text) else None


def parse_boolean(text: str) -> bool | None:
    return {"true": True, "false": False}.get(text.lower())


def parse_moment(text: str) -> Scalar:
    """An ISO date, or a date and time."""
    try:
        if re.fullmatch(conversions.DATE, text):
            return date.fromisoformat(text)
        if re.fullmatch(f"{conversions.TIMESTAMP}(?:{conversions.OFFSET})?", text):
            return scalar(datetime.fromisoformat(text))
    except (ValueError, OverflowError):
        pass
    return None


def has_nanoseconds(text: str) -> bool:
    """Whether it is a time with more digits than Python's values keep."""
    return re.search(FINER_DIGITS, text) is not None


def parse_time(text: str) -> time | None:
    return time.fromisoformat(text) if re.fullmatch(conversions.TIME, text) else None


class Hours(timedelta):
    """Whole days' worth of time that was written in smaller units, and so is no calendar day."""

    __slots__ = ()


def parse_duration(text: str) -> timedelta | None:
    """A span such as `90s`, `2h` or `1d 12h`."""
    if not re.fullmatch(f"-?(?:{_DURATION_PART})+", text):
        return None
    parts = re.findall(_DURATION_PART, text)
    try:
        span = sum((_UNITS[unit] * float(count) for count, unit in parts), timedelta())
    except OverflowError:
        return None
    if span == timedelta(span.days) and not any(unit in "wd" for _, unit in parts):
        return Hours(-span.days if text.startswith("-") else span.days)
    return -span if text.startswith("-") else span


def parse_months(text: str) -> int | None:
    """The months of a span such as `3mo`, `1y` or `1y 6mo`."""
    found = re.fullmatch("(-?)(?:([0-9]{1,4}) ?y ?)?(?:([0-9]{1,5}) ?mo)?", text)
    if found is None or not (found[2] or found[3]):
        return None
    months = 12 * int(found[2] or 0) + int(found[3] or 0)
    return -months if found[1] else months


def format_duration(span: timedelta) -> str:
    rest, parts = abs(span), []
    for unit, length in list(_UNITS.items())[1:]:
        count, rest = divmod(rest, length)
        if count:
            parts.append(f"{count}{unit}")
    return ("-" if span < timedelta() else "") + ("".join(parts) or "0s")


def parse_as(text: str, target: DataType) -> Scalar:
    """The text as a value that compares with `target`."""
    if target.is_number:
        return parse_number(text)
    if target.is_temporal:
        return parse_moment(text)
    if target == types.BOOLEAN:
        return parse_boolean(text)
    if target == types.TIME:
        return parse_time(text)
    return parse_duration(text) if target == types.DURATION else None
