"""The generic tests of the package dbt_utils that are about one table's rows."""

from __future__ import annotations

from attrs import evolve

from incql.checks.arguments import choice, relation
from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.keys import references, unique
from incql.checks.catalogue.text import does_not_match
from incql.checks.catalogue.values import between, none_of
from incql.importers.dbt.bounds import Range, interval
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
from incql.importers.dbt.project import Sql
from incql.importers.queries import THIS
from incql.ir.errors import PlanError

_GROUPS = "group_by_columns"
_GAPS = {"allowed": "<=", "not_allowed": "=", "required": "<"}
# What DuckDB's trim() removes: the spaces, and no tab or line end.
_SPACES = "[ \u00a0\u1680\u2000-\u200a\u202f\u205f\u3000]*"


def window(keys: list[Sql], *order: Sql) -> str:
    return f"OVER ({f'PARTITION BY {joined(keys)} ' if keys else ''}ORDER BY {joined(order)})"


def _accepted_range(test: DataTest) -> Failures:
    accepted = Range.of(test, is_strict=not test.flag("inclusive", True))
    return accepted.of_rows(test, test.column().value)


def _expression_is_true(test: DataTest) -> Failures:
    whole = f"{test.given.get('column_name', default='')} {test.given.require('expression')}"
    try:
        return test.each_row(test.project.sql(whole).text)
    except PlanError:
        # A subquery, or a function that only the engine has.
        own = test.project.query(test.table, f"SELECT * FROM {THIS} WHERE NOT ({whole}\n)")
        query = select(["*"], f"({own.text}) AS t", test.scope) if test.scope else own.text
        return Failures(None, query, own.others)


def _mutually_exclusive_ranges(test: DataTest) -> Failures:
    low, high = test.column("lower_bound_column"), test.column("upper_bound_column")
    parts = test.given.get("partition_by")
    # It is pasted, so it may be several columns.
    keys = test.project.expressions(parts) if parts else []
    within = "<=" if test.flag("zero_length_range_allowed") else "<"
    gap = _GAPS[test.given.get("gaps", choice(*_GAPS), "allowed")]
    following = f"lead({low}) {window(keys, low, high)}"
    condition = f"{low} {within} {high} AND ({high} {gap} {following} OR {following} IS NULL)"
    return test.rows(satisfies(test.project.translated(condition)).allow_null(False))


def excluding(test: DataTest, column: Sql, values: list[Sql]) -> Failures:
    check = none_of(column.value, values_of(values))
    if all(each.is_number for each in values):
        check = test.passing_nan(check, column.value, column.value.not_in(values_of(values)))
    return test.rows(check)


def _not_accepted_values(test: DataTest) -> Failures:
    column, values = test.column(), test.values("values", "quote")
    check = excluding(test, column, values).check
    assert check is not None
    return evolve(
        test.distinct_values(column, check, f"{column} IN ({joined(values)})"), check=check
    )


def _not_empty_string(test: DataTest) -> Failures:
    value = test.column().value
    if test.flag("trim_whitespace", True):
        return test.rows(does_not_match(value, _SPACES))
    return test.rows(satisfies(value != ""))


def _not_null_proportion(test: DataTest) -> Failures:
    column, keys = test.column(), test.columns(_GROUPS)
    shares = Range(test.sql("at_least"), test.sql("at_most", 1), is_strict=False)
    share = f"(1.0 * count({column}) / nullif({ROW_COUNT}, 0))"
    return measured_between(test, share, shares, keys)


def measured_between(test: DataTest, measure: str, within: Range, keys: list[Sql]) -> Failures:
    """Where it can, a bound stands in for a null, so that the address still shows the value."""
    end = within.low or within.high
    assert end is not None
    if keys or within.is_strict or not end.is_number:
        return test.each_group(measure, within.bounds, keys)
    value = test.project.translated(measure)
    value = value if measure.startswith("count(") else value.coalesce(end.value)
    return test.each_group(measure, within.bounds, keys, within.check(value))


def _recency(test: DataTest) -> Failures:
    kind = "DATE" if test.flag("ignore_time_component") else "TIMESTAMP"
    column, keys = test.column("field"), test.columns(_GROUPS)
    earliest = f"CAST(CURRENT_TIMESTAMP - {interval(test)} AS {kind})"
    return recent(test, f"max(CAST({column} AS {kind}))", earliest, keys)


def recent(test: DataTest, latest: str, earliest: str, keys: list[Sql]) -> Failures:
    """A group with no time at all is stale."""
    found = test.each_group(latest, [f">= {earliest} AND {latest} IS NOT NULL"], keys)
    if keys:
        return found
    value, bound = map(test.project.translated, (latest, earliest))
    return evolve(found, check=test.scoped(between(value, bound)))


def _relationships_where(test: DataTest) -> Failures:
    test.narrow("from_condition")
    parent = relation(test.other_table("to"))
    if (condition := test.optional_sql("to_condition")) is not None:
        parent = parent.filter(condition.value)
    return test.rows(references(test.column().value, parent, test.column("field").value))


def _sequential_values(test: DataTest) -> Failures:
    column = test.column()
    value, step = str(column), ""
    if "datepart" in test.given:
        value, step = f"CAST({column} AS TIMESTAMP)", interval(test, 1)
    before = f"lag({value}) {window(test.columns(_GROUPS), column)}"
    return test.each_row(f"{value} = {before} + {step or test.sql('interval', 1)}")


def _unique_combination(test: DataTest) -> Failures:
    is_quoted = test.flag("quote_columns")
    listed = test.columns("combination_of_columns", required=True, is_quoted=is_quoted)
    keys = without_repeats(listed)
    return test.repeated(keys, unique(values_of(keys), nulls_equal=True))


TESTS: dict[str, Meaning] = {
    "accepted_range": _accepted_range,
    "at_least_one": lambda test: test.each_group(
        f"count({test.column()})", ["> 0"], test.columns(_GROUPS)
    ),
    "expression_is_true": _expression_is_true,
    "mutually_exclusive_ranges": _mutually_exclusive_ranges,
    "not_accepted_values": _not_accepted_values,
    "not_constant": lambda test: test.each_group(
        f"count(DISTINCT {test.column()})", ["<> 1"], test.columns(_GROUPS)
    ),
    "not_empty_string": _not_empty_string,
    "not_null_proportion": _not_null_proportion,
    "recency": _recency,
    "relationships_where": _relationships_where,
    "sequential_values": _sequential_values,
    "unique_combination_of_columns": _unique_combination,
}
