"""Comparisons, membership, and the test for null."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date
from typing import Any

from attrs import evolve

from incql.ir import literals, types
from incql.ir.build import FALSE, NULL, all_of, any_of, call, is_present, is_true, negated, when
from incql.ir.expressions import Cast, Constants, Expr, Literal, UntypedText
from incql.ir.functions import MIRRORED
from incql.ir.lists import packed, plain_type
from incql.ir.types import Kind
from incql.plan.bind.arithmetic import ratio_of, scaled
from incql.plan.bind.bound import Bound, Term, constant, derived, tainted
from incql.plan.bind.coercion import as_written, beside_floats, is_float_exactly, is_text, unify
from incql.plan.bind.meanings import as_meant, refuse_order_as_text
from incql.plan.bind.nanoseconds import compared_finely
from incql.plan.bind.order import category_of, ordered, rank
from incql.plan.bind.paths import as_json_number
from incql.plan.bind.precision import can_be_large, is_large, too_close, whole_value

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


def _exactly_if_large(function: str, left: Bound, right: Bound) -> list[Expr]:
    """Beside a float, a large exact number is compared with the integer that the float is."""
    tests = []
    for exact, rough, test in ((left, right, function), (right, left, MIRRORED[function])):
        term = exact.exact_term
        if term and _may_round(term) and _is_float_at_times(rough) and rough.type == types.FLOAT64:
            is_tie = all_of(is_large(rough.comparable()), too_close(exact.value, rough.value))
            tests.append(when(is_true(is_tie), call(test, term.value, whole_value(rough.value))))
    return tests


def _may_round(term: Term) -> bool:
    if isinstance(term.value, Literal):
        return not is_float_exactly(term.value.value)
    return can_be_large(term.type)


def _is_float_at_times(number: Bound) -> bool:
    """Text has no exact value where it has an exponent. A float constant is infinite or huge."""
    return number.constant is None and (number.exact is None or number.digits is not None)


def _by_value(function: str, left: Bound, right: Bound, timezone: str) -> Bound:
    orders = function not in ("eq", "ne")
    if orders and (category := category_of([left, right])) is not None:
        left, right = rank(left, category), rank(right, category)
    (a, b), common = unify([left, right], timezone)
    if common.kind is Kind.NULL:
        return derived(_UNKNOWN, types.BOOLEAN, a, b)
    tests = [
        *filter(None, [_exactly(function, a, b)]),
        *_exactly_if_large(function, a, b),
        call(function, ordered(a) if orders else a.comparable(), b.comparable()),
    ]
    result = derived(call("coalesce", *tests) if tests[1:] else tests[0], types.BOOLEAN, a, b)
    if not common.is_number:
        value, undecided = compared_finely(function, a, b, result.value)
        return evolve(result, value=value, undecided=any_of(result.undecided, undecided))
    # Only a whole number is compared exactly with a float, and no quotient.
    a, b = (x if x.exact_term else y for x, y in zip((a, b), beside_floats([a, b]), strict=True))
    undecided = all_of(too_close(a.value, b.value), any_of(a.rounded, b.rounded))
    return evolve(result, undecided=any_of(result.undecided, undecided))


def compare(function: str, left: Bound, right: Bound, timezone: str) -> Bound:
    meant, orders = as_meant(left, right), function not in ("eq", "ne")
    if meant is None and orders:
        refuse_order_as_text(left, right)
        refuse_order_as_text(right, left)
    if meant is None or orders:
        return _as_typed(function, *(meant or (left, right)), timezone)
    if any(is_text(side) and not side.meaning for side in (left, right)):
        return _as_typed(function, left, right, timezone)
    if any(side.type != types.TEXT and side.written is None for side in (left, right)):
        return _as_typed(function, *meant, timezone)
    # Two cells are equal as what they stand for, and failing that as they are written.
    as_text = _as_typed(function, left, right, timezone)
    a, b = left.meaning, right.meaning
    if a and b and (len({a.unit, b.unit} - {""}) > 1 or all(side.doubt for side in meant)):
        return as_text
    return evolve(
        as_text, value=call("coalesce", _as_typed(function, *meant, timezone).value, as_text.value)
    )


def _as_typed(function: str, left: Bound, right: Bound, timezone: str) -> Bound:
    orders = function not in ("eq", "ne")
    if left.type.is_any_json and right.type.is_any_json:
        # Nothing else says what they are, so two JSON numbers compare as numbers.
        numbers = _by_value(function, as_json_number(left), as_json_number(right), timezone)
        texts = _by_value(function, left, right, timezone)
        value = call("coalesce", numbers.value, texts.value)
        return evolve(texts, value=value, undecided=any_of(texts.undecided, numbers.undecided))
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
    return _any_holds(tests)


def is_in_long_list(subject: Bound, listed: Constants, timezone: str) -> Bound:
    """`is_in`, in which one member stands for all if the subject's type treats them alike."""
    values: Sequence[Any] = listed.values
    kind, of = plain_type(values), subject.type
    is_typed_text = subject.written is not None and not of.is_temporal
    are_alike = (
        (kind is str and (is_typed_text or (of == types.TEXT and not of.is_uuid)))
        or (kind is int and (of.is_exact or of in (types.FLOAT64, types.TEXT)))
        or (kind is date and of == types.DATE)
    )
    if are_alike:
        return _any_holds(_tests(subject, [constant(values[0])], timezone, listed))
    return is_in(subject, list(map(constant, values)), timezone)


