"""`round`, `floor` and `ceil`."""

from __future__ import annotations

from attrs import evolve

from incql.ir import types
from incql.ir.build import all_of, any_of, call, negated, when
from incql.ir.expressions import Cast, Expr
from incql.ir.types import DataType, Kind
from incql.plan.bind.bound import Bound, Ratio, Term, derived
from incql.plan.bind.precision import is_large, too_close
from incql.plan.bind.times import Clock


def _stepped(result: Bound, steps: Expr, edge: Expr) -> Bound:
    """At the edge of a step, lost digits decide a whole step. Away from it they decide nothing."""
    large = is_large(steps)
    is_at_edge = all_of(result.rounded, negated(large), too_close(steps, edge))
    return evolve(
        result,
        rounded=all_of(result.rounded, large),
        undecided=any_of(result.undecided, is_at_edge),
    )


def round_number(_: Clock, number: Bound, decimals: Bound) -> Bound:
    places = decimals.constant
    assert isinstance(places, int)
    if number.type.is_exact:
        if places >= number.type.scale:
            return derived(number.value, number.type, number)
        of = _rounded_type(number.type, places)
        return derived(_round_exactly(Term(number.value, number.type), places).value, of, number)
    given = Cast(number.value, types.FLOAT64)
    # A float this large has no digit past that place, and scaling it would merge its neighbours.
    is_on_grid = call("ge", call("abs", given), 2.0**53 / 10.0 ** min(max(places, -290), 308))
    value = when(is_on_grid, given, call("float_round", given, places))
    exact = None
    if number.exact_term is not None:
        exact = Ratio(_round_exactly(number.exact_term, places))
        value = call("coalesce", Cast(exact.numerator.value, types.FLOAT64), value)
    steps = call("multiply", call("abs", given), 10.0 ** min(places, 290))
    half = call("add", call("floor", steps), 0.5)
    return _stepped(derived(value, types.FLOAT64, number, exact=exact), steps, half)


def _rounded_type(of: DataType, places: int) -> DataType:
    scale = min(max(places, 0), of.scale)
    return types.decimal(of.precision - of.scale + scale + 1, scale)


def _round_exactly(term: Term, places: int) -> Term:
    wider = Cast(term.value, types.decimal(term.type.precision + 1, term.type.scale))
    of = _rounded_type(term.type, places)
    return Term(Cast(call("round", wider, places), of), of)


def whole_number(function: str, _: Clock, number: Bound) -> Bound:
    if number.type.kind is Kind.INTEGER:
        return derived(number.value, number.type, number)
    of = number.type if number.is_float else _rounded_type(number.type, 0)
    exact = None
    if (term := number.exact_term) is not None:
        whole = _rounded_type(term.type, 0)
        exact = Ratio(Term(Cast(call(function, term.value), whole), whole))
    result = derived(Cast(call(function, number.value), of), of, number, exact=exact)
    return _stepped(result, number.value, call("floor", call("add", number.value, 0.5)))
