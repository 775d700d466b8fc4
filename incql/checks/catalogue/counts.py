"""Checks on numbers of rows."""

from incql.checks.arguments import Count, Field, Fields, Rate
from incql.checks.catalogue.bounds import within
from incql.checks.registry import Unbounded, check
from incql.checks.rules import AggregateRule, NoRowsRule, RowRule
from incql.frame.column import call_function


@check
def row_count(min_count: Count = None, max_count: Count = None) -> AggregateRule | Unbounded:
    """The number of rows is within inclusive bounds. With no bound, it is that number."""
    rows = call_function("row_count")
    if min_count is None and max_count is None:
        return Unbounded(rows)
    return AggregateRule(within(rows, min_count, max_count))


@check
def no_rows() -> NoRowsRule:
    """There is no row in scope. Each one is a violation, and its address shows its cells."""
    return NoRowsRule()


@check
def null_rate(field: Field, max_rate: Rate = None) -> AggregateRule | Unbounded:
    """The share of nulls is at most `max_rate`. With no bound, it is that share."""
    share = call_function("null_rate", field)
    if max_rate is None:
        return Unbounded(share)
    return AggregateRule(
        share <= max_rate,
        metrics={"null_count": call_function("count_if", field.is_null()), "null_rate": share},
        culprits=RowRule(field.is_not_null()),
        warns_without_rows=True,
    )


@check
def group_row_count(
    group_by: Fields, min_count: Count = 1, max_count: Count = None
) -> AggregateRule:
    """Every group has a number of rows within inclusive bounds. Null is a group."""
    rows = call_function("row_count")
    return AggregateRule(within(rows, min_count, max_count), passes_without_groups=True)
