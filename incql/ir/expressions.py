"""Expression nodes.

Binding turns a user's expression into one of the same nodes that calls only primitives, and
that knows its `type`. Equal parts are shared, so whatever walks one visits each node once.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from functools import cache, cached_property
from operator import attrgetter

from attrs import evolve, field, frozen

from incql.ir import types
from incql.ir.functions import FUNCTIONS, Trait
from incql.ir.types import DataType, Scalar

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

    def with_operands(self, change: Callable[[Expr], Expr]) -> Expr:
        return self

    @property
    def type(self) -> DataType | None:
        """None before binding. The digits of a computed decimal may be more than it says."""
        return None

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
    type: DataType | None = field(default=None, eq=False, repr=False)


@frozen(cache_hash=True)
class Literal(Expr):
    # By repr, because Python holds 1, 1.0 and True equal, and NaN unequal to itself.
    value: Scalar = field(eq=repr)
    # It was found in the data, so a redacted query does not show it.
    is_data: bool = field(default=False, repr=False)

    @property
    def type(self) -> DataType:
        return types.of_value(self.value)


def _strictly(values: tuple[Scalar, ...]) -> object:
    """Only a text is equal to a text. Other values go by repr, as a literal does."""
    return values if set(map(type, values)) == {str} else repr(values)


@frozen(cache_hash=True)
class Constants(Expr):
    """All the members of a long `in` as one node, so that no walk visits each. None is null."""

    values: tuple[Scalar, ...] = field(eq=_strictly)

    @property
    def size(self) -> int:
        return len(self.values)


@frozen(cache_hash=True)
class KeptConstants(Expr):
    """The same, once an engine holds them in a table of one column."""

    table: str
    type: DataType = field()


@frozen(eq=False, unsafe_hash=True, cache_hash=True)
class Call(Expr):
    function: str
    arguments: tuple[Expr, ...] = ()
    depth: int = field(init=False, eq=False, repr=False)
    size: int = field(init=False, eq=False, repr=False)
    # Calls that were found equal share this, or comparing would visit a part once for each use.
    _token: object = field(init=False, eq=False, repr=False, factory=object)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Call):
            return NotImplemented
        if self._token is not other._token:
            if (self.function, self.size) != (other.function, other.size):
                return False
            if self.arguments != other.arguments:
                return False
            object.__setattr__(other, "_token", self._token)
        return True

    def __attrs_post_init__(self) -> None:
        # Python's `|` builds a long chain one term at a time, so this must be quick.
        object.__setattr__(self, "depth", 1 + max(map(_DEPTH, self.arguments), default=0))
        object.__setattr__(self, "size", 1 + sum(map(_SIZE, self.arguments)))

    @property
    def operands(self) -> tuple[Expr, ...]:
        return self.arguments

    def with_operands(self, change: Callable[[Expr], Expr]) -> Call:
        return Call(self.function, tuple(map(change, self.arguments)))

    @cached_property
    def type(self) -> DataType | None:
        returns = FUNCTIONS[self.function].returns
        return returns if isinstance(returns, DataType) else returns(self.arguments)


@frozen(cache_hash=True)
class Cast(Expr):
    """An engine's own cast. With `or_null`, a value that does not fit gives null."""

    operand: Expr
    type: DataType = field()
    or_null: bool = False

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (self.operand,)

    def with_operands(self, change: Callable[[Expr], Expr]) -> Expr:
        return Cast(change(self.operand), self.type, self.or_null)

    @property
    def size(self) -> int:
        return 1 + self.operand.size


@frozen(cache_hash=True)
class SortKey:
    """One key of an order. Nulls sort last in both directions."""

    value: Expr
    descending: bool = False


class Frame(Enum):
    """The rows that an aggregate takes in an order, from the first on."""

    SO_FAR = auto()
    BEFORE = auto()
    THROUGH_PEERS = auto()  # To the last that ties with the row.


@frozen(cache_hash=True)
class Window(Expr):
    call: Call
    partition_by: tuple[Expr, ...] = ()
    order_by: tuple[SortKey, ...] = ()
    frame: Frame | None = None

    @property
    def operands(self) -> tuple[Expr, ...]:
        return (*self.call.arguments, *self.partition_by, *(key.value for key in self.order_by))

    def with_operands(self, change: Callable[[Expr], Expr]) -> Expr:
        order = tuple(evolve(key, value=change(key.value)) for key in self.order_by)
        partition = tuple(map(change, self.partition_by))
        return Window(self.call.with_operands(change), partition, order, self.frame)

    @property
    def type(self) -> DataType | None:
        return self.call.type

    @property
    def size(self) -> int:
        return 1 + sum(map(_SIZE, self.operands))


