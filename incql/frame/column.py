"""Column expressions, as users write them in Python, with a callable for each function."""

from __future__ import annotations

import inspect
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from functools import cache
from types import MethodType
from typing import TYPE_CHECKING, Any, NoReturn

from attrs import evolve, frozen

from incql.frame.methods import ExpressionMethods
from incql.ir import paths, run_spans, windows
from incql.ir.dates import layout_of
from incql.ir.errors import DeclarationError, TruthValueError, in_context
from incql.ir.expressions import (
    Call,
    Column,
    Constants,
    Expr,
    Literal,
    SortKey,
    UntypedText,
    has_aggregate,
    last_runs,
)
from incql.ir.functions import (
    ARITHMETIC,
    COMPARISONS,
    FUNCTIONS,
    MIRRORED,
    Function,
    Parameter,
    Takes,
    Trait,
)
from incql.ir.limits import MAX_EXPRESSION_TERMS, MAX_NESTING
from incql.ir.lists import PlainList, as_plain, packed
from incql.ir.literals import parse_number, scalar
from incql.ir.names import did_you_mean
from incql.ir.printing import describe, print_expression, print_field
from incql.ir.respellings import EACH, POWER, our_spelling
from incql.ir.types import MAX_PRECISION

_WAYS = ("asc", "desc")
# The methods that a higher layer gives to expressions. Each takes the expression first.
ADDED_METHODS: dict[str, Callable[..., Any]] = {}


class NotAValue:
    """Marks a record that must not be used in an expression; `refusal` says why."""

    __slots__ = ()

    def refusal(self) -> DeclarationError:
        raise NotImplementedError


class UnknownMethodError(DeclarationError, AttributeError):
    pass


class UnknownOperatorError(DeclarationError, TypeError):
    pass


