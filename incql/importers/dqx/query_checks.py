"""DQX's checks that are a query. Their SQL goes to the engine as it was written."""

import re
from collections.abc import Collection
from decimal import Decimal
from typing import Annotated

from attrs import evolve

from incql.checks import arguments as sorts
from incql.checks.assertion import QualityAssertion
from incql.frame.column import ColumnExpr, col
from incql.importers.dqx.arguments import (
    Count,
    Flag,
    Margin,
    Number,
    OptionalNames,
    OptionalSql,
    OptionalText,
    Sql,
    SqlList,
    Text,
    refused,
)
from incql.importers.dqx.functions import check_of, function, other_relation
from incql.importers.entries import no_counterpart
from incql.ir.errors import DeclarationError, UnsupportedError

_PLACEHOLDER = re.compile(r"\{\{\s*([^\s{}\"']+)\s*\}\}")
_INPUT, _OURS, _THEIRS = "input_view", "this", "other"
# Those that every engine spells alike.
_AGGREGATES = {
    **{name: f"{name}({{}})" for name in ("count", "sum", "avg", "min", "max")},
    **{name: f"{name}({{}})" for name in ("stddev_samp", "stddev_pop", "var_samp", "var_pop")},
    "count_distinct": "count(DISTINCT {})",
    "stddev": "stddev_samp({})",
    "variance": "var_samp({})",
}
NoParameters = Annotated[None, refused("`aggr_params`, in a check that is a query,")]


def refuse_variables(text: str, tables: Collection[str] = ()) -> None:
    """DQX fills them in before it runs a rule. Left as text, one would match nothing, and pass."""
    for found in _PLACEHOLDER.finditer(text):
        if found[1] not in tables:
            raise no_counterpart(f"DQX's variable {found[0]}", "fill it in")


def _where(condition: str | None) -> str:
    return f" WHERE {condition}" if condition else ""


@function
def sql_query(
    query: Text,
    merge_columns: OptionalNames = None,
    msg: OptionalText = None,
    name: OptionalText = None,
    negate: Flag = False,
    condition_column: Text = "condition",
    input_placeholder: Text = _INPUT,
    row_filter: OptionalSql = None,
) -> QualityAssertion:
    from incql.importers.queries import Query

    text = _PLACEHOLDER.sub(lambda m: _INPUT if m[1] == input_placeholder else m[1], query)
    found = Query.of(text, "spark", ".".join, _INPUT)
    if found is None or found.table != _INPUT:
        raise UnsupportedError(f"the query does not read {{{{ {input_placeholder} }}}}")
    refuse_variables(query, [input_placeholder, *found.others.values()])
    if row_filter:
        rows = f"SELECT * FROM {found.alias}_all{_where(row_filter)}"
        text = f"WITH {found.alias} AS ({rows}) SELECT * FROM ({found.text}\n) AS result"
        found = evolve(found, text=text, alias=f"{found.alias}_all")
    violates = col(condition_column)
    check = found.check(violates if negate else ~violates)
    check = check.keyed_by(merge_columns) if merge_columns else check
    check = check.message(msg) if msg else check
    return check.named(name) if name else check


def _metric(name: str, column: str, chosen: str | None = None) -> str:
    if name not in _AGGREGATES or (column == "*" and name != "count"):
        raise no_counterpart(f"DQX's aggregate `{name}` of `{column}`, in a check that is a query,")
    if chosen:
        column = f"CASE WHEN {chosen} THEN {1 if column == '*' else column} END"
    return _AGGREGATES[name].format(column)


def _keys(count: int) -> list[str]:
    return [f"group_{place}" for place in range(1, count + 1)]


def _grouped(metric: str, groups: list[str], rest: str) -> str:
    keys = (f"{each} AS {key}, " for each, key in zip(groups, _keys(len(groups)), strict=True))
    by = f" GROUP BY {', '.join(groups)}" if groups else ""
    return f"SELECT {''.join(keys)}{metric} AS metric FROM {rest}{by}"


