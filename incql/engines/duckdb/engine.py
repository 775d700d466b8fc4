"""DuckDB behind the engine protocol."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import sqlglot

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.opening import describe_source
from incql.engines.duckdb.probe import DuckDBProbe
from incql.engines.failures import query_failed
from incql.engines.protocol import Engine, Output, ReadContext, Rows, RunPlan
from incql.ir.errors import EngineError
from incql.ir.sources import Source
from incql.ir.tables import Description
from incql.plan.passes.base import Probe
from incql.sql.dialect import DUCKDB
from incql.sql.render import quoted_name, quoted_text

if TYPE_CHECKING:
    import pyarrow as pa

    from incql.sql.queries import RenderedQuery

_BATCH_ROWS = 65_536
_SORT_BYTES = 800_000_000
_SORT_BYTES_PER_THREAD = 100_000_000


def _json_object(output: Output) -> str:
    def member(name: str) -> str:
        key = quoted_text(f"{json.dumps(name, ensure_ascii=False)}:", DUCKDB)
        value = quoted_name(name, DUCKDB)
        as_json = f"coalesce(CAST(to_json({value}) AS VARCHAR), 'null')"
        return f"{key} || {value if name in output.verbatim else as_json}"

    return f"'{{' || concat_ws(',', {', '.join(map(member, output.names))}) || '}}'"


def batches_of(relation: Any) -> Generator[pa.RecordBatch, None, None]:
    import pyarrow as pa

    with relation.to_arrow_reader(_BATCH_ROWS) as reader:
        yield pa.RecordBatch.from_pylist([], reader.schema)
        try:
            yield from reader
        except (OSError, pa.ArrowException) as error:
            raise query_failed("DuckDB", str(error)) from error


class DuckDBEngine(Engine):
    name = "duckdb"
    dialect = DUCKDB
    most_lent_bytes = None

    def __init__(self, *, threads: int | None, memory_limit: str | None) -> None:
        # Connecting leaves Python free, and sqlglot takes about as long to load its dialect.
        with ThreadPoolExecutor(1) as beside:
            connecting = beside.submit(Connection, threads=threads, memory_limit=memory_limit)
            sqlglot.Dialect.get_or_raise(self.dialect.name)
        self.connection = connecting.result()
        self._has_memory_limit = memory_limit is not None

    def run_scope(self) -> AbstractContextManager[None]:
        return self.connection.run_scope()

    def describe(self, source: Source, context: ReadContext) -> Description:
        return describe_source(self.connection, source, context)

    def describe_query(self, query: RenderedQuery, context: ReadContext) -> Description:
        from incql.engines.duckdb.queries import describe_query

        return describe_query(self.connection, query, context)

    def probe(self, run_plan: RunPlan, fresh_name: Callable[[], str]) -> Probe:
        return DuckDBProbe(self.connection, run_plan, fresh_name)

    def fetch(self, sql: str) -> Rows:
        return self.connection.fetch(sql)

    def fetch_arrow(self, sql: str) -> pa.Table:
        with self.connection.running():
            return self.connection.db.sql(sql).to_arrow_table()

    def batches(self, sql: str) -> Generator[pa.RecordBatch, None, None]:
        with self.connection.running():
            yield from batches_of(self.connection.db.sql(sql))

    def receive(self, batches: Iterable[pa.RecordBatch]) -> str:
        """The FROM item of rows from elsewhere, which last until the run ends."""
        from incql.engines.duckdb.spool import spool

        return spool(batches, self.connection.scratch_path())

    def write(self, sql: str, output: Output) -> None:
        target = quoted_text(os.path.abspath(output.path), DUCKDB)
        names = ", ".join(quoted_name(name, DUCKDB) for name in output.names)
        rows = f"FROM ({sql}) AS t({names})"
        copy = f"COPY ({rows}) TO {target} (FORMAT {output.format})"
        if output.verbatim:
            # DuckDB's own writer would round long numbers, and write null for an absent key.
            as_lines = "FORMAT csv, HEADER false, QUOTE '', ESCAPE '', COMPRESSION none"
            copy = f"COPY (SELECT {_json_object(output)} {rows}) TO {target} ({as_lines})"
        if self._has_memory_limit or not output.is_sorted or not self._ran_in_less_memory(copy):
            self.fetch(copy)

    def _ran_in_less_memory(self, sql: str) -> bool:
        """A sort holds all its rows if it may, so it first gets a limit that makes it spill."""
        allowed, threads = self.connection.memory_and_threads()
        less = min(allowed, _SORT_BYTES + _SORT_BYTES_PER_THREAD * threads)
        try:
            self.fetch(f"SET memory_limit = '{less}B'")
            self.fetch(sql)
        except EngineError as error:
            if error.code != "engine.memory":
                raise
            return False
        finally:
            self.fetch(f"SET memory_limit = '{allowed}B'")
        return True

    def lend(self, texts: Iterable[pa.RecordBatch]) -> str:
        return self.receive(texts)

    def interrupt(self) -> None:
        self.connection.db.interrupt()

    def close(self) -> None:
        self.connection.close()