def _any_holds(tests: Sequence[Bound]) -> Bound:
    return derived(any_of(*(test.value for test in tests)), types.BOOLEAN, *tests)


def _tests(
    subject: Bound, members: Sequence[Bound], timezone: str, whole: Constants | None = None
) -> list[Bound]:
    """With `whole`, the one member stands for all of those."""

    def one_by_one() -> list[Bound]:
        every = members if whole is None else map(constant, whole.values)
        return [compare("eq", subject, member, timezone) for member in every]

    def among(value: Expr, forms: Sequence[Expr]) -> Expr:
        if whole is None:
            return call("in", value, *packed(forms))
        if forms[0].type == types.FLOAT64:
            integers: Sequence[Any] = whole.values
            return call("in", value, Constants(tuple(map(float, integers))))
        assert forms[0] == members[0].value
        return call("in", value, whole)

    each = subject.written is not None and members[0].type.kind is Kind.TEXT
    if each and (subject.type.is_temporal or isinstance(members[0].constant, UntypedText)):
        return one_by_one()
    (first, *rest), common = unify([as_written(subject) if each else subject, *members], timezone)
    if any(_exactly_if_large("eq", first, member) for member in rest):
        return one_by_one()
    listed = among(first.comparable(), [member.comparable() for member in rest])
    value: Expr = listed
    exact = ratio_of(first) if common.kind is Kind.FLOAT else None
    ratios = [ratio for member in rest if (ratio := ratio_of(member)) is not None]
    if exact is not None and len(ratios) == len(rest):
        if any(ratio.denominator for ratio in (exact, *ratios)):
            return one_by_one()
        exactly = among(exact.numerator.value, [ratio.numerator.value for ratio in ratios])
        value = call("coalesce", exactly, listed)
    undecided = all_of(any_of(*(each.rounded for each in (first, *rest))), listed)
    return [evolve(derived(value, types.BOOLEAN, first, *rest), undecided=undecided)]


def is_null_test(operand: Bound) -> Bound:
    """A cell is there or not. What was computed from a stray cell or NaN is unknown."""
    if operand.errors and operand.written is not None:
        known = negated(tainted(operand.errors))
        return Bound(when(known, operand.missing()), types.BOOLEAN, strays=operand.errors)
    if operand.written is not None or not operand.faults():
        return Bound(operand.missing(), types.BOOLEAN)
    known = any_of(is_present(operand.value), operand.missing())
    value = when(known, negated(is_present(operand.value)))
    return Bound(value, types.BOOLEAN, () if operand.is_float else operand.nans, operand.strays)