def _judged(query: str, fits: ColumnExpr, groups: list[str], other: str | None) -> QualityAssertion:
    check = check_of("sql_check", query, fits, _OURS, other and {_THEIRS: other})
    return check.keyed_by(_keys(len(groups))) if groups else check


@function
def aggr_matches_dataset(
    column: Sql,
    ref_table: OptionalText = None,
    ref_df_name: OptionalText = None,
    ref_column: OptionalSql = None,
    aggr_type: Text = "count",
    aggr_params: NoParameters = None,
    group_by: SqlList = None,
    ref_group_by: SqlList = None,
    row_filter: OptionalSql = None,
    ref_row_filter: OptionalSql = None,
    abs_tolerance: Margin = None,
    rel_tolerance: Margin = None,
) -> QualityAssertion:
    groups = group_by or []
    if len(ref_group_by or groups) != len(groups):
        raise DeclarationError("`ref_group_by` must have as many columns as `group_by`")
    ours = _grouped(_metric(aggr_type, column, row_filter), groups, _OURS)
    theirs = _grouped(
        _metric(aggr_type, ref_column or column),
        ref_group_by or groups,
        _THEIRS + _where(ref_row_filter),
    )
    alike = " AND ".join(f"a.{k} IS NOT DISTINCT FROM b.{k}" for k in _keys(len(groups))) or "1 = 1"
    query = (
        f"SELECT a.*, b.metric AS reference FROM ({ours}) AS a LEFT JOIN ({theirs}) AS b ON {alike}"
    )
    found, wanted = col("metric"), col("reference")
    near = found == wanted
    if abs_tolerance or rel_tolerance:
        larger = abs(found).greatest(abs(wanted))
        near = abs(found - wanted) <= (larger * (rel_tolerance or 0)).greatest(abs_tolerance or 0)
    fits = near & (found.is_null() == wanted.is_null())
    return _judged(query, fits, groups, other_relation(ref_df_name, ref_table))


@function
def has_no_aggr_outliers(
    column: Sql,
    time_column: Sql,
    aggr_type: Text = "avg",
    sigma: Number = Decimal(3),
    lookback_num_intervals: Count = 14,
    warmup_num_intervals: Count = 7,
    time_interval: Annotated[str, sorts.choice("minute", "hour", "day", "week", "month")] = "day",
    group_by: SqlList = None,
    row_filter: OptionalSql = None,
    aggr_params: NoParameters = None,
) -> QualityAssertion:
    if lookback_num_intervals < max(warmup_num_intervals, 2):
        raise DeclarationError(
            "`lookback_num_intervals` must be 2 or more, and no less than `warmup_num_intervals`"
        )
    groups = group_by or []
    *keys, period = _keys(len(groups) + 1)
    by = [*groups, f"date_trunc('{time_interval}', {time_column})"]
    periods = _grouped(_metric(aggr_type, column, row_filter), by, _OURS)
    apart = f"PARTITION BY {', '.join(keys)} " if keys else ""
    ages = f"row_number() OVER ({apart}ORDER BY {period} DESC NULLS LAST)"
    earlier = "CASE WHEN age > 1 THEN metric END"
    query = (
        f"SELECT {''.join(f'{key}, ' for key in keys)}max(CASE WHEN age = 1 THEN metric END) AS "
        f"latest, avg({earlier}) AS usual, stddev_pop({earlier}) AS deviation, count(*) - 1 AS "
        f"periods FROM (SELECT *, {ages} AS age FROM ({periods}) AS p) AS q "
        f"WHERE age <= {lookback_num_intervals + 1}{' GROUP BY ' * bool(keys)}{', '.join(keys)}"
    )
    deviation = col("deviation")
    check = _judged(query, abs(col("latest") - col("usual")) <= deviation * sigma, groups, None)
    # DQX passes what it cannot judge. Here that is out of scope, which a strict run minds.
    return check.where((col("periods") >= warmup_num_intervals) & (deviation > 0))
