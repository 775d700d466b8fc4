"""The check that no two ranges of a group overlap."""

from __future__ import annotations

from attrs import evolve

from incql.checks.rules import RangeRule
from incql.ir import types
from incql.ir.build import (
    FALSE,
    NULL,
    TRUE,
    all_of,
    any_of,
    call,
    case,
    concatenated,
    count_where,
    is_null,
    is_present,
    is_true,
    negated,
    when,
)
from incql.ir.expressions import Call, Expr, Frame, Literal, SortKey
from incql.ir.printing import describe
from incql.ir.windows import OrderedCall
from incql.plan.bind.bound import Bound, listed_text, merged, tainted, unknowns
from incql.plan.bind.layers import Sorting
from incql.plan.lower.base import Planning, Values, Verdict
from incql.plan.lower.windowed import LayeredCheck, rows_in_scope
from incql.plan.lower.wording import Case, Shown, taint_cases, violating_taints


class RangeCheck(LayeredCheck):
    """In the order of their starts, each range is held against the furthest end before it.

    Ranges that tie are equal, so their order changes no count.
    """

    def __init__(self, planning: Planning, rule: RangeRule) -> None:
        super().__init__(planning)
        rows, start, end = planning.rows(), rule.start.node, rule.end.node
        self._start, self._end = rows.bind(start), rows.bind(end)
        self._names = self._start.column or describe(start), self._end.column or describe(end)
        is_short, is_backward = (rows.bind(Call(test, (start, end))) for test in ("lt", "gt"))
        nans, strays = unknowns([self._start, self._end, is_short])
        is_open = self._end.missing()
        has_start = all_of(
            is_present(self._start.comparable()), negated(is_true(tainted((*nans, *strays))))
        )
        # An empty range covers nothing, so it neither overlaps another nor closes a gap.
        self._covers = all_of(has_start, any_of(is_open, is_short.value))
        others = rows_in_scope(planning, self.scope.inside)
        windows = planning.binder.windows(planning.relation, evolve(others, nan_allowed=True))
        order = (SortKey(start), SortKey(end))
        self.layers, self._sorting = windows.layers, windows.sorting(order, others.groups)
        covered_end = Call("if_else", (Call("lt", (start, end)), end, NULL))
        reach = OrderedCall("before", Call("max", (covered_end,)), order).node
        late, early = (windows.bind(Call(test, (start, reach))) for test in ("gt", "lt"))
        opened = self.layers.windowed(
            call("count", when(all_of(has_start, is_open), TRUE)), self._sorting, Frame.BEFORE
        )
        is_closed = call("eq", opened, 0)
        grows = any_of(is_open, negated(is_true(windows.bind(Call("le", (end, reach))).value)))
        self._reaches_furthest = all_of(self._covers, is_closed, grows)
        self._is_backward = is_backward.value
        self._overlaps = all_of(self._covers, any_of(negated(is_closed), early.value))
        self._has_gap = FALSE if rule.gaps else all_of(self._covers, is_closed, late.value)
        breaks = any_of(self._is_backward, self._overlaps, self._has_gap)
        self.predicate = Bound(
            self.column(case((breaks, FALSE), (has_start, TRUE))),
            types.BOOLEAN,
            nans,
            merged(strays),
            undecided=any_of(is_short.undecided, early.undecided, *windows.undecided),
        )
        self._named_cases = self._with_other_row()

    def _of_furthest(self, value: Expr) -> Expr:
        """A value of the earlier row whose range reaches the furthest."""
        layers, rows = self.layers, self._sorting
        leaders = count_where(self._reaches_furthest)
        assert isinstance(leaders, Call)
        led = Sorting((*rows.partition, layers.windowed(leaders, rows, Frame.SO_FAR)), ())
        of_leader = layers.windowed(call("max", when(self._reaches_furthest, value)), led)
        return layers.windowed(call("lag", of_leader), rows)

    def _with_other_row(self) -> list[Case]:
        start, end = self._start.text(), self._end.text()
        parts = [Literal("["), start, Literal(", "), call("coalesce", end, "open"), Literal(")")]
        if self.row_key:
            parts += [
                Literal(f" of {', '.join(self.row_key)} "),
                listed_text([*self.row_key.values()]),
            ]
        other, position = self._of_furthest(concatenated(parts)), self.planning.relation.position
        overlap = Case(
            self._overlaps,
            self._names[0],
            "no overlap with",
            Shown.of(self._start),
            bound=Shown(other),
            bound_in_words="another range",
            cells=((self._names[1], end),),
            other_row=position and self._of_furthest(position),
        )
        return [overlap, evolve(overlap, when=self._has_gap, expected="no gap after")]

    def cases(self) -> list[Case]:
        start, end = self._names
        taints = violating_taints(self.predicate, self.planning.assertion)
        backward = Case(
            self._is_backward, end, ">=", Shown.of(self._end), Shown.of(self._start), start
        )
        return [
            *taint_cases(taints, is_null(self.predicate.value)),
            backward,
            *self._named_cases,
            Case(TRUE, start, "not null"),
        ]

    def judge(self, values: Values) -> Verdict:
        verdict = super().judge(values)
        # The rows that a budget left unseen could close a gap.
        is_unproven = self.planning.unseen_rows and self._has_gap != FALSE
        return evolve(verdict, passed=True) if is_unproven else verdict
