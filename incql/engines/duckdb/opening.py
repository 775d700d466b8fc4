"""Choosing the reader for a source."""

from __future__ import annotations

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.delimited import open_delimited
from incql.engines.duckdb.handed import open_handed
from incql.engines.duckdb.parquet import open_parquet
from incql.engines.protocol import Opening
from incql.ir.errors import SourceError, UnsupportedError
from incql.ir.sources import FileSource, HandedTable, Source
from incql.ir.tables import OpenTable
from incql.sources.files import files_of, format_of


def open_source(connection: Connection, source: Source, opening: Opening) -> OpenTable:
    if isinstance(source, HandedTable):
        return open_handed(connection, source, opening)
    if not isinstance(source, FileSource):
        raise UnsupportedError(f"DuckDB cannot read {source.label}", code="engine.unsupported")
    files = files_of(source)
    if format_of(source, files[0]) == "parquet":
        return open_parquet(connection, source, files)
    if len(files) > 1:
        raise SourceError(f"{source.path} names several text files; give one")
    return open_delimited(connection, source, files[0], opening)
