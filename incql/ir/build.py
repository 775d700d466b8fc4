"""Shorthand for bound expressions, which folds away constant conditions."""

from __future__ import annotations

from collections.abc import Sequence

from incql.ir import types
from incql.ir.expressions import (
    Call,
    Cast,
    Constants,
    Expr,
    KeptConstants,
    Literal,
    OverElements,
    calls,
)
from incql.ir.functions import Trait
from incql.ir.types import Kind, Scalar

TRUE = Literal(True)
FALSE = Literal(False)
NULL = Literal(None)
NAN = Literal(float("nan"))
NO_TEXT = Cast(NULL, types.TEXT)
NO_POSITION = Cast(NULL, types.INTEGER)
_CHAIN = 50


def call(function: str, *arguments: Expr | Scalar) -> Call:
    return Call(function, tuple(a if isinstance(a, Expr) else Literal(a) for a in arguments))


def _joined(function: str, neutral: Expr, deciding: Expr, terms: tuple[Expr, ...]) -> Expr:
    kept = dict.fromkeys(term for term in terms if term != neutral)
    if deciding in kept:
        return deciding
    if len(kept) <= 1:
        return next(iter(kept), neutral)
    return Call(function, tuple(kept))


def all_of(*terms: Expr) -> Expr:
    return _joined("and", TRUE, FALSE, terms)


def any_of(*terms: Expr) -> Expr:
    return _joined("or", FALSE, TRUE, terms)


def negated(condition: Expr) -> Expr:
    if isinstance(condition, Literal):
        return NULL if condition.value is None else Literal(not condition.value)
    if isinstance(condition, Call) and condition.function == "not":
        return condition.arguments[0]
    return call("not", condition)


def never_null(value: Expr) -> bool:
    if isinstance(value, Literal):
        return value.value is not None
    if isinstance(value, Constants | KeptConstants):
        return True
    if not isinstance(value, Call):
        return False
    if value.function in ("and", "or", "not"):
        return all(map(never_null, value.arguments))
    if value.function == "coalesce":
        return never_null(value.arguments[-1])
    return calls(value, Trait.NEVER_NULL)


def may_raise(node: Expr) -> bool:
    if isinstance(node, Cast):
        return not node.or_null and node.type.kind is not Kind.TEXT
    return isinstance(node, OverElements) or calls(node, Trait.RAISES)


def is_null(value: Expr) -> Expr:
    if value == NULL:
        return TRUE
    return FALSE if never_null(value) else call("is_null", value)


def is_present(value: Expr) -> Expr:
    return negated(is_null(value))


def is_true(condition: Expr) -> Expr:
    """The condition, with unknown settled as false."""
    return condition if never_null(condition) else call("coalesce", condition, FALSE)


def case(*branches: tuple[Expr, Expr], otherwise: Expr = NULL) -> Expr:
    arguments: list[Expr] = []
    for condition, value in branches:
        if condition == TRUE:
            otherwise = value
            break
        if condition not in (FALSE, NULL):
            arguments += (condition, value)
    return call("case", *arguments, otherwise) if arguments else otherwise


def when(condition: Expr, value: Expr, otherwise: Expr = NULL) -> Expr:
    return case((condition, value), otherwise=otherwise)


def count_where(condition: Expr) -> Expr:
    """An aggregate: the rows where the condition is true, and 0 over no rows."""
    if condition == TRUE:
        return call("count")
    if condition in (FALSE, NULL):
        return Literal(0)
    # Not FILTER (WHERE …), which DuckDB runs a hundred times slower in a wide select list.
    return call("count", when(condition, Literal(1)))


def total(value: Expr) -> Expr:
    """An aggregate: the sum of counts, and 0 over no rows."""
    return call("total", value)


def concatenated(texts: Sequence[Expr]) -> Expr:
    """The texts end to end, in chains that are short enough for every engine."""
    if not texts:
        return Literal("")
    if len(texts) <= _CHAIN:
        return call("concat", *texts)
    return concatenated(
        [call("concat", *texts[i : i + _CHAIN]) for i in range(0, len(texts), _CHAIN)]
    )
