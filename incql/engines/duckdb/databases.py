"""Reading a table of a DuckDB database file, which is opened read-only."""

from __future__ import annotations

import os
from collections.abc import Sequence

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.native import SCAN_POSITION, DatabaseTable, native_columns
from incql.ir.errors import EngineError, SourceError
from incql.ir.expressions import Column
from incql.ir.names import folded
from incql.ir.sources import FileSource
from incql.ir.tables import LoadedTable, TableColumn, locate_in
from incql.ir.types import TEXT
from incql.readers.formats import LocalFile
from incql.sql.dialect import DUCKDB
from incql.sql.render import dotted_name, quoted_name, quoted_text


def _attached(connection: Connection, file: LocalFile) -> str:
    path = os.path.realpath(file.path)
    if path not in connection.attached:
        name = connection.fresh_name()
        try:
            quoted = quoted_text(path, DUCKDB)
            connection.fetch(f"ATTACH {quoted} AS {name} (TYPE duckdb, READ_ONLY)")
        except EngineError as error:
            raise SourceError(
                f"{file.label} cannot be opened: it is damaged, or another program is writing it",
                detail=error.detail,
            ) from error
        connection.attached[path] = name
        connection.cleanup.callback(connection.attached.pop, path)
        connection.cleanup.callback(connection.fetch, f"DETACH {name}")
    return connection.attached[path]


def without_collations(table: str, columns: Sequence[TableColumn]) -> str:
    """Under a collation such as NOCASE, `A` would pass for `a`."""
    texts = [
        quoted_name(column.name, DUCKDB)
        for column in columns
        if column.type == TEXT and isinstance(column.value, Column)
    ]
    # JSON is text too, and takes no collation without the cast.
    replaced = ", ".join(f'{name}::VARCHAR COLLATE "binary" AS {name}' for name in texts)
    return f"(SELECT * REPLACE ({replaced}) FROM {table})" if texts else table


def load_database(connection: Connection, source: FileSource, file: LocalFile) -> LoadedTable:
    database, asked = _attached(connection, file), source.option("table")
    listed = connection.fetch(
        "SELECT table_schema, table_name FROM information_schema.tables "
        f"WHERE table_catalog = '{database}' ORDER BY ALL"
    )
    tables = {f"{schema}.{name}".removeprefix("main."): (schema, name) for schema, name in listed}
    wanted = asked and folded(asked).removeprefix("main.")
    chosen = [name for name in tables if wanted in (None, folded(name))]
    if len(chosen) != 1:
        names = ", ".join(f"`{name}`" for name in tables)
        fault = f"no table `{asked}`" if asked else "several tables" if tables else "no table"
        advice = f"; choose one of {names} with table (--table)" if tables else ""
        raise SourceError(
            f"{file.label} has {fault}{advice}",
            code="source.ambiguous" if chosen else "source.not_found",
        )
    parts = (database, *tables[chosen[0]])
    from_item = dotted_name(parts, DUCKDB)
    columns = native_columns(connection, from_item)
    return LoadedTable(
        DatabaseTable(without_collations(from_item, columns), source.label),
        columns,
        SCAN_POSITION,
        locate_in([file.label]),
        detected={"format": "duckdb", "table": chosen[0]},
    )