@frozen(eq=False, repr=False)
class ColumnExpr(ExpressionMethods):
    """A value for each row or group. Every function is a method too: `col("a").lower()`.

    `==` builds a comparison; `equals` compares two expressions by structure.
    """

    node: Expr
    output_name: str | None = None

    # Makes NumPy scalars defer to the reflected operators.
    __array_ufunc__ = None

    def alias(self, name: str) -> ColumnExpr:
        """Name the column that `select` or `agg` makes of this expression."""
        return ColumnExpr(self.node, column_name(name))

    def equals(self, other: object) -> bool:
        return isinstance(other, ColumnExpr) and self.node == other.node

    def is_null(self) -> ColumnExpr:
        """Whether the value is null."""
        return apply("is_null", self.node)

    def is_not_null(self) -> ColumnExpr:
        """Whether the value is not null."""
        return ~self.is_null()

    def is_in(self, values: Iterable[object]) -> ColumnExpr:
        """Whether the value is one of these."""
        if isinstance(values, ColumnExpr):
            raise DeclarationError("expected a list of values, not an expression", hint=EACH)
        listed = values if isinstance(values, PlainList) else value_list(values)
        if plain := as_plain(listed):
            return apply("in", self.node, Constants(plain))
        return apply("in", self.node, *packed(list(map(operand, listed))))

    def not_in(self, values: Iterable[object]) -> ColumnExpr:
        """Whether the value is none of these."""
        return ~self.is_in(values)

    def over(self, *fields: FieldsLike) -> ColumnExpr:
        """Take its aggregates and windows within the groups of these fields, or of all rows."""
        if not any(windows.outer_calls(self.node)):
            raise DeclarationError(
                f"over() needs an aggregate of rows or a window, and `{self}` has none"
            )
        groups = (each.node for each in as_fields(fields))
        return evolve(apply("over", self.node, *groups), output_name=self.output_name)

    def each(self) -> ColumnExpr:
        """Each element of a list, which a script writes `.items[]`."""
        return apply("each", self.node)

    def field(self, name: str) -> ColumnExpr:
        """A field of a struct, or the value of a JSON object's key."""
        return _within_limits(paths.member(self.node, column_name(name)))

    def __getitem__(self, index: int | ColumnExpr | str) -> ColumnExpr:
        """One element of a list: 0 is the first, and -1 the last. A text is a `field`."""
        if isinstance(index, UntypedText) and type(number := parse_number(index)) is int:
            index = number
        if isinstance(index, str):
            return self.field(index)
        node = operand(index)
        if isinstance(node, Literal) and type(node.value) is not int:
            raise DeclarationError(f"an index is a whole number, not {print_expression(node)}")
        return apply("element_at", self.node, node)

    # Type checkers read the stub of `ExpressionMethods`, and so can tell a mistyped name.
    if not TYPE_CHECKING:
        # Or Python would take `__getitem__` for a way to list it, which has no end.
        __iter__ = None

        def __getattr__(self, name):
            methods = _methods()
            if name in methods:
                return MethodType(methods[name], self)
            hint = "" if name.startswith("_") else our_spelling(name) or did_you_mean(name, methods)
            raise UnknownMethodError(f"an expression has no method `{name}`", hint=hint)

    def __dir__(self) -> list[str]:
        return [*object.__dir__(self), *_methods()]

    def __bool__(self) -> NoReturn:
        raise TruthValueError(
            "an expression has no truth value in Python: write `&`, `|` and `~` for and, or "
            "and not, `(0 < x) & (x < 9)` for a chain, and `x.is_in([…])` for in"
        )

    def __hash__(self) -> int:
        return hash(self.node)

    def __str__(self) -> str:
        return print_expression(self.node)

    def __repr__(self) -> str:
        return f"ColumnExpr({self})"

    def __eq__(self, other: object) -> ColumnExpr:  # type: ignore[override]
        return combine("eq", self, other)

    def __ne__(self, other: object) -> ColumnExpr:  # type: ignore[override]
        return combine("ne", self, other)

    def __lt__(self, other: object) -> ColumnExpr:
        return combine("lt", self, other)

    def __le__(self, other: object) -> ColumnExpr:
        return combine("le", self, other)

    def __gt__(self, other: object) -> ColumnExpr:
        return combine("gt", self, other)

    def __ge__(self, other: object) -> ColumnExpr:
        return combine("ge", self, other)

    def __add__(self, other: object) -> ColumnExpr:
        return combine("add", self, other)

    def __radd__(self, other: object) -> ColumnExpr:
        return combine("add", other, self)

    def __sub__(self, other: object) -> ColumnExpr:
        return combine("subtract", self, other)

    def __rsub__(self, other: object) -> ColumnExpr:
        return combine("subtract", other, self)

    def __mul__(self, other: object) -> ColumnExpr:
        return combine("multiply", self, other)

    def __rmul__(self, other: object) -> ColumnExpr:
        return combine("multiply", other, self)

    def __truediv__(self, other: object) -> ColumnExpr:
        return combine("divide", self, other)

    def __rtruediv__(self, other: object) -> ColumnExpr:
        return combine("divide", other, self)

    def __mod__(self, other: object) -> ColumnExpr:
        return combine("modulo", self, other)

    def __rmod__(self, other: object) -> ColumnExpr:
        return combine("modulo", other, self)

    if not TYPE_CHECKING:

        def __pow__(self, other):
            raise UnknownOperatorError("an expression has no operator `**`", hint=POWER)

        __rpow__ = __pow__

    def __and__(self, other: object) -> ColumnExpr:
        return combine("and", self, other)

    def __rand__(self, other: object) -> ColumnExpr:
        return combine("and", other, self)

    def __or__(self, other: object) -> ColumnExpr:
        return combine("or", self, other)

    def __ror__(self, other: object) -> ColumnExpr:
        return combine("or", other, self)

    def __invert__(self) -> ColumnExpr:
        return apply("not", self.node)

    def __neg__(self) -> ColumnExpr:
        return apply("negate", self.node)

    def __abs__(self) -> ColumnExpr:
        return apply("abs", self.node)


