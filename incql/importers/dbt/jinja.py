"""The Jinja that can be resolved by reading it: `ref`, `source`, variables and their logic.

Nothing is rendered or run. An expression is parsed, and only the forms below have a value.
"""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from attrs import frozen

from incql.importers.python_text import parsed
from incql.ir import literals
from incql.ir.errors import UnsupportedError
from incql.ir.printing import shortened

_MARK = re.compile(r"\{[{%#]")
_BARE_CALL = re.compile(r"\s*(?:env_var|ref|var|source|doc)\s*\(.+\)\s*")
_CONSTANTS = {"true": True, "false": False, "none": None}
_COMPARISONS: dict[type[ast.cmpop], Callable[[Any, Any], object]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
# Given a name, and the default where the file states one.
Variables = Callable[..., object]


@frozen
class Reference:
    """What `ref()` or `source()` names."""

    name: str
    source: str | None = None
    package: str | None = None
    version: str | None = None


def has_jinja(text: str) -> bool:
    return _MARK.search(text) is not None


def typed(value: object) -> object:
    """Text that spells a truth value or a number, as that."""
    if not isinstance(value, str):
        return value
    number = literals.parse_number(value)
    return _CONSTANTS.get(value.lower(), value if number is None else number)


def resolved(value: Any, variables: Variables) -> Any:
    """The value with every text in it resolved. A text that is one expression has its type."""
    if isinstance(value, Mapping):
        return {key: resolved(each, variables) for key, each in value.items()}
    if isinstance(value, list):
        return [resolved(each, variables) for each in value]
    if not isinstance(value, str):
        return value
    # Jinja drops the last line end of every text, such as that of a pattern in a `|` block.
    text = f"{{{{{value}}}}}" if _BARE_CALL.fullmatch(value) else value.removesuffix("\n")
    if not has_jinja(text):
        return text
    try:
        return _filled(text, variables)
    except (ValueError, TypeError, RecursionError):
        said = shortened(" ".join(value.split()), 80)
        raise UnsupportedError(f"the Jinja `{said}` is not resolved") from None


def _filled(text: str, variables: Variables) -> object:
    first, *others = text.split("{{")
    parts: list[object] = [first]
    for each in others:
        expression, after = each.split("}}", 1)
        if expression.startswith("-"):
            parts[-1], expression = str(parts[-1]).rstrip(), expression[1:]
        if expression.endswith("-"):
            after, expression = after.lstrip(), expression[:-1]
        parts += [_value(parsed(f"({expression})"), variables), after]
    between = "".join(map(str, parts[::2]))
    if len(others) == 1 and not between.strip():
        return parts[1]
    if has_jinja(between) or any(isinstance(part, Reference) for part in parts):
        raise ValueError
    return "".join(map(str, parts))


def _value(node: ast.expr | None, variables: Variables) -> Any:
    def of(part: ast.expr) -> Any:
        return _value(part, variables)

    match node:
        case ast.Constant(float(number)):
            return Decimal(repr(number))
        case ast.Constant(str() | int() | None as constant):
            return constant
        case ast.Name(name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.List(items) | ast.Tuple(items):
            return list(map(of, items))
        case ast.Attribute(ast.Name("target"), name):
            return variables(f"target.{name}")
        case ast.UnaryOp(ast.Not(), operand):
            return not of(operand)
        case ast.UnaryOp(ast.USub(), operand):
            return -of(operand)
        case ast.BoolOp(joint, [*operands, last]):
            for each in map(of, operands):
                if bool(each) == isinstance(joint, ast.Or):
                    return each
            return of(last)
        case ast.IfExp(test, then, otherwise):
            return of(then if of(test) else otherwise)
        case ast.Compare(left, [test], [right]) if type(test) in _COMPARISONS:
            return _COMPARISONS[type(test)](of(left), of(right))
        case ast.BinOp(left, ast.BitOr(), ast.Name("as_bool" | "as_number" | "as_native")):
            return typed(of(left))
        case ast.Call(ast.Name(name), arguments, keywords):
            named = {str(each.arg): of(each.value) for each in keywords}
            return _called(name, list(map(of, arguments)), named, variables)
    raise ValueError


def _called(name: str, given: list[Any], named: dict[str, Any], variables: Variables) -> object:
    match name, given:
        case "var" | "env_var", [str(variable), *default] if named.keys() <= {"default"}:
            return variables(variable, *default, *named.values())
        case "ref", [*package, str(model)] if named.keys() <= {"v", "version"}:
            version = next(map(str, named.values()), None)
            return Reference(model, package=next(iter(package), None), version=version)
        case "source", [str(source), str(table)]:
            return Reference(table, source)
        case "get_where_subquery", [Reference() as reference]:
            return reference
    raise ValueError
