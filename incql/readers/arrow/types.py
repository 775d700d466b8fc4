"""What Arrow declares of a column beyond what an engine sees, and the types that it cannot read."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa
from attrs import evolve

from incql.ir import types
from incql.ir.types import MAX_PRECISION, DataType, Field, Kind

_MOST_DIGITS, _PLACES = 76, 18


def is_wide_decimal(of: Any) -> bool:
    return bool(pa.types.is_decimal(of) and of.precision > MAX_PRECISION)


def is_ordered(of: Any) -> bool:
    """Whether it is an ordered category, or a struct that holds one."""
    if pa.types.is_struct(of):
        return any(is_ordered(field.type) for field in of)
    return bool(pa.types.is_dictionary(of) and of.ordered)


def needs_whole_column(of: Any) -> bool:
    """Whether `readable` or `declared` must see all of a column of this type."""
    return is_ordered(of) or pa.types.is_decimal256(of) or pa.types.is_float16(of)


def _fits(chunk: Any, of: Any) -> bool:
    try:
        chunk.cast(of)
    except pa.ArrowInvalid:
        return False
    return True


def narrowed(chunks: Iterable[Any], of: Any) -> Any:
    """A type that holds all these wide decimals exactly: a decimal, or else text."""
    whole, scale = 1, 0
    for chunk in chunks:
        while scale < of.scale and not _fits(chunk, pa.decimal256(_MOST_DIGITS, scale)):
            scale += 1
        while whole + scale <= MAX_PRECISION and not _fits(
            chunk, pa.decimal256(whole + scale, scale)
        ):
            whole += 1
    if whole + scale > MAX_PRECISION:
        return pa.string()
    # As far as it can be, the type is the same for other rows, which a table may have to take.
    return pa.decimal128(MAX_PRECISION, max(scale, min(of.scale, _PLACES, MAX_PRECISION - whole)))


def readable(column: Any) -> Any:
    """One column of a type that DuckDB lacks would make the whole table unreadable."""
    of = column.type
    if pa.types.is_float16(of):
        return column.cast(pa.float32())
    if pa.types.is_decimal256(of):
        return column.cast(narrowed(column.chunks, of))
    return column


def declared(of: DataType, arrow: Any, chunks: Sequence[Any] | None = ()) -> DataType:
    """An engine's type of a column, with the zone or the order that Arrow states.

    The dictionaries of `chunks` have the levels; None where the source has not kept them.
    """
    if pa.types.is_struct(arrow) and of.kind is Kind.STRUCT:
        fields = (
            Field(a.name, declared(a.type, b.type, chunks and [c.field(i) for c in chunks]))
            for i, (a, b) in enumerate(zip(of.fields, arrow, strict=True))
        )
        return evolve(of, fields=tuple(fields))
    if is_ordered(arrow) and (of.kind is Kind.TEXT or of.is_number):
        if chunks is None:
            return types.ordered_as(of, types.LOST_ORDER)
        return types.ordered_as(of, *(each.dictionary.drop_null().to_pylist() for each in chunks))
    if pa.types.is_timestamp(arrow) and of.kind is Kind.INSTANT:
        return evolve(of, zone=arrow.tz)
    return of


def as_duration(interval: Any) -> int | None:
    """In microseconds. A month is 30 days, as in DuckDB."""
    if interval is None:
        return None
    days = interval.months * 30 + interval.days
    return int(days * 86_400_000_000 + interval.nanoseconds // 1000)


def as_given(cells: Any, of: DataType) -> Any:
    """Engines give instants in UTC, whatever zone their source stated, and spans as intervals."""
    if pa.types.is_interval(cells.type):
        return pa.array(map(as_duration, cells.to_pylist()), pa.duration("us"))
    if of.zone is None or not pa.types.is_timestamp(cells.type):
        return cells
    return cells.cast(pa.timestamp(cells.type.unit, of.zone))
