"""Numbers and strings as a script spells them, and operators on plain values."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from decimal import Context, Decimal, Inexact, InvalidOperation, localcontext
from typing import Any

from lark import Token

from incql.frame.column import ColumnExpr, combine, operand
from incql.ir import literals
from incql.ir.errors import DeclarationError
from incql.ir.expressions import UntypedText
from incql.ir.limits import MAX_SCRIPT_BYTES

_DIGITS = "[0-9]+(?:_[0-9]+)*"
_NUMBER = re.compile(rf"{_DIGITS}(\.{_DIGITS})?([eE][+-]?[0-9]{{1,4}})?")
_ESCAPE = re.compile(r"""\\(?:u([0-9A-Fa-f]{4})|([\\"'nrt]))""")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t"}
_OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "modulo": operator.mod,
}


def read_number(text: str) -> object:
    match = _NUMBER.fullmatch(text)
    if match is None:
        raise DeclarationError(
            f'`{text[:40]}` is not a number; a span of time is a string, as in "2h"'
        )
    number = literals.scalar(Decimal(text))
    assert isinstance(number, Decimal)
    return number if match[1] or match[2] else int(number)


def read_string(text: str) -> str:
    if text[0] == "r":
        return str(literals.scalar(text[2:-1]))
    escaped = _ESCAPE.sub(
        lambda m: chr(int(m[1], 16)) if m[1] else _CONTROLS.get(m[2], m[2]), text[1:-1]
    )
    # Two escapes may spell the halves of one character.
    paired = escaped.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
    return str(literals.scalar(paired))


def word_or_string(token: Token) -> str:
    return read_string(token) if token.type == "STRING" else str(token)


def as_plain_number(value: object) -> int | Decimal | None:
    number = literals.parse_number(value) if isinstance(value, UntypedText) else value
    return number if isinstance(number, int | Decimal) and not isinstance(number, bool) else None


def calculate(operation: str, left: object, right: object) -> object:
    """Two plain numbers give a number, where that is exact; anything else gives an expression."""
    a, b = as_plain_number(left), as_plain_number(right)
    if a is None or b is None:
        if operation == "add" and isinstance(left, str) and isinstance(right, str):
            if len(left) + len(right) > MAX_SCRIPT_BYTES:
                raise DeclarationError(
                    f"text may have {MAX_SCRIPT_BYTES:,} characters at most", code="limit.terms"
                )
            return str(left) + str(right)
        return combine(operation, left, right)
    with localcontext(Context(prec=1_000, traps=[Inexact, InvalidOperation])):
        try:
            result = _OPERATIONS[operation](Decimal(a), Decimal(b))
        except (Inexact, InvalidOperation):
            result = None
    if result is None or not result.is_finite():
        return combine(operation, a, b)
    is_integer = isinstance(a, int) and isinstance(b, int) and operation != "divide"
    return literals.scalar(int(result) if is_integer else result)


def negative(value: object) -> object:
    number = as_plain_number(value)
    if number is not None:
        return literals.scalar(-number if isinstance(number, int) else number.copy_negate())
    return -value if isinstance(value, float) else -ColumnExpr(operand(value))
