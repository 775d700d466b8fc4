"""Trino behind the engine protocol."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any

from attrs import evolve
from trino.exceptions import TrinoConnectionError, TrinoQueryError

from incql.engines.catalogs import no_such_table, refuse_repeated_names
from incql.engines.dbapi import DbApiEngine, lent_column
from incql.engines.failures import one_line, overflow, query_failed
from incql.engines.protocol import ReadContext
from incql.engines.trino.client import DRIVER_ERRORS, Connection, TrinoServer
from incql.ir import types
from incql.ir.catalog import CatalogTable
from incql.ir.errors import EngineError, SourceError
from incql.ir.expressions import Column
from incql.ir.relations import Table
from incql.ir.sources import Source
from incql.ir.tables import Description, LoadedTable, TableColumn
from incql.sql.dialects.trino import TRINO
from incql.sql.render import dotted_name, quoted_name, quoted_text

if TYPE_CHECKING:
    import pyarrow as pa

    from incql.sql.queries import RenderedQuery

_NOT_FOUND = ("CATALOG_NOT_FOUND", "SCHEMA_NOT_FOUND", "TABLE_NOT_FOUND")


def _error_name(error: BaseException | None) -> str:
    return (error.error_name or "") if isinstance(error, TrinoQueryError) else ""


class TrinoEngine(DbApiEngine):
    """A run has no transaction, since in Trino one query that fails would end it."""

    name = "trino"
    dialect = TRINO
    driver_errors = DRIVER_ERRORS
    # By default a query's text has a million characters at most.
    most_lent_bytes = 512 << 10

    def __init__(self, server: TrinoServer) -> None:
        self.title, self._server = server.title, server

    def connect(self) -> Any:
        return Connection(self._server)

    def begin(self, connection: Any) -> None:
        """The driver sends nothing before the first query."""
        with closing(connection.cursor()) as cursor:
            cursor.execute("SELECT 1")
            cursor.fetchall()

    def cancel(self, connection: Any) -> None:
        connection.cancel()

    def is_lost(self, connection: Any, error: Exception) -> bool:
        return isinstance(error, TrinoConnectionError)

    def reason(self, error: Exception) -> str:
        said = error.message if isinstance(error, TrinoQueryError) else str(error)
        return one_line(self._server.address.hidden_in(said))

    def failure(self, error: Exception) -> EngineError:
        name, detail = _error_name(error), self.reason(error)
        if name == "PERMISSION_DENIED":
            return EngineError(f"Trino refuses: {detail}", code="engine.denied")
        if name == "NUMERIC_VALUE_OUT_OF_RANGE":
            return overflow(detail)
        if name.endswith("_MEMORY_LIMIT") or name == "CLUSTER_OUT_OF_MEMORY":
            return EngineError("Trino ran out of memory", code="engine.memory", detail=detail)
        return query_failed("Trino", detail)

    def arrow_schema(self, sql: str) -> pa.Schema:
        import pyarrow as pa

        return pa.schema([(name, of.arrow_type()) for name, of in self.description_of(sql)])

    def lend(self, texts: Iterable[pa.RecordBatch]) -> str:
        name: str = self.connection.lend(*lent_column(texts))
        return name

    def _whole_name(self, named: CatalogTable | None, *, is_table: bool) -> list[str]:
        """The URL gives the first parts where the name does not. Trino's are all in lower case."""
        parts = named.parts if named else []
        missing = 2 + is_table - len(parts)
        defaults = [self._server.options.get(key) for key in ("catalog", "schema")][:missing]
        if missing < 0 or not all(defaults):
            what, form = (
                ("table", "catalog.schema.table") if is_table else ("schema", "catalog.schema")
            )
            raise SourceError(
                f"a {what} of Trino is `{form}`" + (f", not `{named.name}`" if named else ""),
                hint="the URL can give the first parts, as in trino://host/catalog/schema",
                code="table.name",
            )
        return [str(part).lower() for part in (*defaults, *parts)]

    def table_names(self, schema: CatalogTable | None) -> list[str]:
        catalog, name = self._whole_name(schema, is_table=False)
        try:
            rows = self.fetch(
                f"SELECT table_name FROM {quoted_name(catalog, TRINO)}.information_schema.tables "
                f"WHERE table_schema = {quoted_text(name, TRINO)}"
            )
        except EngineError as error:
            if _error_name(error.__cause__) not in _NOT_FOUND:
                raise
            return []
        return sorted(table for (table,) in rows)

    def describe(self, source: Source, context: ReadContext) -> Description:
        assert isinstance(source, CatalogTable)
        parts = self._whole_name(source, is_table=True)
        try:
            table = self._opened(dotted_name(parts, TRINO), source.label)
        except EngineError as error:
            if _error_name(error.__cause__) not in _NOT_FOUND:
                raise
            others = self.table_names(CatalogTable.of(parts[:2]))
            raise no_such_table("Trino", source, others) from None
        return Description.of(evolve(table, detected={"table": ".".join(parts)}))

    def describe_query(self, query: RenderedQuery, context: ReadContext) -> Description:
        return Description.of(self._opened(f"({query.sql}) AS q", query.label))

    def _opened(self, from_item: str, label: str) -> LoadedTable:
        described = self.description_of(f"SELECT * FROM {from_item}")
        refuse_repeated_names(label, [name.lower() for name, _ in described])
        # By their places, since a query's column may have no name.
        own = [f"s{index}" for index in range(len(described))]
        selected, columns = [], []
        for index, (name, stored) in enumerate(described):
            sql, of = stored.read(own[index])
            selected.append(f"{sql} AS c{index}")
            column = TableColumn(name, of, Column(f"c{index}", of))
            if stored.has_nanoseconds:
                selected.append(f"{stored.finest_text(own[index])} AS w{index}")
                written = Column(f"w{index}", types.TEXT)
                column = evolve(column, written=written, has_nanoseconds=True)
            columns.append(column)
        renamed = f"(SELECT * FROM {from_item}) AS s({', '.join(own)})"
        node = Table(f"(SELECT {', '.join(selected)} FROM {renamed}) AS t", label)
        return LoadedTable(node, tuple(columns))
