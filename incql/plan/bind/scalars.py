"""The rules of the scalar functions whose row in the function table does not say it all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from zoneinfo import ZoneInfo

from attrs import evolve

from incql.ir import conversions, patterns, types
from incql.ir.build import (
    FALSE,
    NAN,
    NULL,
    TRUE,
    all_of,
    any_of,
    call,
    case,
    concatenated,
    is_null,
    is_present,
    is_true,
    negated,
    when,
)
from incql.ir.errors import PlanError
from incql.ir.expressions import Cast, Expr
from incql.ir.functions import FUNCTIONS, Takes, Trait
from incql.ir.printing import empty_range
from incql.ir.types import MAX_PRECISION, DataType, Kind
from incql.plan.bind import calendar, coercion, reading_text
from incql.plan.bind.arithmetic import typed_quotient, unary
from incql.plan.bind.bound import (
    Bound,
    Conversion,
    Ratio,
    Taint,
    Term,
    constant,
    derived,
    merged,
    nan_taint,
    stray_taint,
    tainted,
)
from incql.plan.bind.comparison import compare
from incql.plan.bind.meanings import as_meant, meant_span, on_some_day
from incql.plan.bind.order import category_of, level_at, rank
from incql.plan.bind.rounding import round_number, whole_number
from incql.plan.bind.times import Clock, last_moment, measured_in, one_step_on


def bind_function(name: str, operands: Sequence[Bound], clock: Clock) -> Bound:
    function = FUNCTIONS[name]
    if name == "abs":  # It takes a span of time too.
        return unary("abs", operands[0])
    if name in ("hour", "minute", "second") and (span := meant_span(operands[0])):
        operands = [on_some_day(span)]
    if name in _UNCOERCED and len(operands) > 1:
        return _UNCOERCED[name](clock, *operands)
    given = [
        _coerced(operand, function.parameter(index).takes, clock.timezone)
        for index, operand in enumerate(operands)
    ]
    if name not in _RULES:
        value = call(name, *(operand.value for operand in given))
        return derived(value, value.type or types.NULL_TYPE, *given)
    result = _RULES[name](clock, *given)
    if Trait.PICKS in function.traits and result.is_float:
        result = evolve(result, is_picked=True)
    picks = Trait.PICKS in function.traits and (
        Trait.VARIADIC in function.traits or any(operand.repick for operand in given)
    )
    if not picks or result.type != types.TEXT:
        return result

    def repick(convert: Conversion) -> Bound:
        return bind_function(name, [convert(operand) for operand in given], clock)

    return evolve(result, repick=repick)


def _coerced(operand: Bound, takes: Takes, timezone: str) -> Bound:
    if takes is Takes.MOMENT:
        return coercion.retimed(coercion.as_moment(operand, timezone), types.TIMESTAMP, timezone)
    convert = _COERCIONS.get(takes)
    return operand if convert is None else convert(operand)


def _trim(_: Clock, text: Bound) -> Bound:
    return derived(conversions.trimmed(text.value), types.TEXT, text)


def _substring(_: Clock, text: Bound, *limits: Bound) -> Bound:
    # Engines disagree about positions before the first character.
    floors = (
        when(call("lt", n.value, low), constant(low).value, n.value)
        for n, low in zip(limits, (1, 0), strict=False)
    )
    return derived(call("substring", text.value, *floors), types.TEXT, text, *limits)


def _concat(_: Clock, *operands: Bound) -> Bound:
    texts = [coercion.text_of(operand) for operand in operands]
    return derived(concatenated([text.value for text in texts]), types.TEXT, *texts)


def _is_blank(_: Clock, operand: Bound) -> Bound:
    if operand.written is None and operand.type.kind is not Kind.TEXT:
        return derived(when(is_present(operand.value), FALSE), types.BOOLEAN, operand)
    text = coercion.as_string(operand)
    return derived(call("eq", conversions.trimmed(text.value), ""), types.BOOLEAN, text)


def _match(primitive: str, _: Clock, text: Bound, pattern: Bound) -> Bound:
    translated = patterns.portable(str(pattern.constant))
    return derived(call(primitive, text.value, translated), types.BOOLEAN, text)


def _is_nan(_: Clock, number: Bound) -> Bound:
    if number.is_float:
        return Bound(call("is_nan", number.value), types.BOOLEAN, strays=number.strays)
    value = case((is_present(number.value), FALSE), (tainted(number.nans), TRUE))
    return Bound(value, types.BOOLEAN, strays=number.strays)


def _is_finite(_: Clock, number: Bound) -> Bound:
    if not number.is_float:
        return derived(when(is_present(number.value), TRUE), types.BOOLEAN, number)
    return derived(
        call("lt", call("abs", number.comparable()), float("inf")), types.BOOLEAN, number
    )


def _alternatives(operands: Sequence[Bound], timezone: str) -> tuple[list[Bound], DataType]:
    """The branches of a choice in one type. Beside a string, a cell is what was written."""
    if any(map(coercion.is_text, operands)):
        fits = [o.written is not None or o.type.kind in (Kind.TEXT, Kind.NULL) for o in operands]
        if all(fits) and not any(operand.type.is_temporal for operand in operands):
            operands = [coercion.as_string(operand) for operand in operands]
    options, common = coercion.unify(operands, timezone)
    return coercion.beside_floats(options), common


def _exact_terms(options: Sequence[Bound], of: DataType) -> tuple[list[Expr], DataType] | None:
    """The exact value of each float, and a type for them all; None unless each has one."""
    terms = [option.exact_term for option in options if option.exact_term]
    if of.kind is not Kind.FLOAT or len(terms) < len(options):
        return None
    common = types.decimal(MAX_PRECISION, max(term.type.scale for term in terms))
    return [term.value for term in terms], common


def _chosen(
    branches: Sequence[tuple[Expr, Bound]], of: DataType, doubts: Bound | None = None
) -> Bound:
    """The first branch whose condition is true, with the taints of that branch alone."""
    nans: list[Taint] = list(doubts.nans if doubts else ())
    strays: list[Taint] = list(doubts.strays if doubts else ())
    earlier: list[Expr] = []
    for condition, branch in branches:
        if branch.nans or branch.strays:
            taken = all_of(negated(any_of(*map(is_true, earlier))), condition)
            nans += (taint.only(taken) for taint in branch.nans)
            strays += (taint.only(taken) for taint in branch.strays)
        earlier.append(condition)
    value = case(*((condition, branch.value) for condition, branch in branches))
    options = [branch for _, branch in branches]
    exact = None
    if terms := _exact_terms(options, of):
        exact = Ratio(Term(case(*zip(earlier, terms[0], strict=True)), terms[1]))
    if of.is_exact:
        value = Cast(value, of)
    rounded = case(*((condition, branch.rounded) for condition, branch in branches))
    rounded = FALSE if all(option.rounded == FALSE for option in options) else rounded
    return Bound(value, of, merged(nans), merged(strays), exact=exact, rounded=rounded)


def _coalesce(clock: Clock, *operands: Bound) -> Bound:
    options, of = _alternatives(operands, clock.timezone)
    if not any(o.nans or o.strays or o.exact or o.rounded != FALSE for o in options):
        value: Expr = call("coalesce", *(option.value for option in options))
        return Bound(Cast(value, of) if of.is_exact else value, of)
    # A stray cell is not null, so no default may replace it.
    present = [negated(evolve(option, written=None).missing()) for option in options]
    return _chosen(list(zip(present, options, strict=True)), of)


def _if_else(clock: Clock, condition: Bound, then: Bound, otherwise: Bound) -> Bound:
    (a, b), of = _alternatives([then, otherwise], clock.timezone)
    undecided = all_of(is_null(condition.value), tainted(condition.faults()))
    doubts = Bound(
        NULL,
        of,
        merged(t.only(is_null(condition.value)) for t in condition.nans),
        merged(t.only(is_null(condition.value)) for t in condition.strays),
    )
    chosen = _chosen([(condition.value, a), (negated(is_true(undecided)), b)], of, doubts)
    if of.kind is Kind.FLOAT and doubts.nans:
        return evolve(chosen, value=when(tainted(doubts.nans), Cast(NAN, of), chosen.value))
    return chosen


def _case(clock: Clock, *operands: Bound) -> Bound:
    *pairs, result = operands
    for condition, then in zip(pairs[-2::-2], pairs[::-2], strict=True):
        result = bind_function("if_else", [condition, then, result], clock)
    return result


def _null_if(clock: Clock, operand: Bound, other: Bound) -> Bound:
    differs = negated(is_true(compare("eq", operand, other, clock.timezone).value))
    kept = _chosen([(differs, operand.trusted())], operand.type)
    return evolve(
        kept, written=operand.written and when(differs, operand.written), column=operand.column
    )


def _nan_to_null(_: Clock, operand: Bound) -> Bound:
    if not (nans := operand.all_nans()):
        return operand
    value = operand.comparable()
    is_kept = negated(is_true(all_of(is_null(value), tainted(nans))))
    written = operand.written and when(is_kept, operand.written)
    return evolve(operand, value=value, nans=(), written=written)


def _extreme(function: str, clock: Clock, *operands: Bound) -> Bound:
    if (category := category_of(operands)) is not None:
        return level_at(_extreme(function, clock, *(rank(o, category) for o in operands)), category)
    if all(each.meaning and each.meaning.value.type.is_number for each in operands):
        operands = tuple(map(coercion.as_number, operands))
    options, of = coercion.unify(operands, clock.timezone)
    options = coercion.beside_floats(options)
    values = [call("by_code_point", o.value) if of == types.TEXT else o.value for o in options]
    result = derived(NULL, of, *options)
    nans = merged(*(option.all_nans() for option in options))
    extreme: Expr = Cast(call(function, *values), of) if of.is_exact else call(function, *values)
    poisoned = any_of(*(all_of(is_null(o.value), tainted(o.faults())) for o in options))
    is_nan = any_of(*(call("is_nan", o.value) for o in options if o.may_be_nan))
    value = case((poisoned, NULL), (is_nan, Cast(NAN, of)), otherwise=extreme)
    exact = None
    if terms := _exact_terms(options, of):
        held = (
            any_of(is_present(term), evolve(option, written=None).missing())
            for option, term in zip(options, terms[0], strict=True)
        )
        exact = Ratio(Term(when(all_of(*held), call(function, *terms[0])), terms[1]))
    return evolve(result, value=value, nans=nans, exact=exact)


def _to_date(_: Clock, moment: Bound) -> Bound:
    return derived(Cast(moment.value, types.DATE), types.DATE, moment)


def _to_number(_: Clock, number: Bound) -> Bound:
    return evolve(number, written=None)


def _converts_to(clock: Clock, operand: Bound, name: Bound) -> Bound:
    if operand.errors and operand.written is not None:
        typed = _converts_to(clock, evolve(operand, strays=()), name)
        value = when(negated(tainted(operand.errors)), typed.value)
        return evolve(typed, value=value, strays=operand.errors)
    wanted, of = name.constant, operand.type
    text = operand.value if of.kind is Kind.TEXT else operand.written
    present = is_present(text or operand.value)
    if wanted == "string" or of.kind is Kind.NULL:
        return Bound(
            when(present, TRUE if text else FALSE),
            types.BOOLEAN,
            strays=operand.errors if text else operand.strays,
        )
    by_type: Expr = FALSE
    if of.name == wanted or (wanted, True) in (
        ("number", of.is_number),
        ("datetime", of.is_temporal),
    ):
        by_type = is_present(operand.trusted().value)
    elif wanted == "integer" and of.is_number and text is None:
        value = operand.value
        finite = call("lt", call("abs", value), float("inf")) if operand.is_float else TRUE
        by_type = all_of(finite, call("eq", value, call("floor", value)))
    elif wanted == "date" and of.is_temporal and text is None:
        local = coercion.retimed(operand, types.TIMESTAMP, clock.timezone).value
        by_type = call("eq", local, Cast(Cast(local, types.DATE), types.TIMESTAMP))
    by_text: Expr = FALSE
    number = operand.value if operand.is_float else None
    if text is not None and wanted == "integer":
        by_text = conversions.matches(text, conversions.INTEGER)
    elif text is not None:
        converted = conversions.from_text(text, _STRICT_TYPES[str(wanted)], clock.timezone)
        by_text = is_present(converted)
        number = number or (converted if wanted == "number" else None)
    fits = when(present, any_of(by_type, by_text))
    strays = () if operand.written is not None else operand.strays
    if number is None or wanted not in ("integer", "number"):
        return Bound(fits, types.BOOLEAN, strays=strays)
    nan = nan_taint(number, operand.column)
    return Bound(when(nan.when, NULL, fits), types.BOOLEAN, (nan,), strays)


def _on_grid(clock: Clock, operand: Bound, decimals: Bound) -> Bound:
    if not operand.type.is_number:
        return operand
    rounded = round_number(clock, operand.trusted(), decimals)
    if operand.written is None:
        return evolve(rounded, column=operand.column)
    strays = [stray_taint(operand.written, rounded.value, operand.column, operand.type)]
    return evolve(
        rounded,
        written=operand.written,
        column=operand.column,
        strays=merged(strays if operand.strays else []),
    )


def _is_range(clock: Clock, value: Bound, low: Bound, high: Bound) -> Bound:
    """Two texts can be a range in a category's order and none in their own, or the reverse."""
    category = category_of([value, low, high])
    if value.meaning is not None:
        low, high = ((as_meant(value, end) or (value, end))[1] for end in (low, high))
        if low.type.is_number != high.type.is_number or (low.type == types.TEXT) != (
            high.type == types.TEXT
        ):
            return constant(True)
    ends = [(rank(end, category) if category else end).constant for end in (low, high)]
    if ends[0] > ends[1]:  # type: ignore[operator]
        raise PlanError(empty_range(low.constant, high.constant), status=421)
    return constant(True)


