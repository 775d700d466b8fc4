"""DQX's check functions, as assertions that mean the same.

Each parameter has DQX's name and default, and its annotation says how DQX reads the value.
"""

import inspect
import operator
from collections.abc import Callable, Mapping
from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any

from attrs import frozen

from incql.checks import arguments as sorts
from incql.checks.arguments import Normalizer
from incql.checks.assertion import QualityAssertion
from incql.checks.registry import KINDS
from incql.frame.column import ColumnExpr, call_function, lit
from incql.ir.diagnostics import with_hint
from incql.ir.errors import DeclarationError, IncqlError
from incql.ir.expressions import Literal, column_names
from incql.ir.names import did_you_mean
from incql.storage.dqx_arguments import (
    AGGREGATES,
    Aggregated,
    AggregateType,
    Days,
    Field,
    Fields,
    Flag,
    Limit,
    Limits,
    Margin,
    Minutes,
    OptionalFields,
    OptionalLimit,
    OptionalText,
    Parameters,
    Seconds,
    Text,
    no_counterpart,
    numeric,
    refused,
)
from incql.storage.dqx_formats import STRICT_UUID, has_layout, is_email
from incql.storage.expressions import from_spark_sql

Declare = Callable[..., QualityAssertion]


@frozen(eq=False)
class Function:
    name: str
    define: Declare
    signature: inspect.Signature
    normalizers: Mapping[str, Normalizer]

    def declare(self, **given: Any) -> QualityAssertion:
        try:
            self.signature.bind(**given)
        except TypeError as error:
            raise DeclarationError(str(error)) from None
        assertion = self.define(**{k: self.normalizers[k](v) for k, v in given.items()})
        if assertion.kind == "satisfies" and not assertion.is_named:
            # `satisfies:a` would not tell one rule about a column from the next.
            return assertion.named(":".join(filter(None, (self.name, assertion.subject))))
        return assertion


FUNCTIONS: dict[str, Function] = {}


def _function(define: Declare, name: str | None = None) -> Declare:
    signature = inspect.signature(define)
    normalizers = {key: p.annotation.__metadata__[0] for key, p in signature.parameters.items()}
    name = name or define.__name__
    FUNCTIONS[name] = Function(name, define, signature, normalizers)
    return define


def refusal(function: str) -> str:
    fault = f"`{function}` is no check here, and no DQX function with a counterpart"
    return with_hint(fault, did_you_mean(function, [*KINDS, *FUNCTIONS]))


def with_message(assertion: QualityAssertion, message_expr: str) -> QualityAssertion:
    """One that is computed from the row is left out, which changes no verdict."""
    try:
        node = from_spark_sql(message_expr).node
    except IncqlError:
        return assertion
    return assertion.message(str(node.value)) if isinstance(node, Literal) else assertion


_NO_TIME = timedelta()


def _check(kind: str, *arguments: object, **named: object) -> QualityAssertion:
    assertion: QualityAssertion = KINDS[kind].declare(*arguments, **named)
    return assertion


def _holds(condition: ColumnExpr) -> QualityAssertion:
    return _check("satisfies", condition)


def _within(assertion: QualityAssertion, row_filter: str | None) -> QualityAssertion:
    return assertion.where(from_spark_sql(row_filter)) if row_filter else assertion


def _nulls(assertion: QualityAssertion, allow_nulls: bool) -> QualityAssertion:
    return assertion if allow_nulls else assertion.allow_null(False)


def _has_text(column: ColumnExpr, trim_strings: bool) -> ColumnExpr:
    # Spark trims spaces alone, and without trimming a space is not empty.
    text = column.to_text()
    return text.contains_match("[^ ]") if trim_strings else text != ""


@_function
def is_not_null(column: Field) -> QualityAssertion:
    return _check("not_null", column)


@_function
def is_null(column: Field) -> QualityAssertion:
    return _check("is_absent", column)


@_function
def is_not_empty(column: Field, trim_strings: Flag = False) -> QualityAssertion:
    return _holds(_has_text(column, trim_strings))


@_function
def is_not_null_and_not_empty(column: Field, trim_strings: Flag = False) -> QualityAssertion:
    return is_not_empty(column, trim_strings).allow_null(False)


@_function
def is_empty(column: Field, trim_strings: Flag = False) -> QualityAssertion:
    return _holds(~_has_text(column, trim_strings))


@_function
def is_null_or_empty(column: Field, trim_strings: Flag = False) -> QualityAssertion:
    return _holds(column.is_null() | ~_has_text(column, trim_strings))


