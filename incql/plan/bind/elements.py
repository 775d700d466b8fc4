"""Binding the expressions that read each element of a list, such as `.items[].price`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise

from attrs import evolve, frozen

from incql.ir import types
from incql.ir.build import FALSE, NULL, any_of, call, count_where, is_null, is_present, when
from incql.ir.errors import PlanError
from incql.ir.expressions import Call, Expr, Literal, Loop, OverElements, Variable, calls, rewriter
from incql.ir.functions import Trait
from incql.ir.paths import elements_in
from incql.ir.printing import print_expression, shortened
from incql.plan.bind.aggregates import AggregateBinder
from incql.plan.bind.bound import Bound, Conversion, Taint, merged
from incql.plan.bind.expressions import ExpressionBinder
from incql.plan.bind.paths import Items


class RowBinder(ExpressionBinder):
    """Binds all that a row holds. An aggregate of a list's elements is a value of the row."""

    def _enclosed(self, node: Call) -> Bound:
        if node.function != "of_elements":
            return super()._enclosed(node)
        [aggregate] = node.arguments
        return Elements(self, aggregate.operands).aggregate(aggregate)

    def column(self, node: Expr) -> Bound:
        """The value for a new column: that of each element gives a list."""
        return Elements(self, [node]).collected(node) if elements_in(node) else self.bind(node)


class _InElement(ExpressionBinder):
    def __init__(self, row: ExpressionBinder, elements: Mapping[Expr, Bound]) -> None:
        super().__init__(row.columns, row.clock, row.warnings, known=elements)
        self._row = row

    def bind(self, node: Expr) -> Bound:
        return super().bind(node) if elements_in(node) else self._row.bind(node)

    def cell(self, value: Bound) -> Bound:
        return self._row.cell(value)


@frozen(eq=False)
class Level:
    """One `[]`. `items` is bound in terms of the elements of the levels around it."""

    node: Expr
    items: Items
    loop: Loop

    @property
    def index(self) -> Expr:
        return call("element_index", Variable(self.loop.index, types.INTEGER))


def _nested_lists(roots: Sequence[Expr]) -> list[Expr]:
    """The `[]` of the roots, from the outermost list in."""
    found = sorted(elements_in(*roots), key=lambda each: len(elements_in(each)))
    for outer, inner in pairwise(found):
        if outer not in elements_in(inner):
            a, b = (shortened(print_expression(each), 60) for each in (outer, inner))
            raise PlanError(
                f"`{a}` and `{b}` are elements of two lists, which have no pairs",
                hint=f"take an aggregate of one, such as max({b}), or give each its own check",
            )
    return found


class Elements:
    """The lists that some expressions run through. `binder` binds in one element of them all."""

    def __init__(self, row: ExpressionBinder, roots: Sequence[Expr], name: str = "") -> None:
        self.levels: list[Level] = []
        elements: dict[Expr, Bound] = {}
        self.binder: ExpressionBinder = row
        for depth, node in enumerate(_nested_lists(roots)):
            items = Items(self.binder.bind(node.operands[0]))
            loop = Loop(items.value, f"incql_{name}item{depth}", f"incql_{name}index{depth}")
            self.levels.append(Level(node, items, loop))
            element = items.element(Variable(loop.element, items.held_type), "[]")
            elements[node] = row.cell(element)
            self.binder = _InElement(row, elements)

    def over_all(self, aggregate: Call, depth: int | None = None) -> Expr:
        """An aggregate over the elements of the innermost lists, or of those at a depth."""
        return OverElements(aggregate, tuple(level.loop for level in self.levels[:depth]))

    def in_any(self, condition: Expr, depth: int | None = None) -> Expr:
        """A condition on an element as one on the row."""
        counted = count_where(condition)
        if depth == 0 or not isinstance(counted, Call):
            return condition
        return call("gt", self.over_all(counted, depth), 0)

    def lifted(self, taint: Taint, depth: int | None = None) -> Taint:
        cell = taint.cell
        if depth != 0 and not isinstance(cell, Literal):
            cell = self.over_all(call("min", when(taint.when, cell)), depth)
        return evolve(taint, when=self.in_any(taint.when, depth), cell=cell)

    def list_strays(self) -> tuple[Taint, ...]:
        """The row's stray cells that stand for one of the lists."""
        return merged(
            self.lifted(taint, depth)
            for depth, level in enumerate(self.levels)
            for taint in level.items.strays
        )

    def _in_lists(self, value: Bound) -> Bound:
        return value.unknown_where(strays=self.list_strays())

    def aggregate(self, node: Expr) -> Bound:
        """NaN and strays leave it unknown. A list with no number has the sum 0."""
        aggregates = AggregateBinder(self.binder, propagate=True)

        def of_row(part: Expr) -> Expr | None:
            if not isinstance(part, Call) or not calls(part, Trait.AGGREGATE):
                return None
            value = self.over_all(part)
            if part.function != "sum":
                return value
            return when(is_present(self.levels[0].items.value), call("coalesce", value, 0))

        change = rewriter(of_row)

        def finished(result: Bound) -> Bound:
            undecided = self.in_any(any_of(*aggregates.undecided))
            value = self._in_lists(result.mapped(change))
            value = evolve(value, undecided=any_of(value.undecided, undecided))
            return with_repick(value, result, finished)

        return finished(aggregates.bind(node))

    def collected(self, node: Expr) -> Bound:
        """The list of a value of each element. One that is unknown leaves the list so."""
        value = self.binder.bind(node)
        held = value.trusted().value if value.type.kind is not types.Kind.NULL else NULL
        listed = when(is_present(self.levels[0].items.value), self.over_all(call("collect", held)))
        faults = [t.only(is_null(value.value)) for t in value.faults()]
        undecided = any_of(value.undecided, value.rounded)
        whole = Bound(
            listed,
            types.list_of(value.type),
            undecided=FALSE if undecided == FALSE else self.in_any(undecided),
        )
        return self._in_lists(whole.unknown_where(strays=merged(map(self.lifted, faults))))


def with_repick(value: Bound, picked: Bound, finish: Callable[[Bound], Bound]) -> Bound:
    """`value` is what `finish` made of `picked`, which may have to be picked again."""
    repick = picked.repick
    if repick is None:
        return value

    def again(convert: Conversion) -> Bound:
        return finish(repick(convert))

    return evolve(value, repick=again)
