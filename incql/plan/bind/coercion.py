"""Bringing a value to the type that its place needs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any
from uuid import UUID

from attrs import evolve

from incql.ir import clocks, conversions, literals, types
from incql.ir.build import FALSE, any_of, call, negated, when
from incql.ir.errors import PlanError
from incql.ir.expressions import Cast, Expr, Literal, UntypedText
from incql.ir.printing import quote
from incql.ir.respellings import EACH
from incql.ir.types import DataType, Kind
from incql.plan.bind.bound import (
    Bound,
    Ratio,
    Term,
    constant,
    derived,
    finely_written,
    merged,
    nan_taint,
    null_of,
    stray_taint,
    tainted,
)
from incql.plan.bind.precision import LARGE, can_be_large, is_large, loses_digits

# Text that is used as a number is exact up to these digits, and a float beyond them.
_EXACT_TEXT = types.decimal(29, 9)
_FLOAT32_MAX = 3.4e38
_LEAST_DIGITS = 18
_UUID_DIGITS = "[0-9A-Fa-f]{8}(?:-?[0-9A-Fa-f]{4}){3}-?[0-9A-Fa-f]{12}"
_UUID = rf"(?:(?:urn:uuid:)?{_UUID_DIGITS}|\{{{_UUID_DIGITS}\}})"
_UUID_GROUPS = ((1, 8), (9, 4), (13, 4), (17, 4), (21, 12))


def wrong_type(operand: Bound, wanted: str) -> PlanError:
    subject = f"`{operand.column}`" if operand.column else "the value"
    return PlanError(
        f"{subject} is of type {operand.type}, where {wanted} is needed",
        code="type.mismatch",
        hint=EACH if operand.type.is_list else None,
    )


def as_written(operand: Bound) -> Bound:
    """A typed column of a text file, as the text that it was."""
    assert operand.written is not None
    text = when(negated(tainted(operand.errors)), operand.written)
    return Bound(text, types.TEXT, strays=operand.errors, column=operand.column)


def _meant_as(operand: Bound, target: DataType) -> Bound | None:
    """What cells such as `$9.50` and `9:00` are, if that is of the target's kind."""
    if operand.meaning is None:
        return None
    value = operand.meaning.value
    if value.type.is_number:
        return value.trusted() if target.is_number else None
    if target != types.TIME:
        return value if target == types.DURATION else None
    time = clocks.time_of_day(value.value)
    stray = stray_taint(value.text(), time, value.column, target)
    return evolve(value, value=time, type=target, strays=(stray,))


def convert_text(operand: Bound, target: DataType, timezone: str) -> Bound:
    """Text as a value that compares with `target`. A cell that does not convert is a stray."""
    if isinstance(operand.constant, str):
        value = literals.parse_as(operand.constant, target)
        if value is None:
            wanted = "number" if target.is_number else target.name
            raise PlanError(f"{quote(operand.constant)} is not a {wanted}", code="type.mismatch")
        is_fine = literals.has_nanoseconds(operand.constant)
        return finely_written(constant(value), operand.value) if is_fine else constant(value)
    if (meant := _meant_as(operand, target)) is not None:
        return meant
    if operand.repick is not None:
        return operand.repick(
            lambda each: convert_text(each, target, timezone) if each.type == types.TEXT else each
        )
    text, exact = operand.value, None
    if target.is_number:
        result = types.FLOAT64
        exact = Ratio(Term(conversions.from_text(text, _EXACT_TEXT), _EXACT_TEXT))
    elif target.is_temporal:
        result = types.INSTANT
    elif target.kind in (Kind.BOOLEAN, Kind.TIME, Kind.DURATION):
        result = target
    else:
        raise wrong_type(operand, f"a {target.name}")
    is_span = result == types.DURATION
    value_of_text = (
        clocks.span_of(text) if is_span else conversions.from_text(text, result, timezone)
    )
    converted = Bound(
        value_of_text,
        result,
        nans=merged(operand.nans, [nan_taint(value_of_text, operand.column)] if exact else []),
        strays=merged(operand.strays, [stray_taint(text, value_of_text, operand.column, target)]),
        exact=exact,
        column=operand.column,
        rounded=loses_digits(text, _EXACT_TEXT) if exact else FALSE,
        digits=text if exact else None,
    )
    return converted if exact or result == types.BOOLEAN else finely_written(converted, text)


