"""Trino's casts, and its spans of time.

Its intervals end at milliseconds, so a span is a row that holds a number of microseconds.
"""

from __future__ import annotations

from sqlglot import exp

from incql.ir import types
from incql.ir.types import DataType, Kind
from incql.sql import nodes
from incql.sql.dialect import Dialect, plain_cast
from incql.sql.dialects import shared
from incql.sql.nodes import Builder, Node, cast, invoke, kind_of, string, template

SPAN_FIELD = "incql_microseconds"
SPAN = f"ROW({SPAN_FIELD} BIGINT)"
LOCAL, INSTANT = "TIMESTAMP(6)", "TIMESTAMP(6) WITH TIME ZONE"
_EPOCH = "TIMESTAMP '1970-01-01 00:00:00'"

# `date_add` would take no more of them than 32 bits count.
_MILLISECOND = "INTERVAL '0.001' SECOND"


def let(name: str, value: str, body: str) -> str:
    """A template in which `body` reads the value by that name, so that it is computed once."""
    return f"transform(ARRAY[ {value} ], {name} -> {body} )[1]"


def span_of(microseconds: Node) -> Node:
    span = template(f"CASE WHEN #0 IS NOT NULL THEN CAST(ROW(#0) AS {SPAN}) END")(microseconds)
    span.meta[SPAN_FIELD] = microseconds
    return span


def length_of(span: Node) -> Node:
    known: Node | None = span.meta.get(SPAN_FIELD)
    return known or template("#0[1]")(cast(span, SPAN))


def without_zone(value: Node) -> Node:
    """An instant has a zone of its own, and shows as that zone's clock, which may repeat itself."""
    return invoke("at_timezone", value, string("UTC")) if kind_of(value) is Kind.INSTANT else value


def in_utc(time: Node) -> Node:
    return cast(without_zone(time), LOCAL)


def epoch_microseconds(time: Node) -> Node:
    """No function counts them. Near 1970, a float of seconds is exact enough for the rest."""
    whole = f"date_diff('millisecond', {_EPOCH}, #0)"
    rest = f"to_unixtime(#0 - {_MILLISECOND} * {whole})"
    return template(f"{whole} * 1000 + CAST({rest} * 1e6 AS BIGINT)")(in_utc(time))


def moved(time: Node, microseconds: Node, sign: int) -> Node:
    if isinstance(microseconds, exp.Literal) and int(microseconds.name) % 1000 == 0:
        milliseconds = nodes.number(sign * int(microseconds.name) // 1000)
        return template(f"#0 + {_MILLISECOND} * #1")(time, milliseconds)
    later = template(f"from_unixtime_nanos(CAST(#0 + {sign} * #1 AS DECIMAL(20, 0)) * 1000)")
    named = INSTANT if kind_of(time) is Kind.INSTANT else LOCAL
    return cast(later(epoch_microseconds(time), microseconds), named)


def float_text(value: Node) -> Node:
    """A cast would keep only seven digits of a single float."""
    text = template("CASE WHEN #0 IS NOT NULL THEN format('%s', #0) END")(value)
    return shared.java_float_text(value, text, "VARCHAR")


_without_zeros = template("rtrim(rtrim(CAST(#0 AS VARCHAR), '0'), '.')")
_span_text = template(
    let(
        "incql_span",
        "#0",
        "CASE WHEN incql_span IS NOT NULL THEN format('%s%d days %1$s%02d:%02d:%02d.%06d', "
        "IF(incql_span < 0, '-', ''), abs(incql_span) / 86400000000, "
        "abs(incql_span) / 3600000000 % 24, abs(incql_span) / 60000000 % 60, "
        "abs(incql_span) / 1000000 % 60, abs(incql_span) % 1000000) END",
    )
)


def _text_of_parts(value: Node, of: DataType) -> Node:
    if of.element is not None:
        texts = template("transform(#0, incql_item -> #1 )")(
            value, as_text(nodes.typed(nodes.keyword("incql_item"), of.element))
        )
        return template("'[' || array_join(#0, ', ', 'NULL') || ']'")(texts)
    members = [
        template("#0 || coalesce(#1, 'NULL')")(
            string(f"'{each.name}': "),
            as_text(nodes.typed(template(f"#0[{place}]")(value), each.type)),
        )
        for place, each in enumerate(of.fields, 1)
    ]
    whole = template("CASE WHEN #0 IS NOT NULL THEN '{' || array_join(#1, ', ') || '}' END")
    return whole(value, exp.Array(expressions=members))


def as_text(value: Node) -> Node:
    of = nodes.type_of(value) or types.TEXT
    match of.kind:
        case Kind.FLOAT:
            return float_text(value)
        case Kind.TIMESTAMP:
            return _without_zeros(in_utc(value))
        case Kind.INSTANT:
            return template("#0 || '+00'")(_without_zeros(in_utc(value)))
        case Kind.TIME:
            return _without_zeros(cast(value, "TIME(6)"))
        case Kind.DURATION:
            return shared.without_empty_parts(_without_zeros(_span_text(length_of(value))))
        case Kind.OTHER if of.native == "blob":
            return template(r"regexp_replace(to_hex(#0), '..', '\\x$0')")(value)
        case Kind.OTHER | Kind.STRUCT if of.fields or (of.is_list and not of.is_json):
            return _text_of_parts(value, of)
    return cast(value, "VARCHAR")


# Other engines drop what is finer than a microsecond, where Trino would round.
_moment_text = template(r"regexp_replace(replace(#0, 'T', ' '), '(\.[0-9]{6})[0-9]+', '$1')")
_READABLE: dict[Kind, Builder] = {
    **dict.fromkeys((Kind.TIME, Kind.TIMESTAMP, Kind.INSTANT), _moment_text),
    Kind.FLOAT: lambda text: shared.replacing(
        text, ("(?i)^[+-]?nan$", "NaN"), ("(?i)^([+-]?)inf(?:inity)?$", "$1Infinity")
    ),
}


def trino_cast(dialect: Dialect, value: Node, target: DataType, or_null: bool) -> Node:
    source = kind_of(value)
    if target.kind is Kind.TEXT:
        return as_text(value)
    if source is Kind.TEXT and target.kind is Kind.DURATION:
        raise dialect.refusal(f"it cannot tell which texts are a {target}")
    if source is Kind.TEXT and target.kind in _READABLE:
        value = _READABLE[target.kind](value)
    if source is Kind.INSTANT and target.kind is not Kind.INSTANT:
        value = in_utc(value)
    return plain_cast(dialect, value, target, or_null)
