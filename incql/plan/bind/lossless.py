"""Telling where a float would change a number's digits, so that no step does that in silence."""

from __future__ import annotations

from incql.ir import conversions, types
from incql.ir.build import FALSE, all_of, call, case, is_present, negated
from incql.ir.expressions import Cast, Expr
from incql.ir.types import MAX_PRECISION, DataType

# A float gives back every decimal of so many digits.
_SAFE_DIGITS = 15
_LARGEST_SAFE_INTEGER = float(2**53)
# Text with more places than money has is taken for a float's own noise.
_WRITTEN = types.decimal(MAX_PRECISION, 4)


def _differs(rough: Expr, exact: Expr, scale: int) -> Expr:
    back = Cast(call("float_text", rough), types.decimal(MAX_PRECISION, scale), or_null=True)
    return all_of(is_present(exact), negated(call("same", back, exact)))


def nearest_float(exact: Expr, of: DataType) -> Expr:
    # An engine's own cast of a long decimal rounds twice.
    is_long = of.scale and of.precision > _SAFE_DIGITS
    return Cast(Cast(exact, types.TEXT) if is_long else exact, types.FLOAT64)


def rounds_number(exact: Expr, of: DataType) -> Expr:
    """Whether the shortest decimal of the nearest float is another number."""
    if of.precision <= _SAFE_DIGITS:
        return FALSE
    rough = nearest_float(exact, of)
    is_short = call("lt", call("abs", rough), 10.0 ** (_SAFE_DIGITS - of.scale))
    return case((is_short, FALSE), otherwise=_differs(rough, exact, of.scale))


def rounds_text(text: Expr, rough: Expr) -> Expr:
    """The same for the float that was read from a text."""
    exact = conversions.from_text(text, _WRITTEN)
    is_huge = call("gt", call("abs", rough), _LARGEST_SAFE_INTEGER)
    return case(
        (call("le", call("length", text), _SAFE_DIGITS), FALSE),
        (is_present(exact), _differs(rough, exact, _WRITTEN.scale)),
        otherwise=all_of(conversions.matches(text, conversions.DECIMAL), is_huge),
    )
