"""Checks on the value of each cell."""

from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from typing import Annotated, TypeGuard

from incql.checks.arguments import (
    Bound,
    Field,
    FieldOrAggregate,
    FieldOrNumber,
    Flag,
    Margin,
    TypeName,
    Values,
    choice,
    margin,
    print_argument,
)
from incql.checks.catalogue.bounds import within
from incql.checks.margins import Margins
from incql.checks.registry import check, condition_rule
from incql.checks.rules import AggregateRule, CoverageRule, Expectation, RowRule
from incql.frame.column import ColumnExpr, apply, call_function, combine, lit, output_name
from incql.ir.errors import DeclarationError
from incql.ir.expressions import has_aggregate
from incql.ir.lists import PlainList, is_long
from incql.ir.paths import elements_in
from incql.ir.printing import shortened, with_article

Threshold = Annotated[Decimal, margin, "float | Decimal"]
# What makes each deviation of normal data an estimate of its standard deviation.
_PER_MAD, _PER_MEAN_DEVIATION = Decimal("1.4826"), Decimal("1.2533")
Closed = Annotated[str, choice("both", "lower", "upper", "none")]


def _printed(value: object) -> str:
    return shortened(print_argument(value, repr))


def _is_of_aggregates(condition: ColumnExpr) -> bool:
    return has_aggregate(condition.node) and isinstance(condition_rule(condition), AggregateRule)


@check
def not_nan(field: Field) -> RowRule:
    """No value is NaN."""
    return RowRule(~field.is_nan(), Expectation(field, "not NaN"), nans=field.is_nan())


@check
def finite(field: Field) -> RowRule:
    """No value is NaN or an infinity."""
    return RowRule(field.is_finite(), Expectation(field, "a finite number"))


@check
def between(
    field: FieldOrAggregate, min: Bound = None, max: Bound = None, closed: Closed = "both"
) -> RowRule | AggregateRule:
    """Every value, or an aggregate, is in a range. `closed` names the ends that belong to it."""
    inside = within(field, min, max, closed)
    return AggregateRule(inside) if _is_of_aggregates(inside) else RowRule(inside)


@check
def not_between(
    field: FieldOrAggregate, min: Bound = None, max: Bound = None, closed: Closed = "both"
) -> RowRule | AggregateRule:
    """No value is in the range, or an aggregate is not."""
    outside = ~within(field, min, max, closed)
    if _is_of_aggregates(outside):
        return AggregateRule(outside)
    below = f"{'<' if closed in ('both', 'lower') else '<='} {_printed(min)}"
    above = f"{'>' if closed in ('both', 'upper') else '>='} {_printed(max)}"
    sides = [side for side, bound in ((below, min), (above, max)) if bound is not None]
    return RowRule(outside, Expectation(field, " or ".join(sides)))


def _is_among(field: ColumnExpr, values: Values, case_sensitive: bool) -> ColumnExpr:
    if case_sensitive:
        return field.is_in(values)
    text = field.to_text().lower()
    # Every engine lowers ASCII as Python does, so that much of a long list stays constants.
    plain = [v.lower() for v in values if _is_ascii(v)]
    if not is_long(plain):
        return text.is_in(lit(value).to_text().lower() for value in values)
    others = [lit(v).to_text().lower() for v in values if not _is_ascii(v)]
    return text.is_in(plain) | text.is_in(others) if others else text.is_in(plain)


def _is_ascii(value: object) -> TypeGuard[str]:
    return type(value) is str and value.isascii()


@check
def one_of(field: Field, values: Values, case_sensitive: Flag = True) -> RowRule:
    """Every value is in the list."""
    expectation = Expectation(field, f"one of {_printed(values)}")
    return RowRule(_is_among(field, values, case_sensitive), expectation)


@check
def none_of(field: Field, values: Values, case_sensitive: Flag = True) -> RowRule:
    """No value is in the list."""
    expectation = Expectation(field, f"none of {_printed(values)}")
    return RowRule(~_is_among(field, values, case_sensitive), expectation)


@check
def covers(field: Field, values: Values) -> AggregateRule:
    """Each value of the list occurs in the field. Others may occur too."""
    rule_of = partial(_each_occurs, field)
    if not isinstance(values, PlainList):
        return rule_of(values)
    first = rule_of(values[:1]).condition
    return CoverageRule(first, field=field, values=values, term_by_term=rule_of)


def _each_occurs(field: ColumnExpr, values: Sequence[object]) -> AggregateRule:
    found = [call_function("count_if", field.is_in([value])) > 0 for value in values]
    return AggregateRule(
        combine("and", *found),
        metrics={"observed": combine("add", *(each.if_else(1, 0) for each in found))},
        wanted=tuple((output_name(field), f"to include {_printed(value)}") for value in values),
    )


@check
def close_to(
    field: Field, other: FieldOrNumber, absolute: Margin = None, relative: Margin = None
) -> RowRule:
    """Two numbers differ by at most `absolute`, or by `relative` times the larger of them."""
    if absolute is None and relative is None:
        raise DeclarationError("states no bound; give absolute= or relative=", status=422)
    margins = Margins(absolute, relative)
    is_close = margins.hold_between(field, lit(other))
    return RowRule(is_close, Expectation(field, margins.in_words("{:f}".format), lit(other)))


def _of_column(function: str, value: ColumnExpr) -> ColumnExpr:
    """An aggregate that, unlike a user's, may hold another of the same rows."""
    return (
        call_function(function, value) if elements_in(value.node) else apply(function, value.node)
    )


@check
def no_outliers(field: Field, threshold: Threshold = Decimal("3.5")) -> RowRule:
    """No number is more than `threshold` deviations from the median.

    The deviation is 1.4826 times the median absolute deviation (MAD). Where that is 0, it is
    1.2533 times the mean absolute deviation. An infinity is an outlier.
    """
    # The last line judges a NaN. Carried through each step, it would multiply the SQL.
    number = field.to_number().nan_to_null()
    finite = number.is_finite().if_else(number, None)
    centre = _of_column("median", finite)
    distance = abs(finite - centre)
    mad = _of_column("median", distance)
    deviation = (mad > 0).if_else(
        mad * _PER_MAD, _of_column("mean", distance) * _PER_MEAN_DEVIATION
    )
    reach = deviation * threshold
    return RowRule(field.is_finite() & (field >= centre - reach) & (field <= centre + reach))


@check
def has_type(field: Field, name: TypeName) -> RowRule:
    """Every cell converts strictly to a string, integer, number, boolean, date or datetime."""
    converts = call_function("converts_to", field, name)
    return RowRule(converts, Expectation(field, with_article(name)))
