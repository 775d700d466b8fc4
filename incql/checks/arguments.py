"""The arguments of checks: how each sort is validated, frozen, compared and printed.

A definition annotates each parameter with one of the aliases here. The function in the
annotation turns what the user gave into the one form that the assertion keeps. The stubs tell
what the user may give from that form, or from a text in the annotation.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Mapping
from datetime import timedelta
from decimal import Decimal
from functools import wraps
from typing import Annotated, Any

from incql.frame.column import (
    ColumnExpr,
    as_field,
    as_fields,
    call_function,
    column_name,
    kind_of,
    operand,
    value_list,
    value_node,
)
from incql.frame.lazy import LazyFrame, as_frame
from incql.frame.step_arguments import per_row
from incql.ir import literals
from incql.ir.errors import DeclarationError, without_hint
from incql.ir.expressions import Call, Literal, UntypedText, has_aggregate
from incql.ir.lists import as_plain, leaves, plain_type
from incql.ir.names import did_you_mean
from incql.ir.printing import describe, print_expression, print_value, print_values, quote
from incql.ir.relations import Scan
from incql.ir.sources import NamedRelation
from incql.ir.stored_types import EITHER_TYPE, stored_type_name
from incql.ir.types import MAX_PRECISION, TYPE_NAMES, Scalar

Normalizer = Callable[[Any], Any]


class Pairs(tuple[tuple[str, Any], ...]):
    """A map that hashes."""

    __slots__ = ()


def frozen_value(value: object) -> Any:
    """Any argument in a form that hashes."""
    if isinstance(value, ColumnExpr | LazyFrame):
        return value
    if isinstance(value, Mapping | Pairs):
        return Pairs((column_name(k), frozen_value(v)) for k, v in dict(value).items())
    if isinstance(value, list | tuple | set | frozenset | range):
        return tuple(map(frozen_value, value_list(value)))
    node = value_node(value)
    assert isinstance(node, Literal)
    return node.value


def expressions_of(value: object) -> Iterator[ColumnExpr]:
    """The expressions in a frozen argument, or in nested tuples of such."""
    return (each for each in leaves(value) if isinstance(each, ColumnExpr))


def structure(value: object) -> Hashable:
    """What equality and hashing see of a frozen argument."""
    if isinstance(value, ColumnExpr):
        return value.node
    if isinstance(value, tuple):
        return tuple(map(repr if plain_type(value) else structure, value))
    return value if isinstance(value, LazyFrame) else repr(value)


def print_argument(value: Any, relation: Callable[[LazyFrame], str]) -> str:
    if isinstance(value, ColumnExpr):
        return print_expression(value.node)
    if isinstance(value, LazyFrame):
        return relation(value)
    if isinstance(value, Pairs):
        return "{" + ", ".join(f"{quote(k)}: {print_argument(v, relation)}" for k, v in value) + "}"
    if isinstance(value, tuple):
        if plain_type(value):
            return f"[{print_values(value)}]"
        return "[" + ", ".join(print_argument(item, relation) for item in value) + "]"
    if isinstance(value, literals.Hours):
        return f'duration("{value.days * 24}h")'
    return print_value(value)


def optional(normalize: Normalizer) -> Normalizer:
    return wraps(normalize)(lambda value: None if value is None else normalize(value))


def _given(value: object) -> str:
    is_plain = isinstance(value, str | int | float | Decimal)
    return print_value(literals.scalar(value)) if is_plain else kind_of(value)


def _number(value: object, wanted: str, low: int, high: float) -> int | Decimal:
    number = literals.parse_number(value) if isinstance(value, UntypedText) else frozen_value(value)
    is_number = isinstance(number, int | Decimal) and not isinstance(number, bool)
    if not is_number or not isinstance(number, int | Decimal) or not low <= number <= high:
        raise DeclarationError(f"must be {wanted}, not {_given(value)}", status=421)
    return number


def count(value: object) -> int:
    number = _number(value, "a whole number, 0 or more", 0, 2**63 - 1)
    if number != int(number):
        raise DeclarationError(f"must be a whole number, not {_given(value)}", status=421)
    return int(number)


def _as_decimal(number: int | Decimal) -> Any:
    return literals.scalar(Decimal(number))


def rate(value: object) -> Any:
    return _as_decimal(_number(value, "a rate from 0 to 1", 0, 1))


def percent(value: object) -> Any:
    return _as_decimal(_number(value, "a percentage from 0 to 100", 0, 100))


def margin(value: object) -> Any:
    return _as_decimal(_number(value, "a finite number, 0 or more", 0, math.inf))


def decimal_places(value: object) -> int:
    try:
        places = count(value)
    except DeclarationError:
        places = None
    if places is None or places > MAX_PRECISION:
        raise DeclarationError(
            f"must be a whole number from 0 to {MAX_PRECISION}, not {_given(value)}", status=408
        )
    return places


def flag(value: object) -> bool:
    given = literals.parse_boolean(value) if isinstance(value, UntypedText) else frozen_value(value)
    if not isinstance(given, bool):
        raise DeclarationError(f"must be true or false, not {_given(value)}")
    return given


def text(value: object) -> str:
    if not isinstance(value, str):
        raise DeclarationError(f"must be text, not {kind_of(value)}")
    return column_name(value)


def label(value: object) -> str:
    if not (given := text(value)).strip():
        raise DeclarationError("must not be blank")
    return given


def choice(*options: str) -> Normalizer:
    def normalize(value: object) -> str:
        if isinstance(value, str) and value in options:
            return str(value)
        hint = did_you_mean(value, options) if isinstance(value, str) else ""
        listed = ", ".join(map(quote, options))
        raise DeclarationError(
            f"must be one of {listed}, not {_given(value)}", hint=hint, status=420
        )

    # The stubs spell them as a Literal.
    normalize.options = options  # type: ignore[attr-defined]
    return normalize


def row_field(value: object) -> ColumnExpr:
    return ColumnExpr(per_row(as_field(value).node, "this check"))


def key_fields(values: object) -> tuple[ColumnExpr, ...]:
    fields = tuple(map(row_field, as_fields(values)))
    if not fields:
        raise DeclarationError("needs at least one field", status=440)
    seen = set()
    for node in (field.node for field in fields):
        if node in seen:
            raise DeclarationError(f"names `{describe(node)}` twice", status=442)
        seen.add(node)
    return fields


def aggregate(value: object) -> ColumnExpr:
    if not isinstance(value, ColumnExpr) or not has_aggregate(value.node):
        raise DeclarationError("must be an aggregate, such as sum(.total)")
    return ColumnExpr(value.node)


def field_or_aggregate(value: object) -> ColumnExpr:
    return ColumnExpr(as_field(value).node)


def bound(value: object) -> Scalar | ColumnExpr:
    """A constant or an expression; a string is text."""
    node = operand(value)
    if not isinstance(node, Literal):
        return ColumnExpr(node)
    if isinstance(node.value, float) and math.isnan(node.value):
        raise DeclarationError("cannot be NaN, to which nothing compares", status=421)
    return node.value


def values(given: object) -> tuple[Scalar | ColumnExpr, ...]:
    stated = value_list(given)
    listed = as_plain(stated) or tuple(map(bound, stated))
    if not listed:
        raise DeclarationError("needs at least one value", status=422)
    return listed


def span(value: object) -> timedelta:
    parsed = frozen_value(literals.parse_duration(value) if isinstance(value, str) else value)
    if not isinstance(parsed, timedelta) or parsed <= timedelta():
        raise DeclarationError(f'must be a span such as "2h" or "1d", not {_given(value)}')
    return parsed


def _months(value: object) -> ColumnExpr | None:
    """A span of months, if it is one."""
    count = literals.parse_months(value) if isinstance(value, str) else None
    match value.node if isinstance(value, ColumnExpr) else None:
        case Call("months", (Literal(int(stated)),)):
            count = stated
    if count is not None and count <= 0:
        raise DeclarationError("must be above 0")
    return None if count is None else call_function("months", count)


def calendar_span(value: object) -> timedelta | ColumnExpr:
    return span(value) if (months := _months(value)) is None else months


def step(value: object) -> int | Decimal | timedelta | ColumnExpr:
    if (months := _months(value)) is not None:
        return months
    is_number = isinstance(value, UntypedText) and literals.parse_number(value) is not None
    if isinstance(value, str | timedelta) and not is_number:
        written = literals.parse_duration(value) if isinstance(value, str) else value
        length = span(value)
        return written if isinstance(written, literals.Hours) else length
    number = _number(value, 'a number above 0, or a span such as "1d"', 0, math.inf)
    if not number:
        raise DeclarationError("must be above 0")
    return number


def _name(value: object) -> str:
    return describe(value.node) if isinstance(value, ColumnExpr) else text(value)


def names(given: object) -> tuple[str, ...]:
    return tuple(map(_name, key_fields(given)))


def any_names(given: object) -> tuple[str, ...]:
    """Like `names`, but there may be none."""
    return () if isinstance(given, list | tuple) and not given else names(given)


def _type_name(value: object) -> str:
    stored = stored_type_name(value) if isinstance(value, str) else None
    if stored is not None:
        return stored
    try:
        return str(choice(*TYPE_NAMES)(value))
    except DeclarationError as error:
        hint = error.hint or 'a stored type serves too, such as "int32" or "decimal(16,2)"'
        raise DeclarationError(without_hint(error), hint=hint, status=error.status) from None


def _type_choice(value: object) -> str:
    listed = value.split(EITHER_TYPE) if isinstance(value, str) else [value]
    return EITHER_TYPE.join(dict.fromkeys(map(_type_name, listed)))


def typed_names(given: object, read: Callable[[object], str] = _type_name) -> Pairs:
    if not isinstance(given, Mapping | Pairs) or not given:
        raise DeclarationError('must map columns to types, such as {id: "integer"}')
    return Pairs((_name(name), read(kind)) for name, kind in dict(given).items())


def relation(value: object) -> LazyFrame:
    """A relation, where a string is a name that the run binds."""
    return LazyFrame(Scan(NamedRelation(str(value)))) if isinstance(value, str) else as_frame(value)


Field = Annotated[ColumnExpr, row_field]
FieldOrAggregate = Annotated[ColumnExpr, field_or_aggregate]
Fields = Annotated[tuple[ColumnExpr, ...], key_fields]
OptionalFields = Annotated[tuple[ColumnExpr, ...] | None, optional(key_fields)]
Aggregate = Annotated[ColumnExpr, aggregate, "ColumnExpr"]
Count = Annotated[int | None, optional(count)]
Rate = Annotated[Decimal | None, optional(rate)]
Margin = Annotated[Decimal | None, optional(margin)]
Decimals = Annotated[int | None, optional(decimal_places)]
Bound = Annotated[Scalar | ColumnExpr, optional(bound)]
Values = Annotated[tuple[Scalar | ColumnExpr, ...], values, "Iterable[ValueLike]"]
Flag = Annotated[bool, flag]
Text = Annotated[str, text]
Span = Annotated[timedelta | ColumnExpr, calendar_span, "dt.timedelta | str | ColumnExpr"]
Step = Annotated[
    int | Decimal | timedelta | ColumnExpr,
    step,
    "float | Decimal | dt.timedelta | str | ColumnExpr",
]
Names = Annotated[tuple[str, ...], any_names, "FieldsLike"]
TypedNames = Annotated[Pairs, lambda given: typed_names(given, _type_choice), "Mapping[Any, str]"]
TypeName = Annotated[str, choice(*TYPE_NAMES)]
OtherRelation = Annotated[LazyFrame, relation]
FieldOrNumber = Annotated[
    Scalar | ColumnExpr, lambda v: row_field(v) if type(v) is str else bound(v)
]
