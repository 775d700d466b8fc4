"""Where a float stands in for an exact number: what it loses, and the refusal to rely on that."""

from __future__ import annotations

from incql.ir import conversions, types
from incql.ir.build import FALSE, all_of, call, case, is_present, negated, when
from incql.ir.errors import IncqlError, PlanError
from incql.ir.expressions import Call, Cast, Expr
from incql.ir.types import INT64_DIGITS, MAX_PRECISION, DataType

TOO_MANY_DIGITS = "the answer depends on more digits than can be kept exactly"
# A float gives back every decimal of so many digits.
FLOAT_DIGITS = 15
# From here on, a float cannot hold the halves between whole numbers.
LARGE = float(2**52)
# A relative difference that the rounding of a few operations can explain.
_NOISE = 1e-13
_HUGE = 1e308
# More digits than it takes to spell any float.
_LONG_NUMBER = r"[+-]?(?:0*[1-9][0-9]{17,}(?:\.[0-9]*)?|[0.]*[1-9](?:\.?[0-9]){16,}\.?[1-9]0*)"
# Text with more places than money has is taken for a float's own noise.
_WRITTEN = types.decimal(MAX_PRECISION, 4)
_WHOLE = types.decimal(MAX_PRECISION, 0)
_HALF_WORD = 2**32


def loses_digits(text: Expr, exact: DataType | None) -> Expr:
    """Whether the text spells a number that neither a float nor the type `exact` holds."""
    fits = FALSE if exact is None else conversions.matches(text, conversions.exact_pattern(exact))
    return all_of(conversions.matches(text, _LONG_NUMBER), negated(fits))


def is_large(value: Expr, limit: float = LARGE) -> Expr:
    """NaN is not, though engines rank it above every number."""
    is_float = value.type is not None and value.type.kind is types.Kind.FLOAT
    if is_float and not (isinstance(value, Call) and value.function == "without_nan"):
        value = call("without_nan", value)
    return call("ge", call("abs", value), limit)


def can_be_large(of: DataType) -> bool:
    return of.precision - of.scale > FLOAT_DIGITS


def too_close(left: Expr, right: Expr) -> Expr:
    """Whether rounding could have decided the order of two floats."""
    size = call("abs", right)
    gap = call("abs", call("subtract", left, right))
    # Nothing finite is close to an infinity.
    return call("le", gap, call("multiply", call("least", size, _HUGE), _NOISE))


def nearest_float(exact: Expr, of: DataType) -> Expr:
    # An engine's own cast of a long decimal rounds twice.
    is_long = of.precision > (FLOAT_DIGITS if of.scale else INT64_DIGITS)
    return Cast(Cast(exact, types.TEXT) if is_long else exact, types.FLOAT64)


def _shortest_decimal(rough: Expr, scale: int) -> Expr:
    return Cast(call("float_text", rough), types.decimal(MAX_PRECISION, scale), or_null=True)


def whole_value(large: Expr) -> Expr:
    """The integer that a large float is. Past 2^84 it stands for its shortest decimal."""
    # A part that two branches share is computed for all rows, so the casts must take any float.
    fits = when(negated(is_large(large, LARGE * _HALF_WORD)), large)
    # Engines cast a large float by its first digits, but each of these halves exactly.
    high = call("floor", call("divide", fits, float(_HALF_WORD)))
    low = call("subtract", fits, call("multiply", high, float(_HALF_WORD)))
    top, rest = (Cast(Cast(half, types.INTEGER), types.decimal(20, 0)) for half in (high, low))
    exact = Cast(call("add", call("multiply", top, _HALF_WORD), rest), _WHOLE)
    return when(is_large(large, LARGE * _HALF_WORD), _shortest_decimal(large, 0), exact)


def _differs(back: Expr, exact: Expr) -> Expr:
    return all_of(is_present(exact), negated(call("same", back, exact)))


def rounds_number(exact: Expr, of: DataType, rough: Expr | None = None) -> Expr:
    """Whether the shortest decimal of the nearest float is another number."""
    if of.precision <= FLOAT_DIGITS:
        return FALSE
    rough = rough or nearest_float(exact, of)
    is_short = call("lt", call("abs", rough), 10.0 ** (FLOAT_DIGITS - of.scale))
    return case((is_short, FALSE), otherwise=_differs(_shortest_decimal(rough, of.scale), exact))


def is_another_number(rough: Expr, exact: Expr, of: DataType, *, only_large: bool) -> Expr:
    """Whether the float nearest to an exact number stands for a different one."""
    small = FALSE if only_large else rounds_number(exact, of, rough)
    if not can_be_large(of):
        return small
    whole = Cast(whole_value(rough), types.decimal(MAX_PRECISION, of.scale), or_null=True)
    return when(is_large(rough), _differs(whole, exact), small)


def rounds_text(text: Expr, rough: Expr) -> Expr:
    """Whether the float that was read from a text has lost digits of it."""
    exact = conversions.from_text(text, _WRITTEN)
    is_huge = call("gt", call("abs", rough), 2 * LARGE)
    return case(
        (call("le", call("length", text), FLOAT_DIGITS), FALSE),
        (is_present(exact), _differs(_shortest_decimal(rough, _WRITTEN.scale), exact)),
        otherwise=all_of(conversions.matches(text, conversions.DECIMAL), is_huge),
    )


def refusal(condition: Expr) -> Expr:
    """Null, or where the condition is true, the end of the query."""
    return call("refuse", condition, TOO_MANY_DIGITS)


def refusing_rows(condition: Expr) -> dict[str, Expr]:
    """A tally that ends its query if the condition is true of any row; none if it never is."""
    return {} if condition == FALSE else {"undecided_rows": call("count", refusal(condition))}


def refusing_aggregates(condition: Expr) -> dict[str, Expr]:
    return {} if condition == FALSE else {"undecided": call("coalesce", refusal(condition), 0)}


def explained(error: IncqlError) -> IncqlError:
    """An engine's error in plain words, if a `refusal` caused it."""
    if TOO_MANY_DIGITS not in (error.detail or "").partition("\n")[0]:
        return error
    return PlanError(
        TOO_MANY_DIGITS,
        code="number.too_many_digits",
        hint="give the column a decimal type, and avoid median() and quantile(); "
        "compare times that have nanoseconds directly",
    )