FieldLike = ColumnExpr | str
FieldsLike = FieldLike | Iterable[FieldLike]
ValueLike = ColumnExpr | bool | int | float | Decimal | str | date | time | timedelta


def _takes_value(function: Function) -> bool:
    return bool(function.parameters) and function.parameters[0].takes is not Takes.ORDER


@cache
def _function_methods() -> dict[str, Callable[..., Any]]:
    return {name: each for name, each in PUBLIC_FUNCTIONS.items() if _takes_value(FUNCTIONS[name])}


def _methods() -> Mapping[str, Callable[..., Any]]:
    return ChainMap(ADDED_METHODS, _function_methods())


def col(name: str) -> ColumnExpr:
    """The column of this name, else the field of a struct: `col("address.city")`."""
    return ColumnExpr(Column(column_name(name)))


def lit(value: object) -> ColumnExpr:
    """A constant. A float means its shortest decimal, so `0.1` is exactly a tenth."""
    return ColumnExpr(value_node(value))


def column_name(name: object) -> str:
    if not isinstance(name, str):
        raise DeclarationError(f"a column's name must be text, not {kind_of(name)}")
    return str(scalar(name))


def kind_of(value: object) -> str:
    """What a value is, in words for a message."""
    plain = {
        "ColumnExpr": "an expression",
        "LazyFrame": "a relation",
        "QualityAssertion": "an assertion",
        "NoneType": "None",
        "bool": "true or false",
    }
    if isinstance(value, str):
        return "text"
    if isinstance(value, list | tuple):
        return "a list"
    if isinstance(value, Mapping):
        return "a map"
    name = type(value).__name__
    return plain.get(name) or ("a number" if name in ("int", "float", "Decimal") else f"a {name}")


def apply(function: str, *arguments: Expr) -> ColumnExpr:
    return _within_limits(Call(function, arguments))


def _within_limits(node: Expr) -> ColumnExpr:
    if node.depth > MAX_NESTING:
        raise DeclarationError(
            f"an expression may nest {MAX_NESTING} levels deep at most", code="limit.nesting"
        )
    if node.size > MAX_EXPRESSION_TERMS:
        raise DeclarationError(
            f"an expression may have {MAX_EXPRESSION_TERMS:,} terms at most", code="limit.terms"
        )
    return ColumnExpr(node)


def combine(function: str, *values: object) -> ColumnExpr:
    """Apply an operator. Chains stay flat, and a comparison has its constant on the right."""
    nodes = [operand(value) for value in values]
    if function in COMPARISONS:
        left, right = nodes
        if isinstance(left, Literal) and not isinstance(right, Literal):
            return apply(MIRRORED[function], right, left)
        return apply(function, left, right)
    flat: list[Expr] = []
    for index, node in enumerate(nodes):
        continues = isinstance(node, Call) and node.function == function
        flat += (
            node.operands if continues and (index == 0 or function not in ARITHMETIC) else [node]
        )
    return apply(function, *flat) if len(flat) > 1 else ColumnExpr(flat[0])


def value_node(value: object) -> Expr:
    """An expression or a constant, where a string is text and None is null."""
    if isinstance(value, ColumnExpr):
        return value.node
    if isinstance(value, NotAValue):
        raise value.refusal()
    if isinstance(value, list | tuple | Mapping):
        raise DeclarationError(f"expected one value, not {kind_of(value)}")
    return Literal(scalar(value))


def operand(value: object) -> Expr:
    node = value_node(value)
    if isinstance(node, Literal) and node.value is None:
        raise DeclarationError(
            "None is not a value to compare or compute with; write `is null` or `is not null` "
            "(in Python, `.is_null()` or `.is_not_null()`)"
        )
    return node


