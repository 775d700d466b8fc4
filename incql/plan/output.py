"""A bound relation as the table that the user gets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from attrs import evolve

from incql.ir.build import FALSE, all_of, any_of, call, count_where, is_null
from incql.ir.expressions import Expr
from incql.ir.relations import Aggregate, Project, Relation, numbered
from incql.plan.bind.bound import Bound, tainted
from incql.plan.bind.coercion import as_written
from incql.plan.bind.expressions import Columns
from incql.plan.bind.precision import is_large, refusing_rows
from incql.plan.bind.relations import BoundRelation

_LAST_WHOLE_FLOAT = 2**53


def _needs_text(column: Bound) -> Expr | None:
    """The rows whose value would lose something, where only a look at the data can tell."""
    if column.written is None:
        return all_of(is_null(column.value), tainted(column.strays)) if column.strays else None
    # A reader has seen every stray of its own columns, but not whether a float holds each number.
    if column.is_float and column.exact_term is not None and not column.strays:
        return call("gt", call("abs", column.exact_term.value), _LAST_WHOLE_FLOAT)
    is_fine = column.type.is_temporal and column.rounded != FALSE and not column.strays
    return column.rounded if is_fine else None


def _is_lost(column: Bound) -> Expr:
    is_changed = all_of(is_large(column.value), column.rounded) if column.is_picked else FALSE
    return any_of(column.undecided, FALSE if column.written else is_changed)


def as_deliverable(
    relation: BoundRelation, fetch: Callable[[Relation], Sequence[Sequence[Any]]]
) -> BoundRelation:
    """Look at the columns that could lose a cell, so that only those that would become text."""
    columns = dict(relation.columns.by_name)
    unsure = {name: test for name, c in columns.items() if (test := _needs_text(c)) is not None}
    refusals = refusing_rows(any_of(*map(_is_lost, columns.values())))
    tallies = [*map(count_where, unsure.values()), *refusals.values()]
    if not tallies:
        return relation
    [found] = fetch(Aggregate(relation.node, (), numbered(tallies)))
    for name, rows in zip(unsure, found, strict=False):
        if not rows:
            columns[name] = evolve(columns[name], strays=())
        elif columns[name].written is not None:
            columns[name] = as_written(columns[name])
    return evolve(relation, columns=Columns(columns))


def delivered(column: Bound) -> Expr:
    """A column that may hold a stray cell goes out as text, so that nothing is lost."""
    return column.text() if column.strays or column.doubt else column.value


def output_query(relation: BoundRelation) -> Relation:
    """The rows in order. Engines fold case and cut long names, so the true ones come later."""
    columns = map(delivered, relation.columns.by_name.values())
    return Project(relation.in_order(), numbered(list(columns)))
