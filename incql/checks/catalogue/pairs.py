"""Checks that compare two relations, for `observe_quality_pair` or `FROM left, right`."""

from fractions import Fraction

from incql.checks.arguments import Aggregate, Margin, OptionalFields
from incql.checks.registry import check
from incql.checks.rules import PairRule, SameRowsRule
from incql.frame.column import call_function


@check
def cross_relation_row_count_equal() -> PairRule:
    """The two relations have the same number of rows."""
    return PairRule(call_function("row_count"), call_function("row_count"))


@check
def cross_relation_equal(
    left_aggregate: Aggregate,
    right_aggregate: Aggregate,
    absolute: Margin = None,
    relative: Margin = None,
) -> PairRule:
    """Two aggregates differ by at most `absolute`, or by `relative` times the larger of them."""
    return PairRule(
        left_aggregate, right_aggregate, Fraction(absolute or 0), Fraction(relative or 0)
    )


@check
def cross_relation_rows_equal(key: OptionalFields = None) -> SameRowsRule:
    """The two relations hold the same rows, in any order. It reports missing, extra and changed."""
    return SameRowsRule(key or ())
