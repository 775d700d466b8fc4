"""`convert()`: a column in a named type, and what becomes of a cell that has none."""

from __future__ import annotations

from attrs import evolve

from incql.ir import conversions, literals, steps, types
from incql.ir.build import (
    FALSE,
    TRUE,
    all_of,
    any_of,
    call,
    case,
    is_null,
    is_present,
    negated,
    when,
)
from incql.ir.diagnostics import Severity
from incql.ir.expressions import Cast, Expr, Literal
from incql.ir.printing import print_expression, with_article
from incql.ir.types import INT64_DIGITS, Kind
from incql.plan.bind import coercion
from incql.plan.bind.bound import Bound, Taint, constant, null_of
from incql.plan.bind.precision import rounds_text
from incql.plan.bind.relations import (
    BoundRelation,
    Guard,
    KeptCell,
    RelationBinder,
    bind_node,
    exactness_guards,
    setting_columns,
)
from incql.plan.bind.scalars import bind_function
from incql.plan.bind.times import zone_warnings
from incql.plan.transforms.columns import refuse_taken

_TYPES = {
    "integer": types.INTEGER,
    "number": types.FLOAT64,
    "boolean": types.BOOLEAN,
    "date": types.DATE,
    "datetime": types.TIMESTAMP,
}


def _whole(number: Expr) -> Expr:
    is_whole = call("eq", number, call("floor", number))
    return when(is_whole, Cast(number, types.INTEGER, or_null=True))


def _to_integer(number: Bound) -> Expr:
    if number.type.kind is Kind.INTEGER:
        return Cast(number.value, types.INTEGER, or_null=True)
    if number.type.is_exact:
        return _whole(number.value)
    # NaN and the infinities are out of range too.
    in_range = call("lt", call("abs", number.comparable()), float(2**63))
    rough = when(in_range, _whole(number.value))
    if number.exact is None or number.exact.denominator is not None:
        return rough
    exact = number.exact.numerator.value
    return when(is_present(exact), _whole(exact), rough)


def _is_unsure_if_whole(number: Bound) -> Expr:
    """A rounded float is whole where the number that it stands for may not be, or be another."""
    in_range = call("le", call("abs", number.value), float(2**63))
    is_whole = call("eq", number.value, call("floor", number.value))
    return all_of(number.rounded, in_range, is_whole)


def _from_value(operand: Bound, target: types.DataType, timezone: str) -> Bound | None:
    """None where no value of the operand's type is one of the target."""
    of = operand.type
    if of.is_temporal and target.is_temporal:
        keeps_zone = of.kind is Kind.INSTANT and target.kind is Kind.TIMESTAMP
        return coercion.retimed(operand, of if keeps_zone else target, timezone)
    if of == types.BOOLEAN and target.is_number:
        return Bound(Cast(Cast(operand.value, types.INTEGER), target), target)
    if of == types.BOOLEAN == target:
        return operand
    if not of.is_number or target.is_temporal:
        return None
    value = operand.trusted().value
    if target == types.BOOLEAN:
        truth = case((call("eq", value, 1), TRUE), (call("eq", value, 0), FALSE))
        return Bound(truth, target, undecided=_is_unsure_if_whole(operand))
    if target == types.INTEGER:
        return Bound(_to_integer(operand), target, undecided=_is_unsure_if_whole(operand))
    if operand.is_float:
        return operand
    exact = coercion.with_room(operand)
    return Bound(Cast(value, exact), exact)


def _from_text(text: Expr, target: types.DataType, timezone: str) -> Bound:
    if target == types.FLOAT64:
        return coercion.convert_text(Bound(Cast(text, types.TEXT), types.TEXT), target, timezone)
    if target.kind is Kind.DECIMAL:
        return Bound(conversions.from_text(text, target), target)
    if target == types.INTEGER:
        whole = conversions.from_text(text, types.decimal(INT64_DIGITS, 0))
        return Bound(Cast(whole, target, or_null=True), target)
    if target == types.BOOLEAN:
        digits = ((call("eq", text, "1"), TRUE), (call("eq", text, "0"), FALSE))
        return Bound(case(*digits, otherwise=conversions.from_text(text, target)), target)
    zoned = call("to_local", conversions.from_text(text, types.INSTANT, timezone), timezone)
    local = call("coalesce", conversions.from_text(text, types.TIMESTAMP), zoned)
    return Bound(Cast(local, target), target)


