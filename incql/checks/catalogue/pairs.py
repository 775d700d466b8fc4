"""Checks that compare two relations, for `observe_quality_pair` or `FROM left, right`."""

from incql.checks.arguments import Aggregate, Margin, OptionalFields
from incql.checks.margins import Margins
from incql.checks.registry import check
from incql.checks.rules import PairRule, SameRowsRule
from incql.frame.column import call_function
from incql.ir.errors import DeclarationError


@check
def cross_relation_row_count_equal(*, absolute: Margin = None, relative: Margin = None) -> PairRule:
    """The two relations have the same number of rows, or differ by at most a margin."""
    rows = call_function("row_count")
    return PairRule(rows, rows, Margins(absolute, relative))


@check
def cross_relation_equal(
    left_aggregate: Aggregate,
    right_aggregate: Aggregate,
    absolute: Margin = None,
    relative: Margin = None,
) -> PairRule:
    """Two aggregates differ by at most `absolute`, or by `relative` times the larger of them."""
    return PairRule(left_aggregate, right_aggregate, Margins(absolute, relative))


@check
def cross_relation_rows_equal(
    key: OptionalFields = None, *, absolute: Margin = None, relative: Margin = None
) -> SameRowsRule:
    """The two relations hold the same rows, in any order. It reports missing, extra and changed."""
    margins = Margins(absolute, relative)
    if margins and not key:
        raise DeclarationError("a margin needs key=, which says which rows to compare")
    return SameRowsRule(key or (), margins)
