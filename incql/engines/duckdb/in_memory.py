"""Reading tables that the caller handed in."""

from __future__ import annotations

from typing import Any

from attrs import evolve

from incql.engines.catalogs import refuse_repeated_names
from incql.engines.duckdb.connection import Connection, translated_errors
from incql.engines.duckdb.native import SCAN_POSITION, data_type, native_columns
from incql.engines.protocol import ReadContext
from incql.frame.origins import locate_by_label
from incql.ir.errors import IncqlError, SourceError
from incql.ir.expressions import Column
from incql.ir.relations import Table
from incql.ir.sources import InMemoryTable
from incql.ir.tables import LoadedTable, too_wide_column
from incql.ir.types import TEXT


def load_arrow(connection: Connection, table: Any, label: str) -> LoadedTable:
    import pyarrow as pa

    from incql.readers.arrow.types import declared, is_wide_decimal, readable

    names = table.schema.names
    if not names:
        raise SourceError(f"{label} has no columns", status=410)
    refuse_repeated_names(label, names)
    # DuckDB's names ignore case and cannot be empty.
    renamed = pa.Table.from_arrays(
        list(map(readable, table.columns)), [f"c{i}" for i in range(len(names))]
    )
    name = connection.register(renamed)
    columns = tuple(
        too_wide_column(column.name, column.value)
        if is_wide_decimal(cells.type) and column.type == TEXT
        else evolve(column, type=declared(column.type, cells.type, cells.chunks))
        for column, cells in zip(
            native_columns(connection, name, names), table.columns, strict=True
        )
    )
    return LoadedTable(Table(name, label), columns, SCAN_POSITION)


def load_stream(
    connection: Connection, reader: Any, label: str, context: ReadContext
) -> LoadedTable:
    """A stream can be scanned once, so it is kept in a table, which spills if it is large."""
    from incql.readers.arrow.types import declared, needs_whole_column

    if any(map(needs_whole_column, reader.schema.types)):
        return load_arrow(connection, reader.read_all(), label)
    stream, staged = connection.register(reader), connection.staging_table()
    context.fetch(f"CREATE TEMP TABLE {staged} AS SELECT * FROM {stream}")
    found = zip(native_columns(connection, staged, reader.schema.names), reader.schema, strict=True)
    columns = tuple(evolve(each, type=declared(each.type, field.type)) for each, field in found)
    has_own_rowid = any(column.name.lower() == "rowid" for column in columns)
    return LoadedTable(
        Table(staged, label), columns, SCAN_POSITION if has_own_rowid else Column("rowid")
    )


def _load_relation(
    connection: Connection, source: InMemoryTable, context: ReadContext
) -> LoadedTable:
    """Another connection's relation. Arrow does not tell which columns were enums and UUIDs."""
    with translated_errors():
        reader = source.table.to_arrow_reader()
    connection.cleanup.callback(reader.close)
    table = load_stream(connection, reader, source.label, context)
    own = zip(table.columns, map(data_type, source.table.types), strict=True)
    columns = (evolve(each, type=of) if of == each.type == TEXT else each for each, of in own)
    return evolve(table, columns=tuple(columns))


def load_in_memory(
    connection: Connection, source: InMemoryTable, context: ReadContext
) -> LoadedTable:
    table = source.table
    try:
        if isinstance(table, Exception):
            raise table
        if hasattr(table, "sql_query"):
            return _load_relation(connection, source, context)
        if hasattr(table, "scanner"):
            return load_stream(connection, table.scanner().to_reader(), source.label, context)
        table = table.collect().to_arrow() if hasattr(table, "collect") else table
    except IncqlError:
        raise
    except Exception as error:  # Another library's lazy plan can fail in any way.
        raise SourceError(f"{source.label} cannot be read", detail=str(error)) from error
    loaded = load_arrow(connection, table, source.label)
    return evolve(loaded, locate=locate_by_label(source.origin)) if source.origin else loaded
