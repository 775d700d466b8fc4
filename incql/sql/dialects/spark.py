"""Spark's differences, under the settings that `engines.spark.settings` holds for each query."""

from __future__ import annotations

import re
from functools import reduce

from incql.ir import types
from incql.ir.types import DataType, Kind
from incql.sql import nodes
from incql.sql.dialect import Dialect, Traits, pinning, plain_cast
from incql.sql.dialects import shared, spark_lists
from incql.sql.nodes import Builder, Node, cast, function, invoke, string, template

_NAN, _INFINITY = "CAST('NaN' AS DOUBLE)", "CAST('Infinity' AS DOUBLE)"


def _string(text: str) -> Node:
    """Spark fills in `${…}` even inside a literal, so the two characters are kept apart."""
    pieces = re.split(r"(?<=\$)(?=\{)", text)
    return invoke("concat", *map(string, pieces)) if len(pieces) > 1 else string(text)


def _span_text(span: Node) -> Node:
    """`INTERVAL '-2 03:00:00' DAY TO SECOND` as `-2 days -03:00:00`."""
    whole = (r"^[^']*'(-?)([0-9]+) (.*)'.*$", "$1$2 days $1$3")
    return shared.without_empty_parts(shared.replacing(cast(span, "STRING"), whole))


def _cast(dialect: Dialect, value: Node, target: DataType, or_null: bool) -> Node:
    source = nodes.kind_of(value)
    if target.kind is Kind.TEXT and source is Kind.INSTANT:
        return template("CAST(#0 AS STRING) || '+00'")(value)
    if target.kind is Kind.TEXT and source is Kind.DURATION:
        return _span_text(value)
    if target.kind is Kind.INTEGER and source in (Kind.DECIMAL, Kind.FLOAT):
        value = invoke("round", value)  # Spark's cast would cut the fraction off.
    if target.kind is Kind.FLOAT and source is Kind.TEXT:
        value = shared.replacing(value, ("(?i)^[+-]nan$", "NaN"))
    return plain_cast(dialect, value, target, or_null)


def _divide(left: Node, right: Node) -> Node:
    quotient = template("#0 / #1")(left, right)
    if nodes.type_of(left) == nodes.type_of(right) == types.FLOAT32:
        return nodes.typed(cast(quotient, "FLOAT"), types.FLOAT32)
    return quotient


def _whole(name: str) -> Builder:
    """Of a float, Spark gives a 64-bit integer. A float too large for that is whole already."""
    of_float = template(f"CASE WHEN abs(#0) < 1e18 THEN {name}(#0) ELSE #0 END")
    return lambda value: (
        of_float(value) if nodes.kind_of(value) in (Kind.FLOAT, None) else invoke(name, value)
    )


# Java changes some letters into several, and a sigma by its place in the word.
_lower = template("lower(translate(#0, 'İΣ', 'iσ'))")
_WITH_IOTA = [c for c in map(chr, range(0x1F80, 0x2000)) if len(c.upper()) > len(c.title()) == 1]


def _upper(text: Node) -> Node:
    by_letter = template(
        "CASE WHEN length(upper(#0)) = length(#0) THEN upper(#0) "
        "ELSE array_join(transform(split(#0, ''), incql_letter -> "
        "CASE WHEN length(upper(incql_letter)) = 1 THEN upper(incql_letter) "
        "ELSE translate(incql_letter, #1, #2) END), '') END"
    )
    capitals = "".join(letter.title() for letter in _WITH_IOTA)
    return by_letter(text, string("ß" + "".join(_WITH_IOTA)), string("ẞ" + capitals))


def _in_zone(time: Node, zone: Node) -> Node:
    return template("to_utc_timestamp(CAST(#0 AS TIMESTAMP_LTZ), #1)")(time, zone)


def _to_local(instant: Node, zone: Node) -> Node:
    return template("CAST(from_utc_timestamp(#0, #1) AS TIMESTAMP_NTZ)")(instant, zone)


