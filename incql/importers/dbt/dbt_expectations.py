"""The tests of the package dbt_expectations that are about one table's rows.

Each is given a test that is already narrowed to its `row_condition`.
"""

from __future__ import annotations

from collections.abc import Callable
from datetime import date
from itertools import combinations

from attrs import evolve

from incql.checks.arguments import choice, count
from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.counts import group_row_count, row_count
from incql.checks.catalogue.keys import unique
from incql.checks.catalogue.order import no_gaps
from incql.checks.catalogue.presence import is_absent, not_null
from incql.checks.catalogue.text import does_not_match, matches
from incql.checks.catalogue.values import covers, one_of
from incql.frame.column import call_function, combine
from incql.importers.dbt.bounds import Range, interval
from incql.importers.dbt.core_tests import unique_column
from incql.importers.dbt.data_test import (
    ROW_COUNT,
    DataTest,
    Failures,
    Meaning,
    joined,
    select,
    values_of,
    without_repeats,
)
from incql.importers.dbt.dbt_utils import excluding, measured_between, recent, window
from incql.importers.dbt.project import Sql
from incql.importers.entries import no_counterpart
from incql.importers.patterns import our_pattern
from incql.importers.scalars import as_list

_IGNORING = {"all_values_are_missing": " OR ", "any_value_is_missing": " AND "}
_RAW_STRINGS = ("snowflake", "bigquery")


def _range(test: DataTest) -> Range:
    return Range.of(test, is_strict=test.flag("strictly"))


def _set(test: DataTest) -> list[Sql]:
    return test.values("value_set", "quote_values")


def _measure_between(measure: Callable[[DataTest], str]) -> Meaning:
    return lambda t: measured_between(t, measure(t), _range(t), t.columns("group_by"))


def _of_column(template: str) -> Meaning:
    return _measure_between(lambda test: template.format(test.column()))


def _min_between(test: DataTest) -> Failures:
    """SQL's NaN is above every number, so it is the least only where there is nothing else."""
    found = _of_column("min({})")(test)
    assert found.check is not None
    is_open = not test.scope and "max_value" not in test.given
    return evolve(found, check=found.check.allow_nan()) if is_open else found


def _distinct_count(sign: str) -> Meaning:
    return lambda t: t.each_group(
        f"count(DISTINCT {t.column()})", [f"{sign} {t.sql('value')}"], t.columns("group_by")
    )


def _row_count(test: DataTest, within: Range) -> Failures:
    keys = test.columns("group_by")
    ends = [None if end is None else end.constant for end in (within.low, within.high)]
    is_plain = all(end is None or type(end.constant) is int for end in (within.low, within.high))
    if within.is_strict or not is_plain:
        return test.each_group(ROW_COUNT, within.bounds, keys)
    low, high = (None if end is None else count(end) for end in ends)
    check = group_row_count(values_of(keys), low, high) if keys else row_count(low, high)
    return test.each_group(ROW_COUNT, within.bounds, keys, check)


def _in_set(test: DataTest) -> Failures:
    return test.rows(one_of(test.column().value, values_of(_set(test))).allow_null(False))


def _distinct_in_set(test: DataTest) -> Failures:
    column, values = test.column(), _set(test)
    check = one_of(column.value, values_of(values)).allow_null(False)
    return test.distinct_values(
        column, check, f"{column} IS NULL OR {column} NOT IN ({joined(values)})"
    )


def _contains_set(test: DataTest) -> Failures:
    check = covers(test.column().value, values_of(_set(test)))
    return Failures(test.scoped(check), counts_alike=False)


def _equals_set(test: DataTest) -> Failures:
    column, values = test.column(), _set(test)
    inside = f"count(CASE WHEN {column} IN ({joined(values)}) THEN 1 END) = {ROW_COUNT}"
    whole = f"{inside} AND count(DISTINCT {column}) = {len({each.text for each in values})}"
    return evolve(test.rows(satisfies(test.project.translated(whole))), counts_alike=False)


