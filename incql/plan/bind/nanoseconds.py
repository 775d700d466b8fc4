"""Times that are written more finely than microseconds: compared exactly, or refused.

Such a time is `rounded`, and has its `digits` for as long as it is no more than that text.
"""

from __future__ import annotations

from datetime import timedelta

from incql.ir.build import FALSE, all_of, any_of, call, when
from incql.ir.expressions import Expr, Literal
from incql.ir.literals import FINER_DIGITS
from incql.plan.bind.bound import Bound

# Each side may be the difference of two times that have each lost less than a microsecond.
_DOUBT = timedelta(microseconds=2)


def finer_digits(moment: Bound) -> Expr:
    """The digits past the sixth, less any zeros at the end. As texts, they are in order."""
    if moment.digits is None:
        return Literal("")
    return call("by_code_point", call("regexp_group", moment.digits, FINER_DIGITS, 1))


def _has_known_digits(moment: Bound) -> bool:
    is_as_given = moment.written is not None or moment.constant is not None
    return moment.digits is not None or (moment.rounded == FALSE and is_as_given)


def compared_finely(function: str, a: Bound, b: Bound, test: Expr) -> tuple[Expr, Expr]:
    """The comparison, given its `test` of whole microseconds, and where it is undecided."""
    if (is_rounded := any_of(a.rounded, b.rounded)) == FALSE:
        return test, FALSE
    if _has_known_digits(a) and _has_known_digits(b):
        tie = call(function, finer_digits(a), finer_digits(b))
        return when(call("eq", a.value, b.value), tie, test), FALSE
    near = (call("le", x.value, call("add", y.value, _DOUBT)) for x, y in ((a, b), (b, a)))
    return test, all_of(*near, is_rounded)
