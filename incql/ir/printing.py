"""The printed form of an expression, which a script parses back to an equal one."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from incql.ir.expressions import (
    Call,
    Cast,
    Column,
    Constants,
    Expr,
    KeptConstants,
    Literal,
    OverElements,
    Variable,
    Window,
)
from incql.ir.functions import ARITHMETIC, COMPARISONS, FUNCTIONS, Takes
from incql.ir.lists import plain_type
from incql.ir.literals import format_duration
from incql.ir.paths import STEPS, takes_dotted_field
from incql.ir.selectors import Selector
from incql.ir.types import Scalar
from incql.ir.windows import OrderedCall

_OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _ATOM = range(8)
_INFIX = {
    "or": ("or", _OR),
    "and": ("and", _AND),
    **{name: (symbol, _COMPARISON) for name, symbol in COMPARISONS.items()},
    **{name: (sign, _SUM if sign in "+-" else _PRODUCT) for name, sign in ARITHMETIC.items()},
}
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_WORD = re.compile(r"[^\W\d]\w*")


def _is_bare(text: str) -> bool:
    return text.isprintable() and '"' not in text and "\\" not in text


def quote(text: str) -> str:
    if _is_bare(text):
        return f'"{text}"'

    def escaped(character: str) -> str:
        if character.isprintable() or ord(character) > 0xFFFF:
            return character
        return f"\\u{ord(character):04x}"

    return '"' + "".join(_ESCAPES.get(c) or escaped(c) for c in text) + '"'


def print_field(name: str) -> str:
    return f".{name}" if _WORD.fullmatch(name) else f".{quote(name)}"


def print_value(value: Scalar) -> str:
    match value:
        case bool():
            return "true" if value else "false"
        case str():
            return quote(value)
        case Decimal():
            return f"{value:f}"
        case float() if not math.isfinite(value):
            return f'float("{value}")'
        case datetime():
            return f'datetime("{value.isoformat()}")'
        case date():
            return f'date("{value.isoformat()}")'
        case time():
            return f'time("{value.isoformat()}")'
        case timedelta():
            return f'duration("{format_duration(value)}")'
        case _:
            return str(value)


def print_values(values: Sequence[Any]) -> str:
    """With commas between them."""
    kind = plain_type(values)
    if kind is str and _is_bare("".join(values)):
        return '"' + '", "'.join(values) + '"'
    return ", ".join(map(str if kind is int else print_value, values))


def print_expression(expression: Expr) -> str:
    return _print(expression)[0]


def _at_least(expression: Expr, level: int) -> str:
    text, own_level = _print(expression)
    return text if own_level >= level else f"({text})"


def _lifted(expression: Expr, level: int) -> str:
    """An operand that must not be read as a plain value, which a script would compute with."""
    if isinstance(expression, Literal):
        return f"lit({print_value(expression.value)})"
    return _at_least(expression, level)


def _print(expression: Expr) -> tuple[str, int]:
    match expression:
        case Selector():
            return expression.name, _ATOM
        case Column(name):
            return print_field(name), _ATOM
        case Literal(is_data=True):
            return "…", _ATOM
        case Literal(value):
            text = print_value(value)
            return text, _SIGN if text.startswith("-") else _ATOM
        case Constants(values):
            return print_values(values), _ATOM
        case KeptConstants(table):
            return f"the values in {table}", _ATOM
        case Cast(operand, target):
            return f"cast({print_expression(operand)}, {target})", _ATOM
        case Variable(name):
            return name, _ATOM
        case OverElements(call):
            return f"{print_expression(call)} over elements", _ATOM
        case Window(call):
            return f"{print_expression(call)} over rows", _ATOM
        case Call(function, arguments):
            return _print_call(function, arguments)
    raise TypeError(expression)


def _print_call(function: str, arguments: tuple[Expr, ...]) -> tuple[str, int]:
    if function == "months":
        return f'duration("{print_expression(arguments[0])}mo")', _ATOM
    if function == "one_step_on":
        return _print_call("add", arguments)
    if function in (*STEPS, "over", "of_elements"):
        return _print_suffix(function, *arguments), _ATOM
    if function in FUNCTIONS and FUNCTIONS[function].is_ordered:
        return _print_ordered(OrderedCall.of(Call(function, arguments))), _ATOM
    if function in _INFIX:
        symbol, level = _INFIX[function]
        first, *rest = arguments
        first_level = level if level in (_SUM, _PRODUCT) else level + 1
        show_first = _lifted if isinstance(rest[0], Literal) else _at_least
        parts = [show_first(first, first_level), *(_at_least(a, level + 1) for a in rest)]
        return f" {symbol} ".join(parts), level
    if function == "negate":
        return "-" + _lifted(arguments[0], _ATOM), _SIGN
    if function in ("in", "is_null"):
        return _print_test(function, arguments, negated=False)
    if function == "not":
        [inner] = arguments
        if isinstance(inner, Call) and inner.function in ("in", "is_null"):
            return _print_test(inner.function, inner.arguments, negated=True)
        return "not " + _lifted(inner, _NOT), _NOT
    printed = [print_expression(argument) for argument in arguments]
    if arguments and function in FUNCTIONS and FUNCTIONS[function].parameters:
        first = arguments[0]
        names_column = FUNCTIONS[function].parameters[0].takes is not Takes.VALUE
        if names_column and isinstance(first, Literal) and isinstance(first.value, str):
            printed[0] = _lifted(first, _OR)
    return f"{function}({', '.join(printed)})", _ATOM


def _print_suffix(function: str, value: Expr, *rest: Expr) -> str:
    subject, given = _lifted(value, _ATOM), ", ".join(map(print_expression, rest))
    if function == "member":
        [name] = rest
        assert isinstance(name, Literal)
        is_dotted = takes_dotted_field(value)
        return subject + (print_field(str(name.value)) if is_dotted else f".field({given})")
    return subject + {"over": f".over({given})", "of_elements": ""}.get(function, f"[{given}]")


def _print_ordered(asked: OrderedCall) -> str:
    def one_or_list(texts: list[str]) -> str:
        return texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"

    given = [] if asked.value is None else [_lifted(asked.value, _OR)]
    if asked.order:
        given.append("order_by=" + one_or_list([_lifted(key.value, _OR) for key in asked.order]))
    if any(key.descending for key in asked.order):
        ways = [quote("desc" if key.descending else "asc") for key in asked.order]
        given.append("direction=" + one_or_list(ways))
    if asked.rows != 1:
        given.append(f"rows={asked.rows}")
    return f"{asked.function}({', '.join(given)})"


def _print_test(function: str, arguments: tuple[Expr, ...], *, negated: bool) -> tuple[str, int]:
    subject = _lifted(arguments[0], _SUM)
    if function == "is_null":
        return f"{subject} is {'not ' if negated else ''}null", _COMPARISON
    values = ", ".join(map(print_expression, arguments[1:]))
    return f"{subject} {'not in' if negated else 'in'} [{values}]", _COMPARISON


def describe(expression: Expr) -> str:
    """A column's bare name, or the printed form of anything else."""
    return expression.name if isinstance(expression, Column) else print_expression(expression)


def shortened(text: str, length: int = 120) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def with_article(type_name: str) -> str:
    return f"an {type_name}" if type_name == "integer" else f"a {type_name}"


def empty_range(low: Scalar, high: Scalar) -> str:
    return (
        f"no value lies between the minimum {print_value(low)} and the maximum {print_value(high)}"
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