def _most_common(test: DataTest) -> Failures:
    column, place = test.column(), test.given.require("top_n", count)
    if test.given.get("data_type", default="decimal") != "decimal" and not test.flag(
        "quote_values", True
    ):
        column = test.project.sql(f"CAST({column} AS {test.given.get('data_type')})")
    rank = f"row_number() OVER (ORDER BY {ROW_COUNT} DESC) AS place"
    ranked = test.select([f"{column} AS value_field", rank], [column])
    outside = f"place = {place} AND value_field NOT IN ({joined(_set(test))})"
    return Failures(None, f"SELECT value_field FROM ({ranked}) AS t WHERE {outside}")


def _ordered(sign: str) -> Meaning:
    def meaning(test: DataTest) -> Failures:
        column = test.column()
        order = test.column("sort_column") if "sort_column" in test.given else column
        before = f"lag({column}) {window(test.columns('group_by'), order)}"
        condition = f"{column} {sign}{'' if test.flag('strictly', True) else '='} {before}"
        if (step := test.sql("step", 0)).constant != 0:
            larger, smaller = (column, before) if sign == ">" else (before, column)
            condition += f" AND {larger} - {smaller} = {step}"
        return test.each_row(condition)

    return meaning


def _key(test: DataTest) -> tuple[list[Sql], str]:
    """The listed columns, and the condition of the rows that are not ignored."""
    keys = test.columns("column_list", required=True, is_quoted=test.flag("quote_columns"))
    joint = _IGNORING[test.given.get("ignore_row_if", choice(*_IGNORING), "all_values_are_missing")]
    return keys, f"({joined((f'{key} IS NOT NULL' for key in keys), joint)})"


def _compound_unique(test: DataTest) -> Failures:
    listed_keys, counted = _key(test)
    keys = without_repeats(listed_keys)
    check = unique(values_of(keys))
    if len(keys) > 1 and test.given.get("ignore_row_if") != "any_value_is_missing":
        check = unique(values_of(keys), nulls_equal=True).where(test.project.translated(counted))
    return test.repeated(keys, check, counted)


def _unique_within_record(test: DataTest) -> Failures:
    keys, counted = _key(test)
    differ = (a.value.to_text() != b.value.to_text() for a, b in combinations(keys, 2))
    check = satisfies(combine("and", *(key.value.is_not_null() for key in keys), *differ))
    return test.rows(check.where(test.project.translated(counted)))


def _consistent_casing(test: DataTest) -> Failures:
    """Unless it lists the values, the package counts null on one side only, and so fails on it."""
    column = test.column()
    same = f"count(DISTINCT {column}) = count(DISTINCT lower({column}))"
    if not test.flag("display_inconsistent_columns"):
        same += f" AND count({column}) = {ROW_COUNT}"
    return evolve(test.each_row(same), counts_alike=False)


def _expression_is_true(test: DataTest) -> Failures:
    condition, keys = test.sql("expression"), test.columns("group_by_columns")
    if (wanted := test.given.get("test_condition", str, "= true")) != "= true":
        condition = test.project.sql(f"{condition} {wanted}")
    if keys or condition.is_aggregate:
        return test.each_group(condition.text, ["= true"], keys)
    return test.each_row(condition.text)


def _expression_between(test: DataTest) -> Failures:
    value, keys = test.sql("expression"), test.columns("group_by_columns")
    if keys or value.is_aggregate:
        return measured_between(test, str(value), _range(test), keys)
    return _range(test).of_rows(test, value.value)


def _pair(sign: Callable[[DataTest], str]) -> Meaning:
    return lambda t: t.each_row(f"{t.column('column_A')} {sign(t)} {t.column('column_B')}")


def _pairs_in_set(test: DataTest) -> Failures:
    a, b, sql = test.column("column_A"), test.column("column_B"), test.project.sql
    pairs = list(map(as_list, test.given.require("value_pairs_set", as_list)))
    if any(len(pair) != 2 for pair in pairs):
        raise no_counterpart("a pair of other than two values")
    return test.each_row(joined((f"({a} = {sql(x)} AND {b} = {sql(y)})" for x, y in pairs), " OR "))


def _multicolumn_sum(test: DataTest) -> Failures:
    sums = joined((f"sum({each})" for each in test.columns("column_list", required=True)), " + ")
    total = test.sql("sum_total")
    wanted = total if total.is_number else f"sum({total})"
    return test.each_group(f"({sums})", [f"= {wanted}"], test.columns("group_by"))


