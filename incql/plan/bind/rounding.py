"""Where exactness runs out, a query fails rather than answer from a rounded number."""

from __future__ import annotations

from incql.ir import conversions, types
from incql.ir.build import FALSE, all_of, call, is_null, when
from incql.ir.errors import IncqlError, PlanError
from incql.ir.expressions import Cast, Expr, Literal

_TOO_MANY_DIGITS = "the answer depends on more digits than can be kept exactly"
FLOAT_DIGITS = 15
# From here on, a float cannot hold the halves between whole numbers.
LARGE = float(2**52)
# A relative difference that the rounding of a few operations can explain.
_NOISE = 1e-13
# More digits than it takes to spell any float.
_LONG_NUMBER = r"[+-]?(?:0*[1-9][0-9]{17,}(?:\.[0-9]*)?|[0.]*[1-9](?:\.?[0-9]){16,}\.?[1-9]0*)"


def loses_digits(text: Expr, exact: Expr | None) -> Expr:
    """Whether the text spells a number that neither a float nor `exact` holds."""
    is_long = conversions.matches(text, _LONG_NUMBER)
    return is_long if exact is None else all_of(is_null(exact), is_long)


def refused_where(condition: Expr, value: Expr) -> Expr:
    """The value, from a query that fails if the condition is ever true."""
    if condition == FALSE:
        return value
    # No engine makes an integer of these words, and each quotes them in its error.
    failing = Cast(when(condition, Literal(_TOO_MANY_DIGITS)), types.INTEGER)
    return when(call("is_null", failing), value)


def explained(error: IncqlError) -> IncqlError:
    """An engine's error in plain words, if `refused_where` caused it."""
    if _TOO_MANY_DIGITS not in (error.detail or "").partition("\n")[0]:
        return error
    return PlanError(
        f"{_TOO_MANY_DIGITS}; give the column a decimal type, and avoid median() and quantile()",
        code="number.too_many_digits",
    )


def is_large(value: Expr, limit: float = LARGE) -> Expr:
    return call("ge", call("abs", value), limit)


def too_close(left: Expr, right: Expr) -> Expr:
    """Whether rounding could have decided the order of two floats."""
    size = call("least", call("abs", left), call("abs", right))
    return call("le", call("abs", call("subtract", left, right)), call("multiply", size, _NOISE))
