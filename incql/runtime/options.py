"""The options of a run. Signatures, flags, `incql.toml` keys and the manual derive from this."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from enum import Flag, auto
from typing import Any, TypedDict
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from attrs import Attribute, Converter, field, fields, frozen

from incql.checks import arguments
from incql.checks.arguments import Normalizer, optional
from incql.checks.gate import FAIL_ON, FailOn
from incql.frame.column import ColumnExpr, FieldsLike, column_name
from incql.frame.lazy import LazyFrame, as_frame
from incql.ir import literals
from incql.ir.catalog import CONNECTION_NAME
from incql.ir.errors import DeclarationError, in_context
from incql.ir.names import did_you_mean


class GivenTo(Flag):
    """Where an option can be given, beside its flag and its key in `incql.toml`."""

    SESSION = auto()
    CALL = auto()
    GATE = auto()
    # It has no flag where no checks run.
    CHECKS = auto()
    # It concerns the command line's reports alone.
    REPORT = auto()


@frozen
class Option:
    name: str
    default: Any
    places: GivenTo
    # What the flag's value is called; a switch has none.
    value: str | None
    # Empty for an option that only Python takes.
    help: str


def _option(
    normalize: Normalizer, default: Any, places: GivenTo, value: str | None = None, help: str = ""
) -> Any:
    def convert(given: object, attribute: Attribute[Any]) -> Any:
        try:
            return normalize(given)
        except DeclarationError as error:
            raise in_context(error, f"{attribute.name} ") from None

    converter = Converter(convert, takes_field=True)
    return field(
        default=default, converter=converter, repr=False, metadata={"facts": (places, value, help)}
    )


def _moment(value: object) -> datetime:
    moment = literals.parse_moment(value) if isinstance(value, str) else value
    if not isinstance(moment, date):
        raise DeclarationError(f"must be a time such as 2026-01-31T08:00:00Z, not `{value}`")
    if not date.min.year < moment.year < date.max.year:  # Another zone must have a date for it.
        raise DeclarationError(f"must be in the years 2 to 9998, not `{value}`")
    return moment if isinstance(moment, datetime) else datetime.combine(moment, time())


def _period(value: object) -> date:
    period = literals.parse_moment(value) if isinstance(value, str) else value
    if not isinstance(period, date):
        raise DeclarationError(f"must be a date such as 2026-01-31, or a time, not `{value}`")
    return period


def _zone(value: object) -> str:
    name = arguments.text(value)
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        hint = did_you_mean(name, sorted(available_timezones()))
        raise DeclarationError(
            f"must be a zone such as Europe/Berlin, not `{name}`", hint=hint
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
    is_several = isinstance(value, Iterable) and not isinstance(value, str)
    return () if value is None else tuple(map(arguments.text, value if is_several else [value]))


def _key(value: object) -> tuple[ColumnExpr, ...]:
    return (
        ()
        if value is None or (isinstance(value, tuple) and not value)
        else arguments.key_fields(value)
    )


def _relations(value: object) -> dict[str, LazyFrame]:
    given = {} if value is None else value
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise DeclarationError("must map names to data")
    return {name: as_frame(data).named(column_name(name)) for name, data in given.items()}


def _connections(value: object) -> dict[str, Any]:
    """No message quotes a URL, nor a name, which may be a URL in the wrong place."""
    if value is None:
        return {}
    if not isinstance(value, Mapping) or not all(
        isinstance(name, str) and re.fullmatch(CONNECTION_NAME, name) for name in value
    ):
        raise DeclarationError("must map names of letters, digits, _ and - to databases")
    return dict(value)


def _path(value: object) -> str:
    return arguments.text(os.fspath(value) if isinstance(value, os.PathLike) else value)


def _webhook(value: object) -> str:
    """The URL is a secret, so no message quotes it."""
    with suppress(ValueError):
        parts = urlsplit(url := arguments.text(value).strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise DeclarationError("must be a URL that starts with https:// or http://")


def _as_given(value: object) -> object:
    return value


_SESSION, _GATE, _BOTH = GivenTo.SESSION, GivenTo.GATE, GivenTo.SESSION | GivenTo.CALL
_CALL = GivenTo.CALL | GivenTo.CHECKS
_ALERTS = ("text", "teams", "json")


# fmt: off
@frozen(kw_only=True, eq=False)
class Options:
    engine: Any = _option(_as_given, None, _SESSION, "ENGINE",
        "duckdb (the default), spark, a .duckdb file, or a database's URL.")
    # Other databases, by the names that table() and sql() know them by.
    connections: Mapping[str, Any] = _option(_connections, None, _SESSION)
    master: str | None = _option(optional(arguments.text), None, _SESSION, "URL",
        "With --engine spark, the cluster's master.")
    now: datetime | None = _option(optional(_moment), None, _SESSION, "TIME",
        "The instant that now() gives.")
    timezone: str = _option(_zone, "UTC", _SESSION, "ZONE",
        "The zone of times with no offset. Default: UTC.")
    max_reports: int = _option(arguments.count, 10, _BOTH, "N",
        "Addresses for each check. Default: 10.")
    threads: int | None = _option(optional(_positive), None, _SESSION, "N",
        "The embedded engine's threads.")
    memory_limit: str | None = _option(optional(_size), None, _SESSION, "SIZE",
        "The embedded engine's memory, such as 2GB.")
    redact: bool = _option(arguments.flag, False, _BOTH, None,
        "Show no cell's value, anywhere.")
    max_rows: int | None = _option(optional(arguments.count), None, _BOTH | GivenTo.CHECKS, "N",
        "Check only the first rows, and say so.")
    max_fetch: int = _option(arguments.count, 100_000_000, _BOTH, "N",
        "The most rows that may leave their database. Default: 100 million.")
    timeout: float | None = _option(optional(_seconds), None, _BOTH, "SECONDS",
        'Stop after this long; also "5m".')
    optimize: bool = _option(arguments.flag, True, _SESSION, None,
        "Plan with no rewrites.")
    key: tuple[ColumnExpr, ...] = _option(_key, (), _CALL, "COLUMN,…",
        "Put these columns on each address.")
    whole_rows: bool | None = _option(optional(arguments.flag), None, _CALL, None,
        "Put the whole row on each address. Default: only for an HTML report.")
    select: tuple[str, ...] = _option(_labels, (), _CALL, "NAME",
        "Run only the checks with this name or tag.")
    exclude: tuple[str, ...] = _option(_labels, (), _CALL, "NAME",
        "Skip the checks with this name or tag.")
    skip_unsupported: bool = _option(arguments.flag, False, _CALL, None,
        "Skip the checks that are unsupported, and let the rest decide.")
    known: str | None = _option(optional(_path), None, _CALL, "FILE",
        "Let the violations that this file lists pass.")
    update_known: bool = _option(arguments.flag, False, _CALL, None,
        "Make that file list the present violations.")
    prune_known: bool = _option(arguments.flag, False, _CALL, None,
        "Remove the fixed violations from that file.")
    history: str | None = _option(optional(_path), None, _BOTH | GivenTo.CHECKS, "LOCATION",
        "Record the run in this SQLite file, or at this postgresql:// URL.")
    incremental: bool = _option(arguments.flag, False, _BOTH | GivenTo.CHECKS, None,
        "Read only the files that are new or changed. It needs a history.")
    period: date | None = _option(optional(_period), None, _BOTH | GivenTo.CHECKS, "DATE",
        "The date, or time, that the run is for. Default: that of now().")
    # What the relations that checks know only by name stand for.
    relations: Mapping[str, LazyFrame] = _option(_relations, None, _CALL)
    fail_on: FailOn = _option(arguments.choice(*FAIL_ON), "error", _GATE, "|".join(FAIL_ON),
        "The failures that count. Default: error, or as a saved run had it.")
    strict: bool = _option(arguments.flag, False, _GATE, None,
        "Pass nothing that saw no rows, or whose rows are in doubt.")
    notify: str | None = _option(optional(_webhook), None, GivenTo.REPORT, "URL",
        "Post the outcome to this webhook; with a history, only when it changes.")
    notify_format: str | None = _option(optional(arguments.choice(*_ALERTS)), None, GivenTo.REPORT,
        "|".join(_ALERTS), "What to post. Default: a card for Teams, else text.")

    @property
    def shows_whole_rows(self) -> bool:
        return bool(self.whole_rows) and self.max_reports > 0 and not self.redact
# fmt: on


OPTIONS = {
    each.name: Option(each.name, each.default, *each.metadata["facts"]) for each in fields(Options)
}


def options_for(place: GivenTo) -> dict[str, Option]:
    return {name: option for name, option in OPTIONS.items() if place & option.places}


# Type checkers read no record, so these two spell its options out. A test holds them to it.
class _SharedOptions(TypedDict, total=False):
    max_reports: int | None
    max_rows: int | None
    max_fetch: int | None
    timeout: float | timedelta | str | None
    redact: bool | None
    history: str | os.PathLike[str] | None
    incremental: bool | None
    period: date | str | None


class SessionOptions(_SharedOptions, total=False):
    engine: Any
    connections: Mapping[str, Any] | None
    master: str | None
    now: datetime | str | None
    timezone: str
    threads: int | None
    memory_limit: str | int | None
    optimize: bool


class RunOptions(_SharedOptions, total=False):
    """What one call may set. An option that the session has too overrides the session's."""

    key: FieldsLike | None
    whole_rows: bool | None
    select: str | Sequence[str] | None
    exclude: str | Sequence[str] | None
    skip_unsupported: bool | None
    known: str | os.PathLike[str] | None
    update_known: bool | None
    prune_known: bool | None
    relations: Mapping[str, Any] | None


def call_options(options: RunOptions) -> RunOptions:
    """The same options, once each is known to be one that a call takes."""
    known = options_for(GivenTo.CALL)
    for name in options.keys() - known.keys():
        raise DeclarationError(f"there is no option `{name}`", hint=did_you_mean(name, known))
    return options
