"""A quantile that is one of the values, judged by counting, so that it needs no sort."""

from __future__ import annotations

from incql.frame.column import ColumnExpr, combine

# Which values to count, and whether the ranked one must be among them.
_COUNTED = {"ge": ("lt", "lt"), "gt": ("le", "lt"), "le": ("le", "ge"), "lt": ("lt", "ge")}


def ranked_value_is(
    value: ColumnExpr, rank: ColumnExpr, operator: str, bound: object
) -> ColumnExpr:
    """Whether the value at `rank`, from 1 in ascending order, is `lt`, `le`, `gt` or `ge` that."""
    counted, beside_rank = _COUNTED[operator]
    return combine(beside_rank, combine(counted, value, bound).count_if(), rank)
