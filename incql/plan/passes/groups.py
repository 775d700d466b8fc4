"""The pass on a chain of steps that each read their group's aggregates."""

from __future__ import annotations

from incql.ir.expressions import Call, Column, Expr, Window, calls, rewriter
from incql.ir.functions import Trait
from incql.ir.relations import Join, Project, Relation
from incql.plan.bind.layers import GroupValues
from incql.plan.passes.base import Pass, Probe

# A join needs no sort, but reads its input again, so each one in a chain doubles the query.
_MOST_JOINS = 2
_HAVE_WINDOWS = {
    "count",
    "count_distinct",
    "sum",
    "mean",
    "min",
    "max",
    "stddev",
    "variance",
    "quantile",
}


def _is_group_join(node: Relation) -> bool:
    return isinstance(node, Join) and isinstance(node.right, GroupValues)


def _chained_joins(node: Relation) -> int:
    """How many lie on the way to the first table, each reading the rows of the one before."""
    if isinstance(node, Join) and _is_group_join(node):
        return 1 + _chained_joins(node.right.inputs[0])
    return _chained_joins(node.inputs[0]) if node.inputs else 0


def _widens(node: Relation, rows: Relation) -> bool:
    """Whether the node is these rows, with more columns at most."""
    while node != rows:
        if not (_is_group_join(node) or (isinstance(node, Project) and node.keep)):
            return False
        node = node.inputs[0]
    return True


def _groups_as_windows(node: Relation, probe: Probe) -> Relation | None:
    if not isinstance(node, Join) or not isinstance(groups := node.right, GroupValues):
        return None
    if _chained_joins(groups.input) < _MOST_JOINS or not _widens(node.left, groups.input):
        return None
    aggregates: dict[Call, Column] = {}

    def named(part: Expr) -> Expr | None:
        if isinstance(part, Call) and calls(part, Trait.AGGREGATE):
            return aggregates.setdefault(part, Column(probe.fresh_name(), part.type))
        return None

    finished = rewriter(named)
    outputs = tuple((name, finished(value)) for name, value in groups.outputs)
    if not all(each.function in _HAVE_WINDOWS for each in aggregates):
        return None
    keys = tuple(value for _, value in groups.keys)
    windows = tuple((column.name, Window(each, keys)) for each, column in aggregates.items())
    return Project(Project(node.left, windows, keep=True), outputs, keep=True)


GROUPS_AS_WINDOWS = Pass(
    "groups_as_windows",
    "a group's aggregates are of rows that have been joined to such aggregates twice already",
    _groups_as_windows,
)
