"""A bound relation as the table that the user gets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from attrs import evolve

from incql.ir.build import all_of, count_where, is_null
from incql.ir.expressions import Expr
from incql.ir.relations import Aggregate, Project, Relation
from incql.plan.bind.bound import Bound, tainted
from incql.plan.bind.expressions import Columns
from incql.plan.bind.relations import BoundRelation
from incql.plan.lower.evidence import numbered


def with_real_strays(
    relation: BoundRelation, fetch: Callable[[Relation], Sequence[Sequence[Any]]]
) -> BoundRelation:
    """Look for the strays that converted values could hold, so that clean ones keep their type.

    A text file's own columns need no look: their reader has seen every cell.
    """
    columns = relation.columns.by_name
    unsure = {name: c for name, c in columns.items() if c.strays and c.written is None}
    if not unsure:
        return relation
    counts = [count_where(all_of(is_null(c.value), tainted(c.strays))) for c in unsure.values()]
    [found] = fetch(Aggregate(relation.node, (), numbered(counts)))
    clean = {
        name: evolve(column, strays=())
        for (name, column), strays in zip(unsure.items(), found, strict=True)
        if not strays
    }
    return evolve(relation, columns=Columns({**columns, **clean}))


def delivered(column: Bound) -> Expr:
    """A column that may hold a stray cell goes out as text, so that nothing is lost."""
    return column.text() if column.strays or column.doubt else column.value


def output_query(relation: BoundRelation, names: list[str]) -> Relation:
    """The relation's rows in order, under `names`, which the engine must be able to tell apart."""
    columns = map(delivered, relation.columns.by_name.values())
    return Project(relation.in_order(), tuple(zip(names, columns, strict=True)))