def value_list(values: object) -> list[object]:
    if isinstance(values, str | bytes | Mapping | ColumnExpr) or not isinstance(values, Iterable):
        raise DeclarationError(f"expected a list of values, not {kind_of(values)}")
    # A set has no order of its own, and ids must not depend on the hash seed.
    return sorted(values, key=repr) if isinstance(values, set | frozenset) else list(values)


def as_field(value: object) -> ColumnExpr:
    """An expression, where a string is a column's name."""
    if isinstance(value, ColumnExpr):
        return value
    if isinstance(value, str):
        return col(value)
    if isinstance(value, NotAValue):
        raise value.refusal()
    raise DeclarationError(f"expected a field such as {print_field('name')}, not {kind_of(value)}")


def as_fields(values: object) -> tuple[ColumnExpr, ...]:
    """One field, or lists of them."""
    if isinstance(values, str | ColumnExpr | Mapping) or not isinstance(values, Iterable):
        return (as_field(values),)
    return tuple(field for value in value_list(values) for field in as_fields(value))


def output_name(expression: ColumnExpr) -> str:
    return expression.output_name or describe(expression.node)


def _constant(function: Function, parameter: Parameter, value: object) -> Expr:
    node = value_node(value)
    given = node.value if isinstance(node, Literal) else None
    if parameter.name in ("decimals", "fraction", "group", "place") and isinstance(
        given, UntypedText
    ):
        given = parse_number(given)
    if parameter.name == "decimals":
        valid = type(given) is int and abs(given) <= MAX_PRECISION
        wanted = f"a whole number from -{MAX_PRECISION} to {MAX_PRECISION}"
    elif parameter.name == "fraction":
        valid = isinstance(given, int | Decimal) and type(given) is not bool and 0 <= given <= 1
        wanted = "a number from 0 to 1"
    elif parameter.name == "group":
        valid, wanted = type(given) is int and given >= 0, "the number of a group, or 0 for all"
    elif parameter.name == "place":
        valid = type(given) is int and 0 < abs(given) < 10**9
        wanted = "a whole number: 1 for the first, or -1 for the last"
    elif parameter.choices:
        given = given.lower().removesuffix("s") if isinstance(given, str) else None
        valid, wanted = given in parameter.choices, f"one of {', '.join(parameter.choices)}"
    elif parameter.name == "layout" and isinstance(given, str):
        try:
            return Literal(layout_of(given).name)
        except DeclarationError as error:
            raise in_context(error, f"`layout` of {function.name}(): ") from None
    elif parameter.name == "span":
        valid, wanted = run_spans.parse_run_span(str(given)) is not None, run_spans.SPELLINGS
    elif parameter.name == "delimiter":
        valid, wanted = isinstance(given, str) and bool(given), "text that is not empty"
    else:
        valid, wanted = isinstance(given, str), "text"
    if not valid:
        raise DeclarationError(f"`{parameter.name}` of {function.name}() must be {wanted}")
    return Literal(given)


def _argument(function: Function, index: int, value: object) -> Expr:
    parameter = function.parameter(index)
    if parameter.takes is Takes.CONSTANT:
        return _constant(function, parameter, value)
    if index == 0 and (isinstance(value, str) or value is None):
        return as_field(value).node
    return value_node(value)


def _ordered_call(name: str, given: Mapping[str, object]) -> ColumnExpr:
    if type(given["order_by"]) is int:
        hint = f"for a distance, write rows={given['order_by']}" * ("rows" in given)
        raise DeclarationError(f"`order_by` of {name}() takes fields, not a number", hint=hint)
    fields = () if given["order_by"] is None else as_fields(given["order_by"])
    direction, rows = given["direction"], given.get("rows", 1)
    ways = [direction] * len(fields) if isinstance(direction, str) else value_list(direction)
    if not fields and direction != "asc":
        raise DeclarationError(f"`direction` of {name}() needs `order_by`")
    if len(ways) != len(fields) or not all(isinstance(w, str) and w in _WAYS for w in ways):
        raise DeclarationError(
            f'`direction` of {name}() must be "asc" or "desc", or one of them for each field'
        )
    rows = parse_number(rows) if isinstance(rows, UntypedText) else rows
    if type(rows) is not int or not 0 < rows < 2**31:
        raise DeclarationError(f"`rows` of {name}() must be a whole number from 1 to 2,147,483,647")
    value = _argument(FUNCTIONS[name], 0, given["value"]) if "value" in given else None
    order = tuple(SortKey(f.node, way == "desc") for f, way in zip(fields, ways, strict=True))
    return _within_limits(windows.OrderedCall(name, value, order, rows).node)


