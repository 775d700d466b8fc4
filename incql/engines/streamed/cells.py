"""A driver's Python values as Arrow columns, with no digit lost.

A batch whose cells all plainly have the column's type is stored as that type. Any other is stored
as text, which DuckDB converts by the rules of a text file, so that what does not fit is a stray.
"""

from __future__ import annotations

import json
import uuid
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from incql.ir import types
from incql.ir.types import INT64_DIGITS, DataType, Kind
from incql.plan.bind.precision import FLOAT_DIGITS

# A number whose digits only its cells can tell.
UNSIZED = DataType(Kind.DECIMAL)
_BYTES = (bytes, bytearray, memoryview)
_HOUR_ALONE = len("2026-01-31T08")
_ARROW_TYPES = {
    Kind.BOOLEAN: pa.bool_(),
    Kind.DATE: pa.date32(),
    Kind.TIMESTAMP: pa.timestamp("us"),
    Kind.INSTANT: pa.timestamp("us", tz="UTC"),
    Kind.TIME: pa.time64("us"),
    Kind.DURATION: pa.duration("us"),
}
_BY_CLASS: dict[type, DataType] = {
    bool: types.BOOLEAN,
    int: types.INTEGER,
    float: types.FLOAT64,
    Decimal: UNSIZED,
    str: types.TEXT,
    uuid.UUID: types.UUID,
    date: types.DATE,
    datetime: types.TIMESTAMP,
    time: types.TIME,
    timedelta: types.DURATION,
    **dict.fromkeys(_BYTES, types.BLOB),
}


def commonest_type(cells: Sequence[Any]) -> DataType | None:
    """For a column whose type no catalogue states. None if every cell is null."""
    classes = Counter(type(cell) for cell in cells if cell is not None)
    if not classes:
        return None
    [(commonest, _)] = classes.most_common(1)
    return _BY_CLASS.get(commonest) or DataType(Kind.OTHER, native=commonest.__name__)


def arrow_type(of: DataType) -> Any:
    if of.kind is Kind.INTEGER and of.precision <= INT64_DIGITS:
        return pa.int64()
    if of.is_exact:
        return pa.decimal128(max(of.precision, 1), of.scale)
    if of.kind is Kind.FLOAT:
        return pa.float32() if of == types.FLOAT32 else pa.float64()
    return pa.binary() if of == types.BLOB else _ARROW_TYPES.get(of.kind, pa.string())


def _text(cell: Any, of: DataType) -> str | None:
    if cell is None or isinstance(cell, str):
        return cell
    if isinstance(cell, _BYTES):
        return f"x'{bytes(cell).hex()}'"
    if isinstance(cell, bool) or (of.kind is Kind.BOOLEAN and cell in (0, 1)):
        return "true" if cell else "false"
    if isinstance(cell, Decimal) or (isinstance(cell, float) and of.is_exact):
        return f"{Decimal(str(cell)):f}"
    return json.dumps(cell, default=str) if isinstance(cell, dict | list) else str(cell)


def _scaled(floats: Any, of: DataType) -> Any:
    """Floats as the decimals that they are nearest to, if each is that to one of this type."""
    factor = float(10**of.scale)
    whole = pc.round(pc.multiply(floats, factor))
    is_short = pc.less(pc.abs(whole), 10.0 ** min(of.precision, FLOAT_DIGITS))
    if not pc.all(pc.and_(is_short, pc.equal(pc.divide(whole, factor), floats))).as_py():
        return None
    return whole.cast(pa.int64()).cast(pa.decimal128(INT64_DIGITS, 0)).view(arrow_type(of))


def _converted(found: Any, of: DataType) -> Any:
    """None unless the conversion is certain. Arrow raises where a digit would be lost."""
    target, source = arrow_type(of), found.type
    is_text, is_integer = source == pa.string(), source == pa.int64()
    if of.levels and is_text:
        is_level = pc.is_in(found.drop_null(), pa.array(of.levels))
        return found if pc.all(is_level).as_py() else None
    if source == target or pa.types.is_null(source):
        return found.cast(target)
    if of == UNSIZED:
        return None
    if of.kind is Kind.BOOLEAN and is_integer:
        ends = pc.min_max(found).as_py()
        return found.cast(target) if {ends["min"], ends["max"]} <= {0, 1} else None
    if of.kind is Kind.DECIMAL and source == pa.float64():
        return _scaled(found, of)
    if of.is_exact and is_integer:
        return found.cast(pa.decimal128(INT64_DIGITS, 0)).cast(target)
    if of.kind in (Kind.TIMESTAMP, Kind.INSTANT) and is_text:
        if pc.any(pc.equal(pc.binary_length(found), _HOUR_ALONE)).as_py():
            return None
        return found.cast(pa.timestamp("us")).cast(target)
    is_certain = (
        (of.is_exact and pa.types.is_decimal(source))
        or (of.kind in (Kind.DECIMAL, Kind.DATE) and is_text)
        or (of.kind is Kind.FLOAT and (is_integer or source == pa.float64()))
        or (of.kind is Kind.INSTANT and pa.types.is_timestamp(source))
    )
    return found.cast(target) if is_certain else None


def stored(cells: Sequence[Any], of: DataType) -> tuple[Any, Any]:
    """The values, and the text of the cells that have none yet. The second is None if all do."""
    with suppress(pa.ArrowException, OverflowError, TypeError):
        # Told a type, Arrow would take 1.5 for the integer 1.
        found = pa.array(cells)
        if (values := _converted(found, of)) is not None:
            return values, None
    if of == types.BLOB:
        encoded = (c if c is None or isinstance(c, _BYTES) else str(c).encode() for c in cells)
        return pa.array(encoded, pa.binary()), None
    texts = pa.array([_text(cell, of) for cell in cells], pa.string())
    if arrow_type(of) != pa.string():
        return pa.nulls(len(cells), arrow_type(of)), texts
    levels = set(of.levels)
    strays = pa.array(
        c is not None and (isinstance(c, _BYTES) or (bool(levels) and c not in levels))
        for c in cells
    )
    if of.kind is Kind.OTHER or not pc.any(strays).as_py():
        return texts, None
    nothing = pa.scalar(None, pa.string())
    return pc.if_else(strays, nothing, texts), pc.if_else(strays, texts, nothing)