_STRICT_TYPES = {
    "number": types.FLOAT64,
    "boolean": types.BOOLEAN,
    "date": types.DATE,
    "datetime": types.INSTANT,
}
_COERCIONS: dict[Takes, Callable[[Bound], Bound]] = {
    Takes.TEXT: coercion.as_string,
    Takes.NUMBER: coercion.as_number,
    Takes.FLOAT: lambda number: coercion.without_exactness(coercion.as_float(number)),
    Takes.INTEGER: coercion.as_integer,
    Takes.CONDITION: coercion.as_condition,
}
# These take their arguments as they come, if there are several.
_UNCOERCED: dict[str, Callable[..., Bound]] = {
    "case": _case,
    "to_date": reading_text.date_in_layout,
    "date_trunc": lambda clock, moment, unit: calendar.truncated(
        moment, str(unit.constant), clock.timezone
    ),
    "date_diff": lambda clock, start, end, unit: calendar.difference(
        start, end, str(unit.constant), clock.timezone
    ),
}
_RULES: dict[str, Callable[..., Bound]] = {
    "trim": _trim,
    "substring": _substring,
    "concat": _concat,
    "is_blank": _is_blank,
    "is_match": partial(_match, "full_match"),
    "contains_match": partial(_match, "search"),
    "extract": reading_text.extract,
    "fits_layout": reading_text.fits_layout,
    "has_check_digits": reading_text.has_check_digits,
    "is_stored_time": reading_text.is_stored_time,
    "is_json_text": reading_text.is_json,
    "months": lambda _, count: Bound(count.value, types.MONTHS),
    "typed_divide": lambda clock, a, b: typed_quotient(a, b, clock.timezone),
    "round": round_number,
    "floor": partial(whole_number, "floor"),
    "ceil": partial(whole_number, "ceil"),
    "is_nan": _is_nan,
    "is_finite": _is_finite,
    "least": partial(_extreme, "least"),
    "greatest": partial(_extreme, "greatest"),
    "coalesce": _coalesce,
    "null_if": _null_if,
    "nan_to_null": _nan_to_null,
    "if_else": _if_else,
    "to_date": _to_date,
    "to_number": _to_number,
    "to_text": lambda _, operand: evolve(coercion.text_of(operand), repick=None),
    "now": lambda clock: constant(clock.now),
    "today": lambda clock: constant(clock.now.astimezone(ZoneInfo(clock.timezone)).date()),
    "converts_to": _converts_to,
    "on_grid": _on_grid,
    "measured_in": measured_in,
    "last_moment": last_moment,
    "one_step_on": one_step_on,
    "is_range": _is_range,
}
