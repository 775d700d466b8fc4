"""The values that a suite takes when it runs: `{"$PARAMETER": "name"}`."""

from __future__ import annotations

import ast
import json
import operator
from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal
from typing import Any

from incql.frame.column import call_function
from incql.importers.entries import Entry, no_counterpart
from incql.importers.python_text import parsed
from incql.importers.rule_file import RuleFile
from incql.ir.printing import shortened

_MARK = "$PARAMETER"
_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}


class Parameters:
    """`stored` are the values that the suite holds. `--param` replaces them."""

    def __init__(self, file: RuleFile, stored: Mapping[str, object]) -> None:
        self._file, self._stored = file, stored

    def filled(self, given: Entry) -> Entry:
        marked = {k: v for k, v in given.value.items() if isinstance(v, Mapping) and _MARK in v}
        if not marked:
            return given
        values = {key: self._marked(each) for key, each in marked.items()}
        return Entry({**given.value, **values}, given.line)

    def _marked(self, marked: Mapping[str, object]) -> object:
        text = str(marked[_MARK])
        tree = None if text in self._stored or text.isidentifier() else parsed(text)
        if tree is None:
            return self._named(text, marked.get(f"{_MARK}.{text}"))
        try:
            return self._computed(tree)
        except (TypeError, ArithmeticError):
            raise no_counterpart(f"the parameter `{shortened(text)}`") from None

    def _named(self, name: str, default: object = None) -> object:
        stored = self._stored.get(name, default)
        value = self._file.parameter(name, stored)
        if value is stored or not isinstance(value, str):
            return Decimal(repr(value)) if isinstance(value, float) else value
        try:
            return json.loads(value, parse_float=Decimal)
        except (ValueError, ArithmeticError, RecursionError):
            return str(value)

    def _number(self, node: ast.expr) -> Any:
        """Or a time. Text and lists are refused, which `*` would repeat without limit."""
        value = self._computed(node)
        if isinstance(value, str | list):
            raise TypeError
        return Decimal(value) if isinstance(value, int) else value

    def _computed(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as value):
                return Decimal(repr(value))
            case ast.Name(name):
                return self._named(name)
            case ast.UnaryOp(ast.USub(), operand):
                return -self._number(operand)
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](self._number(left), self._number(right))
            case ast.Call(ast.Name("trunc"), [value], []):
                return int(self._number(value))
            case ast.Call(ast.Name("now"), [], []):
                return call_function("now")
            case ast.Call(ast.Name("timedelta"), [], units):
                return timedelta(**{str(u.arg): float(self._number(u.value)) for u in units})
        raise TypeError
