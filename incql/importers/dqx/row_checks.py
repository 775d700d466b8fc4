"""DQX's checks of a row's presence, values and times."""

from datetime import timedelta
from decimal import Decimal
from typing import Any

from incql.checks.assertion import QualityAssertion
from incql.frame.column import ColumnExpr, combine, lit
from incql.importers.dqx.arguments import (
    Days,
    Field,
    Flag,
    Limit,
    Limits,
    Margin,
    Minutes,
    OptionalFields,
    OptionalLimit,
    OptionalText,
    Seconds,
    Text,
    spark_expression,
)
from incql.importers.dqx.functions import (
    check_of,
    equals,
    function,
    holds,
    is_by_row,
    now_or,
    with_nulls,
)

_NO_TIME = timedelta()


def _has_text(column: ColumnExpr, trim_strings: bool) -> ColumnExpr:
    # Spark trims spaces alone, and without trimming a space is not empty.
    text = column.to_text()
    return text.contains_match("[^ ]") if trim_strings else text != ""


@function
def is_not_null(column: Field) -> QualityAssertion:
    return check_of("not_null", column)


@function
def is_null(column: Field) -> QualityAssertion:
    return check_of("is_absent", column)


@function
def is_not_empty(column: Field, trim_strings: Flag = False) -> QualityAssertion:
    return holds(_has_text(column, trim_strings))


@function
def is_not_null_and_not_empty(column: Field, trim_strings: Flag = False) -> QualityAssertion:
    return is_not_empty(column, trim_strings).allow_null(False)


@function
def is_empty(column: Field, trim_strings: Flag = False) -> QualityAssertion:
    return holds(~_has_text(column, trim_strings))


@function
def is_null_or_empty(column: Field, trim_strings: Flag = False) -> QualityAssertion:
    return holds(column.is_null() | ~_has_text(column, trim_strings))


@function
def is_not_null_and_not_empty_array(column: Field) -> QualityAssertion:
    return check_of("not_empty", column)


@function
def is_in_list(column: Field, allowed: Limits, case_sensitive: Flag = True) -> QualityAssertion:
    return check_of("one_of", column, allowed, case_sensitive)


@function
def is_not_null_and_is_in_list(
    column: Field, allowed: Limits, case_sensitive: Flag = True
) -> QualityAssertion:
    return is_in_list(column, allowed, case_sensitive).allow_null(False)


def _is_nan(value: ColumnExpr) -> ColumnExpr:
    """Unlike `is_nan`, it takes any type."""
    return value.is_not_null() & value.nan_to_null().is_null()


def _passing_nan(check: QualityAssertion, column: ColumnExpr, *limits: Any) -> QualityAssertion:
    """To Spark, NaN is above every number. `allow_nan` would also excuse a NaN in a limit."""
    nan_limits = [_is_nan(each) for each in limits if is_by_row(each)]
    return (
        check.where(combine("or", ~_is_nan(column), *nan_limits))
        if nan_limits
        else check.allow_nan()
    )


def _margins(value: object, *given: Decimal | None) -> tuple[Decimal | None, ...]:
    """A row's tolerances hold only beside a plain number."""
    return given if isinstance(value, int | Decimal) else (None, None)


@function
def is_not_in_list(
    column: Field, forbidden: Limits, case_sensitive: Flag = True
) -> QualityAssertion:
    return _passing_nan(check_of("none_of", column, forbidden, case_sensitive), column, *forbidden)


@function
def is_in_range(
    column: Field, min_limit: Limit, max_limit: Limit, allow_nulls: Flag = True
) -> QualityAssertion:
    return with_nulls(check_of("between", column, min_limit, max_limit), allow_nulls)


@function
def is_not_in_range(
    column: Field, min_limit: Limit, max_limit: Limit, allow_nulls: Flag = True
) -> QualityAssertion:
    limits = min_limit, max_limit
    check = _passing_nan(check_of("not_between", column, *limits), column, *limits)
    return with_nulls(check, allow_nulls)


@function
def is_not_less_than(column: Field, limit: Limit, allow_nulls: Flag = True) -> QualityAssertion:
    check = _passing_nan(check_of("between", column, min=limit), column, limit)
    return with_nulls(check, allow_nulls)


@function
def is_not_greater_than(column: Field, limit: Limit, allow_nulls: Flag = True) -> QualityAssertion:
    return with_nulls(check_of("between", column, max=limit), allow_nulls)


@function
def is_equal_to(
    column: Field,
    value: Limit,
    abs_tolerance: Margin = None,
    rel_tolerance: Margin = None,
    allow_nulls: Flag = True,
) -> QualityAssertion:
    margins = _margins(value, abs_tolerance, rel_tolerance)
    check = holds(equals(column, value, *margins))
    # In Spark a NaN is within any margin that is computed from it.
    return with_nulls(check.allow_nan(any(margins)), allow_nulls)


@function
def is_not_equal_to(
    column: Field,
    value: Limit,
    abs_tolerance: Margin = None,
    rel_tolerance: Margin = None,
    allow_nulls: Flag = True,
) -> QualityAssertion:
    if any(margins := _margins(value, abs_tolerance, rel_tolerance)):
        return with_nulls(holds(~equals(column, value, *margins)), allow_nulls)
    return with_nulls(_passing_nan(holds(~(column == lit(value))), column, value), allow_nulls)


@function
def is_not_in_future(
    column: Field, offset: Seconds = _NO_TIME, curr_timestamp: OptionalLimit = None
) -> QualityAssertion:
    return holds(column <= now_or(curr_timestamp) + offset)


@function
def is_not_in_near_future(
    column: Field, offset: Seconds = _NO_TIME, curr_timestamp: OptionalLimit = None
) -> QualityAssertion:
    now = now_or(curr_timestamp)
    return holds((column <= now) | (column >= now + offset))


@function
def is_data_fresh(
    column: Field, max_age_minutes: Minutes, base_timestamp: OptionalLimit = None
) -> QualityAssertion:
    return holds(column >= now_or(base_timestamp) - max_age_minutes)


@function
def is_older_than_col2_for_n_days(
    column1: Field, column2: Field, days: Days = _NO_TIME, negate: Flag = False
) -> QualityAssertion:
    day, limit = column1.to_date(), column2.to_date() - days
    return holds(day >= limit if negate else day < limit)


@function
def is_older_than_n_days(
    column: Field, days: Days, curr_date: OptionalLimit = None, negate: Flag = False
) -> QualityAssertion:
    return is_older_than_col2_for_n_days(column, now_or(curr_date), days, negate)


@function
def sql_expression(
    expression: Text,
    msg: OptionalText = None,
    name: OptionalText = None,
    negate: Flag = False,
    columns: OptionalFields = None,
) -> QualityAssertion:
    holds(spark_expression(expression))  # SQL with no translation is refused now, not in the run.
    # The line end closes a comment that the expression may end in.
    text = f"NOT ({expression}\n)" if negate else expression
    assertion = check_of("sql_condition", text, "spark")
    assertion = assertion.message(msg) if msg else assertion
    return assertion.named(name) if name else assertion
