"""DuckDB behind the engine protocol."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.opening import open_source
from incql.engines.protocol import Opening, Rows
from incql.ir.sources import Source
from incql.ir.tables import OpenTable
from incql.sql import nodes
from incql.sql.dialect import DUCKDB
from incql.sql.render import to_sql

if TYPE_CHECKING:
    import pyarrow as pa


class DuckDBEngine:
    name = "duckdb"
    dialect = DUCKDB

    def __init__(self, *, threads: int | None, memory_limit: str | None) -> None:
        self.connection = Connection(threads=threads, memory_limit=memory_limit)

    def run_scope(self) -> AbstractContextManager[None]:
        return self.connection.run_scope()

    def open(self, source: Source, opening: Opening) -> OpenTable:
        return open_source(self.connection, source, opening)

    def fetch(self, sql: str) -> Rows:
        return self.connection.fetch(sql)

    def fetch_arrow(self, sql: str) -> pa.Table:
        with self.connection.running():
            return self.connection.db.sql(sql).to_arrow_table()

    def write(self, sql: str, path: str, file_format: str) -> None:
        target = to_sql(nodes.string(os.path.abspath(path)), DUCKDB)
        self.fetch(f"COPY ({sql}) TO {target} (FORMAT {file_format})")

    def interrupt(self) -> None:
        self.connection.db.interrupt()

    def close(self) -> None:
        self.connection.close()