def _typed_null(operand: Bound, target: DataType) -> Bound:
    """What was computed from an empty column may still have read a NaN or a stray cell."""
    return evolve(null_of(target), nans=operand.nans, strays=operand.strays, column=operand.column)


def _as(operand: Bound, fits: bool, target: DataType, wanted: str, timezone: str = "UTC") -> Bound:
    if fits:
        return _meant_as(operand, target) or operand.trusted()
    if operand.type.kind is Kind.NULL:
        return _typed_null(operand, target)
    if operand.type.kind is Kind.TEXT:
        return convert_text(operand, target, timezone)
    raise wrong_type(operand, wanted)


def as_number(operand: Bound) -> Bound:
    if operand.type.levels:
        operand = evolve(operand, type=evolve(operand.type, levels=()))
    return _as(operand, operand.type.is_number, types.INTEGER, "a number")


def as_moment(operand: Bound, timezone: str) -> Bound:
    return _as(operand, operand.type.is_temporal, types.TIMESTAMP, "a date or datetime", timezone)


def as_condition(operand: Bound) -> Bound:
    return _as(operand, operand.type == types.BOOLEAN, types.BOOLEAN, "a condition")


def as_string(operand: Bound) -> Bound:
    if operand.written is not None:
        return as_written(operand)
    if operand.type.kind is Kind.NULL:
        return _typed_null(operand, types.TEXT)
    if operand.type.kind is not Kind.TEXT:
        raise wrong_type(operand, "text (to_text() makes it)")
    return operand


def with_order(operand: Bound) -> Bound:
    if operand.type.kind in (Kind.STRUCT, Kind.OTHER):
        raise wrong_type(operand, "a value with an order")
    return operand


def as_integer(operand: Bound) -> Bound:
    number = as_number(operand)
    if number.type.kind is not Kind.INTEGER:
        raise wrong_type(operand, "an integer")
    return number


def with_room(number: Bound) -> types.DataType:
    """An exact number's decimal type. A text file's is as wide as today's cells, so it widens."""
    least = 0 if number.written is None else _LEAST_DIGITS
    return types.decimal(max(number.type.precision, least), number.type.scale)


def float_type(operands: Sequence[Bound]) -> DataType:
    """A constant takes the type of the floats beside it, so a float32 0.1 equals `0.1`."""

    def fits_float32(operand: Bound) -> bool:
        value = operand.constant
        if isinstance(value, int) and abs(value) >= LARGE:
            return False
        if isinstance(value, int | Decimal | float):
            return value == 0 or 1 / _FLOAT32_MAX < abs(float(value)) < _FLOAT32_MAX
        return operand.type == types.FLOAT32

    has_float32 = any(operand.type == types.FLOAT32 for operand in operands)
    return types.FLOAT32 if has_float32 and all(map(fits_float32, operands)) else types.FLOAT64


def as_float(operand: Bound, target: DataType = types.FLOAT64) -> Bound:
    """The number as a float, which remembers the exact value that it had."""
    operand = as_number(operand)
    if operand.type == target:
        return operand
    value: Expr = Cast(operand.value, target)
    if operand.constant is not None:
        rounded = Literal(float(str(operand.constant)))
        value = rounded if target == types.FLOAT64 else Cast(rounded, target)
    exact = Ratio(Term(operand.value, operand.type)) if operand.type.is_exact else operand.exact
    return evolve(operand, value=value, type=target, exact=exact)


def without_exactness(number: Bound) -> Bound:
    """A float whose exact value is about to be left behind, marked where that loses digits."""
    if number.exact is None or not can_be_large(number.exact.numerator.type):
        return number
    term = number.exact_term
    loses = is_large(number.value, LARGE if term is None else 2 * LARGE)
    if term is not None and isinstance(term.value, Literal):
        loses = Literal(not is_float_exactly(term.value.value))
    return evolve(number, rounded=any_of(number.rounded, loses), digits=None)


def is_float_exactly(number: Any) -> bool:
    """Whether a constant means a float: it is one, is small, or was written as one."""
    rough = float(number)
    is_spelled = not isinstance(number, int) and number == Decimal(repr(rough))
    return abs(rough) < LARGE or number == Decimal(rough) or is_spelled


