"""DQX's checks of an aggregate, and of a row against one."""

import operator
from collections.abc import Callable
from datetime import UTC, datetime
from decimal import Decimal
from functools import reduce
from typing import Any

from incql.checks import arguments as sorts
from incql.checks.assertion import QualityAssertion
from incql.frame.column import ColumnExpr, call_function, lit
from incql.importers.dqx.arguments import (
    Aggregated,
    Count,
    Field,
    Flag,
    Limit,
    Map,
    Margin,
    OptionalCount,
    OptionalFields,
    OptionalLimit,
    OptionalMap,
    OptionalText,
    Rate,
    Text,
    numeric,
    span,
    spark_expression,
)
from incql.importers.dqx.functions import (
    check_of,
    equals,
    function,
    holds,
    is_by_row,
    now_or,
    within,
)
from incql.importers.entries import no_counterpart
from incql.importers.statistics import population_variance
from incql.ir.errors import DeclarationError

_AGGREGATES = {
    **{name: name for name in ("count", "count_distinct", "count_if", "sum", "min", "max")},
    **{name: name for name in ("mean", "median", "mode")},
    "avg": "mean",
    "approx_count_distinct": "count_distinct",
    "percentile": "quantile",
    **dict.fromkeys(("stddev", "stddev_samp"), "stddev"),
    **dict.fromkeys(("variance", "var_samp", "var_pop", "stddev_pop"), "variance"),
}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MADS = Decimal("3.5")
# DQX forgives a distance so little above its limit.
_NOISE = Decimal("1e-9")


def _aggregate(column: ColumnExpr | None, name: str, parameters: dict[str, Any]) -> ColumnExpr:
    if name not in _AGGREGATES:
        raise no_counterpart(f"DQX's aggregate `{name}`")
    wanted = ["percentile"] if name == "percentile" else []
    if list(parameters) != wanted:
        raise DeclarationError(f"`aggr_params` of {name} must have {', '.join(wanted) or 'no key'}")
    if column is None:
        if name != "count":
            raise DeclarationError(f"`*` can be counted, and has no {name}")
        return call_function("count")
    if name.endswith("_pop"):
        variance = population_variance(column)
        return variance.sqrt() if name == "stddev_pop" else variance
    return call_function(_AGGREGATES[name], column, *map(numeric(sorts.rate), parameters.values()))


def _aggregate_check(name: str, compare: Callable[..., ColumnExpr], *, has_margins: bool) -> None:
    def define(
        column: Aggregated,
        limit: Limit,
        aggr_type: Text = "count",
        group_by: OptionalFields = None,
        row_filter: OptionalText = None,
        aggr_params: OptionalMap = None,
        abs_tolerance: Margin = None,
        rel_tolerance: Margin = None,
    ) -> QualityAssertion:
        margins = (abs_tolerance, rel_tolerance)
        if any(margins) and not has_margins:
            raise DeclarationError(f"{name} takes no tolerance")
        has_groups = group_by or is_by_row(limit)
        # `row_filter` chooses what is aggregated. All groups and rows are judged.
        chosen = spark_expression(row_filter) if row_filter and has_groups else None
        if chosen is not None:
            row_filter, column = None, chosen.if_else(1 if column is None else column, None)
        value = _aggregate(column, aggr_type, aggr_params or {})
        fits = compare(value, limit, *(margins if has_margins else ()))
        if chosen is not None and "count" not in aggr_type:
            fits |= chosen.count_if() == 0
        return within(holds(fits).grouped_by(group_by) if group_by else holds(fits), row_filter)

    function(define, name)


_aggregate_check("is_aggr_not_greater_than", operator.le, has_margins=False)
_aggregate_check("is_aggr_not_less_than", operator.ge, has_margins=False)
_aggregate_check("is_aggr_equal", equals, has_margins=True)
_aggregate_check("is_aggr_not_equal", lambda *given: ~equals(*given), has_margins=True)


@function
def is_in_distribution(
    column: Field,
    distribution: Map,
    distance: Rate,
    case_sensitive: Flag = True,
    row_filter: OptionalText = None,
) -> QualityAssertion:
    shares = {key: numeric(sorts.rate)(share) for key, share in distribution.items()}
    if not shares or sum(shares.values()) > 1:
        raise DeclarationError("`distribution` must have shares that add up to 1 at most")
    text, total = column.to_text(), column.count()
    if not case_sensitive:
        if len(set(map(str.lower, shares))) < len(shares):
            raise DeclarationError("`distribution` has keys that differ only in letter case")
        text, shares = text.lower(), {key.lower(): share for key, share in shares.items()}
    counted = [((text == key), share) for key, share in shares.items()]
    counted.append((text.not_in(list(shares)), 1 - sum(shares.values())))
    # In rows rather than shares, so that it is exact, and holds where there is no value.
    gaps = (abs(rows.count_if() - total * share) for rows, share in counted)
    return within(
        holds(reduce(operator.add, gaps) <= total * (2 * (distance + _NOISE))), row_filter
    )


def _lower_median(value: ColumnExpr) -> ColumnExpr:
    """Of two middle values, Spark's `percentile_approx` gives the smaller."""
    return (value <= value.median().over()).if_else(value, None).max().over()


@function
def has_no_outliers(column: Field, row_filter: OptionalText = None) -> QualityAssertion:
    gap = abs(column - _lower_median(column))
    return within(holds(gap <= _lower_median(gap) * _MADS), row_filter)


def _window_of(moment: ColumnExpr, minutes: int) -> ColumnExpr:
    """The number of its window. Spark counts windows from the epoch."""
    return (lit(_EPOCH).date_diff(moment, "second") / (60 * minutes)).floor()


@function
def is_data_fresh_per_time_window(
    column: Field,
    window_minutes: Count,
    min_records_per_window: Count,
    lookback_windows: OptionalCount = None,
    row_filter: OptionalText = None,
    curr_timestamp: OptionalLimit = None,
) -> QualityAssertion:
    now = now_or(curr_timestamp)
    scope = column <= now
    if lookback_windows:
        scope &= column >= now - span("minutes")(window_minutes * lookback_windows)
    if row_filter:
        scope &= spark_expression(row_filter)
    rows = call_function("count").over(_window_of(column, window_minutes))
    return holds(rows >= min_records_per_window).keyed_by(column).where(scope)


@function
def has_no_gaps_per_time_window(
    column: Field,
    window_minutes: Count,
    group_by: OptionalFields = None,
    trailing_gap: Flag = False,
    curr_timestamp: OptionalLimit = None,
) -> list[QualityAssertion]:
    window = _window_of(column, window_minutes)
    checks = [check_of("no_gaps", window, 1).keyed_by(column)]
    if trailing_gap:
        current = _window_of(now_or(curr_timestamp), window_minutes)
        checks.append(holds(window.max() >= current - 1))
    return [each.grouped_by(group_by) if group_by else each for each in checks]
