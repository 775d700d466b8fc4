"""The calls of a user's expression that read other rows, and the places where they stand.

`previous(.x, order_by=.t).over(.g)` is `over(previous(.x, ascending(.t)), .g)`.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from attrs import frozen

from incql.ir.expressions import (
    Call,
    Column,
    Expr,
    Literal,
    SortKey,
    calls,
    is_last_run,
    rewriter,
    walk,
)
from incql.ir.functions import Trait

_DIRECTIONS = ("ascending", "descending")


@frozen
class OrderedCall:
    """A call that reads rows in an order. With no `order`, that is the relation's own."""

    function: str
    value: Expr | None = None
    order: tuple[SortKey, ...] = ()
    # How many rows away `previous` and `following` look.
    rows: int = 1

    @classmethod
    def of(cls, node: Call) -> OrderedCall:
        keys = [a for a in node.arguments if isinstance(a, Call) and a.function in _DIRECTIONS]
        value, *rows = node.arguments[: len(node.arguments) - len(keys)] or (None,)
        order = tuple(SortKey(key.arguments[0], key.function == "descending") for key in keys)
        distance = next((each.value for each in rows if isinstance(each, Literal)), 1)
        return cls(node.function, value, order, int(str(distance)))

    @property
    def node(self) -> Call:
        value = () if self.value is None else (self.value,)
        rows = () if self.rows == 1 else (Literal(self.rows),)
        keys = (Call(_DIRECTIONS[key.descending], (key.value,)) for key in self.order)
        return Call(self.function, (*value, *rows, *keys))


def is_over(node: Expr) -> bool:
    return isinstance(node, Call) and node.function == "over"


def over(value: Expr, fields: Sequence[Expr]) -> Call:
    return Call("over", (value, *fields))


def reads_other_rows(node: Expr) -> bool:
    """Whether the node itself does, where a row's value is wanted."""
    return calls(node, Trait.WINDOW) or calls(node, Trait.AGGREGATE)


def outer_calls(*roots: Expr) -> Iterator[Expr]:
    """The outermost calls that read other rows. An aggregate of elements reads none."""
    pending = list(reversed(roots))
    seen: set[Expr] = set()
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            if reads_other_rows(node):
                yield node
            else:
                pending += reversed(row_operands(node))


def row_operands(node: Expr) -> tuple[Expr, ...]:
    """The operands, passing over the aggregate of a call that says what it is taken over."""
    if calls(node, Trait.ENCLOSES) and not is_over(node):
        return (*node.operands[0].operands, *node.operands[1:])
    return () if is_last_run(node) else node.operands


def has_window(*roots: Expr) -> bool:
    return any(calls(node, Trait.WINDOW) for node in walk(*roots))


def outer_windows(*roots: Expr) -> list[Expr]:
    found = walk(*roots, stop=lambda node: calls(node, Trait.WINDOW))
    return [node for node in found if calls(node, Trait.WINDOW)]


def is_about_rows(condition: Expr, keys: Collection[Expr] = ()) -> bool:
    """Whether it reads a row outside all its aggregates, other than through a group's keys."""
    outside = walk(condition, stop=lambda node: node in keys or calls(node, Trait.AGGREGATE))
    return any(
        isinstance(node, Column) or calls(node, Trait.WINDOW) or calls(node, Trait.ENCLOSES)
        for node in outside
        if node not in keys
    )


def with_groups_stated(value: Expr, groups: Sequence[Expr]) -> Expr:
    """The value with an `over` directly around each call that reads other rows, and no other."""

    def stated(node: Expr) -> Expr | None:
        if is_last_run(node):
            return node
        if is_over(node):
            inner, *fields = node.operands
            return with_groups_stated(inner, list(map(rewritten, fields)))
        if calls(node, Trait.ENCLOSES):
            aggregate, *rest = node.operands
            assert isinstance(node, Call)
            node = Call(node.function, (aggregate.with_operands(rewritten), *map(rewritten, rest)))
            return over(node, groups) if reads_other_rows(node) else node
        return over(node.with_operands(rewritten), groups) if reads_other_rows(node) else None

    rewritten = rewriter(stated)
    return rewritten(value)
