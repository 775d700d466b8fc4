"""How DQX reads each sort of argument, as annotations for the functions of this package."""

import re
from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any

from incql.checks import arguments as sorts
from incql.checks.arguments import Normalizer, optional
from incql.frame.column import ColumnExpr, col, kind_of, value_list
from incql.importers.entries import no_counterpart
from incql.importers.scalars import as_flag
from incql.ir import literals
from incql.ir.errors import DeclarationError, IncqlError
from incql.ir.expressions import UntypedText

_MAX_DAYS = 3_000_000


def spark_expression(text: str) -> ColumnExpr:
    from incql.sql.parse import expression_from_sql

    return ColumnExpr(expression_from_sql(text, dialect="spark"))


def _fragment(value: object) -> str:
    """SQL that goes into a query as it is. The line end closes a comment."""
    spark_expression(text := sorts.text(value))
    return text if re.fullmatch(r"[\w.]+", text) else f"({text}\n)"


def _column(value: object) -> ColumnExpr:
    """A column's name, or a Spark SQL expression."""
    if not isinstance(value, str):
        return sorts.row_field(value)
    if re.fullmatch(r"[\w.]+", value) and not value.lower().startswith("current_"):
        return col(value)
    try:
        return spark_expression(value)
    except IncqlError:
        if re.fullmatch(r"[\w ]+", value):
            return col(value)
        raise


def _limit(value: object) -> Any:
    """Text is a number, an ISO date or time, or else a Spark SQL expression."""
    if not isinstance(value, str):
        return sorts.bound(value)
    constant = literals.parse_moment(value)
    if constant is None and re.search("[0-9]", value):
        constant = literals.parse_number(value)
    return sorts.bound(spark_expression(value) if constant is None else constant)


def _listed(value: object) -> Any:
    try:
        return _limit(value)
    except IncqlError as error:
        if not isinstance(value, str):
            raise
        raise DeclarationError(f"{error}; text needs inner quotes, as in \"'{value}'\"") from None


def numeric(normalize: Normalizer) -> Normalizer:
    return lambda value: normalize(UntypedText(value) if isinstance(value, str) else value)


def span(unit: str) -> Normalizer:
    def normalize(value: object) -> timedelta:
        number = literals.parse_number(value) if isinstance(value, str) else value
        if type(number) is not int or abs(number) > timedelta(_MAX_DAYS) / timedelta(**{unit: 1}):
            raise DeclarationError(f"must be a whole number of {unit}, within {_MAX_DAYS:,} days")
        return timedelta(**{unit: number})

    return normalize


def refused(what: str) -> Normalizer:
    def normalize(value: object) -> None:
        if value not in (None, False):
            raise no_counterpart(f"DQX's {what}")

    return normalize


def _map(value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise DeclarationError(f"must be a map, not {kind_of(value)}")
    return value


def _positive(value: object) -> int:
    if type(value) is not int or value < 1:
        raise DeclarationError("must be a whole number above 0")
    return value


def _names(values: object) -> list[str]:
    return [
        sorts.text(each) for each in value_list([values] if isinstance(values, str) else values)
    ]


def _columns(values: object) -> list[ColumnExpr]:
    return [_column(each) for each in value_list([values] if isinstance(values, str) else values)]


Field = Annotated[ColumnExpr, _column]
Fields = Annotated[list[ColumnExpr], _columns]
OptionalFields = Annotated[list[ColumnExpr] | None, optional(_columns)]
Limit = Annotated[Any, _limit]
OptionalLimit = Annotated[Any, optional(_limit)]
Limits = Annotated[list[Any], lambda values: [_listed(each) for each in value_list(values)]]
Flag = Annotated[bool, lambda value: value is not None and as_flag(value)]
Text = Annotated[str, sorts.text]
OptionalText = Annotated[str | None, optional(sorts.text)]
Margin = Annotated[Decimal | None, optional(numeric(sorts.margin))]
Days = Annotated[timedelta, span("days")]
Minutes = Annotated[timedelta, span("minutes")]
Seconds = Annotated[timedelta, span("seconds")]
Count = Annotated[int, _positive]
OptionalCount = Annotated[int | None, optional(_positive)]
Number = Annotated[Decimal, numeric(sorts.margin)]
Rate = Annotated[Decimal, numeric(sorts.rate)]
Names = Annotated[list[str], _names]
OptionalNames = Annotated[list[str] | None, optional(_names)]
Map = Annotated[dict[str, Any], _map]
OptionalMap = Annotated[dict[str, Any] | None, optional(_map)]
Aggregated = Annotated[ColumnExpr | None, lambda value: None if value == "*" else _column(value)]
Sql = Annotated[str, lambda value: value if value == "*" else _fragment(value)]
OptionalSql = Annotated[str | None, lambda value: _fragment(value) if value else None]
SqlList = Annotated[list[str] | None, optional(lambda each: list(map(_fragment, _names(each))))]
