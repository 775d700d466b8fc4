"""The metrics that a check's line can name."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

from incql.checks.arguments import rate
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.counts import no_rows
from incql.checks.catalogue.keys import unique
from incql.frame.column import ColumnExpr, call_function, col, combine
from incql.importers.entries import no_counterpart
from incql.importers.scalars import as_number
from incql.importers.soda.check import Check, column, expression
from incql.importers.soda.thresholds import Metric
from incql.importers.soda.validity import Validity
from incql.importers.statistics import population_variance, ranked_value_is
from incql.ir.errors import PlanError, UnsupportedError
from incql.ir.names import did_you_mean

Measure = Callable[[Check, list[str]], Metric]
ROW_COUNT = call_function("row_count")


def _validity(check: Check, arguments: list[str]) -> Validity:
    if len(arguments) != 1:
        raise UnsupportedError("this metric takes one column")
    return Validity(check, arguments[0])


def _counting(check: Check, counted: ColumnExpr, rows: QualityAssertion, unit: str) -> Metric:
    """A percentage is of all rows in the filter, and 0 of none."""
    value = (counted * 100 / ROW_COUNT.greatest(1)).round(2) if unit == "percent" else counted
    return Metric(value, check.holds, check.scoped(rows), unit)


def _row_count(check: Check, arguments: list[str]) -> Metric:
    if arguments:
        raise UnsupportedError("`row_count` takes no column")
    # `row_count = 0` with a filter names bad rows, which then get their addresses.
    return Metric(ROW_COUNT, check.holds, check.scoped(no_rows()), "groups")


def _missing(unit: str, check: Check, arguments: list[str]) -> Metric:
    stated = _validity(check, arguments)
    return _counting(check, stated.missing.count_if(), stated.none_missing(), unit)


def _invalid(unit: str, check: Check, arguments: list[str]) -> Metric:
    stated = _validity(check, arguments)
    rows = stated.none_invalid(counts_nulls=unit == "percent")
    return _counting(check, stated.invalid.count_if(), rows, unit)


def _duplicates(unit: str, check: Check, arguments: list[str]) -> Metric:
    """Soda counts the keys that occur twice, among those that have no null part."""
    if not (keys := list(map(column, dict.fromkeys(arguments)))):
        raise UnsupportedError("this metric takes one column or more")
    times = call_function("count").over(keys)
    if len(keys) == 1:
        groups = (times > 1).if_else(keys[0], None).count_distinct()
    else:  # The rows of each repeated key add up to 1.
        is_repeated = combine("and", times > 1, *(key.is_not_null() for key in keys))
        groups = is_repeated.if_else(1 / times, 0).sum().coalesce(0).round()
    if unit == "percent":
        return Metric(_counting(check, groups, unique(keys), unit).value, check.holds)
    return _counting(check, groups, unique(keys), unit)


def _aggregate(of: Callable[[ColumnExpr], ColumnExpr]) -> Measure:
    return lambda check, arguments: Metric(of(_validity(check, arguments).counted), check.holds)


def _percentile(check: Check, arguments: list[str]) -> Metric:
    """The first value at or above that share of the order, as SQL's `percentile_disc`."""
    if len(arguments) != 2:
        raise UnsupportedError("`percentile` takes a column and a fraction")
    value, fraction = _validity(check, arguments[:1]).counted, rate(as_number(arguments[1]))
    rank = (value.count() * Decimal(fraction)).ceil().greatest(1)

    def compared(sign: str, bound: Any) -> ColumnExpr:
        signs, joint = {"eq": (("ge", "le"), "and"), "ne": (("lt", "gt"), "or")}.get(
            sign, ((sign,), "and")
        )
        return combine(joint, *(ranked_value_is(value, rank, each, bound) for each in signs))

    return Metric(None, lambda holds: check.holds((value.count() > 0) & holds), comparison=compared)


_AGGREGATES: dict[str, Callable[[ColumnExpr], ColumnExpr]] = {
    "min": lambda v: v.nan_to_null().min(),
    "max": lambda v: v.max(),
    "avg": lambda v: v.mean(),
    "sum": lambda v: v.sum(),
    "min_length": lambda v: v.to_text().length().min(),
    "max_length": lambda v: v.to_text().length().max(),
    "avg_length": lambda v: v.to_text().length().mean(),
    "stddev": lambda v: v.stddev(),
    "stddev_samp": lambda v: v.stddev(),
    "stddev_pop": lambda v: population_variance(v).sqrt(),
    "variance": lambda v: v.variance(),
    "var_samp": lambda v: v.variance(),
    "var_pop": population_variance,
}
METRICS: dict[str, Measure] = {
    "row_count": _row_count,
    "missing_count": partial(_missing, "rows"),
    "missing_percent": partial(_missing, "percent"),
    "invalid_count": partial(_invalid, "rows"),
    "invalid_percent": partial(_invalid, "percent"),
    "valid_count": lambda check, names: Metric(
        _validity(check, names).valid.count_if(), check.holds
    ),
    "duplicate_count": partial(_duplicates, "groups"),
    "duplicate_percent": partial(_duplicates, "percent"),
    **{name: _aggregate(of) for name, of in _AGGREGATES.items()},
    "percentile": _percentile,
}


def _of_query(check: Check, query: str) -> Metric:
    value = f"SELECT ({query}\n) AS metric"
    return Metric(col("metric"), lambda holds: check.query(value, holds).allow_null(False))


def metric_of(check: Check, name: str, arguments: list[str]) -> tuple[str, Metric]:
    """With its construct."""
    if query := check.own_query(name):
        return "metric by query", _of_query(check, query)
    if written := check.sql(f"{name} expression"):
        try:
            metric = Metric(expression(written), check.holds)
        except PlanError:  # The engine may know what we cannot translate.
            metric = _of_query(check, f"SELECT {written}\nFROM {check.rows()}")
        return "metric by expression", metric
    if name not in METRICS:
        hints = {"distribution_difference": "write no_drift() in a script"}
        raise no_counterpart(f"the metric `{name}`", hints.get(name) or did_you_mean(name, METRICS))
    return name, METRICS[name](check, arguments)
