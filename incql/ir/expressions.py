"""Expression nodes.

Users' expressions call the functions of `ir.functions`. Binding turns them into
expressions of the same nodes that call only the primitives of `sql.primitives`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from operator import attrgetter

from attrs import evolve, field, frozen

from incql.ir.types import DataType

Scalar = bool | int | Decimal | float | str | date | time | timedelta | None
_DEPTH, _SIZE = attrgetter("depth"), attrgetter("size")


class UntypedText(str):
    """A parameter with no default: text that takes the type of the place where it is used."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"UntypedText({str(self)!r})"


class Expr:
    __slots__ = ()

    @property
    def operands(self) -> tuple[Expr, ...]:
        return ()

    @property
    def depth(self) -> int:
        return 0

    @property
    def size(self) -> int:
        """The number of nodes, counting a shared one each time that it is used."""
        return 1


@frozen(cache_hash=True)
class Column(Expr):
    name: str


@frozen(cache_hash=True)
class Literal(Expr):
    # By repr, because Python holds 1, 1.0 and True equal, and NaN unequal to itself.
    value: Scalar = field(eq=repr)


@frozen(cache_hash=True)
class Call(Expr):
    function: str
    arguments: tuple[Expr, ...] = ()
    depth: int = field(init=False, eq=False, repr=False)
    size: int = field(init=False, eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        # Python's `|` builds a long chain one term at a time, so this must be quick.
        object.__setattr__(self, "depth", 1 + max(map(_DEPTH, self.arguments), default=0))
        object.__setattr__(self, "size", 1 + sum(map(_SIZE, self.arguments)))

    @property
    def operands(self) -> tuple[Expr, ...]:
        return self.arguments


@frozen(cache_hash=True)
class Cast(Expr):
    """An engine's own cast. With `or_null`, a value that does not fit gives null."""

    operand: Expr
    type: DataType
    or_null: bool = False

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (self.operand,)

    @property
    def size(self) -> int:
        return 1 + self.operand.size


@frozen(cache_hash=True)
class SortKey:
    """Nulls sort last in both directions."""

    value: Expr
    descending: bool = False


@frozen(cache_hash=True)
class Window(Expr):
    call: Call
    partition_by: tuple[Expr, ...] = ()
    order_by: tuple[SortKey, ...] = ()

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (self.call, *self.partition_by, *(key.value for key in self.order_by))


def walk(*roots: Expr) -> Iterator[Expr]:
    """Each distinct node once, parents first and left to right."""
    seen: set[int] = set()
    pending = list(reversed(roots))
    while pending:
        node = pending.pop()
        if id(node) not in seen:
            seen.add(id(node))
            yield node
            pending.extend(reversed(node.operands))


def column_names(*roots: Expr) -> tuple[str, ...]:
    return tuple(dict.fromkeys(node.name for node in walk(*roots) if isinstance(node, Column)))


def rewrite(node: Expr, replacement: Callable[[Expr], Expr | None]) -> Expr:
    """Replace the outermost nodes for which `replacement` gives one."""
    replaced = replacement(node)
    if replaced is not None:
        return replaced
    if isinstance(node, Call):
        return Call(node.function, tuple(rewrite(a, replacement) for a in node.arguments))
    if isinstance(node, Cast):
        return evolve(node, operand=rewrite(node.operand, replacement))
    return node


def conjuncts(condition: Expr) -> tuple[Expr, ...]:
    is_and = isinstance(condition, Call) and condition.function == "and"
    return condition.operands if is_and else (condition,)
