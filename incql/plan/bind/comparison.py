"""Comparisons, membership, and the matching of keys between relations."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve

from incql.ir import literals, types
from incql.ir.build import FALSE, NULL, all_of, any_of, call, is_present, negated, when
from incql.ir.expressions import Cast, Expr, UntypedText
from incql.ir.types import Kind
from incql.plan.bind.arithmetic import ratio_of, scaled
from incql.plan.bind.bound import Bound, derived
from incql.plan.bind.coercion import as_written, is_text, unify
from incql.plan.bind.rounding import too_close

_UNKNOWN = Cast(NULL, types.BOOLEAN)


def _means_written_text(typed: Bound, other: Bound, *, orders: bool) -> bool:
    """Whether a column that was typed from text is compared as it was written."""
    if typed.written is None or other.type.kind is not Kind.TEXT:
        return False
    text = other.constant
    if isinstance(text, str) and literals.parse_as(text, typed.type) is None:
        return True
    # Equality beside text is textual, so that 7 is not "007". Order never is: 9 < "1000".
    return not orders and is_text(other)


def _exactly(function: str, left: Bound, right: Bound) -> Expr | None:
    a, b = ratio_of(left), ratio_of(right)
    if a is None or b is None or not (left.is_float or right.is_float):
        return None
    x, y = scaled(a.numerator, b.denominator), scaled(b.numerator, a.denominator)
    return call(function, x.value, y.value) if x and y else None


def _by_value(function: str, left: Bound, right: Bound, timezone: str) -> Bound:
    (a, b), common = unify([left, right], timezone)
    if common.kind is Kind.NULL:
        return derived(_UNKNOWN, types.BOOLEAN, a, b)
    first = a.comparable()
    if common.kind is Kind.TEXT and function not in ("eq", "ne"):
        first = call("by_code_point", first)
    value: Expr = call(function, first, b.comparable())
    exact = _exactly(function, a, b)
    result = derived(
        value if exact is None else call("coalesce", exact, value), types.BOOLEAN, a, b
    )
    undecided = all_of(too_close(a.value, b.value), any_of(a.rounded, b.rounded))
    return evolve(result, undecided=any_of(result.undecided, undecided))


def compare(function: str, left: Bound, right: Bound, timezone: str) -> Bound:
    orders = function not in ("eq", "ne")
    for typed, other in ((left, right), (right, left)):
        if not _means_written_text(typed, other, orders=orders):
            continue
        sides = [as_written(side) if side is typed else side for side in (left, right)]
        as_text = _by_value(function, sides[0], sides[1], timezone)
        is_date = isinstance(other.constant, str) and literals.parse_moment(other.constant)
        if not (typed.type.is_temporal and is_date):
            return as_text
        # An ISO string is how a date is spelled in a rule, however the file spells it.
        as_date = _by_value(function, left, right, timezone)
        return evolve(as_text, value=call("coalesce", as_date.value, as_text.value))
    return _by_value(function, left, right, timezone)


def is_in(subject: Bound, members: Sequence[Bound], timezone: str) -> Bound:
    """The same as an `or` of equalities, in one test for each type where that is possible."""
    if not members:
        return derived(when(is_present(subject.comparable()), FALSE), types.BOOLEAN, subject)
    by_kind: dict[object, list[Bound]] = {}
    for member in members:
        kind = "number" if member.type.is_exact else (member.type.kind, is_text(member))
        by_kind.setdefault(kind, []).append(member)
    tests = [test for group in by_kind.values() for test in _tests(subject, group, timezone)]
    return derived(any_of(*(test.value for test in tests)), types.BOOLEAN, *tests)


def _tests(subject: Bound, members: Sequence[Bound], timezone: str) -> list[Bound]:
    each = subject.written is not None and members[0].type.kind is Kind.TEXT
    if each and (subject.type.is_temporal or isinstance(members[0].constant, UntypedText)):
        return [compare("eq", subject, member, timezone) for member in members]
    (first, *rest), common = unify([as_written(subject) if each else subject, *members], timezone)
    listed = call("in", first.comparable(), *(member.comparable() for member in rest))
    value: Expr = listed
    exact = ratio_of(first) if common.kind is Kind.FLOAT else None
    ratios = [ratio for member in rest if (ratio := ratio_of(member)) is not None]
    if exact is not None and len(ratios) == len(rest):
        if any(ratio.denominator for ratio in (exact, *ratios)):
            return [compare("eq", subject, member, timezone) for member in members]
        exactly = call("in", exact.numerator.value, *(ratio.numerator.value for ratio in ratios))
        value = call("coalesce", exactly, listed)
    undecided = all_of(any_of(*(each.rounded for each in (first, *rest))), listed)
    return [evolve(derived(value, types.BOOLEAN, first, *rest), undecided=undecided)]


def key_parts(left: Bound, right: Bound, timezone: str) -> tuple[list[Expr], list[Expr]]:
    """Expressions that are pairwise the same, null included, just where two keys are one."""
    if left.written is not None and right.written is not None:
        comparable = (
            left.type.is_number == right.type.is_number
            and left.type.is_temporal == right.type.is_temporal
        )
        if not comparable or left.doubt or right.doubt:
            return [left.written], [right.written]
    if left.written is not None and right.type.kind is Kind.TEXT:
        left = as_written(left)
    if right.written is not None and left.type.kind is Kind.TEXT:
        right = as_written(right)
    sides, common = unify([left, right], timezone)
    ratios = [ratio_of(side) for side in sides]
    is_exact = common.kind is Kind.FLOAT and all(r and not r.denominator for r in ratios)
    has_faults = any(side.faults() for side in sides)

    def parts(side: Bound) -> list[Expr]:
        found: list[Expr] = [side.value if common.kind is not Kind.NULL else Cast(NULL, types.TEXT)]
        if is_exact and (ratio := ratio_of(side)) is not None:
            found.append(ratio.numerator.value)
        if has_faults:
            found.append(side.identity()[1] if side.faults() else Cast(NULL, types.TEXT))
        return found

    return parts(sides[0]), parts(sides[1])


def is_null_test(operand: Bound) -> Bound:
    """A cell is there or not. What was computed from a stray cell or NaN is unknown."""
    if operand.written is not None or not operand.faults():
        return Bound(operand.missing(), types.BOOLEAN)
    known = any_of(is_present(operand.value), operand.missing())
    value = when(known, negated(is_present(operand.value)))
    return Bound(value, types.BOOLEAN, () if operand.is_float else operand.nans, operand.strays)