def beside_floats(numbers: Sequence[Bound]) -> list[Bound]:
    """Operands of one float operation, which is exact only if all of them are."""
    is_rough = any(each.is_float and each.exact is None for each in numbers)
    return [without_exactness(each) if is_rough else each for each in numbers]


def retimed(operand: Bound, target: DataType, timezone: str) -> Bound:
    """A date, wall-clock time or instant as another of the three."""
    value, kind = operand.trusted().value, operand.type.kind
    if kind is target.kind:
        return operand
    if kind is Kind.INSTANT:
        value = call("to_local", value, timezone)
    elif kind is Kind.DATE:
        value = Cast(value, types.TIMESTAMP)
    if target.kind is Kind.INSTANT:
        value = call("to_instant", value, timezone)
    elif target.kind is Kind.DATE:
        value, operand = Cast(value, types.DATE), evolve(operand, rounded=FALSE, digits=None)
    return evolve(operand, value=value, type=target)


def _common_exact(operands: Sequence[Bound]) -> DataType:
    scale = max(operand.type.scale for operand in operands)
    whole = max(operand.type.precision - operand.type.scale for operand in operands)
    if all(operand.type.kind is Kind.INTEGER for operand in operands):
        return types.integer(max(whole, types.INT64_DIGITS))
    return types.decimal(whole + scale, scale)


def _as_uuid(text: Bound) -> Bound:
    """Text that spells a UUID, as a UUID column spells it. Other text stays, and equals none."""
    if text.type.is_uuid:
        return text
    if isinstance(text.constant, str):
        is_uuid = re.fullmatch(_UUID, text.constant)
        return constant(str(UUID(text.constant.lower()))) if is_uuid else text
    hexadecimal = call(
        "translate", call("replace", call("lower", text.value), "urn:uuid:", ""), "{}-", ""
    )
    groups = (call("substring", hexadecimal, start, size) for start, size in _UUID_GROUPS)
    spelled = call("concat", *[part for group in groups for part in ("-", group)][1:])
    return evolve(text, value=when(conversions.matches(text.value, _UUID), spelled, text.value))


def unify(operands: Sequence[Bound], timezone: str) -> tuple[list[Bound], DataType]:
    """The operands in types that an engine compares exactly, and the type that holds them all.

    Text beside anything else is converted; the caller has decided that it is not meant as text.
    """
    typed = [o for o in operands if o.type.kind not in (Kind.NULL, Kind.TEXT)]
    if not typed:
        has_text = any(operand.type.kind is Kind.TEXT for operand in operands)
        if not has_text:
            return list(operands), types.NULL_TYPE
        common = next((o.type for o in operands if o.type.is_uuid or o.type.levels), types.TEXT)
        return [
            _as_uuid(as_string(o)) if common.is_uuid else as_string(o) for o in operands
        ], common
    # An error should name a column: a constant leads, then a column with a type of its own.
    lead = min(typed, key=lambda operand: (operand.written is not None, operand.constant is None))
    if lead.type.is_number:
        numbers = [as_number(operand) for operand in operands]
        if all(number.type.is_exact for number in numbers):
            return numbers, _common_exact(numbers)
        common = float_type(numbers)
        return [as_float(number, common) for number in numbers], common
    if lead.type.is_temporal:
        moments = [as_moment(operand, timezone) for operand in operands]
        ranks = (types.INSTANT, types.TIMESTAMP, types.DATE)
        common = min(
            (moment.type for moment in moments), key=lambda t: (ranks.index(t), not t.zone)
        )
        return [retimed(moment, common, timezone) for moment in moments], common
    same = [_as(o, o.type == lead.type, lead.type, f"a {lead.type}", timezone) for o in operands]
    return same, lead.type


def is_text(operand: Bound) -> bool:
    """Whether it is meant as text, which an untyped parameter is only beside other text."""
    return operand.type.kind is Kind.TEXT and not isinstance(operand.constant, UntypedText)


def text_of(operand: Bound) -> Bound:
    """Any value as text. NaN is the text `NaN`, and a stray cell stays unknown."""
    if operand.written is not None or operand.type.kind in (Kind.TEXT, Kind.NULL):
        return evolve(as_string(operand), type=types.TEXT)
    shown = evolve(operand, strays=(), nans=()).text()
    return evolve(
        derived(shown, types.TEXT), strays=operand.strays, nans=operand.nans, column=operand.column
    )
