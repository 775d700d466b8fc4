"""PostgreSQL's casts. It has none that gives null, so each is guarded by what would raise."""

from __future__ import annotations

from incql.ir import conversions
from incql.ir.types import INT64_DIGITS, DataType, Kind
from incql.sql.dialect import Dialect, plain_cast
from incql.sql.nodes import Node, case, cast, kind_of, number, string, template

_DAY = (
    "(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31"
)
_MULTIPLE_OF_4 = "(?:0[48]|[2468][048]|[13579][26])"
_DATE = f"(?!0000)(?:[0-9]{{4}}-(?:{_DAY})|(?:[0-9]{{2}}{_MULTIPLE_OF_4}|{_MULTIPLE_OF_4}00)-02-29)"
_TIMESTAMP = f"{_DATE}(?:[T ]{conversions.TIME})?"
_MOMENTS = {
    Kind.DATE: _DATE,
    Kind.TIME: conversions.TIME,
    Kind.TIMESTAMP: _TIMESTAMP,
    Kind.INSTANT: f"(?:{_TIMESTAMP}|{_DATE}[T ]{conversions.TIME}{conversions.OFFSET})",
}
# For each size of float: below the first a number is zero, and from the second on infinite.
_FLOAT_RANGE = {32: ("7.0065e-46", "3.40282356e38"), 64: ("2.4704e-324", "1.7976931348623158e308")}

# Other engines drop what is finer than a microsecond, where PostgreSQL would round.
_to_microseconds = template(r"regexp_replace(#0, '(\.[0-9]{6})[0-9]+', '\1')")
# A float's own cast keeps only 15 digits.
_float_as_numeric = template("CAST(CAST(#0 AS TEXT) AS NUMERIC)")


def _matches(text: Node, pattern: str) -> Node:
    return template("#0 ~ #1")(text, string(f"^(?:{pattern})$"))


def _where(condition: Node, value: Node) -> Node:
    return template("CASE WHEN #0 THEN #1 END")(condition, value)


def _numeric(value: Node) -> Node:
    if kind_of(value) is Kind.FLOAT:
        return _float_as_numeric(value)
    return cast(value, "NUMERIC")


def _exact_or_null(value: Node, target: DataType, name: str) -> Node:
    rounded = template("round(#0, #1)")(_numeric(value), number(target.scale))
    if target.kind is Kind.INTEGER and target.precision <= INT64_DIGITS:
        fits = template(f"#0 BETWEEN {-(2**63)} AND {2**63 - 1}")(rounded)
    else:
        fits = template(f"abs(#0) < 1e{target.precision - target.scale}")(rounded)
    return _where(fits, cast(rounded, name))


def _float_or_null(text: Node, target: DataType, name: str) -> Node:
    least, most = _FLOAT_RANGE[target.bits]
    in_range = template(
        f"CASE WHEN abs(#0) < {least} THEN 0 WHEN abs(#0) < {most} THEN CAST(#1 AS {name}) END"
    )
    return case(
        _matches(text, conversions.NOT_FINITE),
        cast(text, name),
        _where(_is_number(text), in_range(cast(text, "NUMERIC"), text)),
    )


def _is_number(text: Node) -> Node:
    # Even NUMERIC ends somewhere.
    return template("#0 AND length(#1) < 10000")(_matches(text, conversions.FINITE), text)


def _text_or_null(text: Node, target: DataType, name: str) -> Node:
    if target.is_exact:
        return _where(_is_number(text), _exact_or_null(text, target, name))
    if target.kind is Kind.FLOAT:
        return _float_or_null(text, target, name)
    if target.kind is Kind.BOOLEAN:
        return template("CASE lower(#0) WHEN 'true' THEN TRUE WHEN 'false' THEN FALSE END")(text)
    cut = text if target.kind is Kind.DATE else _to_microseconds(text)
    return _where(_matches(text, _MOMENTS[target.kind]), cast(cut, name))


def postgres_cast(dialect: Dialect, value: Node, target: DataType, or_null: bool) -> Node:
    source = kind_of(value)
    if target.kind is Kind.TEXT:
        return template('CAST(#0 AS TEXT) COLLATE "C"')(value)
    if source is Kind.BOOLEAN and target.is_number:
        return plain_cast(dialect, cast(value, "INTEGER"), target, False)
    if or_null and source in (Kind.TEXT, None):
        if not (target.is_number or target.kind in (Kind.BOOLEAN, *_MOMENTS)):
            raise dialect.refusal(f"it cannot tell which texts are a {target}")
        return _text_or_null(cast(value, "TEXT"), target, dialect.type_name(target))
    if or_null and source is not Kind.NULL and target.is_exact:
        return _exact_or_null(value, target, dialect.type_name(target))
    if source is Kind.FLOAT and target.is_exact:
        value = _float_as_numeric(value)
    return plain_cast(dialect, value, target, False)
