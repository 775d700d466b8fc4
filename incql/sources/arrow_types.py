"""What Arrow declares of a column beyond what an engine sees, and the types that it cannot read."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import pyarrow as pa
from attrs import evolve

from incql.ir import types
from incql.ir.types import MAX_PRECISION, DataType, Field, Kind

_MOST_DIGITS = 76


def is_wide_decimal(of: Any) -> bool:
    return bool(pa.types.is_decimal(of) and of.precision > MAX_PRECISION)


def is_ordered(of: Any) -> bool:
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
    """The narrowest type that holds all these wide decimals exactly: a decimal, or else text."""
    whole, scale = 1, 0
    for chunk in chunks:
        while scale < of.scale and not _fits(chunk, pa.decimal256(_MOST_DIGITS, scale)):
            scale += 1
        while whole + scale <= MAX_PRECISION and not _fits(
            chunk, pa.decimal256(whole + scale, scale)
        ):
            whole += 1
    return pa.decimal128(whole + scale, scale) if whole + scale <= MAX_PRECISION else pa.string()


def readable(column: Any) -> Any:
    """One column of a type that DuckDB lacks would make the whole table unreadable."""
    of = column.type
    if pa.types.is_float16(of):
        return column.cast(pa.float32())
    if pa.types.is_decimal256(of):
        stated = pa.decimal128(MAX_PRECISION, min(of.scale, MAX_PRECISION))
        is_narrow = of.scale < MAX_PRECISION // 2 and _fits(column, stated)
        return column.cast(stated if is_narrow else narrowed(column.chunks, of))
    return column


def levels_of(column: Any) -> list[Any]:
    chunks = column.unify_dictionaries().chunks
    return (
        [level for level in chunks[0].dictionary.to_pylist() if level is not None] if chunks else []
    )


def declared(of: DataType, arrow: Any, levels: Callable[[], list[Any]] = list) -> DataType:
    """An engine's type of a column, with the zone or the order that Arrow states."""
    if is_ordered(arrow) and (of.kind is Kind.TEXT or of.is_number):
        return types.ordered_as(of, levels())
    if pa.types.is_timestamp(arrow) and of.kind is Kind.INSTANT:
        return evolve(of, zone=arrow.tz)
    if pa.types.is_struct(arrow) and of.kind is Kind.STRUCT:
        pairs = zip(of.fields, arrow, strict=True)
        return evolve(of, fields=tuple(Field(a.name, declared(a.type, b.type)) for a, b in pairs))
    return of
