"""DuckDB's own tables and types, as the planner sees them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from attrs import frozen

from incql.engines.duckdb.connection import Connection
from incql.ir import types
from incql.ir.build import NULL, call
from incql.ir.expressions import Cast, Column, Expr, Window
from incql.ir.relations import Table
from incql.ir.stored_types import integer_of
from incql.ir.tables import TableColumn
from incql.ir.types import DataType, Field, Kind

# It follows the order of the input, as long as it stands directly on the scan.
SCAN_POSITION = call("subtract", Window(call("row_number")), 1)

_INTEGER_BITS = {"tinyint": 8, "smallint": 16, "integer": 32, "bigint": 64, "hugeint": 128}
_TYPES = {
    **{name: integer_of(bits) for name, bits in _INTEGER_BITS.items()},
    **{f"u{name}": integer_of(bits, is_unsigned=True) for name, bits in _INTEGER_BITS.items()},
    "varchar": types.TEXT,
    "uuid": types.UUID,
    **dict.fromkeys(("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"), types.TIMESTAMP),
    **dict.fromkeys(("timestamp with time zone", "timestamptz_ns"), types.INSTANT),
    **dict.fromkeys(("time", "time_ns"), types.TIME),
    "boolean": types.BOOLEAN,
    "float": types.FLOAT32,
    "double": types.FLOAT64,
    "date": types.DATE,
    "interval": types.DURATION,
    "null": types.NULL_TYPE,
}
# These lack operators that plans use, or give them another meaning.
_CAST_ON_READING = ("enum", "uuid", "hugeint", "uhugeint")


@frozen(cache_hash=True)
class QueryTable(Table):
    """The stored result of an author's query."""


@frozen(cache_hash=True)
class DatabaseTable(Table):
    """A table or view of a database file."""


def data_type(native: Any) -> DataType:
    if native.id == "decimal":
        details = dict(native.children)
        return types.decimal(details["precision"], details["scale"])
    if native.id == "struct":
        return DataType(
            Kind.STRUCT, fields=tuple(Field(n, data_type(t)) for n, t in native.children)
        )
    if native.id == "enum":
        return types.ordered_as(types.TEXT, dict(native.children)["values"])
    element = data_type(native.children[0][1]) if native.id in ("list", "array") else None
    other = DataType(Kind.OTHER, native=str(native).lower(), element=element)
    return _TYPES.get(native.id) or other


def native_columns(
    connection: Connection, from_item: str, names: Sequence[str] | None = None
) -> tuple[TableColumn, ...]:
    """The columns of a FROM item. `names` are the true ones, where DuckDB had to change them."""
    with connection.running():
        return columns_of(connection.db.sql(f"SELECT * FROM {from_item}"), names)


def columns_of(relation: Any, names: Sequence[str] | None = None) -> tuple[TableColumn, ...]:
    described = list(zip(relation.columns, relation.types, strict=True))
    columns = []
    for name, (own_name, native) in zip(names or relation.columns, described, strict=True):
        of = data_type(native)
        value: Expr = (
            Cast(Column(own_name), of) if native.id in _CAST_ON_READING else Column(own_name)
        )
        columns.append(TableColumn(name, of, NULL if of.kind is Kind.NULL else value))
    return tuple(columns)
