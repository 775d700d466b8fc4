"""The arguments of checks as JSON values, and back.

What JSON lacks is a map of one key: `{"expression": ".a + 1"}`, `{"relation": "customers"}`,
and `{"map": {…}}` around a map that would look like one of those.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from incql.checks.arguments import Normalizer, Pairs, print_argument, relation, structure
from incql.frame.column import ColumnExpr, kind_of, value_list
from incql.frame.lazy import LazyFrame
from incql.importers.placed import Numeral
from incql.ir import literals
from incql.ir.errors import DeclarationError, IncqlError
from incql.ir.expressions import Column, Literal
from incql.ir.limits import MAX_NESTING
from incql.ir.relations import Scan
from incql.ir.sources import NamedRelation
from incql.storage.expressions import expression_text, value_of

# `__decimal__` is how DQX writes an exact number.
_TAGS = ("expression", "relation", "map", "__decimal__")


def relation_name(frame: LazyFrame) -> str:
    plan = frame.plan
    if isinstance(plan, Scan) and isinstance(plan.source, NamedRelation):
        return plan.source.name
    if isinstance(plan, Scan) and frame.name is not None:
        return frame.name
    fault = (
        'has none: name it, as in `frame.named("customers")`, or write "customers" in its place'
        if isinstance(plan, Scan)
        else 'is derived, so its steps would be lost: write a name, as "customers", in its place'
    )
    raise DeclarationError(
        f"another relation is stored by its name, and this one {fault}. Bind the name when the "
        'checks run, with `relations={"customers": frame}` or `--data customers=PATH`'
    )


def _is_tag(value: Mapping[str, Any]) -> bool:
    return len(value) == 1 and next(iter(value)) in _TAGS


def encoded(value: Any) -> Any:
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, ColumnExpr):
        text = expression_text(value.node)
        return {"expression": f"lit({text})" if isinstance(value.node, Literal) else text}
    if isinstance(value, LazyFrame):
        return {"relation": relation_name(value)}
    if isinstance(value, Pairs):
        entries = {key: encoded(item) for key, item in value}
        return {"map": entries} if _is_tag(entries) else entries
    if isinstance(value, tuple):
        return [encoded(item) for item in value]
    if isinstance(value, literals.Hours):
        return {"expression": print_argument(value, relation_name)}
    constant = literals.scalar(value)
    if isinstance(constant, Decimal) and Decimal(repr(float(constant))) == constant:
        return float(constant)
    if type(constant) in (str, int):
        return constant
    return {"expression": expression_text(Literal(constant))}


def _by_name(value: Any) -> str | None:
    if isinstance(value, LazyFrame):
        return relation_name(value)
    is_column = isinstance(value, ColumnExpr) and isinstance(value.node, Column)
    return value.node.name if is_column else None


def encoded_argument(value: Any, normalize: Normalizer) -> Any:
    """The shortest form that the parameter reads back: a column or relation by its bare name."""
    forms: list[Any]
    if type(value) is tuple:
        items = [_by_name(item) or encoded(item) for item in value]
        has_name = any(isinstance(item, ColumnExpr | LazyFrame) for item in value)
        if not has_name:
            return items
        forms = [items[0], items] if len(items) == 1 else [items]
    else:
        forms = [] if (name := _by_name(value)) is None else [name]
    for form in forms:
        try:
            again = normalize(decoded(form))
        except IncqlError:
            continue
        if structure(again) == structure(value) or isinstance(again, LazyFrame):
            return form
    return encoded(value)


def decoded(value: Any) -> Any:
    if isinstance(value, list):
        return [decoded(item) for item in value]
    if not isinstance(value, dict):
        return value
    if _is_tag(value):
        [(tag, inner)] = value.items()
        if not isinstance(inner, dict if tag == "map" else str):
            wanted = "a map" if tag == "map" else "text"
            raise DeclarationError(f"`{tag}` must be {wanted}, not {kind_of(inner)}")
        if isinstance(inner, str):
            return relation(inner) if tag == "relation" else value_of(inner)
        value = inner
    return {key: decoded(item) for key, item in value.items()}


def json_value(value: Any, depth: int = 0) -> Any:
    """A copy of what a caller or a file gave that holds only JSON values."""
    if type(value) in (int, bool) or value is None:
        return value
    if type(value) is str and value.isprintable():
        return value
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, str):
        return literals.scalar(str.__str__(value))
    if depth > MAX_NESTING:
        raise DeclarationError(f"lists and maps may nest {MAX_NESTING} levels deep at most")
    if isinstance(value, Mapping):
        if not all(isinstance(key, str) for key in value):
            raise DeclarationError("the keys of a map must be text")
        return {json_value(key): json_value(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [json_value(item, depth + 1) for item in value_list(value)]
    return encoded(value)


def number_or_text(numeral: Numeral, normalize: Normalizer) -> Any:
    """A numeral is a number for a parameter that takes one, and otherwise its text."""
    try:
        number = literals.parse_number(numeral)
        normalize(number)
    except IncqlError:
        return str(numeral)
    return number
