"""PostgreSQL behind the engine protocol."""

from __future__ import annotations

import tempfile
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from incql.engines.ownership import foreign_source, refuse_foreign
from incql.engines.postgres.snapshot import Server, Snapshot
from incql.engines.postgres.tables import describe_rows, describe_table
from incql.engines.protocol import Engine, Output, ReadContext, Rows
from incql.ir.catalog import CatalogTable
from incql.ir.errors import EngineError
from incql.ir.sources import Source
from incql.ir.tables import Description
from incql.readers.scratch import temporary_space
from incql.sql.dialects.postgres import POSTGRES, for_server

if TYPE_CHECKING:
    import pyarrow as pa

    from incql.sql.queries import RenderedQuery

# The locales that change a letter's case as Unicode does by default.
_SERVER_FACTS = """
    SELECT current_setting('server_encoding'), (
        SELECT max(collname::text) FROM pg_catalog.pg_collation
        WHERE collname IN ('pg_c_utf8', 'C.utf8', 'C.UTF-8', 'en_US.utf8', 'en_US.UTF-8')
    )
"""


class PostgresEngine(Engine):
    """Each run has a connection of its own, made when it opens its first table."""

    name = "postgresql"

    def __init__(self, server: Server) -> None:
        self.dialect = POSTGRES
        self._server = server
        self._lent = 0
        self._current: Snapshot | EngineError | None = None

    @contextmanager
    def run_scope(self) -> Iterator[None]:
        outer, self._current = self._current, None
        try:
            yield
        finally:
            self.close()
            self._current = outer

    @property
    def _snapshot(self) -> Snapshot:
        if self._current is None:
            try:
                self._current = Snapshot(self._server)
                self.dialect = for_server(*self._current.fetch(_SERVER_FACTS)[0])
            except EngineError as error:
                self.close()
                self._current = error
        if isinstance(self._current, EngineError):
            raise self._current.with_traceback(None)
        return self._current

    def describe(self, source: Source, context: ReadContext) -> Description:
        refuse_foreign(source, str(self._server))
        if not isinstance(source, CatalogTable):
            raise foreign_source(source, str(self._server), "load it into a table there")
        return describe_table(self._snapshot, source, context)

    def describe_query(self, query: RenderedQuery, context: ReadContext) -> Description:
        return describe_rows(self._snapshot, f"({query.sql}) AS q", query.label, (), context)

    def fetch(self, sql: str) -> Rows:
        return self._snapshot.fetch(sql)

    def fetch_arrow(self, sql: str) -> pa.Table:
        import pyarrow as pa

        from incql.engines.postgres.arrow import batches, schema_of

        schema = schema_of(self._snapshot, sql)
        return pa.Table.from_batches(list(batches(self._snapshot, sql, schema)), schema)

    def write(self, sql: str, output: Output) -> None:
        """The rows stream to a local file, from which DuckDB writes them as it writes its own."""
        import pyarrow.parquet as pq

        from incql.engines.duckdb.engine import DuckDBEngine
        from incql.engines.postgres.arrow import batches, schema_of
        from incql.sql import nodes
        from incql.sql.render import to_sql

        schema = schema_of(self._snapshot, sql)
        with (
            temporary_space(),
            tempfile.TemporaryDirectory(prefix="incql-") as folder,
            closing(DuckDBEngine(threads=None, memory_limit=None)) as local,
        ):
            staged = f"{folder}/rows.parquet"
            with pq.ParquetWriter(staged, schema) as writer:
                for batch in batches(self._snapshot, sql, schema):
                    writer.write_batch(batch)
            scan = to_sql(nodes.invoke("read_parquet", nodes.string(staged)), local.dialect)
            local.write(f"SELECT * FROM {scan}", output)

    def batches(self, sql: str) -> Generator[pa.RecordBatch, None, None]:
        import pyarrow as pa

        from incql.engines.postgres.arrow import batches, schema_of

        schema = schema_of(self._snapshot, sql)
        yield pa.RecordBatch.from_pylist([], schema)
        yield from batches(self._snapshot, sql, schema)

    def lend(self, texts: Iterable[pa.RecordBatch]) -> str:
        """A read-only transaction can make no table, but it can have a setting of its own."""
        given = list(texts)
        values = [value for batch in given for value in batch.column(0).to_pylist()]
        self._lent += 1
        setting = f"incql.lent_{self._lent}"
        self._snapshot.fetch("SELECT set_config(%s, %s::text[]::text, true) > ''", setting, values)
        return f"unnest(current_setting('{setting}')::text[]) AS t({given[0].schema.names[0]})"

    def interrupt(self) -> None:
        if isinstance(current := self._current, Snapshot):
            current.interrupt()

    def close(self) -> None:
        if isinstance(self._current, Snapshot):
            self._current.close()
        self._current = None
