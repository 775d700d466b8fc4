"""Shorthand for sqlglot nodes. Hand-built nodes get no parentheses, so these add them."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from sqlglot import exp

Node = exp.Expr
Builder = Callable[..., Node]

_SELF_CONTAINED = (exp.Column, exp.Anonymous, exp.Paren, exp.Case, exp.Cast, exp.Null, exp.Boolean)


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
