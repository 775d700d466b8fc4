"""The rows whose answer depends on the order of rows that tie in `order_by`.

A tie is harmless where the tied rows are alike in all that is read. It is harmless too where a
comparison comes out the same for the least and the greatest value that any order could give it.
Everything here is the same whichever order an engine gives the tied rows.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal as OneOf

from attrs import evolve

from incql.ir import types
from incql.ir.build import (
    FALSE,
    TRUE,
    all_of,
    any_of,
    call,
    count_where,
    is_null,
    is_true,
    negated,
)
from incql.ir.expressions import Call, Expr, Literal, calls, rewriter, walk
from incql.ir.functions import COMPARISONS, Trait
from incql.ir.paths import elements_in
from incql.ir.printing import print_expression, shortened
from incql.ir.windows import OrderedCall, is_over, over, with_groups_stated
from incql.plan.bind.bound import Bound, merged, tainted, unknowns
from incql.plan.bind.layers import Groups, Sorting
from incql.plan.bind.windows import NEIGHBOURS, WindowBinder

TIE = "window.tie"
# The truth value that an unknown outcome is as good as; None if it is as good as neither.
NullIs = OneOf[True, False, None]
_ZERO = Literal(0)


def _open_calls(*roots: Expr) -> list[Call]:
    """The calls to which a tie could matter, of expressions whose groups are stated."""
    found = []
    for node in filter(is_over, walk(*roots)):
        inner = node.operands[0]
        assert isinstance(node, Call) and isinstance(inner, Call)
        is_ordered = calls(inner, Trait.WINDOW) and inner.function != "through_peers"
        if is_ordered and OrderedCall.of(inner).order:
            found.append(node)
    return list(dict.fromkeys(found))


def tie_message(roots: Sequence[Expr]) -> str:
    inner = (node.arguments[0] for node in _open_calls(*(with_groups_stated(r, ()) for r in roots)))
    orders = (OrderedCall.of(each).order for each in inner if isinstance(each, Call))
    named = dict.fromkeys(", ".join(print_expression(k.value) for k in order) for order in orders)
    return (
        f"rows tie in order_by ({shortened(' or '.join(named))}), and their order could change "
        "the answer, so order_by needs a field that tells them apart"
    )


def may_tie(rows: WindowBinder) -> Expr:
    """True of some row wherever there is a tie. It costs no sort beyond those of the values."""

    def repeats(value: Expr, sorting: Sorting) -> Expr:
        return call("same", rows.layers.windowed(call("lag", value), sorting), value)

    tied = (all_of(*(repeats(k.value, each) for k in each.order)) for each in rows.open_orders)
    return all_of(rows.others.inside, any_of(*tied))


class _Candidates:
    """What one call could give a row, in any order of the tied rows. Each is a row's condition."""

    def __init__(self, node: Call, rows: WindowBinder, read: Sequence[Bound]) -> None:
        inner, *self._fields = node.arguments
        assert isinstance(inner, Call)
        self._node, self._asked, self._rows = node, OrderedCall.of(inner), rows
        self._peer_fields = [*self._fields, *(key.value for key in self._asked.order)]
        self._keys = list(map(rows.key, self._peer_fields))
        self._peers = rows.groups(self._keys)
        self._size = self._count(TRUE, self._peers)
        self.may_be_null: Expr = FALSE
        self.may_be_tainted: Expr = FALSE
        is_tied, is_alike = call("gt", self._size, 1), self._agree_on(read)
        differs: Expr = is_tied
        value = self._asked.value
        if value is not None and self._asked.function in NEIGHBOURS:
            differs, is_alike = self._of_neighbour(rows.bind(value), is_alike)
        elif value is not None and self._asked.function == "running_sum":
            differs = all_of(is_tied, self._of_sum(value))
        order = [rows.key(key.value) for key in self._asked.order]
        has_place = negated(is_true(tainted(merged(*unknowns(order)))))
        self.vary = all_of(has_place, differs, negated(is_alike))

    def _count(self, condition: Expr, groups: Groups) -> Expr:
        return self._rows.layers.of_group(count_where(condition), groups)

    def _in_any_peer(self, condition: Expr) -> Expr:
        return FALSE if condition == FALSE else call("gt", self._count(condition, self._peers), 0)

    def _agree_on(self, values: Sequence[Bound]) -> Expr:
        return call("eq", self._count(TRUE, self._rows.groups([*self._keys, *values])), self._size)

    def _of_neighbour(self, value: Bound, is_alike: Expr) -> tuple[Expr, Expr]:
        """The row's peers together read the rows that any of them could read."""
        sorting = self._rows.sorting(self._asked.order, self._fields)

        def in_any_read(condition: Expr, *, or_absent: bool = False) -> Expr:
            if condition == FALSE and not or_absent:
                return FALSE
            read = self._rows.neighbouring(condition, self._asked, sorting)
            return self._in_any_peer(call("coalesce", read, or_absent))

        reads_a_choice = in_any_read(negated(self._agree_on([value])))
        self.may_be_null = in_any_read(self._in_any_peer(value.missing()), or_absent=True)
        self.may_be_tainted = in_any_read(self._in_any_peer(tainted(merged(*unknowns([value])))))
        differs = any_of(reads_a_choice, negated(self._agree_on([self._rows.bind(self._node)])))
        return differs, all_of(is_alike, negated(reads_a_choice))

    def _of_sum(self, value: Expr) -> Expr:
        bound, counted = self._rows.bind(value), Call("count", (value,))
        is_first = Call("eq", (self._through_peers(counted), self._of_peers(counted)))
        has_value = self._in_any_peer(negated(bound.missing()))
        self.may_be_null = all_of(
            self._in_any_peer(bound.missing()), has_value, self._rows.bind(is_first).value
        )
        self.may_be_tainted = self._in_any_peer(tainted(merged(*unknowns([bound]))))
        is_not_zero = self._rows.bind(Call("ne", (value, _ZERO))).value
        others = call(
            "subtract",
            self._count(is_not_zero, self._peers),
            Call("case", (is_not_zero, Literal(1), _ZERO)),
        )
        return any_of(call("gt", others, 0), self.may_be_null, self.may_be_tainted)

    def _of_peers(self, aggregate: Expr) -> Expr:
        return over(aggregate, self._peer_fields)

    def _through_peers(self, aggregate: Expr) -> Expr:
        asked = OrderedCall("through_peers", aggregate, self._asked.order)
        return over(asked.node, self._fields)

    @cached_property
    def ends(self) -> tuple[Expr, Expr] | None:
        """The least and the greatest value, where those are known and bound the others."""
        asked, of = self._asked, self._rows.bind(self._node).type
        if of.levels or not (of.is_number or of.is_temporal or of == types.DURATION):
            return None
        if asked.value is None:
            low, high = (self._of_peers(Call(name, (self._node,))) for name in ("min", "max"))
        elif asked.function in NEIGHBOURS:
            low, high = (self._extreme_read(name, asked.value) for name in ("min", "max"))
        elif asked.function == "running_sum":
            low, high = (self._sum_without(side, asked.value) for side in ("greatest", "least"))
        else:
            return None
        return low, high

    def _extreme_read(self, name: str, value: Expr) -> Expr:
        read = evolve(self._asked, value=self._of_peers(Call(name, (value,))))
        return self._of_peers(Call(name, (over(read.node, self._fields),)))

    def _sum_without(self, side: str, value: Expr) -> Expr:
        """The sum through all the peers, less the others' parts on one side of zero."""
        part = Call(side, (value, _ZERO))
        others = Call("subtract", (self._of_peers(Call("sum", (part,))), part))
        return Call("subtract", (self._through_peers(Call("sum", (value,))), others))


