"""The tests that compare a table with another, as queries of `this` and `other`."""

from __future__ import annotations

from collections.abc import Callable

from incql.checks.arguments import count
from incql.importers.dbt.data_test import (
    ROW_COUNT,
    DataTest,
    Failures,
    Meaning,
    joined,
    select,
)
from incql.importers.dbt.project import Sql
from incql.importers.queries import THIS
from incql.importers.scalars import as_list
from incql.ir.errors import DeclarationError, UnsupportedError

# dbt_utils counts the rows that differ, and again those by which one side has more.
_DIFFERENCES = (
    "count(*) + coalesce(abs(sum(case when which_diff = 'a_minus_b' then 1 else 0 end)"
    " - sum(case when which_diff = 'b_minus_a' then 1 else 0 end)), 0)"
)


def _failures(test: DataTest, key: str, query: str, fail_calc: str = ROW_COUNT) -> Failures:
    return Failures(None, query, {"other": test.other_table(key)}, fail_calc)


def _numbered(keys: list[Sql]) -> list[str]:
    return [f"{key} AS key_{i}" for i, key in enumerate(keys, 1)]


def _paired(ours: str, theirs: str, keys: int, outputs: str, joint: str) -> str:
    """Both measures side by side. A null key matches nothing."""
    names = [f"key_{i}" for i in range(1, keys + 1)]
    on = f" ON {joined((f'a.{name} = b.{name}' for name in names), ' AND ')}" if keys else ""
    shown = [f"coalesce(a.{name}, b.{name}) AS {name}" for name in names]
    return (
        f"SELECT {joined([*shown, 'a.measured', 'b.measured AS compared', outputs])} "
        f"FROM ({ours}) AS a {joint if keys else 'CROSS'} JOIN ({theirs}) AS b{on}"
    )


def _row_counts(excess: str, name: str) -> Meaning:
    """dbt_utils judges no group that one side lacks, and an empty table has no group."""

    def meaning(test: DataTest) -> Failures:
        keys = test.columns("group_by_columns")
        outputs = [*_numbered(keys), f"{ROW_COUNT} AS measured"]
        sides = test.select(outputs, keys), select(outputs, "other", (), keys)
        pairs = _paired(*sides, len(keys), f"{excess} AS {name}", "INNER")
        query = f"SELECT * FROM ({pairs}) AS t WHERE {name} > 0 AND measured > 0 AND compared > 0"
        return _failures(test, "compare_model", query, f"sum(coalesce({name}, 0))")

    return meaning


def _either_way(ours: str, theirs: str) -> str:
    return (
        f"WITH a AS ({ours}), b AS ({theirs}) "
        "SELECT 'a_minus_b' AS which_diff, t.* FROM (SELECT * FROM a EXCEPT SELECT * FROM b) AS t "
        "UNION ALL SELECT 'b_minus_a', t.* FROM (SELECT * FROM b EXCEPT SELECT * FROM a) AS t"
    )


def _cardinality_equality(test: DataTest) -> Failures:
    column, field, rows = test.column(), test.column("field"), f"{ROW_COUNT} AS num_rows"
    sides = test.select([column, rows], [column]), select([field, rows], "other", (), [field])
    return _failures(test, "to", _either_way(*sides))


