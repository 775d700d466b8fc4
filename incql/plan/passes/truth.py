"""Simpler forms of a condition, for a place that asks only whether it is true."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from incql.ir.build import FALSE, NULL, TRUE, all_of, any_of, call, is_null, negated, never_null
from incql.ir.expressions import Call, Cast, Column, Expr, Literal, calls
from incql.ir.functions import Trait
from incql.plan.passes.base import ColumnStatistics

_ORDERS = {"lt": operator.lt, "le": operator.le, "gt": operator.gt, "ge": operator.ge}
_UNKNOWN = ColumnStatistics()


def _compared(test: str, a: Any, b: Any) -> bool | None:
    """None unless Python orders the two just as an engine does."""
    is_comparable = {type(a), type(b)} <= {int, Decimal} or type(a) is type(b) is date
    return bool(_ORDERS[test](a, b)) if is_comparable else None


class Truth:
    def __init__(self, statistics: Mapping[str, ColumnStatistics]) -> None:
        self._statistics = statistics
        self._known: dict[tuple[Expr, bool | None], Expr] = {}

    def when(self, value: Expr, outcome: bool | None) -> Expr:
        """A condition that is true just where `value` has the outcome; for null, never null."""
        if (value, outcome) not in self._known:
            found = self._null(value) if outcome is None else self._decided(value, outcome)
            self._known[value, outcome] = found
        return self._known[value, outcome]

    def _decided(self, value: Expr, outcome: bool) -> Expr:
        match value:
            case Literal(constant):
                return Literal(constant is outcome)
            case Call("and" | "or" as joint, terms):
                join = all_of if (joint == "and") is outcome else any_of
                return join(*(self.when(term, outcome) for term in terms))
            case Call("not", (term,)):
                return self.when(term, not outcome)
            case Call("is_null", (term,)):
                return self.when(term, None) if outcome else negated(self.when(term, None))
            case Call("coalesce", (term, default)) if default == FALSE and outcome:
                return self.when(term, True)
            case Call("case", (guard, first, second)) if _cannot_raise(guard, first, second):
                taken = self.when(guard, True), self.when(first, outcome)
                passed = self.when(guard, False), self.when(second, outcome)
                return any_of(all_of(*taken), all_of(*passed))
            case Call(test, (Column(name), Literal(bound))) if test in _ORDERS:
                known = self._statistics.get(name, _UNKNOWN)
                ends = (known.low, known.high)
                if all(_compared(test, end, bound) is (not outcome) for end in ends):
                    return FALSE
        return value if outcome else negated(value)

    def _null(self, value: Expr) -> Expr:
        match value:
            case Column(name) if self._statistics.get(name, _UNKNOWN).nulls == 0:
                return FALSE
            case Cast(operand, _, False):
                return self.when(operand, None)
            case Call(_, arguments) if calls(value, Trait.STRICT):
                return any_of(*(self.when(argument, None) for argument in arguments))
            case Call("in", (subject, *members)) if all(map(never_null, members)):
                return self.when(subject, None)
            case Call("and" | "or", terms):
                # Terms that are null together, as the two ends of a range are.
                nulls = {self.when(term, None) for term in terms}
                if len(nulls) == 1:
                    return nulls.pop()
            case Call("case", (guard, first, second)) if _cannot_raise(guard, first, second):
                taken = all_of(self.when(guard, True), self.when(first, None))
                return any_of(taken, all_of(self.when(guard, False), self.when(second, None)))
        return is_null(value)


def _cannot_raise(guard: Expr, *branches: Expr) -> bool:
    """Whether a CASE only chooses between plain tests, and so protects no branch from a row."""
    return never_null(guard) and all(map(_is_plain_test, (guard, *branches)))


def _is_plain_test(value: Expr) -> bool:
    if isinstance(value, Call) and value.function in ("and", "or", "not"):
        return all(map(_is_plain_test, value.arguments))
    is_null_test = isinstance(value, Call) and value.function == "is_null"
    return value in (TRUE, FALSE, NULL) or (is_null_test and isinstance(value.operands[0], Column))


def counted_condition(value: Expr) -> Expr | None:
    """The condition of an aggregate that `count_where` built."""
    match value:
        case Call("count", (Call("case", (condition, Literal(1), Literal(None))),)):
            return condition
    return None


def null_count(column: Expr) -> Expr:
    return call("subtract", call("count"), call("count", column))
