"""The casts of users' SQL. Text converts strictly, as it does everywhere."""

from __future__ import annotations

from datetime import timedelta
from typing import Any

from sqlglot import exp

from incql.frame import constants
from incql.frame.column import ColumnExpr, call_function, lit
from incql.ir.expressions import Literal, is_condition
from incql.ir.types import MAX_PRECISION
from incql.sql.parse_functions import refusal

Type = exp.DataType.Type
_INTEGER_BITS = {Type.TINYINT: 8, Type.SMALLINT: 16, Type.INT: 32, Type.BIGINT: 64}
_TIMESTAMPS = (
    Type.TIMESTAMP,
    Type.TIMESTAMPNTZ,
    Type.TIMESTAMPTZ,
    Type.TIMESTAMPLTZ,
    Type.DATETIME,
)
_DEFAULT_DIGITS = {"duckdb": (18, 3), "spark": (10, 0), "trino": (38, 0)}


def translate(node: Any, value: ColumnExpr, dialect: str) -> ColumnExpr:
    target = node.to.this
    if node.args.get("format") or node.args.get("default"):
        raise refusal("a CAST with a format or a default")
    if value.node == Literal(None):
        return value
    if target in exp.DataType.TEXT_TYPES:
        return value.to_text()
    text = value.node.value if isinstance(value.node, Literal) else None
    if isinstance(text, str) and target in (Type.DATE, Type.TIME, *_TIMESTAMPS):
        parse = {Type.DATE: constants.date, Type.TIME: constants.time}
        return lit(parse.get(target, constants.datetime)(text))
    converted, fits = _conversion(node.to, value, dialect)
    # sqlglot reads Spark's CAST as a TryCast too; only one that is spelled so is `safe`.
    return fits.if_else(converted, None) if node.args.get("safe") else converted


def _conversion(target: Any, value: ColumnExpr, dialect: str) -> tuple[ColumnExpr, ColumnExpr]:
    """The converted value, and whether there is one."""

    def converts(name: str) -> ColumnExpr:
        return call_function("converts_to", value, name)

    kind = target.this
    if kind is Type.BOOLEAN:
        return value == lit(True), converts("boolean")
    if kind is Type.DATE:
        return value.to_date(), converts("datetime")
    if kind in _TIMESTAMPS:
        return call_function("measured_in", value, timedelta()), converts("datetime")
    if is_condition(value.node):
        value = value.if_else(1, (~value).if_else(0, None))
    number = value.to_number()
    if kind in _INTEGER_BITS:
        limit = 2 ** (_INTEGER_BITS[kind] - 1)
        if dialect == "spark":
            whole, fits = (number < 0).if_else(number.ceil(), number.floor()), converts("integer")
        else:
            whole, fits = number.round(), converts("number")
        return whole, fits & (whole >= -limit) & (whole < limit)
    if kind is Type.DECIMAL:
        stated = [int(part.name) for part in target.expressions]
        if not stated and dialect not in _DEFAULT_DIGITS:
            return number, converts("number")
        precision, scale = (*stated, 0)[:2] if stated else _DEFAULT_DIGITS[dialect]
        if not 0 <= scale <= precision <= MAX_PRECISION:
            raise refusal(f"the type {target.sql(dialect)}")
        rounded = number.round(scale)
        return rounded, converts("number") & (abs(rounded) < 10 ** (precision - scale))
    if kind in (Type.FLOAT, Type.DOUBLE):
        return number, converts("number")
    raise refusal(f"a CAST to {target.sql(dialect)}")
