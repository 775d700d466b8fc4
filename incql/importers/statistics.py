"""The statistics of other tools that no function of ours gives."""

from __future__ import annotations

from incql.frame.column import ColumnExpr, combine

# Which values to count, and whether the ranked one must be among them.
_COUNTED = {"ge": ("lt", "lt"), "gt": ("le", "lt"), "le": ("le", "ge"), "lt": ("lt", "ge")}


def population_variance(value: ColumnExpr) -> ColumnExpr:
    rows = value.count()
    return (rows == 1).if_else(0, value.variance() * (rows - 1) / rows)


def ranked_value_is(
    value: ColumnExpr, rank: ColumnExpr, operator: str, bound: object
) -> ColumnExpr:
    """Whether the value at `rank`, from 1 in ascending order, is `lt`, `le`, `gt` or `ge` that.

    It is judged by counting, so it needs no sort.
    """
    counted, beside_rank = _COUNTED[operator]
    return combine(beside_rank, combine(counted, value, bound).count_if(), rank)
