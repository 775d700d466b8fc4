"""Shorthand for sqlglot nodes. Hand-built nodes get no parentheses, so these add them."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import reduce

from sqlglot import exp

from incql.ir.types import DataType, Kind

Node = exp.Expr
Builder = Callable[..., Node]

_SELF_CONTAINED = (
    exp.Column,
    exp.Identifier,
    exp.Anonymous,
    exp.Paren,
    exp.Case,
    exp.Cast,
    exp.Null,
    exp.Boolean,
)


def grouped(node: Node) -> Node:
    is_plain_literal = isinstance(node, exp.Literal) and (node.is_string or node.this[0] != "-")
    return node if is_plain_literal or isinstance(node, _SELF_CONTAINED) else exp.Paren(this=node)


def identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=True)


def string(text: str) -> Node:
    return exp.Literal(this=text, is_string=True)


def number(digits: object) -> Node:
    return exp.Literal(this=str(digits), is_string=False)


def keyword(text: str) -> Node:
    """SQL of our own, never a user's."""
    return exp.Var(this=text)


def invoke(name: str, *arguments: Node) -> Node:
    """A function by the engine's own name, which sqlglot then leaves alone."""
    return exp.Anonymous(this=name, expressions=list(arguments))


def function(name: str) -> Builder:
    return lambda *arguments: invoke(name, *arguments)


def infix(operator: type[exp.Binary]) -> Builder:
    def build(*operands: Node) -> Node:
        first, *rest = map(grouped, operands)
        return reduce(lambda left, right: operator(this=left, expression=right), rest, first)

    return build


def cast(node: Node, type_name: str, *, or_null: bool = False) -> Node:
    target = exp.DataType(this=exp.DType.USERDEFINED, kind=type_name)
    return (
        exp.TryCast(this=node, to=target, safe=True) if or_null else exp.Cast(this=node, to=target)
    )


def case(*arguments: Node) -> Node:
    """Conditions and values in turn, then the value for none of them."""
    *pairs, default = arguments
    branches = [exp.If(this=c, true=v) for c, v in zip(pairs[::2], pairs[1::2], strict=True)]
    return exp.Case(ifs=branches, default=None if isinstance(default, exp.Null) else default)


def named_argument(name: str, value: Node) -> Node:
    return exp.EQ(this=keyword(name), expression=value)


def template(sql: str) -> Builder:
    """SQL of our own, in which `#0`, `#1` and so on stand for the arguments."""
    pieces = re.split(r"#([0-9])", sql)

    def build(*arguments: Node) -> Node:
        parts = [
            grouped(arguments[int(piece)]) if index % 2 else keyword(piece.strip())
            for index, piece in enumerate(pieces)
            if piece.strip()
        ]
        return exp.Paren(this=_in_a_row(parts))

    return build


def _in_a_row(parts: list[Node]) -> Node:
    """sqlglot writes an introducer as its two halves with a space between them."""
    half = len(parts) // 2
    if not half:
        return parts[0]
    return exp.Introducer(this=_in_a_row(parts[:half]), expression=_in_a_row(parts[half:]))


def type_of(node: Node) -> DataType | None:
    """The type of a rendered expression, if the dialect asks for types and it is known."""
    found: DataType | None = node.meta.get("type")
    return found


def typed(node: Node, of: DataType | None) -> Node:
    if of is not None:
        node.meta["type"] = of
    return node


def kind_of(node: Node) -> Kind | None:
    of = type_of(node)
    return None if of is None else of.kind