@_function
def is_in_list(column: Field, allowed: Limits, case_sensitive: Flag = True) -> QualityAssertion:
    return _check("one_of", column, allowed, case_sensitive)


@_function
def is_not_null_and_is_in_list(
    column: Field, allowed: Limits, case_sensitive: Flag = True
) -> QualityAssertion:
    return is_in_list(column, allowed, case_sensitive).allow_null(False)


# To Spark, NaN is a value above all others, so it passes the checks that allow it below.
@_function
def is_not_in_list(
    column: Field, forbidden: Limits, case_sensitive: Flag = True
) -> QualityAssertion:
    return _check("none_of", column, forbidden, case_sensitive).allow_nan()


@_function
def is_in_range(
    column: Field, min_limit: Limit, max_limit: Limit, allow_nulls: Flag = True
) -> QualityAssertion:
    return _nulls(_check("between", column, min_limit, max_limit), allow_nulls)


@_function
def is_not_in_range(
    column: Field, min_limit: Limit, max_limit: Limit, allow_nulls: Flag = True
) -> QualityAssertion:
    return _nulls(_check("not_between", column, min_limit, max_limit).allow_nan(), allow_nulls)


@_function
def is_not_less_than(column: Field, limit: Limit, allow_nulls: Flag = True) -> QualityAssertion:
    return _nulls(_check("between", column, min=limit).allow_nan(), allow_nulls)


@_function
def is_not_greater_than(column: Field, limit: Limit, allow_nulls: Flag = True) -> QualityAssertion:
    return _nulls(_check("between", column, max=limit), allow_nulls)


def _equals(
    left: ColumnExpr, right: Any, absolute: Decimal | None, relative: Decimal | None
) -> ColumnExpr:
    if not (absolute or relative) or not isinstance(right, int | Decimal):
        return left == lit(right)
    gap = abs(left - right)
    near = gap <= (absolute or 0)
    size = right.copy_abs() if isinstance(right, Decimal) else abs(right)
    return near | (gap <= abs(left).greatest(size) * relative) if relative else near


@_function
def is_equal_to(
    column: Field,
    value: Limit,
    abs_tolerance: Margin = None,
    rel_tolerance: Margin = None,
    allow_nulls: Flag = True,
) -> QualityAssertion:
    return _nulls(_holds(_equals(column, value, abs_tolerance, rel_tolerance)), allow_nulls)


@_function
def is_not_equal_to(
    column: Field,
    value: Limit,
    abs_tolerance: Margin = None,
    rel_tolerance: Margin = None,
    allow_nulls: Flag = True,
) -> QualityAssertion:
    return _nulls(
        _holds(~_equals(column, value, abs_tolerance, rel_tolerance)).allow_nan(), allow_nulls
    )


@_function
def regex_match(column: Field, regex: Text, negate: Flag = False) -> QualityAssertion:
    return _check("does_not_match" if negate else "matches", column, regex, partial=True)


@_function
def is_valid_ipv4_address(column: Field) -> QualityAssertion:
    return _check("has_format", column, "ipv4")


@_function
def is_valid_ipv6_address(column: Field) -> QualityAssertion:
    return _check("has_format", column, "ipv6")


@_function
def is_valid_email(column: Field) -> QualityAssertion:
    return _holds(is_email(column.to_text()))


@_function
def is_valid_uuid(column: Field, strict: Flag = False) -> QualityAssertion:
    return (
        _check("matches", column, STRICT_UUID) if strict else _check("has_format", column, "uuid")
    )


def _is_moment(column: ColumnExpr, layout: str | None) -> QualityAssertion:
    if layout:
        return _holds(has_layout(column.to_text(), layout))
    # DQX takes a date for a timestamp, and a timestamp for a date.
    return _check("has_type", column, "datetime")


@_function
def is_valid_date(column: Field, date_format: OptionalText = None) -> QualityAssertion:
    return _is_moment(column, date_format)


@_function
def is_valid_timestamp(column: Field, timestamp_format: OptionalText = None) -> QualityAssertion:
    return _is_moment(column, timestamp_format)


def _now(given: Any) -> ColumnExpr:
    return call_function("now") if given is None else lit(given)


@_function
def is_not_in_future(
    column: Field, offset: Seconds = _NO_TIME, curr_timestamp: OptionalLimit = None
) -> QualityAssertion:
    return _holds(column <= _now(curr_timestamp) + offset)


@_function
def is_not_in_near_future(
    column: Field, offset: Seconds = _NO_TIME, curr_timestamp: OptionalLimit = None
) -> QualityAssertion:
    now = _now(curr_timestamp)
    return _holds((column <= now) | (column >= now + offset))