@frozen(cache_hash=True)
class Variable(Expr):
    """An element of a list, or its index, by the name that a `Loop` gives it."""

    name: str
    type: DataType | None = field(default=None, eq=False, repr=False)


@frozen(cache_hash=True)
class Loop:
    items: Expr
    element: str
    index: str


@frozen(cache_hash=True)
class OverElements(Expr):
    """An aggregate of the elements of a row's nested lists, from the outermost in.

    Its operands are the largest parts that are the same for all elements, so that whatever
    moves an operand leaves each variable within its loop.
    """

    call: Call
    loops: tuple[Loop, ...]

    @property
    def parts(self) -> tuple[Expr, ...]:
        return (*(loop.items for loop in self.loops), *self.call.arguments)

    @cached_property
    def operands(self) -> tuple[Expr, ...]:
        names = {name for loop in self.loops for name in (loop.element, loop.index)}

        @cache
        def varies(node: Expr) -> bool:
            if isinstance(node, Variable):
                return node.name in names
            return any(map(varies, node.operands))

        fixed = (
            node for node in walk(*self.parts, stop=lambda n: not varies(n)) if not varies(node)
        )
        # Only what reads the row: some primitives need their constants as they are.
        reading = (n for n in fixed if any(isinstance(p, Column | Variable) for p in walk(n)))
        return tuple(dict.fromkeys(reading))

    def with_operands(self, change: Callable[[Expr], Expr]) -> Expr:
        changed = rewriter({operand: change(operand) for operand in self.operands}.get)
        loops = tuple(evolve(loop, items=changed(loop.items)) for loop in self.loops)
        return OverElements(self.call.with_operands(changed), loops)

    @property
    def type(self) -> DataType | None:
        return self.call.type

    @cached_property
    def size(self) -> int:
        return 1 + sum(map(_SIZE, self.parts))


def walk(*roots: Expr, stop: Callable[[Expr], bool] | None = None) -> Iterator[Expr]:
    """Each distinct node once, parents first and left to right, but none below a `stop`."""
    seen: set[int] = set()
    pending = list(reversed(roots))
    while pending:
        node = pending.pop()
        if id(node) not in seen:
            seen.add(id(node))
            yield node
            if stop is None or not stop(node):
                pending.extend(reversed(node.operands))


def constants_in(nodes: Iterable[Expr]) -> Iterator[Scalar]:
    """The values of those nodes that are constants, alone or in a list."""
    for node in nodes:
        if isinstance(node, Literal):
            yield node.value
        elif isinstance(node, Constants):
            yield from node.values


def column_names(*roots: Expr) -> tuple[str, ...]:
    return tuple(dict.fromkeys(node.name for node in walk(*roots) if isinstance(node, Column)))


def rewriter(replacement: Callable[[Expr], Expr | None]) -> Callable[[Expr], Expr]:
    """A function that replaces the outermost nodes for which `replacement` gives one."""
    done: dict[Expr, Expr] = {}

    def rewritten(node: Expr) -> Expr:
        found = done.get(node)
        if found is None:
            found = done[node] = replacement(node) or node.with_operands(rewritten)
        return found

    return rewritten


def conjuncts(condition: Expr) -> tuple[Expr, ...]:
    is_and = isinstance(condition, Call) and condition.function == "and"
    return condition.operands if is_and else (condition,)


def calls(node: Expr, trait: Trait) -> bool:
    """Whether the node is a call of a function with the trait."""
    return isinstance(node, Call) and trait in FUNCTIONS[node.function].traits


def is_last_run(node: Expr) -> bool:
    """To the run that asks, it is a constant."""
    return isinstance(node, Call) and node.function == "last_run"


def last_runs(*roots: Expr) -> list[Expr]:
    """The calls of `last_run` in these expressions."""
    return list(dict.fromkeys(filter(is_last_run, walk(*roots))))


def has_aggregate(expression: Expr) -> bool:
    """Whether it has one that does not say what it is taken over."""
    free = walk(expression, stop=lambda node: calls(node, Trait.ENCLOSES) or is_last_run(node))
    return any(calls(node, Trait.AGGREGATE) for node in free)


def is_condition(expression: Expr) -> bool | None:
    """Whether a user's expression is true or false in each row; None if only data can tell."""
    if isinstance(expression, Literal):
        return isinstance(expression.value, bool)
    if not isinstance(expression, Call) or calls(expression, Trait.PICKS):
        return None
    return FUNCTIONS[expression.function].returns == types.BOOLEAN
