"""Arithmetic: exact for integers and decimals, and for their quotients when they are compared."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from functools import reduce

from attrs import evolve

from incql.ir import literals, types
from incql.ir.build import NAN, NULL, all_of, any_of, call, is_present, when
from incql.ir.errors import PlanError
from incql.ir.expressions import Call, Cast, Expr, Literal
from incql.ir.functions import ARITHMETIC
from incql.ir.types import INT64_DIGITS, MAX_PRECISION, DataType, Kind
from incql.plan.bind.bound import Bound, Ratio, Taint, Term, constant, derived, merged
from incql.plan.bind.calendar import with_months
from incql.plan.bind.coercion import (
    as_float,
    as_moment,
    as_number,
    beside_floats,
    float_type,
    retimed,
    unify,
)
from incql.plan.bind.meanings import meant_span

# A product with more decimals than this would overflow for everyday values.
_MAX_PRODUCT_SCALE = 24
# Exact quotients repeat their operands, so past this many terms a float must do.
_MAX_RATIO_TERMS = 2_000
_NARROW_DECIMAL_DIGITS = 18
_LONGEST_CHAIN, _BLOCK = 200, 32


def _chained(operator: str, left: Expr, right: Expr) -> Expr:
    """Keep a long chain flat, so that nothing recurses along it."""
    continues = isinstance(left, Call) and left.function == operator
    return Call(operator, (*left.operands, right) if continues else (left, right))


def _as_decimal(term: Term, digits: int) -> Expr:
    is_wide_enough = term.type.kind is Kind.DECIMAL and term.type.precision >= digits
    if is_wide_enough:
        return term.value
    return Cast(term.value, types.decimal(max(term.type.precision, digits), term.type.scale))


def exact_operation(operator: str, left: Term, right: Term, *, wide: bool = False) -> Term | None:
    """None where a decimal cannot hold the result. With `wide`, integers cannot overflow."""
    a, b = left.type, right.type
    if (
        a.kind is b.kind is Kind.INTEGER
        and not wide
        and max(a.precision, b.precision) <= INT64_DIGITS
    ):
        is_int64 = isinstance(left.value, Call) and left.value.function in ARITHMETIC
        first = left.value if is_int64 else Cast(left.value, types.INTEGER)
        return Term(_chained(operator, first, right.value), types.INTEGER)
    if operator == "multiply":
        scale, precision = a.scale + b.scale, a.precision + b.precision
        if precision > MAX_PRECISION and scale > _MAX_PRODUCT_SCALE:
            return None
    else:
        scale = max(a.scale, b.scale)
        precision = max(a.precision - a.scale, b.precision - b.scale) + scale + 1
    # DuckDB keeps two narrow decimals narrow, and overflows where a wide one would not.
    digits = INT64_DIGITS if precision > _NARROW_DECIMAL_DIGITS else 0
    value = _chained(operator, _as_decimal(left, digits), _as_decimal(right, 0))
    return Term(value, types.decimal(precision, scale))


def ratio_of(operand: Bound) -> Ratio | None:
    return Ratio(Term(operand.value, operand.type)) if operand.type.is_exact else operand.exact


def scaled(term: Term | None, factor: Term | None) -> Term | None:
    """The product, where a missing factor is 1."""
    if term is None or factor is None:
        return term
    return exact_operation("multiply", term, factor, wide=True)


def _ratio_operation(operator: str, left: Ratio | None, right: Ratio | None) -> Ratio | None:
    if left is None or right is None:
        return None
    if operator == "modulo":
        if left.denominator or right.denominator:
            return None
        divisor = evolve(right.numerator, value=call("nullif", right.numerator.value, 0))
        remainder = exact_operation(operator, left.numerator, divisor, wide=True)
        return Ratio(remainder) if remainder else None
    if operator == "divide":
        return _quotient(
            scaled(left.numerator, right.denominator), scaled(right.numerator, left.denominator)
        )
    if operator == "multiply":
        numerator = scaled(left.numerator, right.numerator)
    else:
        a, b = scaled(left.numerator, right.denominator), scaled(right.numerator, left.denominator)
        numerator = a and b and exact_operation(operator, a, b, wide=True)
    if left.denominator and right.denominator:
        return _quotient(numerator, scaled(left.denominator, right.denominator))
    return _bounded(Ratio(numerator, left.denominator or right.denominator) if numerator else None)


def _quotient(numerator: Term | None, denominator: Term | None) -> Ratio | None:
    if numerator is None or denominator is None:
        return None
    divisor = denominator.value
    if (
        isinstance(divisor, Literal)
        and isinstance(divisor.value, int | Decimal)
        and divisor.value > 0
    ):
        return Ratio(numerator, denominator)
    top, bottom = (_as_decimal(term, 0) for term in (numerator, denominator))
    signed = when(call("lt", divisor, 0), call("negate", top), top)
    positive = call("nullif", call("abs", bottom), 0)
    return _bounded(Ratio(Term(signed, numerator.type), Term(positive, denominator.type)))


def _bounded(ratio: Ratio | None) -> Ratio | None:
    return ratio if ratio and ratio.numerator.value.size <= _MAX_RATIO_TERMS else None


def _is_nonzero_constant(operand: Bound) -> bool:
    return bool(operand.constant)


def _number_operation(operator: str, left: Bound, right: Bound) -> Bound:
    if left.type.is_exact and right.type.is_exact and operator != "divide":
        divisor, zero = right.value, []
        if operator == "modulo" and not _is_nonzero_constant(right):
            divisor = call("nullif", right.value, 0)
            is_zero = all_of(call("eq", right.value, 0), is_present(left.value))
            zero = [Taint(is_zero, None, Literal("NaN"))]
        term = exact_operation(operator, Term(left.value, left.type), Term(divisor, right.type))
        if term is not None:
            result = derived(term.value, term.type, left, right)
            return evolve(result, nans=merged(result.nans, zero))
    of = float_type([left, right])
    left, right = beside_floats([as_float(left, of), as_float(right, of)])
    a, b = left.value, right.value
    if operator in ("divide", "modulo") and not _is_nonzero_constant(right):
        b = when(call("eq", b, 0), Cast(NAN, of), b)
    value = call("float_modulo", a, b) if operator == "modulo" else _chained(operator, a, b)
    exact = _ratio_operation(operator, ratio_of(left), ratio_of(right))
    if operator == "modulo" and exact is not None:
        value = call("coalesce", Cast(exact.numerator.value, of), value)
    result = derived(value, of, left, right, exact=exact)
    if operator in ("multiply", "divide"):
        return result
    lost = (side.cancelled_in(value) for side in (left, right))
    return evolve(result, undecided=any_of(result.undecided, *lost))


def _is_timely(operand: Bound) -> bool:
    return operand.type.is_temporal or operand.type == types.DURATION


def _time_operation(operator: str, left: Bound, right: Bound, timezone: str) -> Bound:
    if operator == "add" and right.type.is_temporal:
        left, right = right, left
    if isinstance(right.constant, str):
        parsed = literals.parse_duration(right.constant) or literals.parse_number(right.constant)
        right = right if parsed is None else constant(parsed)
    span = right.constant
    if left.type == types.DATE and isinstance(span, timedelta) and span == timedelta(span.days):
        # The day after a date is the next date, also where that day has 23 or 25 hours.
        right = constant(span.days)
    if operator in ("add", "subtract"):
        if right.type == types.DURATION:
            if left.type != types.DURATION:
                # An hour is an hour across a change of the clocks, so this works on instants.
                left = retimed(as_moment(left, timezone), types.INSTANT, timezone)
            return derived(call(operator, left.value, right.value), left.type, left, right)
        if left.type == types.DATE and right.type.kind is Kind.INTEGER:
            days = right.value if operator == "add" else call("negate", right.value)
            return derived(call("add_days", left.trusted().value, days), types.DATE, left, right)
        if operator == "subtract" and not right.type.is_number and left.type != types.DURATION:
            (a, b), common = unify([left, right], timezone)
            if common == types.DATE:
                return derived(call("days_between", b.value, a.value), types.INTEGER, a, b)
            a, b = (retimed(as_moment(side, timezone), types.INSTANT, timezone) for side in (a, b))
            return derived(call("subtract", a.value, b.value), types.DURATION, a, b)
    raise PlanError(
        f"{left.type} {ARITHMETIC[operator]} {right.type} has no meaning; "
        'add days to a date, or a span such as duration("2h") to a time',
        code="type.mismatch",
    )


def operate(operator: str, left: Bound, right: Bound, timezone: str) -> Bound:
    left, right = meant_span(left) or left, meant_span(right) or right
    if types.MONTHS in (left.type, right.type):
        return with_months(operator, left, right, timezone)
    if _is_timely(left) or _is_timely(right):
        if Kind.NULL in (left.type.kind, right.type.kind):
            return derived(NULL, types.NULL_TYPE, left, right)
        return _time_operation(operator, left, right, timezone)
    if Kind.NULL in (left.type.kind, right.type.kind):
        # An empty column has no type, and neither has what is computed from it.
        return derived(NULL, types.NULL_TYPE, as_number(left), as_number(right))
    return _number_operation(operator, as_number(left), as_number(right))


def operate_along(operator: str, operands: Sequence[Bound], timezone: str) -> Bound:
    """A chain of one operator. Engines take it for nesting, so a long one goes in blocks."""
    inner = "add" if operator == "subtract" else operator
    if len(operands) > _LONGEST_CHAIN and inner in ("add", "multiply"):
        starts = range(1, len(operands), _BLOCK)
        blocks = (operate_along(inner, operands[i : i + _BLOCK], timezone) for i in starts)
        return operate_along(operator, [operands[0], *blocks], timezone)
    return reduce(lambda left, right: operate(operator, left, right, timezone), operands)


def typed_quotient(dividend: Bound, divisor: Bound, timezone: str) -> Bound:
    """As PostgreSQL divides: the quotient of two integers is cut to an integer."""
    if dividend.type.kind is divisor.type.kind is Kind.INTEGER:
        rest = operate("modulo", dividend, divisor, timezone)
        dividend = operate("subtract", dividend, rest, timezone)
    return operate("divide", dividend, divisor, timezone)


def unary(function: str, operand: Bound) -> Bound:
    """`negate` or `abs`, both of which keep a quotient exact."""
    if operand.type == types.DURATION:
        zero = Literal(literals.parse_duration("0s"))
        flipped = call("subtract", zero, operand.value)
        value = flipped if function == "negate" else call("greatest", operand.value, flipped)
        return derived(value, operand.type, operand)
    number = as_number(operand)
    of: DataType = number.type
    if of.kind is Kind.INTEGER:
        # The smallest value of a narrow type has no opposite in it.
        of = types.integer(max(of.precision, INT64_DIGITS))
        return derived(call(function, Cast(number.value, of)), of, number)
    exact = number.exact
    if exact is not None:
        top = exact.numerator
        exact = Ratio(Term(call(function, _as_decimal(top, 0)), top.type), exact.denominator)
    return derived(call(function, number.value), of, number, exact=exact)