def _to_instant(time: Node, zone: Node) -> Node:
    if zone.name == "UTC":
        return cast(time, "TIMESTAMP_LTZ")
    # Of an hour that happens twice, Java takes the first. The second has the next day's offset.
    next_day = _in_zone(template("CAST(#0 AS TIMESTAMP_LTZ) + INTERVAL '24' HOUR")(time), zone)
    later = template("#0 - INTERVAL '24' HOUR")(next_day)
    return template("CASE WHEN #0 = #1 THEN #2 ELSE #3 END")(
        _to_local(later, zone), time, later, _in_zone(time, zone)
    )


def _sum(value: Node) -> Node:
    if nodes.kind_of(value) in (Kind.FLOAT, Kind.DECIMAL):
        return invoke("sum", value)
    # This widens an integer to a decimal, and leaves any other number as it is.
    return invoke("sum", template("coalesce(#0, CAST(NULL AS DECIMAL(1, 0)))")(value))


PRIMITIVES: dict[str, Builder | str] = {
    **spark_lists.PRIMITIVES,
    "divide": lambda *floats: reduce(_divide, floats),
    "float_round": shared.float_round("DOUBLE"),
    "floor": _whole("floor"),
    "ceil": _whole("ceil"),
    "ln": template(f"CASE WHEN #0 < 0 THEN {_NAN} WHEN #0 = 0 THEN -{_INFINITY} ELSE ln(#0) END"),
    # Java has no answer for a power of one that is not finite.
    "power": template(
        f"CASE WHEN (#0 = 1 AND #1 IS NOT NULL) OR (#0 = -1 AND abs(#1) = {_INFINITY}) "
        "THEN 1D ELSE power(#0, #1) END"
    ),
    # Spark's own isnan(null) is false.
    "is_nan": template("CASE WHEN #0 IS NOT NULL THEN isnan(#0) END"),
    "float_text": lambda value: shared.java_float_text(value, cast(value, "STRING"), "STRING"),
    "lower": _lower,
    "upper": _upper,
    "trim": function("btrim"),
    "starts_with": function("startswith"),
    "ends_with": function("endswith"),
    "full_match": template(r"rlike(#0, '\\A(?:' || #1 || ')\\z')"),
    "search": function("rlike"),
    "regexp_extract": template("regexp_extract(#0, #1, 0)"),
    "weekday": template("weekday(#0) + 1"),
    "to_instant": _to_instant,
    "to_local": _to_local,
    "add_days": template("date_add(#0, CAST(#1 AS INT))"),
    "days_between": template("datediff(#1, #0)"),
    "microseconds": template("INTERVAL '0 00:00:00.000001' DAY TO SECOND * #0"),
    "field": template("#0[#1]"),
    "sum": _sum,
    "quantile": function("percentile"),
    "replace_matches": template(
        r"regexp_replace(#0, #1, replace(replace(#2, '\\', '\\\\'), '$', '\\$'))"
    ),
    "regexp_group": function("regexp_extract"),
    "preferred_group": function("regexp_extract"),
    "normalize": "it has no Unicode normalization",
    "date_trunc": template("CAST(date_trunc(#1, #0) AS TIMESTAMP_NTZ)"),
    "add_months": template("#0 + make_ym_interval(0, CAST(#1 AS INT))"),
    "mode": template("mode(#0, true)"),
    "struct_of": function("named_struct"),
    "approx_count_distinct": template("approx_count_distinct(#0, 0.02)"),
    "approx_quantile": function("approx_percentile"),
    "epoch_microseconds": template("unix_micros(CAST(#0 AS TIMESTAMP_LTZ))"),
}


SPARK = shared.dialect_of(
    "spark",
    traits=Traits(has_snapshots=False),
    fence=pinning("spark_partition_id()"),
    primitives=PRIMITIVES,
    type_names={
        "float32": "FLOAT",
        "string": "STRING",
        "datetime": "TIMESTAMP_NTZ",
        "instant": "TIMESTAMP_LTZ",
        "time": None,
        "duration": "INTERVAL DAY TO SECOND",
    },
    cast=_cast,
    string=_string,
    asks_for_types=True,
    any_order="NULL",
    repeating=frozenset(
        (
            "float_text",
            "float_round",
            "floor",
            "ceil",
            "ln",
            "power",
            "upper",
            "to_instant",
            "parse_json",
        )
    ),
)