def _starts_with_unit(values: Sequence[object]) -> bool:
    """SQL names the unit first, as in `date_trunc("month", .at)`."""
    return isinstance(values[0], str) and not isinstance(values[-1], str)


def call_function(name: str, *values: object) -> ColumnExpr:
    """Call a row of the table. A string in first place names a column; later ones are text."""
    function = FUNCTIONS[name]
    if function.is_ordered:
        given = {each.name: each.default for each in function.parameters}
        return _ordered_call(name, given | dict(zip(given, values, strict=False)))
    if function.parameters and function.parameters[-1].choices and _starts_with_unit(values):
        values = (*values[1:], values[0])
    if name == "case" and len(values) % 2 == 0:
        values = (*values, None)
    arguments = [_argument(function, index, value) for index, value in enumerate(values)]
    if Trait.AGGREGATE in function.traits and any(map(has_aggregate, arguments)):
        raise DeclarationError(
            f"{name}() cannot take another aggregate",
            hint="say which rows the inner one is of, as in mean(.x).over(.shop) or .over()",
        )
    if name == "json_value":
        text, path = arguments
        assert isinstance(path, Literal)
        return _within_limits(paths.json_path(text, str(path.value)))
    if Trait.AGGREGATE in function.traits and paths.elements_in(*arguments):
        return apply("of_elements", Call(name, tuple(arguments)))
    if name == "last_run" and (last_runs(*arguments) or not has_aggregate(arguments[0])):
        raise DeclarationError("last_run() takes an aggregate, such as row_count() or sum(.total)")
    return apply(name, *arguments)


def _signature(function: Function) -> inspect.Signature:
    def declared(parameter: Parameter) -> inspect.Parameter:
        if Trait.VARIADIC in function.traits and parameter is function.parameters[-1]:
            return inspect.Parameter(parameter.name, inspect.Parameter.VAR_POSITIONAL)
        default = parameter.default if parameter.optional else inspect.Parameter.empty
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        return inspect.Parameter(parameter.name, kind, default=default)

    parameters = [declared(parameter) for parameter in function.parameters]
    if function.name == "case":
        parameters.append(
            inspect.Parameter("otherwise", inspect.Parameter.KEYWORD_ONLY, default=None)
        )
    return inspect.Signature(parameters)


def _callable(function: Function) -> Callable[..., ColumnExpr]:
    signature = _signature(function)

    def build(*args: object, **kwargs: object) -> ColumnExpr:
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise DeclarationError(f"{function.name}{signature}: {error}") from None
        bound.apply_defaults()
        values = list(bound.args)
        if (otherwise := bound.kwargs.get("otherwise")) is not None:
            if len(values) % 2:
                raise DeclarationError("case() has a condition with no value after it")
            values.append(otherwise)
        if values and values[-1] is None and function.parameters[-1].optional:
            values.pop()
        return call_function(function.name, *values)

    build.__name__ = build.__qualname__ = function.name
    build.__module__ = "incql.functions"
    build.__doc__ = function.summary
    build.__signature__ = signature  # type: ignore[attr-defined]
    return build


PUBLIC_FUNCTIONS = {name: _callable(row) for name, row in FUNCTIONS.items() if row.summary}