def _moves_one_way(side: Expr, window: Expr) -> bool:
    """Whether the side only rises, or only falls, as the window's value rises."""
    if side == window:
        return True
    reading = [i for i, each in enumerate(side.operands) if window in walk(each)]
    if not isinstance(side, Call) or len(reading) != 1:
        return False
    [at] = reading
    is_linear = side.function in ("add", "subtract", "multiply", "negate") or (
        side.function == "divide" and at == 0
    )
    return is_linear and _moves_one_way(side.operands[at], window)


class Ties:
    """Finds the rows in which a tie could decide.

    `read` has the values in which tied rows must be alike for their order not to matter.
    """

    def __init__(self, rows: WindowBinder, read: Sequence[Bound]) -> None:
        self._rows, self._read = rows, read
        self._candidates: dict[Call, _Candidates] = {}

    def decide(self, roots: Sequence[Expr], null_is: NullIs = None) -> Expr:
        """True of the rows in scope in which a tie could change the value of one of the roots."""
        found = []
        for root in (with_groups_stated(each, self._rows.others.groups) for each in roots):
            is_harmless: Expr = FALSE
            if null_is is not None and not elements_in(root) and _open_calls(root):
                with_values = self._rows.condition(rewriter(self._at_low_end)(root)).value
                is_harmless = is_true(with_values) if null_is else negated(is_true(with_values))
            found.append(self._changes(root, is_harmless))
        return all_of(self._rows.others.inside, any_of(*found))

    def _of(self, window: Call) -> _Candidates:
        if window not in self._candidates:
            self._candidates[window] = _Candidates(window, self._rows, self._read)
        return self._candidates[window]

    def _bounded_window(self, node: Expr) -> Call | None:
        """The one call of a comparison, if its two ends tell all that the comparison can be."""
        if not isinstance(node, Call) or node.function not in COMPARISONS or elements_in(node):
            return None
        windows = _open_calls(node)
        if len(windows) != 1 or not _moves_one_way(Call("subtract", node.arguments), windows[0]):
            return None
        is_textual = any(self._rows.bind(side).type == types.TEXT for side in node.arguments)
        return None if is_textual or self._of(windows[0]).ends is None else windows[0]

    def _at_ends(self, comparison: Expr, window: Call) -> Iterator[Expr]:
        for end in self._of(window).ends or ():
            at_end: dict[Expr, Expr] = {window: end}
            yield rewriter(at_end.get)(comparison)

    def _at_low_end(self, node: Expr) -> Expr | None:
        window = self._bounded_window(node)
        return window and next(self._at_ends(node, window))

    def _changes(self, node: Expr, null_is_harmless: Expr) -> Expr:
        windows = _open_calls(node)
        if not windows or not isinstance(node, Call):
            return FALSE
        if node.function in ("and", "or", "not") and not elements_in(node):
            terms = {term: self._changes(term, null_is_harmless) for term in node.arguments}
            values = (self._rows.condition(term).value for term in terms if not _open_calls(term))
            deciding = map(negated, values) if node.function == "and" else values
            return all_of(any_of(*terms.values()), negated(is_true(any_of(*deciding))))
        if (window := self._bounded_window(node)) is None:
            own = [self._of(node).vary] if node in windows else []
            return any_of(*own, *(self._changes(each, FALSE) for each in node.operands))
        steady = []
        for test in ("lt", "gt") if node.function in ("eq", "ne") else (node.function,):
            ends = self._at_ends(Call(test, node.arguments), window)
            steady.append(is_true(call("eq", *(self._rows.bind(end).value for end in ends))))
        others = (self._rows.bind(side) for side in node.arguments if window not in walk(side))
        is_unknown = any_of(*(is_null(other.comparable()) for other in others))
        could = self._of(window)
        moves = any_of(
            negated(all_of(*steady)), all_of(could.may_be_null, negated(null_is_harmless))
        )
        return all_of(could.vary, any_of(could.may_be_tainted, all_of(moves, negated(is_unknown))))
