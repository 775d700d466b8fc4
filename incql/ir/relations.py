"""Relation nodes.

A user's plan starts at `Scan` and names columns as the user does. Binding turns it into a
plan of the same nodes that starts at `Table`, with column names that are unique in it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal

import attrs
from attrs import field, frozen

from incql.ir.build import TRUE
from incql.ir.expressions import Column, Expr, SortKey, Window, walk
from incql.ir.sources import Source

Outputs = tuple[tuple[str, Expr], ...]


@frozen
class Relation:
    @property
    def inputs(self) -> tuple[Relation, ...]:
        values = (getattr(self, each.name) for each in attrs.fields(type(self)))
        return tuple(value for value in values if isinstance(value, Relation))

    def with_inputs(self, change: Callable[[Relation], Relation]) -> Relation:
        values = attrs.asdict(self, recurse=False)
        changed = {k: change(v) for k, v in values.items() if isinstance(v, Relation)}
        return attrs.evolve(self, **changed) if changed else self


@frozen(cache_hash=True)
class Scan(Relation):
    source: Source


@frozen(cache_hash=True)
class Table(Relation):
    """What an engine reads: `sql` is its own rendering of a FROM item."""

    sql: str
    label: str
    # The column to sort by, where rows have an order and a scan would not give them in it.
    sorted_by: str | None = field(default=None, kw_only=True)


@frozen(cache_hash=True)
class Filter(Relation):
    input: Relation
    condition: Expr


@frozen(cache_hash=True)
class Project(Relation):
    """Computed columns. With `keep`, the input's columns pass through beside them."""

    input: Relation
    outputs: Outputs
    keep: bool = False


@frozen(cache_hash=True)
class Aggregate(Relation):
    input: Relation
    keys: Outputs
    outputs: Outputs


@frozen(cache_hash=True)
class Sort(Relation):
    input: Relation
    keys: tuple[SortKey, ...]


@frozen(cache_hash=True)
class Limit(Relation):
    input: Relation
    count: int | None
    offset: int = 0


@frozen(cache_hash=True)
class Join(Relation):
    """A join in a bound plan: the sides share no column name."""

    left: Relation
    right: Relation
    how: Literal["inner", "left", "right", "full"]
    condition: Expr


@frozen(cache_hash=True)
class Append(Relation):
    """The rows of both sides of a bound plan, which have the same columns in the same order."""

    left: Relation
    right: Relation


@frozen(cache_hash=True)
class Unnest(Relation):
    """In a bound plan, each row once for each element of a list, with that and its index.

    A row whose list has no elements comes once, with nulls.
    """

    input: Relation
    items: Expr
    element: str
    index: str


def filtered(node: Relation, condition: Expr) -> Relation:
    return node if condition == TRUE else Filter(node, condition)


def numbered(columns: Sequence[Expr]) -> Outputs:
    return tuple((f"incql_out_{index}", value) for index, value in enumerate(columns))


def unchanged(names: Iterable[str]) -> Outputs:
    """The outputs that pass these columns on as they are."""
    return tuple((name, Column(name)) for name in names)


def computes_window(outputs: Outputs) -> bool:
    return any(isinstance(part, Window) for part in walk(*(value for _, value in outputs)))


def first_rows(
    node: Relation, order: Sequence[SortKey], limit: int, columns: Sequence[Expr]
) -> Relation:
    return Project(Limit(Sort(node, tuple(order)) if order else node, limit), numbered(columns))


def sources_in(plans: Iterable[Relation]) -> list[Source]:
    scans = (node for plan in plans for node in nodes(plan) if isinstance(node, Scan))
    return list(dict.fromkeys(scan.source for scan in scans))


def nodes(root: Relation) -> Iterator[Relation]:
    """Every node of a plan, parents first and left to right."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending.extend(reversed(node.inputs))
