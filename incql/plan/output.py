"""A bound relation as the table that the user gets."""

from __future__ import annotations

from incql.ir.expressions import Expr
from incql.ir.relations import Project, Relation
from incql.plan.bind.bound import Bound
from incql.plan.bind.relations import BoundRelation


def delivered(column: Bound) -> Expr:
    """A column that may hold a stray cell goes out as text, so that nothing is lost."""
    return column.text() if column.strays or column.doubt else column.value


def output_query(relation: BoundRelation, names: list[str]) -> Relation:
    """The relation's rows in order, under `names`, which the engine must be able to tell apart."""
    columns = map(delivered, relation.columns.by_name.values())
    return Project(relation.in_order(), tuple(zip(names, columns, strict=True)))
