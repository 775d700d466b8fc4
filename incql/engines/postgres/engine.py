"""PostgreSQL behind the engine protocol."""

from __future__ import annotations

import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import psycopg

from incql.engines.catalogs import UNREADABLE
from incql.engines.dbapi import DbApiEngine, lent_column
from incql.engines.failures import one_line, overflow, query_failed
from incql.engines.postgres.server import PostgresServer
from incql.engines.postgres.tables import describe_rows, describe_table, table_names
from incql.engines.protocol import ReadContext
from incql.ir.catalog import CatalogTable
from incql.ir.errors import EngineError
from incql.ir.sources import Source
from incql.ir.tables import Description
from incql.ir.types import DataType
from incql.sql.dialects.postgres import POSTGRES, for_server

if TYPE_CHECKING:
    import pyarrow as pa

    from incql.sql.queries import RenderedQuery

# They end with the transaction, so a pooled connection goes back as it came.
_SETTINGS = {
    "TimeZone": "UTC",
    "DateStyle": "ISO, YMD",
    "IntervalStyle": "postgres",
    "extra_float_digits": "1",
    "standard_conforming_strings": "on",
    # Compiling hundreds of checks takes far longer than running them.
    "jit": "off",
    # Else two scans of a table could start at different rows.
    "synchronize_seqscans": "off",
    # A cursor is always read to its end.
    "cursor_tuple_fraction": "1",
}
# The locales that change a letter's case as Unicode does by default.
_SERVER_FACTS = """
    SELECT current_setting('server_encoding'), (
        SELECT max(collname::text) FROM pg_catalog.pg_collation
        WHERE collname IN ('pg_c_utf8', 'C.utf8', 'C.UTF-8', 'en_US.utf8', 'en_US.UTF-8')
    )
"""


class PostgresEngine(DbApiEngine):
    """A run is one read-only transaction, which sees one snapshot."""

    name = "postgresql"
    driver_errors = (psycopg.Error,)

    def __init__(self, server: PostgresServer) -> None:
        self.dialect, self.title = POSTGRES, str(server)
        self._server = server
        self._lent = 0

    def connect(self) -> Any:
        return self._server.connect()

    def begin(self, connection: Any) -> None:
        settings = "".join(f"; SET LOCAL {name} = '{value}'" for name, value in _SETTINGS.items())
        connection.execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY{settings}")
        self.dialect = for_server(*connection.execute(_SERVER_FACTS).fetchone())

    def disconnect(self, connection: Any) -> None:
        """A pooler would drop its connection to the server if the transaction were left open."""
        try:
            if connection.info.transaction_status is psycopg.pq.TransactionStatus.INTRANS:
                connection.execute("ROLLBACK")
        finally:
            connection.close()

    def cancel(self, connection: Any) -> None:
        connection.cancel_safe(timeout=5)

    def is_lost(self, connection: Any, error: Exception) -> bool:
        return bool(connection.closed)

    def savepoint(self, connection: Any) -> AbstractContextManager[object]:
        transaction: AbstractContextManager[object] = connection.transaction()
        return transaction

    def failure(self, error: Exception) -> EngineError:
        assert isinstance(error, psycopg.Error)
        detail = one_line(error.diag.message_primary or error)
        if isinstance(error, psycopg.errors.UndefinedColumn) and (
            found := re.search(f'{UNREADABLE}([^"]*)', detail)
        ):
            denied = f"PostgreSQL refuses: permission denied for column `{found[1]}`"
            return EngineError(denied, code="engine.denied")
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            return EngineError(f"PostgreSQL refuses: {detail}", code="engine.denied")
        if isinstance(error, psycopg.errors.NumericValueOutOfRange):
            return overflow(detail)
        return query_failed("PostgreSQL", detail)

    def streaming_cursor(self, connection: Any) -> Any:
        return connection.cursor("incql_rows")

    def arrow_schema(self, sql: str) -> pa.Schema:
        from incql.engines.postgres.arrow import schema_of

        return schema_of(self, sql)

    def lend(self, texts: Iterable[pa.RecordBatch]) -> str:
        """A read-only transaction can make no table, but it can have a setting of its own."""
        column, values = lent_column(texts)
        self._lent += 1
        setting = f"incql.lent_{self._lent}"
        self.fetch("SELECT set_config(%s, %s::text[]::text, true) > ''", setting, values)
        return f"(SELECT unnest(current_setting('{setting}')::text[]) AS {column}) AS t"

    def table_names(self, schema: CatalogTable | None) -> list[str]:
        return table_names(self, schema)

    def describe(self, source: Source, context: ReadContext) -> Description:
        assert isinstance(source, CatalogTable)
        return describe_table(self, source, context)

    def stored_type(self, of: DataType) -> str | None:
        # With no length, a cast to one of these would keep one character.
        is_cut = of.native.removesuffix("[]") in ("bit", "character")
        return "uuid" if of.is_uuid else None if is_cut else of.native or None

    def describe_query(self, query: RenderedQuery, context: ReadContext) -> Description:
        return describe_rows(self, f"({query.sql}) AS q", query.label, context)