@_function
def is_data_fresh(
    column: Field, max_age_minutes: Minutes, base_timestamp: OptionalLimit = None
) -> QualityAssertion:
    return _holds(column >= _now(base_timestamp) - max_age_minutes)


@_function
def is_older_than_col2_for_n_days(
    column1: Field, column2: Field, days: Days = _NO_TIME, negate: Flag = False
) -> QualityAssertion:
    day, limit = column1.to_date(), column2.to_date() - days
    return _holds(day >= limit if negate else day < limit)


@_function
def is_older_than_n_days(
    column: Field, days: Days, curr_date: OptionalLimit = None, negate: Flag = False
) -> QualityAssertion:
    return is_older_than_col2_for_n_days(column, _now(curr_date), days, negate)


@_function
def sql_expression(
    expression: Text,
    msg: OptionalText = None,
    name: OptionalText = None,
    negate: Flag = False,
    columns: OptionalFields = None,
) -> QualityAssertion:
    _holds(from_spark_sql(expression))  # SQL with no translation is refused now, not in the run.
    # The line end closes a comment that the expression may end in.
    text = f"NOT ({expression}\n)" if negate else expression
    assertion = _check("sql_condition", text, "spark")
    assertion = assertion.message(msg) if msg else assertion
    return assertion.named(name) if name else assertion


@_function
def is_unique(
    columns: Fields, nulls_distinct: Flag = True, row_filter: OptionalText = None
) -> QualityAssertion:
    # Null is a group, where `unique` would leave it out.
    unique = (
        _check("unique", columns) if nulls_distinct else _check("group_row_count", columns, 1, 1)
    )
    return _within(unique, row_filter)


@_function
def foreign_key(
    columns: Fields,
    ref_columns: Fields,
    ref_df_name: OptionalText = None,
    ref_table: OptionalText = None,
    negate: Flag = False,
    row_filter: OptionalText = None,
    null_safe: Annotated[None, refused("`null_safe`")] = None,
) -> QualityAssertion:
    if bool(ref_df_name) == bool(ref_table):
        raise DeclarationError("foreign_key needs one of `ref_df_name` and `ref_table`")
    other = ref_df_name or ref_table
    if not negate:
        return _within(_check("references", columns, other, ref_columns), row_filter)
    if [each.node for each in columns] != [each.node for each in ref_columns]:
        raise no_counterpart("`negate` of foreign_key, with other `ref_columns` than `columns`,")
    return _within(_check("no_overlap", columns, other), row_filter)


def _aggregate(column: ColumnExpr | None, name: str, parameters: dict[str, Any]) -> ColumnExpr:
    wanted = ["percentile"] if name == "percentile" else []
    if list(parameters) != wanted:
        raise DeclarationError(f"`aggr_params` of {name} must have {', '.join(wanted) or 'no key'}")
    if column is None:
        if name != "count":
            raise DeclarationError(f"`*` can be counted, and has no {name}")
        return call_function("count")
    value = call_function(AGGREGATES[name], column, *map(numeric(sorts.rate), parameters.values()))
    return value * value if name.startswith("var") else value


def _aggregate_check(name: str, compare: Callable[..., ColumnExpr], *, has_margins: bool) -> None:
    def define(
        column: Aggregated,
        limit: Limit,
        aggr_type: AggregateType = "count",
        group_by: OptionalFields = None,
        row_filter: OptionalText = None,
        aggr_params: Parameters = None,
        abs_tolerance: Margin = None,
        rel_tolerance: Margin = None,
    ) -> QualityAssertion:
        margins = (abs_tolerance, rel_tolerance)
        if any(margins) and not has_margins:
            raise DeclarationError(f"{name} takes no tolerance")
        if isinstance(limit, ColumnExpr) and column_names(limit.node):
            raise no_counterpart("limit that reads a column, in a check of an aggregate,")
        value = _aggregate(column, aggr_type, aggr_params or {})
        assertion = _holds(compare(value, limit, *(margins if has_margins else ())))
        return _within(assertion.grouped_by(group_by) if group_by else assertion, row_filter)

    _function(define, name)


_aggregate_check("is_aggr_not_greater_than", operator.le, has_margins=False)
_aggregate_check("is_aggr_not_less_than", operator.ge, has_margins=False)
_aggregate_check("is_aggr_equal", _equals, has_margins=True)
_aggregate_check("is_aggr_not_equal", lambda *given: ~_equals(*given), has_margins=True)