def _written_patterns(test: DataTest, key: str) -> tuple[list[object], str]:
    """One pattern or a list of them, and the word that joins their conditions."""
    if not key.endswith("_list"):
        return [test.given.require(key)], "and"
    needs_all = test.given.get("match_on") == "all"
    return test.given.require(key, as_list), "and" if needs_all else "or"


def _like(key: str, *, is_wanted: bool) -> Meaning:
    def meaning(test: DataTest) -> Failures:
        written, joint = _written_patterns(test, key)
        verb = f"{test.column()} {'LIKE' if is_wanted else 'NOT LIKE'}"
        terms = (f"{verb} {test.project.between_quotes(each)}" for each in written)
        return test.each_row(joined(terms, f" {joint} "))

    return meaning


def _regex(key: str, *, is_wanted: bool) -> Meaning:
    def meaning(test: DataTest) -> Failures:
        (written, joint), value = _written_patterns(test, key), test.column().value
        is_raw = test.flag("is_raw") and test.project.adapter in _RAW_STRINGS
        read = str if is_raw else lambda each: test.project.between_quotes(each).constant
        flags = test.given.get("flags", str, "")
        if flags not in ("", "c", "i"):
            raise no_counterpart(f"a pattern with the flags `{flags}`")
        found = [our_pattern(f"{'(?i)' * (flags == 'i')}{read(each)}") for each in written]
        if len(found) == 1:
            kind = matches if is_wanted else does_not_match
            return test.rows(kind(value, found[0], partial=True))
        terms = (value.to_text().contains_match(pattern) for pattern in found)
        return test.rows(satisfies(combine(joint, *(t if is_wanted else ~t for t in terms))))

    return meaning


def _recent(test: DataTest, column: Sql, keys: list[Sql]) -> Failures:
    """Times in the future are left out."""
    moment = f"CAST({column} AS TIMESTAMP)"
    past = f"({moment} <= CURRENT_TIMESTAMP)"
    test.scope.append(Sql(past, test.project.translated(past)))
    earliest = f"CURRENT_TIMESTAMP - {interval(test)}"
    found = recent(test, f"max({moment})", earliest, keys)
    # The package finds its stale groups by a join, which a null key never meets.
    assert found.check is not None
    for key in keys:
        found = Failures(found.check.where(key.value.is_not_null()), counts_alike=False)
        assert found.check is not None
    return found


def _every_day(test: DataTest) -> Failures:
    """From the first day to the one before the last."""
    if (part := test.given.get("date_part", default="day")) != "day":
        raise no_counterpart(f"a `date_part` of `{part}`")
    day = test.column("date_col").value.to_date()
    start, end = (test.given.get(key, _plain_date) for key in ("test_start_date", "test_end_date"))
    if start is None and end is None:
        return evolve(test.rows(no_gaps(day, "1d")), counts_alike=False)
    days = call_function("date_diff", start or day.min(), end or day.max(), "day")
    check = satisfies(day.count_distinct() == (days if end else days + 1))
    check = check.where(day >= start) if start else check
    return evolve(test.rows(check.where(day < end) if end else check), counts_alike=False)


def _plain_date(written: object) -> date:
    try:
        return date.fromisoformat(str(written))
    except ValueError:
        raise no_counterpart("a start or an end that is no plain date") from None


def _within_stdevs(test: DataTest) -> Failures:
    keys = test.columns("group_by")
    sums = test.select([*keys, f"sum({test.column()}) AS total"], keys)
    sigma = "(total - avg(total) OVER ()) / nullif(stddev(total) OVER (), 0) AS sigma"
    scored = select(["*", sigma], f"({sums}) AS sums", ())
    far = f"abs(sigma) > {test.sql('sigma_threshold', 3)}"
    return Failures(None, select("*", f"({scored}) AS t", [far]))


