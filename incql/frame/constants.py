"""Python callables for the rows of the function table."""

from __future__ import annotations

import datetime as dt
import inspect
from collections.abc import Callable
from decimal import Decimal

from incql.frame.column import ColumnExpr, apply, as_field, kind_of, value_node
from incql.ir import literals
from incql.ir.errors import DeclarationError
from incql.ir.expressions import Expr, Literal, UntypedText
from incql.ir.functions import FUNCTIONS, Function, Parameter, Takes, has_aggregate
from incql.ir.types import MAX_PRECISION


def _constant(function: Function, parameter: Parameter, value: object) -> Expr:
    node = value_node(value)
    given = node.value if isinstance(node, Literal) else None
    if parameter.name in ("decimals", "fraction") and isinstance(given, UntypedText):
        given = literals.parse_number(given)
    if parameter.name == "decimals":
        valid = type(given) is int and abs(given) <= MAX_PRECISION
        wanted = f"a whole number from -{MAX_PRECISION} to {MAX_PRECISION}"
    elif parameter.name == "fraction":
        valid = isinstance(given, int | Decimal) and type(given) is not bool and 0 <= given <= 1
        wanted = "a number from 0 to 1"
    else:
        valid, wanted = isinstance(given, str), "text"
    if not valid:
        raise DeclarationError(f"`{parameter.name}` of {function.name}() must be {wanted}")
    return Literal(given)


def _argument(function: Function, index: int, value: object) -> Expr:
    parameter = function.parameters[min(index, len(function.parameters) - 1)]
    if parameter.takes is Takes.CONSTANT:
        return _constant(function, parameter, value)
    if index == 0 and (isinstance(value, str) or value is None):
        return as_field(value).node
    return value_node(value)


def call_function(name: str, *values: object) -> ColumnExpr:
    """Call a row of the table. A string in first place names a column; later ones are text."""
    function = FUNCTIONS[name]
    arguments = [_argument(function, index, value) for index, value in enumerate(values)]
    if function.aggregate and any(map(has_aggregate, arguments)):
        raise DeclarationError(f"{name}() cannot take another aggregate")
    return apply(name, *arguments)


def _signature(function: Function) -> inspect.Signature:
    def declared(parameter: Parameter) -> inspect.Parameter:
        if function.variadic and parameter is function.parameters[-1]:
            return inspect.Parameter(parameter.name, inspect.Parameter.VAR_POSITIONAL)
        default = parameter.default if parameter.optional else inspect.Parameter.empty
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Parameter(parameter.name, kind, default=default)

    return inspect.Signature([declared(parameter) for parameter in function.parameters])


def _callable(function: Function) -> Callable[..., ColumnExpr]:
    signature = _signature(function)

    def build(*args: object, **kwargs: object) -> ColumnExpr:
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise DeclarationError(f"{function.name}{signature}: {error}") from None
        bound.apply_defaults()
        values = list(bound.args)
        if values and values[-1] is None and function.parameters[-1].optional:
            values.pop()
        return call_function(function.name, *values)

    build.__name__ = build.__qualname__ = function.name
    build.__module__ = "incql.functions"
    build.__doc__ = function.summary
    build.__signature__ = signature  # type: ignore[attr-defined]
    return build


PUBLIC_FUNCTIONS = {name: _callable(row) for name, row in FUNCTIONS.items() if row.public}


def _parsed(text: object, parse: Callable[[str], object], example: str) -> object:
    value = parse(text) if isinstance(text, str) else None
    if value is None:
        given = f"`{text}`" if isinstance(text, str) else kind_of(text)
        raise DeclarationError(f'expected text such as "{example}", not {given}')
    return value


def date(text: str) -> dt.date:
    """A date from ISO text: `date("2026-01-31")`."""
    value = _parsed(text, literals.parse_moment, "2026-01-31")
    if type(value) is not dt.date:
        raise DeclarationError(f"`{text}` has a time of day; write datetime(…)")
    return value


def datetime(text: str) -> dt.datetime:
    """A time from ISO text; without an offset, in the session's zone."""
    value = _parsed(text, literals.parse_moment, "2026-01-31T08:00:00Z")
    assert isinstance(value, dt.date)
    return value if isinstance(value, dt.datetime) else dt.datetime.combine(value, dt.time())


def time(text: str) -> dt.time:
    """A time of day: `time("08:30")`."""
    value = _parsed(text, literals.parse_time, "08:30:00")
    assert isinstance(value, dt.time)
    return value


def duration(text: str) -> dt.timedelta:
    """A span of time in `w`, `d`, `h`, `m`, `s`, `ms` and `us`: `duration("1h30m")`."""
    value = _parsed(text, literals.parse_duration, "2h")
    assert isinstance(value, dt.timedelta)
    return value
