"""The awkward arguments that the conformance suite gives each primitive.

A primitive needs an entry in `SAMPLES`. Its arguments stay within what plans give it, as its
comment in `sql.primitives` says.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

from attrs import frozen

from incql.ir import types
from incql.ir.build import FALSE, all_of, call, is_null, when
from incql.ir.expressions import (
    Cast,
    Column,
    Expr,
    Loop,
    OverElements,
    SortKey,
    Variable,
    Window,
)
from incql.ir.functions import TIME_UNITS
from incql.ir.types import DataType, Scalar


@frozen
class Values:
    """The values of one column. Null is added to them."""

    type: DataType
    values: tuple[Scalar, ...]


@frozen
class Sample:
    """Expressions over the columns `a` and `b`, which hold every pair of their values.

    An aggregate is taken by `b`, and of no rows.
    """

    a: Values
    b: Values
    expressions: Sequence[Expr]
    # A list, to give each pair a row for each `ELEMENT`, with its `INDEX`.
    unnested: Expr | None = None


# It orders the rows, for window functions.
ROW = Column("row", types.INTEGER)
ELEMENT, INDEX = Column("element", types.TEXT), Column("index", types.INTEGER)
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge", "same")
_FINITE = (0.0, 1.0, -1.0, 2.5, -2.5, 0.1, 2.675, 1e-5, 800.0, -800.0, 1e16)

TRUTHS = Values(types.BOOLEAN, (True, False))
INTEGERS = Values(types.INTEGER, (0, 1, -7, 2**31 - 1, -(2**31)))
COUNTS = Values(types.INTEGER, (1, 2, 3, 255))
DECIMALS = Values(
    types.decimal(19, 8), tuple(map(Decimal, ("0", "2.5", "-2.5", "0.00000001", "123456789.125")))
)
FINITE = Values(types.FLOAT64, _FINITE)
FLOATS = Values(types.FLOAT64, (*_FINITE, math.inf, -math.inf, math.nan))
SINGLES = Values(types.FLOAT32, (0.0, 0.5, 0.1, 1e7, math.nan))
TEXTS = Values(
    types.TEXT,
    (
        "",
        " a ",
        "B",
        "a",
        "straße",
        "ΟΔΟΣ İ",
        "😀é",
        "a\n",
        "e\u0301",
        "5%_",
        "it's",
        "${x}",
        "a\\b",
        "a,b,,a",
    ),
)
DATES = Values(types.DATE, (date(1969, 12, 31), date(2024, 2, 29), date(2026, 1, 4)))
# The clocks of Berlin skip the second of these, and show the third twice.
_MOMENTS = (
    datetime(1969, 12, 31, 23, 59, 59, 999_990),
    datetime(2026, 3, 29, 2, 30),
    datetime(2026, 10, 25, 2, 30),
)
TIMESTAMPS = Values(types.TIMESTAMP, _MOMENTS)
INSTANTS = Values(types.INSTANT, tuple(each.replace(tzinfo=UTC) for each in _MOMENTS))


def _columns(a: Values, b: Values) -> tuple[Column, Column]:
    return Column("a", a.type), Column("b", b.type)


def _calls(names: str | Sequence[str], *arguments: Expr | Scalar) -> list[Expr]:
    return [call(name, *arguments) for name in (names.split() if isinstance(names, str) else names)]


def _logic() -> Sample:
    a, b = _columns(TRUTHS, TRUTHS)
    return Sample(
        TRUTHS,
        TRUTHS,
        [
            *_calls("and or eq same coalesce", a, b),
            *_calls("not is_null min max count", a),
            call("case", a, 1, b, 2, 3),
            call("refuse", all_of(a, is_null(a)), "never said"),
        ],
    )


def _exact(values: Values) -> Sample:
    a, b = _columns(values, values)
    return Sample(
        values,
        values,
        [
            *_calls(_COMPARISONS, a, b),
            *_calls("add subtract multiply least greatest nullif", a, b),
            *_calls("negate abs floor ceil sum min max count_distinct", a),
            call("approx_count_distinct", a),
            call("modulo", a, call("nullif", b, 0)),
            call("round", a, 0),
            call("in", a, 0, b),
            call("count"),
        ],
    )


def _floats() -> Sample:
    a, b = _columns(FLOATS, FLOATS)
    return Sample(
        FLOATS,
        FLOATS,
        [
            *_calls("is_nan without_nan float_text negate abs floor ceil sqrt ln exp", a),
            *_calls(_COMPARISONS, call("without_nan", a), call("without_nan", b)),
            *_calls("add subtract multiply power", a, b),
            *_calls("divide float_modulo", a, call("nullif", b, 0.0)),
            *(call("float_round", a, places) for places in (0, 2, -1)),
        ],
    )


def _singles() -> Sample:
    a, _ = _columns(SINGLES, TRUTHS)
    return Sample(SINGLES, TRUTHS, _calls("is_nan without_nan float_text", a))


def _statistics() -> Sample:
    values = Values(types.FLOAT64, _FINITE[:-1])
    a, b = _columns(values, TRUTHS)
    some = when(call("coalesce", b, FALSE), a)
    return Sample(
        values,
        TRUTHS,
        [
            *_calls("sum mean stddev variance mode min max", some),
            *(call("quantile", some, at) for at in (0.0, 0.3, 1.0)),
            call("approx_quantile", some, 1.0),
            call("covariance", some, call("abs", a)),
            call("correlation", some, call("abs", a)),
        ],
    )


def _counts() -> Sample:
    a, b = _columns(COUNTS, COUNTS)
    in_order = (SortKey(ROW),)
    return Sample(
        COUNTS,
        COUNTS,
        [
            *_calls("to_byte microseconds total distinct_bits", a),
            call("whole_divide", a, b),
            call("field", call("struct_of", "x", a, "y", b), "y"),
            call("struct_of", "x", a),
            *(Window(call(name, a), (b,), in_order) for name in ("lag", "lead")),
            Window(call("row_number"), (b,), in_order),
        ],
    )


def _texts() -> Sample:
    a, b = _columns(TEXTS, TEXTS)
    ordered = [call("by_code_point", each) for each in (a, b)]
    return Sample(
        TEXTS,
        TEXTS,
        [
            *_calls("lower upper normalize length by_code_point count_distinct", a),
            *_calls("eq same contains starts_with ends_with concat", a, b),
            *_calls("lt least greatest", *ordered),
            *_calls("min max mode", ordered[0]),
            call("trim", a, " \n'"),
            call("replace", a, b, "$1\\"),
            call("translate", a, "aßé", "b😀"),
            *(each for p in ("a[^\\n]?", "[0-9]%_") for each in _calls("full_match search", a, p)),
            call("search", a, "a\\z"),
            call("regexp_extract", a, "[a-z]+"),
            call("regexp_group", a, "([a-z]),([a-z])", 2),
            call("preferred_group", a, "([a-z]+?|st)", 1),
            call("replace_matches", a, "[a-z]", "\\1$1"),
        ],
    )


def _pieces() -> Sample:
    a, b = _columns(TEXTS, COUNTS)
    return Sample(
        TEXTS,
        COUNTS,
        [
            call("substring", a, b),
            call("substring", a, 2, b),
            call("split_part", a, ",", b),
            call("split_part", a, ",", -2),
            call("pad_left", a, 3, "0"),
        ],
    )


def _dates() -> Sample:
    a, b = _columns(DATES, DATES)
    return Sample(
        DATES,
        DATES,
        [
            *_calls("year month day weekday", a),
            *_calls("days_between lt", a, b),
            *(call("add_days", a, days) for days in (-366, 1)),
        ],
    )


def _times() -> Sample:
    a, b = _columns(TIMESTAMPS, INSTANTS)
    zones = ("UTC", "Europe/Berlin", "CET")
    return Sample(
        TIMESTAMPS,
        INSTANTS,
        [
            *_calls("year month day weekday hour minute second epoch_microseconds", a),
            *(call("to_instant", a, zone) for zone in zones),
            *(call("to_local", b, zone) for zone in zones),
            *(call("date_trunc", a, unit) for unit in TIME_UNITS),
            *(call("add_months", a, months) for months in (-13, 2)),
            call("add", a, timedelta(hours=36)),
            call("subtract", a, Cast(b, types.TIMESTAMP)),
        ],
    )


def _lists() -> Sample:
    texts, places = (
        Values(types.TEXT, ("", "a", "b,a,,a")),
        Values(types.INTEGER, (0, 3, 4, -1, -5)),
    )
    a, b = _columns(texts, places)
    items, one = call("split", a, ","), Variable("incql_e", types.TEXT)
    loops = (Loop(items, one.name, "incql_i"),)
    index = call("element_index", Variable("incql_i", types.INTEGER))
    of_elements = [call(name, one) for name in ("count", "count_distinct")]
    of_elements += (call(name, index) for name in ("sum", "mean", "max"))
    return Sample(
        texts,
        places,
        [
            call("list_length", items),
            call("element_at", items, b),
            call("element_at", call("list_of_one", a), 0),
            call("index_of", items, call("element_at", items, -1)),
            call("cell_at", call("cell_list", a, "x"), 2),
            call("distinct_cells", Cast(b, types.TEXT)),
            call("least_few", Cast(b, types.TEXT), 2),
            call("fingerprint", a),
            *(OverElements(each, loops) for each in of_elements),
        ],
    )


def _elements() -> Sample:
    texts = Values(types.TEXT, ("", "b,a,,a"))
    a, b = _columns(texts, TRUTHS)
    return Sample(texts, TRUTHS, [ELEMENT, INDEX], when(b, call("split", a, ",")))


def _json() -> Sample:
    valid = ('{"k": "é\\n"}', '{"k": 0.123456789012345678901}', '{"k": null}', '[7, "k"]', '"k"')
    texts = Values(types.TEXT, (*valid, "", "{", '{"k": 1} 2'))
    a, _ = _columns(texts, TRUTHS)
    parsed, trusted = call("parse_json", a), call("as_json", when(call("in", a, *valid), a))
    return Sample(
        texts,
        TRUTHS,
        [
            is_null(parsed),
            *(call("json_text", call("json_member", each, "k")) for each in (parsed, trusted)),
            call("json_text", call("json_member", parsed, "0")),
            call("json_text", call("element_at", call("json_items", parsed), 0)),
        ],
    )


SAMPLES = {
    "logic": _logic(),
    "integers": _exact(INTEGERS),
    "decimals": _exact(DECIMALS),
    "floats": _floats(),
    "single floats": _singles(),
    "statistics": _statistics(),
    "counts": _counts(),
    "texts": _texts(),
    "pieces of text": _pieces(),
    "dates": _dates(),
    "times": _times(),
    "lists": _lists(),
    "elements": _elements(),
    "JSON": _json(),
}
