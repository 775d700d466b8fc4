"""Reading tables that the caller handed in."""

from __future__ import annotations

from collections import Counter
from typing import Any

from incql.engines.duckdb.connection import Connection, translated_errors
from incql.engines.duckdb.native import SCAN_POSITION, native_columns
from incql.engines.protocol import Opening
from incql.ir.errors import IncqlError, SourceError
from incql.ir.expressions import Column
from incql.ir.relations import Table
from incql.ir.sources import HandedTable
from incql.ir.tables import OpenTable
from incql.ir.types import MAX_PRECISION


def _readable(column: Any) -> Any:
    """One column of a type that DuckDB lacks would make the whole table unreadable."""
    import pyarrow as pa

    if pa.types.is_float16(column.type):
        return column.cast(pa.float32())
    if pa.types.is_decimal256(column.type):
        try:
            return column.cast(pa.decimal128(MAX_PRECISION, column.type.scale))
        except pa.ArrowException:
            return column.cast(pa.string())
    return column


def open_arrow(connection: Connection, table: Any, label: str) -> OpenTable:
    import pyarrow as pa

    names = table.schema.names
    repeated = [name for name, times in Counter(names).items() if times > 1]
    if repeated or not names:
        fault = f"two columns named `{repeated[0]}`" if repeated else "no columns"
        raise SourceError(f"{label} has {fault}", status=None if repeated else 410)
    # DuckDB's names ignore case and cannot be empty.
    renamed = pa.Table.from_arrays(
        list(map(_readable, table.columns)), [f"c{i}" for i in range(len(names))]
    )
    name = connection.register(renamed)
    return OpenTable(Table(name, label), native_columns(connection, name, names), SCAN_POSITION)


def open_stream(connection: Connection, reader: Any, label: str, opening: Opening) -> OpenTable:
    """A stream can be scanned once, so it is kept in a table, which spills if it is large."""
    stream, staged = connection.register(reader), connection.staging_table()
    opening.fetch(f"CREATE TEMP TABLE {staged} AS SELECT * FROM {stream}")
    columns = native_columns(connection, staged, reader.schema.names)
    has_own_rowid = any(column.name.lower() == "rowid" for column in columns)
    return OpenTable(
        Table(staged, label), columns, SCAN_POSITION if has_own_rowid else Column("rowid")
    )


def open_handed(connection: Connection, source: HandedTable, opening: Opening) -> OpenTable:
    table = source.table
    try:
        if hasattr(table, "sql_query"):
            with translated_errors():
                reader = table.to_arrow_reader()
            connection.cleanup.callback(reader.close)
            return open_stream(connection, reader, source.label, opening)
        if hasattr(table, "scanner"):
            return open_stream(connection, table.scanner().to_reader(), source.label, opening)
        table = table.collect().to_arrow() if hasattr(table, "collect") else table
    except IncqlError:
        raise
    except Exception as error:  # Another library's lazy plan can fail in any way.
        raise SourceError(f"{source.label} cannot be read", detail=str(error)) from error
    return open_arrow(connection, table, source.label)
