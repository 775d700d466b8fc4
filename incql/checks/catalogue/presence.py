"""Checks that a value is there, or is not."""

from incql.checks.arguments import Field, Fields
from incql.checks.registry import check
from incql.checks.rules import RowRule
from incql.frame.column import ColumnExpr, combine


def _any_null(fields: tuple[ColumnExpr, ...]) -> ColumnExpr:
    return combine("or", *(field.is_null() for field in fields))


@check
def not_null(field: Fields) -> RowRule:
    """Every row has a value in the field, or in each of a list of fields."""
    return RowRule(combine("and", *(each.is_not_null() for each in field)), nulls=_any_null(field))


@check
def not_empty(field: Fields) -> RowRule:
    """No value of the field, or of a list of fields, is null or blank text."""
    terms = [term for each in field for term in (each.is_not_null(), ~each.is_blank())]
    return RowRule(combine("and", *terms), nulls=_any_null(field))


@check
def is_absent(field: Field) -> RowRule:
    """The field is null in every row in scope."""
    return RowRule(field.is_null(), nulls=field.is_null())