def converted(operand: Bound, type_name: str, timezone: str) -> Bound:
    """The operand in a named type. A cell that does not convert is a stray, with its text."""
    if type_name == "string":
        return coercion.text_of(operand)
    target = _TYPES[type_name]
    if target.is_number and operand.meaning and operand.meaning.value.type.is_number:
        operand = operand.meaning.value
    text = operand.value if operand.type == types.TEXT else operand.written
    typed = _from_value(operand, target, timezone)
    if typed is None and text is not None:
        typed = _from_text(text, target, timezone)
    elif typed is None and operand.type.kind is Kind.NULL:
        return null_of(target)
    elif typed is None:
        raise coercion.wrong_type(operand, f"a value that converts to {with_article(type_name)}")
    elif text and operand.strays and (typed.type == target or typed.type.kind is Kind.DECIMAL):
        # A cell that is a stray in the column's own type may still be one of the target.
        rescued = _from_text(text, typed.type, timezone).value
        typed = evolve(typed, value=call("coalesce", typed.value, rescued))
    fails = all_of(negated(operand.missing()), is_null(typed.value))
    stray = Taint(fails, operand.column, operand.text(), with_article(type_name))
    undecided = any_of(typed.undecided, operand.undecided)
    return evolve(_plain(typed), strays=(stray,), written=operand.text(), undecided=undecided)


def _plain(value: Bound) -> Bound:
    """The value alone, so that a cell that did not convert is null."""
    return evolve(
        value,
        nans=(),
        strays=(),
        written=None,
        column=None,
        doubt=None,
        repick=None,
        scanned=None,
        meant=None,
    )


def _guard(relation: BoundRelation, value: Bound, message: str) -> Guard:
    [stray] = value.strays
    return Guard(relation, stray.when, stray.cell, Severity.Error, "convert.failed", message)


def _inexact_guards(relation: BoundRelation, operand: Bound, number: Bound) -> tuple[Guard, ...]:
    """A number that the result cannot hold is good data, so no `on_error` may replace it."""
    text = operand.value if operand.type == types.TEXT else operand.written
    if text is None or operand.meaning or not (number.is_float or operand.strays):
        return ()
    if number.is_float:
        trips, kind = rounds_text(text, number.value), "integer"
    else:
        is_number = is_present(conversions.from_text(text, types.FLOAT64))
        trips, kind = all_of(is_null(number.value), is_number), "string"
    message = (
        f"convert() met numbers in `{operand.column}` that a {number.type} cannot hold exactly "
        f'(convert to "{kind}" first, or use on_error="keep")'
    )
    return (Guard(relation, trips, text, Severity.Error, "convert.inexact", message),)


@bind_node.register
def _convert(plan: steps.Convert, binder: RelationBinder) -> BoundRelation:
    source = binder.bind(plan.input)
    rows, timezone = binder.rows(source), binder.clock.timezone
    operand = rows.bind(plan.field)
    own_name = source.columns.names.find(plan.field.name)
    name = plan.output or own_name or plan.field.name
    refuse_taken(source, [name], [own_name], "convert")
    value, wanted = converted(operand, plan.type, timezone), with_article(plan.type)
    if plan.type == "date":
        binder.warnings += zone_warnings(operand, "its date", binder.clock)
    guards = source.guards + exactness_guards(source, value.undecided, "convert()")
    source, value = evolve(source, guards=guards), evolve(value, undecided=FALSE)
    if value.written is None:
        return setting_columns(source, {name: value}, binder)
    if plan.on_error == "keep":
        kept = tuple(KeptCell(t.when, t.column, t.cell, t.wanted) for t in value.strays)
        return setting_columns(source, {name: evolve(value, strays=kept)}, binder)
    result = _plain(value)
    if plan.type == "number":
        guards += _inexact_guards(source, operand, value)
    if plan.on_error == "fail":
        message = f"convert() met cells of `{operand.column}` that are not {wanted}"
        guards += (_guard(source, value, message),)
    if plan.default is not None:
        given = rows.bind(plan.default)
        if plan.type == "number" and isinstance(given.constant, str):
            # Read as a float, it would make floats of exact numbers.
            number = literals.parse_number(given.constant)
            given = given if number is None else constant(number)
        default = converted(given, plan.type, timezone)
        message = f"the default of convert(), {print_expression(plan.default)}, is not {wanted}"
        # A constant is wrong in no particular row.
        place = evolve(source, position=None) if isinstance(plan.default, Literal) else source
        guards += (_guard(place, default, message),) if default.written else ()
        choice = [Bound(value.strays[0].when, types.BOOLEAN), _plain(default), result]
        result = bind_function("if_else", choice, binder.clock)
    return evolve(setting_columns(source, {name: result}, binder), guards=guards)