_PROPORTION = "coalesce(1.0 * count(DISTINCT {0}) / nullif(count({0}), 0), 1)"
_COLUMN, _VALUES = "expect_column_", "expect_column_values_to_"
TESTS: dict[str, Meaning] = {
    f"{_VALUES}be_between": lambda t: _range(t).of_rows(t, t.column().value),
    f"{_VALUES}be_decreasing": _ordered("<"),
    f"{_VALUES}be_in_set": _in_set,
    f"{_VALUES}be_increasing": _ordered(">"),
    f"{_VALUES}be_null": lambda t: t.rows(is_absent(t.column().value)),
    f"{_VALUES}be_unique": unique_column,
    f"{_VALUES}be_within_n_stdevs": _within_stdevs,
    f"{_VALUES}have_consistent_casing": _consistent_casing,
    f"{_VALUES}match_like_pattern": _like("like_pattern", is_wanted=True),
    f"{_VALUES}match_like_pattern_list": _like("like_pattern_list", is_wanted=True),
    f"{_VALUES}match_regex": _regex("regex", is_wanted=True),
    f"{_VALUES}match_regex_list": _regex("regex_list", is_wanted=True),
    f"{_VALUES}not_be_in_set": lambda t: excluding(t, t.column(), _set(t)),
    f"{_VALUES}not_be_null": lambda t: t.rows(not_null(t.column().value)),
    f"{_VALUES}not_match_like_pattern": _like("like_pattern", is_wanted=False),
    f"{_VALUES}not_match_like_pattern_list": _like("like_pattern_list", is_wanted=False),
    f"{_VALUES}not_match_regex": _regex("regex", is_wanted=False),
    f"{_VALUES}not_match_regex_list": _regex("regex_list", is_wanted=False),
    f"{_COLUMN}value_lengths_to_be_between": lambda t: t.rows(
        _range(t).check(t.column().value.to_text().length())
    ),
    f"{_COLUMN}value_lengths_to_equal": lambda t: t.rows(
        satisfies(t.column().value.to_text().length() == t.sql("value").value)
    ),
    f"{_COLUMN}pair_values_A_to_be_greater_than_B": _pair(
        lambda test: ">=" if test.flag("or_equal") else ">"
    ),
    f"{_COLUMN}pair_values_to_be_equal": _pair(lambda _: "="),
    f"{_COLUMN}pair_values_to_be_in_set": _pairs_in_set,
    f"{_COLUMN}distinct_count_to_be_greater_than": _distinct_count(">"),
    f"{_COLUMN}distinct_count_to_be_less_than": _distinct_count("<"),
    f"{_COLUMN}distinct_count_to_equal": _distinct_count("="),
    f"{_COLUMN}distinct_values_to_be_in_set": _distinct_in_set,
    f"{_COLUMN}distinct_values_to_contain_set": _contains_set,
    f"{_COLUMN}distinct_values_to_equal_set": _equals_set,
    f"{_COLUMN}max_to_be_between": _of_column("max({})"),
    f"{_COLUMN}mean_to_be_between": _of_column("avg({})"),
    f"{_COLUMN}median_to_be_between": _of_column("percentile_cont(0.5) WITHIN GROUP (ORDER BY {})"),
    f"{_COLUMN}min_to_be_between": _min_between,
    f"{_COLUMN}most_common_value_to_be_in_set": _most_common,
    f"{_COLUMN}proportion_of_unique_values_to_be_between": _of_column(_PROPORTION),
    f"{_COLUMN}quantile_values_to_be_between": _measure_between(
        lambda t: f"percentile_cont({t.sql('quantile')}) WITHIN GROUP (ORDER BY {t.column()})"
    ),
    f"{_COLUMN}stdev_to_be_between": _of_column("stddev({})"),
    f"{_COLUMN}sum_to_be_between": _of_column("sum({})"),
    f"{_COLUMN}unique_value_count_to_be_between": _of_column("count(DISTINCT {})"),
    "expression_between": _expression_between,
    "expression_is_true": _expression_is_true,
    "expect_compound_columns_to_be_unique": _compound_unique,
    "expect_grouped_row_values_to_have_recent_data": lambda t: _recent(
        t, t.column("timestamp_column"), t.columns("group_by")
    ),
    "expect_multicolumn_sum_to_equal": _multicolumn_sum,
    "expect_row_values_to_have_data_for_every_n_datepart": _every_day,
    "expect_row_values_to_have_recent_data": lambda t: _recent(t, t.column(), []),
    "expect_select_column_values_to_be_unique_within_record": _unique_within_record,
    "expect_table_row_count_to_be_between": lambda t: _row_count(t, _range(t)),
    "expect_table_row_count_to_equal": lambda t: _row_count(
        t, Range(t.sql("value"), t.sql("value"), is_strict=False)
    ),
}