def _equality(test: DataTest) -> Failures:
    compared, places = test.columns("compare_columns"), test.given.get("precision", count)
    excluded = list(map(test.project.column, test.given.get("exclude_columns", as_list, [])))
    if compared and excluded:
        raise DeclarationError("give `compare_columns` or `exclude_columns`, and not both")
    if compared and not places:
        query = _either_way(test.select(compared), select(compared, "other", ()))
        return _failures(test, "compare_model", query, _DIFFERENCES)
    # The columns and their types are not known yet, and only DuckDB can do without them.
    if test.project.dialect != "duckdb":
        raise UnsupportedError("`equality` needs `compare_columns` here, and no `precision`")
    ours = test.select(["'a_minus_b' AS which_diff", *(compared or "*")])
    theirs = select(["'b_minus_a' AS which_diff", *(compared or "*")], "other", ())
    kept = f"* EXCLUDE ({joined(excluded)})" if excluded else "*"
    rows = f"SELECT {kept} FROM ({ours} UNION ALL BY NAME {theirs}) AS sides"
    if places:
        rounded = f"round(TRY_CAST(COLUMNS(*) AS DECIMAL(28, 6)), {places})"
        is_rounded = "typeof(COLUMNS(*)) IN ('FLOAT', 'DOUBLE')"
        either = f"CASE WHEN {is_rounded} THEN CAST({rounded} AS TEXT) END"
        rows = f"SELECT coalesce({either}, CAST(COLUMNS(*) AS TEXT)) FROM ({rows}) AS kept"
    query = (
        f"SELECT min(t.which_diff) AS which_diff, * EXCLUDE (which_diff) FROM ({rows}) AS t "
        "GROUP BY ALL HAVING min(t.which_diff) = max(t.which_diff)"
    )
    return _failures(test, "compare_model", query, _DIFFERENCES)


def _equal_measures(measures: Callable[[DataTest], tuple[object, object]]) -> Meaning:
    """dbt_expectations takes a group that one side lacks as 0 there."""

    def meaning(test: DataTest) -> Failures:
        ours, theirs = measures(test)
        keys = test.columns("group_by")
        other_keys = test.columns("compare_group_by") or keys
        condition = test.optional_sql("row_condition")
        other_condition = test.optional_sql("compare_row_condition") or condition
        is_alone = "compare_model" not in test.given
        other_scope = [*(test.scope if is_alone else ()), *filter(None, [other_condition])]
        test.narrow()
        sides = (
            test.select([*_numbered(keys), f"{ours} AS measured"], keys),
            select(
                [*_numbered(other_keys), f"{theirs} AS measured"],
                THIS if is_alone else "other",
                other_scope,
                other_keys,
            ),
        )
        gap = "abs(coalesce(a.measured, 0) - coalesce(b.measured, 0)) AS difference"
        margin, share = test.sql("tolerance", 0), test.sql("tolerance_percent", 0)
        far = f"> {margin}" if share.constant == 0 else f"/ nullif(measured * 1.0, 0) > {share}"
        pairs = _paired(*sides, len(keys), gap, "FULL")
        query = f"SELECT * FROM ({pairs}) AS t WHERE difference {far}"
        return Failures(None, query) if is_alone else _failures(test, "compare_model", query)

    return meaning


def _aggregations(test: DataTest) -> tuple[Sql, Sql]:
    ours = test.sql("expression")
    return ours, test.optional_sql("compare_expression") or ours


def _distinct_counts(test: DataTest) -> tuple[str, str]:
    other = "compare_column_name" if "compare_column_name" in test.given else "column_name"
    return f"count(DISTINCT {test.column()})", f"count(DISTINCT {test.column(other)})"


_equal_row_counts = _equal_measures(lambda t: (ROW_COUNT, f"{ROW_COUNT} * {t.sql('factor', 1)}"))

OF_DBT_UTILS: dict[str, Meaning] = {
    "cardinality_equality": _cardinality_equality,
    "equal_rowcount": _row_counts("abs(a.measured - b.measured)", "diff_count"),
    "equality": _equality,
    "fewer_rows_than": _row_counts(
        "CASE WHEN a.measured = b.measured THEN 1 ELSE a.measured - b.measured END",
        "row_count_delta",
    ),
}
OF_DBT_EXPECTATIONS: dict[str, Meaning] = {
    "equal_expression": _equal_measures(_aggregations),
    "expect_column_distinct_count_to_equal_other_table": _equal_measures(_distinct_counts),
    "expect_table_aggregation_to_equal_other_table": _equal_measures(_aggregations),
    "expect_table_row_count_to_equal_other_table": _equal_row_counts,
    "expect_table_row_count_to_equal_other_table_times_factor": _equal_row_counts,
}
