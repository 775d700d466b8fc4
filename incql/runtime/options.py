"""The options of a session, and of one run."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from attrs import Attribute, Converter, field, frozen

from incql.checks import arguments
from incql.checks.arguments import Normalizer, optional
from incql.frame.column import ColumnExpr, column_name
from incql.frame.inputs import as_frame
from incql.frame.lazy import LazyFrame
from incql.ir import literals
from incql.ir.errors import DeclarationError
from incql.ir.names import did_you_mean


def _option(normalize: Normalizer, default: Any = None) -> Any:
    def convert(value: object, attribute: Attribute[Any]) -> Any:
        try:
            return normalize(value)
        except DeclarationError as error:
            raise DeclarationError(f"{attribute.name} {error}", status=error.status) from None

    return field(default=default, converter=Converter(convert, takes_field=True))


def _moment(value: object) -> datetime:
    moment = literals.parse_moment(value) if isinstance(value, str) else value
    if not isinstance(moment, date):
        raise DeclarationError(f"must be a time such as 2026-01-31T08:00:00Z, not `{value}`")
    return moment if isinstance(moment, datetime) else datetime.combine(moment, time())


def _zone(value: object) -> str:
    name = arguments.text(value)
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        hint = did_you_mean(name, sorted(available_timezones()))
        raise DeclarationError(
            f"must be a zone such as Europe/Berlin, not `{name}`{hint}"
        ) from None
    return name


def _positive(value: object) -> int:
    number = arguments.count(value)
    if not number:
        raise DeclarationError("must be 1 or more")
    return number


def _size(value: object) -> str:
    text = f"{value}B" if type(value) is int else arguments.text(value)
    if not re.fullmatch(r"(?i)[0-9]+(\.[0-9]+)? ?([KMGT]i?)?B", text):
        raise DeclarationError(f"must be a size such as 500MB or 2GiB, not `{text}`")
    return text


def _seconds(value: object) -> float:
    given = (literals.parse_number(value) or value) if isinstance(value, str) else value
    is_span = isinstance(given, str) or hasattr(given, "total_seconds")
    seconds = arguments.span(given).total_seconds() if is_span else float(arguments.margin(given))
    if not 0 < seconds < math.inf:
        raise DeclarationError("must be above 0 seconds")
    return seconds


def _labels(value: Any) -> tuple[str, ...]:
    return tuple(map(arguments.text, [value] if isinstance(value, str) else value or ()))


def _key(value: object) -> tuple[ColumnExpr, ...]:
    return (
        ()
        if value is None or (isinstance(value, tuple) and not value)
        else arguments.key_fields(value)
    )


def _relations(value: Mapping[str, object] | None) -> dict[str, LazyFrame]:
    return {name: as_frame(data).named(column_name(name)) for name, data in (value or {}).items()}


@frozen(kw_only=True, eq=False)
class Options:
    now: datetime | None = _option(optional(_moment))
    timezone: str = _option(_zone, "UTC")
    max_reports: int = _option(arguments.count, 10)
    threads: int | None = _option(optional(_positive))
    memory_limit: str | None = _option(optional(_size))
    redact: bool = _option(arguments.flag, False)
    max_rows: int | None = _option(optional(arguments.count))
    timeout: float | None = _option(optional(_seconds))
    optimize: bool = _option(arguments.flag, True)
    key: tuple[ColumnExpr, ...] = _option(_key)
    select: tuple[str, ...] = _option(_labels)
    exclude: tuple[str, ...] = _option(_labels)
    # What the relations that checks know only by name stand for.
    relations: Mapping[str, LazyFrame] = _option(_relations)
