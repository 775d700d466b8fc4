"""The step that gives each element of a list a row of its own."""

from __future__ import annotations

from attrs import evolve

from incql.ir import steps, types
from incql.ir.build import any_of, is_present
from incql.ir.expressions import Column, Expr, SortKey, Variable, rewriter
from incql.ir.relations import Filter, Unnest
from incql.plan.bind.bound import Bound, Taint, merged, tainted
from incql.plan.bind.elements import Elements
from incql.plan.bind.relations import (
    BoundRelation,
    RelationBinder,
    bind_node,
    exactness_guards,
    setting_columns,
)


@bind_node.register
def _explode(plan: steps.Explode, binder: RelationBinder) -> BoundRelation:
    source = binder.bind(plan.input)
    elements = Elements(binder.rows(source), [plan.field])
    node, indexes = source.node, []
    columns: dict[Expr, Expr] = {}
    strays: list[Taint] = []
    for level in elements.levels:
        in_row = rewriter(columns.get)
        element = Column(binder.fresh_name(), level.items.held_type)
        indexes.append(Column(binder.fresh_name(), types.INTEGER))
        node = Unnest(node, in_row(level.items.value), element.name, indexes[-1].name)
        strays += level.items.strays
        columns[Variable(level.loop.element)] = element
    # A cell that is no list keeps its row, as a stray, so that no check overlooks it.
    in_row = rewriter(columns.get)
    value = elements.binder.bind(plan.field).unknown_where(strays=merged(strays)).mapped(in_row)
    if not plan.keep_empty:
        node = Filter(node, any_of(is_present(indexes[-1]), in_row(tainted(strays))))
    order = tuple(map(SortKey, indexes))
    rows = evolve(
        source,
        node=node,
        order=source.order and (*source.order, *order),
        presorted=False,
        copies=(*source.copies, *order),
    )
    rows = evolve(rows, guards=rows.guards + exactness_guards(rows, value.undecided, "explode()"))
    names = source.columns.names
    values = {names.find(plan.output) or plan.output: evolve(value, column=None)}
    if plan.index is not None:
        values[names.find(plan.index) or plan.index] = Bound(indexes[-1], types.INTEGER)
    return setting_columns(rows, values, binder)
