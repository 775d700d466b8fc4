"""Dropping the columns that a bound plan computes and never reads."""

from __future__ import annotations

from collections.abc import Iterable

from attrs import evolve

from incql.ir.build import TRUE
from incql.ir.expressions import Expr, column_names
from incql.ir.relations import (
    Aggregate,
    Append,
    Filter,
    Join,
    Outputs,
    Project,
    Relation,
    Sort,
    Unnest,
)

Needed = frozenset[str] | None  # None is every column.


def _reading(needed: Needed, expressions: Iterable[Expr]) -> Needed:
    return None if needed is None else needed.union(column_names(*expressions))


def _kept(outputs: Outputs, needed: Needed) -> Outputs:
    return outputs if needed is None else tuple(output for output in outputs if output[0] in needed)


def prune(node: Relation, needed: Needed = None) -> Relation:
    """Engines number rows and type cells even where nothing reads the result."""
    match node:
        case Project(source, outputs, keep):
            kept = _kept(outputs, needed)
            pruned = prune(source, _reading(needed if keep else frozenset(), (v for _, v in kept)))
            if keep:
                return Project(pruned, kept, keep=True) if kept else pruned
            return Project(pruned, kept or (("incql_row", TRUE),))
        case Aggregate(source, keys, outputs):
            kept = _kept(outputs, needed) or (() if keys else outputs[:1])
            return Aggregate(
                prune(source, _reading(frozenset(), (v for _, v in (*keys, *kept)))), keys, kept
            )
        case Filter(source, condition):
            return Filter(prune(source, _reading(needed, [condition])), condition)
        case Unnest(source, items):
            return evolve(node, input=prune(source, _reading(needed, [items])))
        case Sort(source, order):
            return Sort(prune(source, _reading(needed, (key.value for key in order))), order)
        case Join(left, right, _, condition):
            both = _reading(needed, [condition])
            return evolve(node, left=prune(left, both), right=prune(right, both))
        case Append():
            # Sides are matched by place, so both must keep exactly the same columns.
            return node.with_inputs(
                lambda side: prune(side, needed if _lists_columns(node) else None)
            )
        case _:
            return node.with_inputs(lambda source: prune(source, needed))


def _lists_columns(node: Relation) -> bool:
    if isinstance(node, Append):
        return _lists_columns(node.left) and _lists_columns(node.right)
    return isinstance(node, Project) and not node.keep
