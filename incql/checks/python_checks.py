"""Kinds of check that are a Python function of the rows' values."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated, Any, overload

from attrs import field, frozen

from incql.checks import arguments
from incql.checks.arguments import Pairs, frozen_value, row_field
from incql.checks.assertion import QualityAssertion
from incql.checks.enums import Shape
from incql.checks.registry import define_kind
from incql.checks.rules import Rule
from incql.frame.column import ColumnExpr, kind_of
from incql.ir import literals
from incql.ir.errors import DeclarationError
from incql.ir.expressions import UntypedText

Declare = Callable[..., QualityAssertion]


@frozen
class RowFunction:
    """A user's function with its constants. `parameters` are those that take a row's values."""

    function: Callable[..., Any]
    elementwise: bool
    parameters: tuple[str, ...]
    constants: Pairs = field(eq=arguments.structure)

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def takes_floats(self) -> list[bool]:
        """For each of `parameters`. An exact decimal would not mix with the function's floats."""
        own = inspect.signature(self.function).parameters
        return [_stated_type(own[name]) == "float" for name in self.parameters]

    def prepared(self) -> Callable[..., Any]:
        """The function of the row's values alone, which it takes in order."""
        own = inspect.signature(self.function).parameters
        constants = {
            name: _thawed(value, _stated_type(own[name])) for name, value in self.constants
        }
        leading = [p.name for p in own.values() if p.kind is p.POSITIONAL_OR_KEYWORD]
        if leading[: len(self.parameters)] == list(self.parameters):
            return functools.partial(self.function, **constants)
        names = self.parameters
        return lambda *values: self.function(**dict(zip(names, values, strict=True)), **constants)


@frozen(eq=False)
class PythonRule(Rule):
    """The function is true of every row in which all the fields have a value."""

    shape = Shape.Row
    function: RowFunction
    fields: tuple[ColumnExpr, ...]
    # The field that an address blames, as the user gave it.
    subject: ColumnExpr


def _stated_type(parameter: inspect.Parameter) -> str:
    """The name of a plain annotation, whether or not the module postpones annotations."""
    stated = parameter.annotation
    name = stated.__name__ if isinstance(stated, type) else str(stated)
    return name.removesuffix(" | None").rpartition(".")[2]


def _as_stated(value: ColumnExpr, parameter: inspect.Parameter) -> ColumnExpr:
    """Else what a function gets from a text file would depend on the other cells of the column."""
    stated = _stated_type(parameter)
    return value.to_text() if stated == "str" else value.to_number() if stated == "float" else value


def _thawed(value: object, stated: str = "") -> object:
    """An argument as Python code expects it, where an assertion keeps it frozen and exact."""
    if isinstance(value, UntypedText):
        parse = {"int": literals.parse_number, "float": literals.parse_number}
        parse |= {"Decimal": literals.parse_number, "bool": literals.parse_boolean}
        parsed = parse[stated](value) if stated in parse else None
        value = str(value) if parsed is None else parsed
    if isinstance(value, Pairs):
        return {name: _thawed(each) for name, each in value}
    if isinstance(value, tuple):
        return [_thawed(each) for each in value]
    return float(value) if isinstance(value, Decimal) and stated != "Decimal" else value


def _field_or_constant(value: object) -> object:
    return row_field(value) if isinstance(value, str) else _constant_or_expression(value)


def _constant_or_expression(value: object) -> object:
    return row_field(value) if isinstance(value, ColumnExpr) else frozen_value(value)


def _annotated(index: int, parameter: inspect.Parameter) -> inspect.Parameter:
    is_option = parameter.kind is parameter.KEYWORD_ONLY or parameter.default is not parameter.empty
    later = _constant_or_expression if is_option else _field_or_constant
    return parameter.replace(annotation=Annotated[object, later if index else row_field])


def _kind_of(function: Callable[..., Any], *, elementwise: bool) -> Declare:
    if not callable(function) or not hasattr(function, "__name__"):
        raise DeclarationError(f"python_check takes a function, not {kind_of(function)}")
    if inspect.iscoroutinefunction(function):
        raise DeclarationError("python_check takes a plain function, not an async one")
    own = inspect.signature(function).parameters
    if not own:
        raise DeclarationError("python_check needs a function whose first parameter is a field")

    @functools.wraps(function)
    def define(**given: object) -> PythonRule:
        fields = {
            name: _as_stated(each, own[name])
            for name, each in given.items()
            if isinstance(each, ColumnExpr)
        }
        constants = Pairs((name, each) for name, each in given.items() if name not in fields)
        called = RowFunction(function, elementwise, tuple(fields), constants)
        return PythonRule(called, tuple(fields.values()), row_field(given[next(iter(own))]))

    parameters = [_annotated(index, each) for index, each in enumerate(own.values())]
    define.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return define_kind(define, "python_check")


@overload
def python_check(function: Callable[..., Any], /, *, elementwise: bool = False) -> Declare: ...
@overload
def python_check(*, elementwise: bool = False) -> Callable[[Callable[..., Any]], Declare]: ...
def python_check(
    function: Callable[..., Any] | None = None, /, *, elementwise: bool = False
) -> Any:
    """Register a kind of check from a function of Arrow arrays that returns booleans.

    With `elementwise`, it is a function of plain values that returns one boolean. It sees no null,
    NaN or stray cell, and its answer must depend on a row's values alone. A parameter with a
    default, or after `*`, is an option, where a string is text and not a column's name.
    """
    register = functools.partial(_kind_of, elementwise=arguments.flag(elementwise))
    return register if function is None else register(function)
