"""The expectations about a column as a whole."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from incql.checks.arguments import rate
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.schema import has_columns
from incql.checks.catalogue.values import between, covers
from incql.frame.column import ColumnExpr, call_function, combine, value_list
from incql.importers.entries import MalformedError, no_counterpart
from incql.importers.great_expectations.divergence import divergence_below
from incql.importers.great_expectations.expectation import Expectation, Meaning
from incql.importers.great_expectations.rows import in_set
from incql.importers.rule_file import ChecksByPart
from incql.importers.statistics import ranked_value_is
from incql.ir.errors import UnsupportedError

# By these a quantile may miss its bound.
_RELATIVE_SLACK, _ABSOLUTE_SLACK = Decimal("1e-4"), Decimal("1e-8")


def _between(measure: Callable[[ColumnExpr], ColumnExpr]) -> Meaning:
    """With no bound, it asks only that the measure has a value."""

    def meaning(e: Expectation) -> QualityAssertion:
        measured = measure(e.value)
        return e.scoped(e.within(measured, is_computed=True) or satisfies(measured.is_not_null()))

    return meaning


def _share(part: ColumnExpr, whole: ColumnExpr) -> ColumnExpr:
    """It is 0 of nothing."""
    return part / whole.greatest(1)


def _distinct_values(*, no_others: bool, all_there: bool) -> Meaning:
    def meaning(e: Expectation) -> QualityAssertion | ChecksByPart:
        members, checks = e.members(), []
        if all_there and None in e.given.get("value_set", default=()):
            raise UnsupportedError("`value_set` has a null, which is never among distinct values")
        # To `be_in_set` alone, an empty set is no set.
        if no_others and (members or all_there) and (inside := in_set(e)) is not None:
            checks.append(e.scoped(inside))
        if all_there and members:
            checks.append(e.scoped(covers(e.among(members), members)))
        parts = zip((None, "contains"), checks, strict=False)
        return dict(parts) or e.of_schema(has_columns([e.name]))

    return meaning


def _most_common_in_set(e: Expectation) -> QualityAssertion:
    value, members = e.value, e.members()
    if not members:
        raise no_counterpart("an empty `value_set`")
    times = call_function("count").over(value)
    is_commonest = times == times.max().over()
    holds = (is_commonest & value.is_in(members)).count_if() > 0
    if not e.flag("ties_okay"):
        holds &= is_commonest.count_if() == times.max()
    return e.scoped(satisfies(holds).where(value.is_not_null()))


def _slackened(bound: Any, sign: int) -> Any:
    if type(bound) not in (int, Decimal):
        return bound
    return bound + sign * (abs(bound) * _RELATIVE_SLACK + _ABSOLUTE_SLACK)


def _rank(value: ColumnExpr, fraction: Decimal, method: str) -> ColumnExpr:
    """For the nearest, NumPy rounds a half to the even number."""
    index = (value.count() - 1) * fraction
    if method in ("lower", "higher"):
        return (index.floor() if method == "lower" else index.ceil()) + 1
    return index.round() + (index % 2 == Decimal("0.5")).if_else(0, 1)


def _quantiles_between(e: Expectation) -> ChecksByPart:
    ranges, value = e.given.child("quantile_ranges"), e.value
    fractions = ranges.require("quantiles", lambda given: list(map(rate, value_list(given))))
    bounds = ranges.require("value_ranges", lambda given: list(map(value_list, value_list(given))))
    if len(bounds) != len(fractions) or any(len(pair) != 2 for pair in bounds):
        raise MalformedError("`value_ranges` must have one pair for each quantile", ranges.line)
    method = e.given.get("allow_relative_error")
    method = method if isinstance(method, str) else "nearest"
    if method not in ("nearest", "lower", "higher", "linear"):
        raise no_counterpart(f"the interpolation `{method}`")
    checks: ChecksByPart = {}
    for fraction, (low, high) in zip(fractions, bounds, strict=True):
        ends = {"ge": _slackened(low, -1), "le": _slackened(high, 1)}
        stated = {sign: end for sign, end in ends.items() if end is not None}
        rank = _rank(value, fraction, method)
        terms = [ranked_value_is(value, rank, *each) for each in stated.items()]
        check = (
            between(value.quantile(fraction), *ends.values())
            if stated and method == "linear"
            else satisfies(combine("and", value.count() > 0, *terms))
        )
        part = f"{Decimal(fraction):f}"
        checks[part if part not in checks else f"{part}#{len(checks)}"] = e.scoped(check)
    return checks


_MEASURES: dict[str, Callable[[ColumnExpr], ColumnExpr]] = {
    "max": lambda v: v.max(),
    "mean": lambda v: v.mean(),
    "median": lambda v: v.median(),
    "min": lambda v: v.min(),
    "proportion_of_non_null_values": lambda v: _share(v.count(), call_function("count")),
    "proportion_of_unique_values": lambda v: _share(v.count_distinct(), v.count()),
    "stdev": lambda v: v.stddev(),
    "sum": lambda v: v.sum().coalesce(0),
    "unique_value_count": lambda v: v.count_distinct(),
}
_DISTINCT = "expect_column_distinct_values_to_"
MEANINGS: dict[str, Meaning] = {
    **{f"expect_column_{name}_to_be_between": _between(each) for name, each in _MEASURES.items()},
    f"{_DISTINCT}be_in_set": _distinct_values(no_others=True, all_there=False),
    f"{_DISTINCT}contain_set": _distinct_values(no_others=False, all_there=True),
    f"{_DISTINCT}equal_set": _distinct_values(no_others=True, all_there=True),
    "expect_column_kl_divergence_to_be_less_than": divergence_below,
    "expect_column_most_common_value_to_be_in_set": _most_common_in_set,
    "expect_column_quantile_values_to_be_between": _quantiles_between,
}
