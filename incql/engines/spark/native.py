"""Spark's DataFrames and types, as the planner sees them."""

from __future__ import annotations

from typing import Any

from incql.engines.catalogs import refuse_repeated_names
from incql.engines.spark.link import Link
from incql.ir import types
from incql.ir.build import NULL
from incql.ir.errors import SourceError
from incql.ir.expressions import Cast, Column, Expr
from incql.ir.relations import Table
from incql.ir.tables import LoadedTable, TableColumn
from incql.ir.types import DataType, Field, Kind

POSITION = Column("position", types.INTEGER)

_TYPES = {
    "BooleanType": types.BOOLEAN,
    "ByteType": types.integer(3),
    "ShortType": types.integer(5),
    "IntegerType": types.integer(10),
    "LongType": types.INTEGER,
    "FloatType": types.FLOAT32,
    "DoubleType": types.FLOAT64,
    **dict.fromkeys(("StringType", "VarcharType", "CharType"), types.TEXT),
    "DateType": types.DATE,
    "TimestampNTZType": types.TIMESTAMP,
    "TimestampType": types.INSTANT,
    "DayTimeIntervalType": types.DURATION,
    "NullType": types.NULL_TYPE,
}


def data_type(native: Any) -> DataType:
    name = type(native).__name__
    if name == "DecimalType":
        return types.decimal(native.precision, native.scale)
    if name == "StructType":
        fields = (Field(field.name, data_type(field.dataType)) for field in native.fields)
        return DataType(Kind.STRUCT, fields=tuple(fields))
    element = data_type(native.elementType) if name == "ArrayType" else None
    return _TYPES.get(name) or DataType(Kind.OTHER, native=native.simpleString(), element=element)


def _value(cell: Column, native: Any) -> Expr:
    of = data_type(native)
    # Under a collation, `a` could equal `A`. The cast drops it.
    is_collated = getattr(native, "collation", "UTF8_BINARY") != "UTF8_BINARY"
    if is_collated or of.kind is Kind.DURATION:
        return Cast(cell, of)
    return NULL if of.kind is Kind.NULL else cell


def load_frame(
    link: Link, frame: Any, label: str, *, ends_in_position: bool = False
) -> LoadedTable:
    """Its columns get names of our own, since Spark's ignore case and may hold anything."""
    natives = frame.schema.fields[: -1 if ends_in_position else None]
    if not natives:
        raise SourceError(f"{label} has no columns")
    refuse_repeated_names(label, [native.name for native in natives])
    fields = [Field(f"c{index}", data_type(f.dataType)) for index, f in enumerate(natives)]
    columns = tuple(
        TableColumn(
            native.name, field.type, _value(Column(field.name, field.type), native.dataType)
        )
        for native, field in zip(natives, fields, strict=True)
    )
    fields += [Field(POSITION.name, types.INTEGER)] if ends_in_position else []
    # Dropping a view uncaches any DataFrame that equals it, so ours gets one more column.
    view = link.view(frame.toDF(*(field.name for field in fields)).selectExpr("*", "0 AS own"))
    return LoadedTable(Table(view, label), columns, POSITION if ends_in_position else None)
