"""The Arrow types of a query's columns, for the caller who asks for the rows themselves."""

from __future__ import annotations

import pyarrow as pa
from psycopg import postgres

from incql.engines.dbapi import DbApiEngine
from incql.engines.postgres.tables import declared_decimal
from incql.ir.types import MAX_PRECISION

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


def schema_of(engine: DbApiEngine, sql: str) -> pa.Schema:
    columns = engine.description_of(sql)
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
        [scales] = engine.fetch(f"SELECT {asked} FROM ({sql}) AS t({names})")
        for index, scale in zip(unsized + unsized_lists, scales, strict=True):
            exact = pa.decimal128(MAX_PRECISION, min(scale or 0, MAX_PRECISION))
            found[index] = exact if index in unsized else pa.list_(exact)
    return pa.schema(list(zip((column.name for column in columns), found, strict=True)))
