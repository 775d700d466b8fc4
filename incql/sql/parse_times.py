"""The functions and intervals of users' SQL that name a unit or a layout of time."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from sqlglot import exp

from incql.frame import constants
from incql.frame.column import ColumnExpr, call_function, lit
from incql.ir import literals
from incql.ir.functions import TIME_UNITS
from incql.sql.parse_functions import Translate, refusal

_SPAN_UNITS = {
    "year": "y",
    "month": "mo",
    "mon": "mo",
    "week": "w",
    "day": "d",
    "hour": "h",
    "minute": "m",
    "second": "s",
    "millisecond": "ms",
    "microsecond": "us",
}
_SHORT_UNITS = {"yyyy": "year", "yy": "year", "mm": "month", "mon": "month", "dd": "day"}


def span(text: str) -> ColumnExpr:
    short = re.sub(r"[a-z]+", lambda m: _SPAN_UNITS.get(m[0].removesuffix("s"), "?"), text.lower())
    short = short.strip()
    if literals.parse_duration(short) is None and literals.parse_months(short) is None:
        raise refusal(f"the INTERVAL `{text.strip()}`, of another unit or of months and days,")
    return lit(constants.duration(short))


def _unit(node: Any) -> str:
    name = node.args["unit"].name.lower() if node.args.get("unit") else "day"
    unit = _SHORT_UNITS.get(name) or name.removesuffix("s")
    if unit not in TIME_UNITS:
        raise refusal(f"the unit `{name}`")
    return str(unit)


def _truncated(node: Any, value: Translate) -> ColumnExpr:
    if node.args.get("zone"):
        raise refusal("date_trunc() in a zone")
    return call_function("date_trunc", value(node.this), _unit(node))


def _difference(node: Any, value: Translate) -> ColumnExpr:
    """DuckDB counts the boundaries that are crossed, and Spark the whole units."""
    unit, ends = _unit(node), [value(node.expression), value(node.this)]
    if node.args.get("date_part_boundary") or not node.args.get("unit"):
        cut = "day" if unit == "week" else unit
        ends = [call_function("date_trunc", each, cut) for each in ends]
    return call_function("date_diff", *ends, unit)


def _months_later(node: Any, value: Translate) -> ColumnExpr:
    return value(node.this).to_date() + value(node.expression) * constants.duration("1mo")


def _date_in_layout(node: Any, value: Translate) -> ColumnExpr:
    layout = node.args.get("format")
    if layout is None:
        return value(node.this).to_date()
    if not layout.is_string:
        raise refusal("a date's format that is not a quoted text")
    text = re.sub("(%.)strict", r"\1", layout.name)
    if isinstance(node, exp.StrToTime) and re.search("%-?[HIMS]", text):
        raise refusal("a format with a time of day")
    return call_function("to_date", value(node.this), text)


RULES: dict[type[Any], Callable[[Any, Translate], ColumnExpr]] = {
    exp.TimestampTrunc: _truncated,
    exp.DateTrunc: lambda node, value: _truncated(node, value).to_date(),
    exp.DateDiff: _difference,
    exp.TimestampDiff: _difference,
    exp.AddMonths: _months_later,
    exp.TsOrDsToDate: _date_in_layout,
    exp.StrToDate: _date_in_layout,
    exp.StrToTime: _date_in_layout,
}
