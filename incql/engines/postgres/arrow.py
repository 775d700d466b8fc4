"""A query's rows as Arrow batches, for the caller who asks for the rows themselves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
from psycopg import postgres

from incql.engines.postgres.snapshot import Snapshot
from incql.engines.postgres.tables import declared_decimal
from incql.ir.errors import EngineError
from incql.ir.types import MAX_PRECISION

_BATCH_ROWS = 50_000
_NUMERIC = 1700
_BY_TYPE_CODE = {
    16: pa.bool_(),
    17: pa.binary(),
    20: pa.int64(),
    21: pa.int16(),
    23: pa.int32(),
    700: pa.float32(),
    701: pa.float64(),
    1082: pa.date32(),
    1083: pa.time64("us"),
    1114: pa.timestamp("us"),
    1184: pa.timestamp("us", tz="UTC"),
    1186: pa.duration("us"),
}
_TEXT = 25
_BY_TYPE_CODE |= {
    postgres.types[code].array_oid: pa.list_(of)
    for code, of in {**_BY_TYPE_CODE, _TEXT: pa.string()}.items()
}


def schema_of(snapshot: Snapshot, sql: str) -> pa.Schema:
    columns = snapshot.describe(sql)
    found = [_BY_TYPE_CODE.get(column.type_code, pa.string()) for column in columns]
    unsized, unsized_lists = [], []
    for index, column in enumerate(columns):
        if column.type_code == _NUMERIC and (of := declared_decimal(column)):
            found[index] = pa.decimal128(of.precision, of.scale)
        elif column.type_code == _NUMERIC:
            unsized.append(index)
        elif column.type_code == postgres.types[_NUMERIC].array_oid:
            unsized_lists.append(index)
    if unsized or unsized_lists:
        # A computed NUMERIC has no declared scale, and every batch needs the same one.
        of_lists = (f"max((SELECT max(scale(n)) FROM unnest(c{i}) AS n))" for i in unsized_lists)
        asked = ", ".join([*(f"max(scale(c{index}))" for index in unsized), *of_lists])
        names = ", ".join(f"c{index}" for index in range(len(columns)))
        [scales] = snapshot.fetch(f"SELECT {asked} FROM ({sql}) AS t({names})")
        for index, scale in zip(unsized + unsized_lists, scales, strict=True):
            exact = pa.decimal128(MAX_PRECISION, min(scale or 0, MAX_PRECISION))
            found[index] = exact if index in unsized else pa.list_(exact)
    return pa.schema(list(zip((column.name for column in columns), found, strict=True)))


def batches(snapshot: Snapshot, sql: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    with snapshot.step(), snapshot.connection.cursor("incql_rows") as cursor:
        cursor.execute(sql)
        while rows := cursor.fetchmany(_BATCH_ROWS):
            yield _batch(rows, schema)


def _flat(cell: Any) -> Iterator[Any]:
    for each in cell:
        yield from _flat(each) if isinstance(each, list) else [each]


def _array(cells: Sequence[Any], of: pa.DataType) -> pa.Array:
    """An array of several dimensions is the list of all its elements."""
    if pa.types.is_list(of):
        cells = [cell and list(_flat(cell)) for cell in cells]
    return pa.array(cells, of)


def _batch(rows: list[Any], schema: pa.Schema) -> pa.RecordBatch:
    by_column = zip(zip(*rows, strict=True), schema.types, strict=True)
    try:
        return pa.record_batch([_array(cells, of) for cells, of in by_column], schema=schema)
    except (pa.ArrowException, OverflowError) as error:
        raise EngineError("a value does not fit an Arrow type", detail=str(error)) from error
