"""Where exactness runs out, a query fails rather than answer from a rounded number."""

from __future__ import annotations

from incql.ir import conversions, types
from incql.ir.build import FALSE, all_of, call, negated, when
from incql.ir.errors import IncqlError, PlanError
from incql.ir.expressions import Cast, Expr, Literal
from incql.ir.types import DataType

_TOO_MANY_DIGITS = "the answer depends on more digits than can be kept exactly"
FLOAT_DIGITS = 15
# From here on, a float cannot hold the halves between whole numbers.
LARGE = float(2**52)
# A relative difference that the rounding of a few operations can explain.
_NOISE = 1e-13
_HUGE = 1e308
# More digits than it takes to spell any float.
_LONG_NUMBER = r"[+-]?(?:0*[1-9][0-9]{17,}(?:\.[0-9]*)?|[0.]*[1-9](?:\.?[0-9]){16,}\.?[1-9]0*)"


def loses_digits(text: Expr, exact: DataType | None) -> Expr:
    """Whether the text spells a number that neither a float nor the type `exact` holds."""
    fits = FALSE if exact is None else conversions.matches(text, conversions.exact_pattern(exact))
    return all_of(conversions.matches(text, _LONG_NUMBER), negated(fits))


def refusal(condition: Expr) -> Expr:
    """Null, or where the condition is true, the end of the query."""
    # No engine makes an integer of these words, and each quotes them in its error.
    return Cast(when(condition, Literal(_TOO_MANY_DIGITS)), types.INTEGER)


def refusing_rows(condition: Expr) -> dict[str, Expr]:
    """A tally that ends its query if the condition is true of any row; none if it never is."""
    return {} if condition == FALSE else {"undecided_rows": call("count", refusal(condition))}


def refusing_aggregates(condition: Expr) -> dict[str, Expr]:
    return {} if condition == FALSE else {"undecided": call("coalesce", refusal(condition), 0)}


def explained(error: IncqlError) -> IncqlError:
    """An engine's error in plain words, if a `refusal` caused it."""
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
    size = call("abs", right)
    gap = call("abs", call("subtract", left, right))
    # Nothing finite is close to an infinity.
    return call("le", gap, call("multiply", call("least", size, _HUGE), _NOISE))
