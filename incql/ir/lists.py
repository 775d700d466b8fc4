"""Long lists of constants, which are taken whole and not value by value."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from incql.ir.expressions import Constants, Expr, Literal

# A list with more members than this is long.
LONG = 500
_PACKED_TYPES = {str, int, Decimal, float, date, datetime}
# Every float holds an integer below this exactly.
_SMALL = 10**15


class PlainList(tuple[Any, ...]):
    """A list that is known to have a `plain_type`."""

    __slots__ = ()


def is_long(values: Sequence[object]) -> bool:
    return len(values) > LONG


def plain_type(values: Sequence[Any]) -> type | None:
    """The one type of a long list of texts, small integers or dates, each a literal as it is."""
    if isinstance(values, PlainList):
        return type(values[0])
    if not is_long(values):
        return None
    kinds = set(map(type, values))
    if kinds == {str}:
        return str if _is_valid("".join(values)) else None
    if kinds == {int}:
        return int if min(values) > -_SMALL and max(values) < _SMALL else None
    return date if kinds == {date} else None


def as_plain(values: Sequence[Any]) -> PlainList | None:
    return PlainList(values) if plain_type(values) else None


def leaves(value: object) -> Iterator[object]:
    """What nested tuples hold, but for the constants of plain lists."""
    if not isinstance(value, tuple):
        yield value
    elif not isinstance(value, PlainList):
        for item in value:
            yield from leaves(item)


def _is_valid(text: str) -> bool:
    try:
        return b"\0" not in text.encode()
    except UnicodeEncodeError:
        return False


def packed(members: Sequence[Expr]) -> tuple[Expr, ...]:
    """The members of an `in`: one node if they are many, and all constants of the author's."""
    if is_long(members):
        values = tuple(m.value for m in members if isinstance(m, Literal) and not m.is_data)
        if len(values) == len(members) and set(map(type, values)) <= _PACKED_TYPES:
            return (Constants(values),)
    return tuple(members)
