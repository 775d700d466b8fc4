"""Steps that depend on the order of rows: sort, limit and dedupe."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from attrs import evolve

from incql.ir import steps
from incql.ir.build import any_of, call, is_present, negated
from incql.ir.diagnostics import Severity
from incql.ir.errors import UnsupportedError
from incql.ir.expressions import Expr, Literal, SortKey, Window
from incql.ir.printing import describe, shortened
from incql.ir.relations import Filter, Limit, Relation, Sort
from incql.plan.bind.coercion import with_order
from incql.plan.bind.keys import key_of
from incql.plan.bind.order import sort_keys
from incql.plan.bind.relations import (
    BoundRelation,
    Guard,
    NewColumns,
    RelationBinder,
    bind_node,
    exactness_guards,
)


def _asked_order(
    source: BoundRelation, keys: Sequence[SortKey], step: str, binder: RelationBinder
) -> tuple[tuple[SortKey, ...], tuple[Guard, ...]]:
    """The order by `keys` with its ties settled, and the relation's guards after it."""
    order: list[SortKey] = []
    guards = source.guards
    for key in keys:
        value = binder.rows(source).bind(key.value)
        guards += exactness_guards(source, with_order(value).undecided, f"{step}()")
        order += sort_keys(value, descending=key.descending)
        if value.strays:
            name = shortened(describe(key.value))
            message = f"{step}() ranks the cells of `{name}` that do not convert last"
            cell, code = value.stray_cell(), f"{step}.stray_cells"
            guards += (Guard(source, is_present(cell), cell, Severity.Warning, code, message),)
    return tuple(dict.fromkeys((*order, *source.settled_order))), guards


def numbered_by_key(
    node: Relation, parts: Iterable[Expr], order: tuple[SortKey, ...], binder: RelationBinder
) -> tuple[Relation, Expr]:
    """The rows, and the number of each among those with its key, from 1."""
    new, key = NewColumns(binder), tuple(dict.fromkeys(parts))
    # Spark numbers no rows without an order.
    any_order = tuple(SortKey(part) for part in key if not isinstance(part, Literal))
    number = new.add(Window(call("row_number"), key, order or any_order))
    return new.beside(node), number


@bind_node.register
def _sort(plan: Sort, binder: RelationBinder) -> BoundRelation:
    source = binder.bind(plan.input)
    order, guards = _asked_order(source, plan.keys, "sort", binder)
    return evolve(source, order=order, presorted=False, guards=guards)


@bind_node.register
def _limit(plan: Limit, binder: RelationBinder) -> BoundRelation:
    source = binder.bind(plan.input)
    if not source.order:
        source = evolve(source, order=source.settled_order, presorted=False)
    return evolve(source, node=Limit(source.in_order(), plan.count, plan.offset))


@bind_node.register
def _dedupe(plan: steps.Dedupe, binder: RelationBinder) -> BoundRelation:
    source = binder.bind(plan.input)
    if plan.keys and not plan.order_by and not source.order:
        raise UnsupportedError(
            "the relation's rows have no order of their own, so none is first; "
            "give dedupe() an order_by=",
            code="dedupe.no_order",
        )
    order, guards = _asked_order(source, plan.order_by, "dedupe", binder)
    fields = [binder.rows(source).bind(each) for each in plan.keys]
    key = key_of(*(fields or source.columns.by_name.values()))
    node, number = numbered_by_key(source.node, key.columns, order, binder)
    kept = any_of(call("eq", number, 1), negated(key.is_known(nulls_equal=not fields)))
    guards += exactness_guards(source, key.undecided, "dedupe()")
    return evolve(source, node=Filter(node, kept), presorted=False, guards=guards)
