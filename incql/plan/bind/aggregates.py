"""Binding an expression of aggregates over the rows in scope."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal

from attrs import evolve

from incql.ir import types
from incql.ir.build import (
    FALSE,
    NAN,
    NULL,
    TRUE,
    all_of,
    any_of,
    call,
    case,
    count_where,
    is_null,
    is_present,
    negated,
    when,
)
from incql.ir.errors import PlanError
from incql.ir.expressions import Call, Cast, Expr, Literal, calls
from incql.ir.functions import Trait
from incql.ir.types import Kind
from incql.plan.bind.bound import (
    Bound,
    Meant,
    Ratio,
    Taint,
    Term,
    as_text,
    may_be_rounded,
    merged,
    null_of,
    tainted,
    unknowns,
)
from incql.plan.bind.coercion import (
    as_condition,
    as_float,
    as_number,
    with_order,
    without_exactness,
)
from incql.plan.bind.expressions import ExpressionBinder
from incql.plan.bind.keys import key_of
from incql.plan.bind.meanings import SOME_MIDNIGHT, meant_span, on_its_own_scale, on_some_day
from incql.plan.bind.order import level_at, ordered
from incql.plan.bind.paths import as_json_number
from incql.plan.bind.precision import FLOAT_DIGITS, LARGE, is_large

# A decimal type with more places than these is mostly padding.
_EVERYDAY_PLACES = 6
# A smaller spread of rounded integers, as a share of their size, has too few true digits.
_SPREAD_OF_NOISE = 1e-9
_WITHOUT_PADDING = r"^(-?[0-9]+(?:\.[0-9]*[1-9])?)"
_CORRELATION_PLACES = 12
# An aggregate tells apart so many causes of a NaN, and as many of a stray.
MOST_CAUSES = 8


class AggregateBinder(ExpressionBinder):
    """Binds an expression of aggregates.

    Aggregates leave out NaN and stray cells, and `inputs` records what they read. A check turns
    those into violations. With `propagate`, for a user's own table, they make the aggregate NaN or
    stray instead. `keys` are the group's expressions, already bound.
    """

    def __init__(
        self,
        rows: ExpressionBinder,
        *,
        inside: Expr = TRUE,
        keys: Mapping[Expr, Bound] | None = None,
        propagate: bool = False,
        unseen_rows: int = 0,
    ) -> None:
        super().__init__(rows.columns, rows.clock, rows.warnings, known=keys)
        self.inputs: list[Bound] = []
        # Conditions on a row: that it gave `count_distinct`, which takes any cell, one to count.
        self.has_cells: list[Expr] = []
        # Conditions on a row: that it gave an aggregate an undecided value.
        self.undecided: list[Expr] = []
        self.undecided_keys: list[Expr] = []
        self._rows = rows
        self._inside = inside
        self._propagate = propagate
        self._unseen_rows = unseen_rows

    def _column(self, name: str) -> Bound:
        self.columns.resolve(name)
        raise PlanError(
            f"`{name}` stands beside an aggregate, so it must be inside one or be a group's key",
            code="plan.mixed_aggregate",
        )

    def _count(self, condition: Expr = TRUE) -> Expr:
        return count_where(all_of(self._inside, condition))

    def _over(self, function: str, value: Expr, *more: Expr) -> Expr:
        return call(function, when(self._inside, value), *more)

    def _aggregate(self, node: Call) -> Bound:
        name = node.function
        if not node.arguments:
            return Bound(self._count(), types.INTEGER)
        operand = self._rows.bind(node.arguments[0])
        if name != "count_if" and calls(node, Trait.COUNTS):
            # A cell is counted whatever it holds, but not what was computed from a stray one.
            unknown = operand.strays if operand.written is None else operand.errors
            read = Bound(operand.value, types.NULL_TYPE, strays=unknown)
            result = self._counted(name, operand)
            self.undecided.append(operand.undecided)
            return self._reading(read, result) if unknown else result
        if name == "count_if":
            condition = as_condition(operand)
            return self._reading(condition, Bound(self._count(condition.value), types.INTEGER))
        if calls(node, Trait.PICKS):
            return self._picked(name, with_order(operand))
        if name in ("sum", "mean") and (span := meant_span(operand)):
            return self._reading(span, self._total_span(name, span))
        number = as_number(operand)
        if name in ("sum", "mean", "stddev", "variance", "corr"):
            number = evolve(number, undecided=any_of(number.undecided, number.unfit_for_sums()))
        if name in ("sum", "mean"):
            return self._reading(number, self._total(name, number))
        if name in ("stddev", "variance"):
            return self._spread(name, number)
        if name == "corr":
            return self._correlation(number, as_number(self._rows.bind(node.arguments[1])))
        fraction = self.bind(node.arguments[1]).constant if name == "quantile" else "0.5"
        return self._reading(number, self._quantile(number, Decimal(str(fraction))))

    def _counted(self, name: str, operand: Bound) -> Bound:
        if name == "count":
            return Bound(self._count(negated(operand.missing())), types.INTEGER)
        if name == "count_distinct":
            key = key_of(operand)
            self.has_cells.append(negated(key.is_null))
            self.undecided.append(key.undecided)
            self.undecided_keys.append(key.undecided)
            [part] = key.parts
            if part.detail is None:
                return Bound(self._over(name, part.value), types.INTEGER)
            plain = self._over(name, when(is_null(part.detail), part.value))
            return Bound(call("add", plain, self._over(name, part.detail)), types.INTEGER)
        nulls = Term(self._count(operand.missing()), types.INTEGER)
        # Rows that a budget left unseen could all have a value.
        rows = call("add", self._count(), self._unseen_rows) if self._unseen_rows else self._count()
        return _quotient(nulls, Term(call("greatest", rows, 1), types.INTEGER))

    def _spread(self, name: str, number: Bound) -> Bound:
        rough = without_exactness(as_float(number))
        spread = self._over("stddev", rough.comparable())
        result = self._reading(number, Bound(self._over(name, rough.comparable()), types.FLOAT64))
        if rough.rounded == number.rounded:
            return result
        size = self._over("max", call("abs", rough.comparable()))
        largest = Bound(size, types.FLOAT64, rounded=self._in_any_row(rough.rounded))
        is_noise = largest.cancelled_in(spread, _SPREAD_OF_NOISE)
        return evolve(result, undecided=any_of(result.undecided, is_noise), rounded=largest.rounded)

    def _picked_by_meaning(self, name: str, meant: Meant) -> Bound:
        """An amount is picked as a number. A time or a percentage stays text that means one."""
        value = on_its_own_scale(meant)
        extreme = self._picked(name, value)
        if value.type == types.DURATION:
            # Times in one format are in order as texts, so each can carry its cell behind it.
            place = Cast(on_some_day(value).value, types.TEXT)
            marked = call("by_code_point", call("concat", place, "!", value.text()))
            text: Expr = call("regexp_group", self._over(name, marked), "!(.*)", 1)
        elif meant.value.doubt:
            text = call("concat", extreme.text(), meant.unit)
        else:
            return extreme
        text = when(is_present(extreme.value), text)
        meaning = evolve(meant, cell=text, value=evolve(extreme, doubt=meant.value.doubt))
        return Bound(text, types.TEXT, strays=extreme.strays, meant=meaning)

    def _correlation(self, first: Bound, second: Bound) -> Bound:
        pair = [without_exactness(as_float(each)) for each in (first, second)]
        has_both = all_of(*(is_present(each.comparable()) for each in pair))
        x, y = (when(has_both, each.value) for each in pair)
        spreads = call("multiply", self._over("stddev", x), self._over("stddev", y))
        ratio = call("divide", self._over("covariance", x, y), call("nullif", spreads, 0.0))
        # The spread of a constant may come out as noise, and so may the last digits of 1.
        varies = (call("lt", self._over("min", v), self._over("max", v)) for v in (x, y))
        value = when(all_of(*varies), call("float_round", ratio, _CORRELATION_PLACES))
        self.undecided += (each.rounded for each in pair)
        return self._reading(second, self._reading(first, Bound(value, types.FLOAT64)))

    def _picked(self, name: str, operand: Bound) -> Bound:
        if operand.meaning is not None:
            return self._picked_by_meaning(name, operand.meaning)
        extreme = self._reading(operand, self._extreme(name, operand))
        if operand.type != types.TEXT:
            return extreme
        return evolve(extreme, repick=lambda convert: self._picked(name, convert(operand)))

    def _extreme(self, name: str, operand: Bound) -> Bound:
        of, value = operand.type, operand.comparable()
        if of.kind is Kind.NULL:
            return Bound(self._over(name, Cast(NULL, types.INTEGER)), of)
        if of.levels:
            return level_at(Bound(self._over(name, ordered(operand)), types.INTEGER), of)
        if of == types.BOOLEAN:
            return Bound(call("eq", self._over(name, Cast(value, types.INTEGER)), 1), of)
        if of.is_any_json:
            return Bound(self._json_extreme(name, operand), of)
        if of == types.TEXT:
            return Bound(self._over(name, ordered(operand)), of)
        term = operand.exact_term
        exact = None
        if term is not None:
            exact = Ratio(Term(self._if_exact(operand, self._over(name, term.value)), term.type))
        return Bound(self._over(name, value), of, exact=exact)

    def _json_extreme(self, name: str, operand: Bound) -> Expr:
        """Among JSON values that are all numbers, 9 is less than 10."""
        number = as_json_number(operand)
        extreme = self._extreme(name, number)
        assert extreme.exact_term is not None
        digits = as_text(extreme.exact_term.value, extreme.exact_term.type)
        exact = call("regexp_group", digits, _WITHOUT_PADDING, 1)
        has_text = self._in_any_row(all_of(is_present(operand.value), is_null(number.value)))
        of_numbers = call("coalesce", exact, extreme.text())
        return when(has_text, self._over(name, ordered(operand)), of_numbers)

    def _in_any_row(self, condition: Expr) -> Expr:
        return FALSE if condition == FALSE else call("gt", self._count(condition), 0)

    def _if_exact(self, number: Bound, result: Expr) -> Expr:
        """The result where every value that a float holds was exact too."""
        term = number.exact_term
        assert term is not None
        inexact = self._count(all_of(is_present(number.comparable()), is_null(term.value)))
        return when(call("eq", inexact, 0), result)

    def _total_span(self, name: str, span: Bound) -> Bound:
        end, start = (
            call("epoch_microseconds", at) for at in (on_some_day(span).value, SOME_MIDNIGHT)
        )
        count = self._over(name, call("subtract", end, start))
        lost = self._in_any_row(span.rounded)
        return Bound(call("microseconds", Cast(count, types.INTEGER)), span.type, undecided=lost)

    def _total(self, name: str, number: Bound) -> Bound:
        term = Term(number.value, number.type) if number.type.is_exact else number.exact_term
        rough = self._over(name, as_float(number).comparable())
        if term is None:
            return Bound(rough, types.FLOAT64)
        of = types.of_sum(term.type)
        exact_sum: Expr = Cast(self._over("sum", term.value), of)
        result = Bound(exact_sum, of)
        if number.is_float:
            exact_sum = self._if_exact(number, exact_sum)
            result = Bound(
                Cast(exact_sum, types.FLOAT64), types.FLOAT64, exact=Ratio(Term(exact_sum, of))
            )
        if name == "mean":
            count = call("nullif", self._over("count", term.value), 0)
            result = _quotient(Term(exact_sum, of), Term(count, types.INTEGER))
        return (
            evolve(result, value=call("coalesce", result.value, rough))
            if number.is_float
            else result
        )

    def _quantile(self, number: Bound, fraction: Decimal) -> Bound:
        value = self._over("quantile", as_float(number).comparable(), Literal(float(fraction)))
        places = number.type.scale - int(fraction.as_tuple().exponent)
        exact = None
        if number.type.is_exact and places < FLOAT_DIGITS:
            # The true result has no more places than these, so rounding removes the float's noise.
            small = call("lt", call("abs", value), float(10 ** (FLOAT_DIGITS - places)))
            of = types.decimal(FLOAT_DIGITS + 1, places)
            exact = Ratio(Term(when(small, Cast(value, of)), of))
            value = when(small, call("float_round", value, places), value)
        rough = as_float(number)
        limit = LARGE / 10 ** min(number.type.scale, _EVERYDAY_PLACES)
        whole_digits = number.type.precision - number.type.scale
        is_small = number.origin is not None and number.type.is_exact and 10**whole_digits < limit
        if is_small:
            return Bound(value, types.FLOAT64, exact=exact)
        if rough.exact_term is not None:
            return Bound(
                value,
                types.FLOAT64,
                exact=exact,
                rounded=self._in_any_row(is_large(rough.comparable(), limit)),
            )
        return Bound(value, types.FLOAT64)

    def _reading(self, operand: Bound, result: Bound) -> Bound:
        self.inputs.append(operand)
        self.undecided.append(operand.undecided)
        if may_be_rounded(result.type):
            rounded = any_of(result.rounded, self._in_any_row(operand.rounded))
            if result.exact is not None and operand.digits is not None:
                # One cell with an exponent leaves the aggregate with no exact value.
                is_rough = is_null(result.exact.numerator.value)
                is_lossy = self._in_any_row(without_exactness(operand).rounded)
                rounded = any_of(rounded, all_of(is_rough, is_lossy))
            result = evolve(result, rounded=rounded)
        if not self._propagate:
            return result
        unknown = is_null(operand.comparable())
        strays = merged(self._lifted(taint.only(unknown)) for taint in _few(operand.strays))
        nans = merged(self._lifted(taint.only(unknown)) for taint in _few(operand.all_nans()))
        nan_value = Cast(NAN, result.type) if result.is_float else null_of(result.type).value
        value = case((tainted(strays), NULL), (tainted(nans), nan_value), otherwise=result.value)
        exact = result.exact
        if exact is not None and (strays or nans):
            clean = when(negated(tainted((*strays, *nans))), exact.numerator.value)
            exact = Ratio(Term(clean, exact.numerator.type), exact.denominator)
        undecided = self._in_any_row(operand.undecided)
        return evolve(
            result, value=value, nans=nans, strays=strays, exact=exact, undecided=undecided
        )

    def _lifted(self, taint: Taint) -> Taint:
        """A row's taint as a group's: whether any row has it, and one such cell."""
        if taint.when == FALSE:
            return taint
        cell = (
            taint.cell
            if isinstance(taint.cell, Literal)
            else self._over("min", when(taint.when, taint.cell))
        )
        return evolve(taint, when=self._in_any_row(taint.when), cell=cell)


def with_values(inputs: Sequence[Bound]) -> list[Bound]:
    """The inputs of aggregates whose values were read, and not only counted."""
    return [each for each in inputs if each.type != types.NULL_TYPE or each.column]


def left_out(inputs: Sequence[Bound]) -> tuple[tuple[Taint, ...], tuple[Taint, ...]]:
    """The NaNs and the strays that aggregates of these inputs skip."""
    return unknowns(with_values(inputs))[0], unknowns(inputs)[1]


def _few(taints: tuple[Taint, ...]) -> tuple[Taint, ...]:
    """The later ones as one that names no column, or a chain of steps would multiply them."""
    rest = [taint for taint in taints if type(taint) is Taint][MOST_CAUSES:]
    if len(rest) < 2:
        return taints
    cells = {taint.cell for taint in rest}
    cell = case(*((taint.when, taint.cell) for taint in rest)) if len(cells) > 1 else cells.pop()
    together = Taint(tainted(rest), None, cell, rest[0].wanted)
    return (*(taint for taint in taints if taint not in rest), together)


def _quotient(top: Term, bottom: Term) -> Bound:
    value = call("divide", Cast(top.value, types.FLOAT64), Cast(bottom.value, types.FLOAT64))
    return Bound(value, types.FLOAT64, exact=Ratio(top, bottom))
