"""The expectations about several columns of each row. Here a null is no excuse."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations

from incql.checks.arguments import choice, text
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.keys import unique
from incql.frame.column import ColumnExpr, combine, value_list
from incql.importers.entries import no_counterpart
from incql.importers.great_expectations.expectation import Expectation, Meaning
from incql.importers.great_expectations.row_conditions import value_of
from incql.importers.scalars import as_names, as_number

Check = Callable[[Expectation, list[ColumnExpr]], QualityAssertion]
# How the columns' presence is joined, in the condition of the rows that count.
_IGNORING = {
    "all_values_are_missing": "or",
    "both_values_are_missing": "or",
    "any_value_is_missing": "and",
    "either_value_is_missing": "and",
    "never": None,
    "neither": None,
}


def _of_columns(check: Check, *, is_pair: bool) -> Meaning:
    def meaning(e: Expectation) -> QualityAssertion:
        keys = ("column_A", "column_B")
        listed = (
            [e.given.require(key, text) for key in keys]
            if is_pair
            else e.given.require("column_list", as_names)
        )
        if not listed:
            raise no_counterpart("an empty `column_list`")
        values = list(map(value_of, listed))
        found = check(e, values)
        ignored = e.given.get("ignore_row_if", choice(*_IGNORING), "all_values_are_missing")
        if joint := _IGNORING[ignored]:
            found = found.where(combine(joint, *(value.is_not_null() for value in values)))
        return e.of_rows(found)

    return meaning


def _holds(condition: ColumnExpr) -> QualityAssertion:
    return satisfies(condition).allow_null(False)


def _same(a: ColumnExpr, b: ColumnExpr) -> ColumnExpr:
    return (a == b).coalesce(a.is_null() & b.is_null())


def _greater(e: Expectation, pair: list[ColumnExpr]) -> QualityAssertion:
    return _holds(combine("ge" if e.flag("or_equal") else "gt", *map(e.parsed, pair)))


def _pair_in_set(e: Expectation, pair: list[ColumnExpr]) -> QualityAssertion:
    allowed = e.given.require("value_pairs_set", lambda s: list(map(value_list, value_list(s))))
    if not allowed or any(len(each) != 2 for each in allowed):
        raise no_counterpart("a `value_pairs_set` that is no list of pairs")

    def part(value: ColumnExpr, wanted: object) -> ColumnExpr:
        return value.is_null() if wanted is None else value == wanted

    return _holds(combine("or", *(combine("and", *map(part, pair, each)) for each in allowed)))


def _all_equal(_: Expectation, values: list[ColumnExpr]) -> QualityAssertion:
    return satisfies(combine("and", *(_same(values[0], each) for each in values[1:] or values)))


def _all_differ(_: Expectation, values: list[ColumnExpr]) -> QualityAssertion:
    if len(values) < 2:
        raise no_counterpart("a `column_list` of one column")
    return satisfies(combine("and", *(~_same(*pair) for pair in combinations(values, 2))))


_OF_PAIRS: dict[str, Check] = {
    "expect_column_pair_values_a_to_be_greater_than_b": _greater,
    "expect_column_pair_values_to_be_equal": lambda _, pair: _holds(pair[0] == pair[1]),
    "expect_column_pair_values_to_be_in_set": _pair_in_set,
}
_OF_LISTS: dict[str, Check] = {
    "expect_compound_columns_to_be_unique": lambda _, values: unique(values, nulls_equal=True),
    "expect_multicolumn_sum_to_equal": lambda e, values: _holds(
        combine("add", *values) == e.given.require("sum_total", as_number)
    ),
    "expect_multicolumn_values_to_be_equal": _all_equal,
    "expect_select_column_values_to_be_unique_within_record": _all_differ,
}
MEANINGS = {
    name: _of_columns(check, is_pair=name in _OF_PAIRS)
    for name, check in (_OF_PAIRS | _OF_LISTS).items()
}
