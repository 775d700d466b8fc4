"""DuckDB as a database: a file of tables and views, or a connection that the caller has open."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb

from incql.engines.catalogs import find_table, no_such_table
from incql.engines.dbapi import DbApiEngine, lent_column
from incql.engines.duckdb.connection import MOST_LEVELS, translated_errors
from incql.engines.duckdb.databases import without_collations
from incql.engines.duckdb.engine import DuckDBEngine, batches_of
from incql.engines.duckdb.native import DatabaseTable, columns_of
from incql.engines.duckdb.queries import describe_query, from_item_of, rehearsed_names
from incql.engines.failures import one_line
from incql.engines.protocol import ReadContext, Rows
from incql.ir.catalog import CatalogTable
from incql.ir.errors import EngineError
from incql.ir.sources import Source
from incql.ir.tables import Description, LoadedTable
from incql.outputs.tables import append_to_duckdb, not_appended
from incql.sql.dialect import DUCKDB
from incql.sql.render import dotted_name, quoted_name, quoted_text

if TYPE_CHECKING:
    import pyarrow as pa

    from incql.sql.queries import RenderedQuery

_RESERVED = ("memory", "system", "temp", "main")
# What plans take for granted, and a caller may have set otherwise.
_SETTINGS = {
    "TimeZone": "UTC",
    "Calendar": "gregorian",
    "default_collation": "",
    "default_order": "ASCENDING",
    "default_null_order": "NULLS_LAST",
    "integer_division": "false",
    "ieee_floating_point_ops": "true",
    "max_expression_depth": str(MOST_LEVELS),
    "python_enable_replacements": "false",
}


class _Catalog:
    """The tables that a connection sees. `search_path` is where a name with no schema is."""

    def __init__(self, title: str, fetch: Callable[[str], Rows], search_path: Rows) -> None:
        self._title, self._fetch, self._search_path = title, fetch, search_path

    def _listed(self) -> Rows:
        return self._fetch(
            "SELECT table_catalog, table_schema, table_name FROM information_schema.tables "
            "ORDER BY ALL"
        )

    def _within(self, qualifiers: list[str], listed: Rows) -> Iterator[Rows]:
        """The tables of each place that the qualifiers may mean, the likeliest first."""
        places = {
            0: self._search_path,
            1: [*((c, *qualifiers) for c, _ in self._search_path), (*qualifiers, "main")],
            2: [tuple(qualifiers)],
        }
        for place in places.get(len(qualifiers), ()):
            wanted = [part.lower() for part in place]
            yield [row for row in listed if [part.lower() for part in row[:2]] == wanted]

    def table_names(self, schema: CatalogTable | None) -> list[str]:
        places = self._within(schema.parts if schema else [], self._listed())
        return [name for *_, name in next(filter(None, places), [])]

    def _find(self, source: CatalogTable) -> Sequence[str]:
        *qualifiers, name = source.parts
        listed = self._listed()
        for rows in self._within(qualifiers, listed):
            if found := find_table([name], rows):
                return found
        names = (f"{schema}.{table}".removeprefix("main.") for _, schema, table in listed)
        raise no_such_table(self._title, source, names)

    def tables_of(self, query: RenderedQuery) -> Sequence[Sequence[str]]:
        """DuckDB would read a file by a name that no table has."""
        for parts in query.tables:
            self._find(CatalogTable.of(parts))
        return query.tables

    def describe(self, source: CatalogTable, relation_of: Callable[[str], Any]) -> Description:
        found = self._find(source)
        from_item = dotted_name(found, DUCKDB)
        parts = ", ".join(quoted_text(part, DUCKDB) for part in found)
        keys = self._fetch(
            "SELECT constraint_column_names FROM duckdb_constraints() "
            "WHERE constraint_type = 'PRIMARY KEY' AND "
            f"[database_name, schema_name, table_name] = [{parts}]"
        )
        columns = columns_of(relation_of(f"SELECT * FROM {from_item}"))
        node = DatabaseTable(without_collations(from_item, columns), source.label)
        return Description.of(
            LoadedTable(
                node,
                columns,
                key=tuple(keys[0][0]) if keys else (),
                detected={"table": ".".join(found[1:])},
            )
        )


def append_to_file(path: str, parts: Sequence[str], rows: Any) -> None:
    try:
        connection = duckdb.connect(path)
    except duckdb.Error as error:
        raise not_appended(parts, one_line(error)) from error
    with connection:
        append_to_duckdb(connection, parts, rows)


class DuckDBFileEngine(DuckDBEngine):
    """The file is attached read-only for each run, so that others can write it in between."""

    def __init__(
        self, path: str, title: str, *, threads: int | None, memory_limit: str | None
    ) -> None:
        super().__init__(threads=threads, memory_limit=memory_limit)
        self._path, self.title = path, title
        # Views name their database as DuckDB does: after its file.
        stem = Path(path).name.lstrip(".").partition(".")[0]
        self._alias = f"{stem}_db" if stem.lower() in _RESERVED else stem
        self._is_attached = False

    def attach(self) -> str:
        """The database's name in this run."""
        if not self._is_attached:
            name, connection = quoted_name(self._alias, DUCKDB), self.connection
            if not os.path.isfile(self._path):
                raise EngineError(f"{self.title} does not exist", code="engine.connection")
            try:
                path = quoted_text(self._path, DUCKDB)
                self.fetch(f"ATTACH {path} AS {name} (TYPE duckdb, READ_ONLY)")
            except EngineError as error:
                raise EngineError(
                    f"{self.title} cannot be opened: it is damaged, is open for writing, or is "
                    "not DuckDB's",
                    code="engine.connection",
                    hint="a SQLite file is sqlite:///PATH, and a database that this program has "
                    "open is Session(engine=connection)",
                    detail=error.detail,
                ) from error
            self._is_attached = True
            # So `read()` of the same file finds it attached.
            connection.attached[real := os.path.realpath(self._path)] = self._alias
            connection.cleanup.callback(connection.attached.pop, real)
            connection.cleanup.callback(self.fetch, f"DETACH {name}")
            connection.cleanup.callback(setattr, self, "_is_attached", False)
        return self._alias

    def _catalog(self) -> _Catalog:
        return _Catalog(self.title, self.fetch, [(self.attach(), "main")])

    def table_names(self, schema: CatalogTable | None) -> list[str]:
        return self._catalog().table_names(schema)

    def describe(self, source: Source, context: ReadContext) -> Description:
        if not isinstance(source, CatalogTable):
            return super().describe(source, context)
        catalog = self._catalog()
        with self.connection.running():
            return catalog.describe(source, self.connection.db.sql)

    def describe_query(self, query: RenderedQuery, context: ReadContext) -> Description:
        if not query.tables:
            return super().describe_query(query, context)
        tables = self._catalog().tables_of(query)
        return describe_query(self.connection, query, context, tables, self._as_default)

    @contextmanager
    def _as_default(self) -> Iterator[None]:
        self.fetch(f"USE {quoted_name(self.attach(), DUCKDB)}")
        try:
            yield
        finally:
            self.fetch("USE memory")


class DuckDBConnectionEngine(DbApiEngine):
    """It uses the caller's connection itself, to see its temporary views and uncommitted rows."""

    name = "duckdb"
    dialect = DUCKDB
    driver_errors = (duckdb.Error,)

    def __init__(self, connection: duckdb.DuckDBPyConnection, title: str) -> None:
        self._given, self.title = connection, title
        self._changed: dict[str, str] = {}
        self._owns_transaction = False
        self._lent: list[str] = []

    def connect(self) -> Any:
        return self._given

    def begin(self, connection: Any) -> None:
        found = dict(connection.execute("SELECT name, value FROM duckdb_settings()").fetchall())
        for name, value in _SETTINGS.items():
            if found.get(name, value) != value:
                connection.execute(f"SET {name} = {quoted_text(value, DUCKDB)}")
                self._changed[name] = found[name]
        first, second = (connection.execute("SELECT txid_current()").fetchall() for _ in "12")
        if first != second:
            connection.execute("BEGIN TRANSACTION READ ONLY")
            self._owns_transaction = True

    def disconnect(self, connection: Any) -> None:
        changed, self._changed = self._changed, {}
        if self._owns_transaction:
            self._owns_transaction = False
            connection.execute("ROLLBACK")
        for name, value in changed.items():
            connection.execute(f"SET {name} = {quoted_text(value, DUCKDB)}")
        while self._lent:
            connection.execute(f"RESET VARIABLE {self._lent.pop()}")

    def lend(self, texts: Iterable[pa.RecordBatch]) -> str:
        """A read-only transaction can make no table, but it can set a variable."""
        column, values = lent_column(texts)
        name = f"incql_lent_{len(self._lent)}"
        self.fetch(f"SET VARIABLE {name} = CAST(? AS VARCHAR[])", values)
        self._lent.append(name)
        return f"(SELECT unnest(getvariable('{name}')) AS {column})"

    def cancel(self, connection: Any) -> None:
        connection.interrupt()

    def is_lost(self, connection: Any, error: Exception) -> bool:
        return isinstance(error, duckdb.ConnectionException)

    @contextmanager
    def savepoint(self, connection: Any) -> Iterator[None]:
        """DuckDB has none, so after an error the run goes on in a new transaction."""
        try:
            with translated_errors():
                yield
        except EngineError as error:
            if isinstance(error.__cause__, duckdb.ConnectionException):
                raise error.__cause__ from None
            if self._owns_transaction:
                with suppress(duckdb.Error):
                    connection.execute("ROLLBACK; BEGIN TRANSACTION READ ONLY")
            raise

    def fetch(self, sql: str, *parameters: object) -> Rows:
        with self.step() as connection:
            return list(connection.execute(sql, parameters).fetchall())

    def arrow_schema(self, sql: str) -> pa.Schema:
        with self.step() as connection:
            return connection.sql(sql).limit(0).to_arrow_table().schema

    def batches(self, sql: str) -> Generator[pa.RecordBatch, None, None]:
        with self.step() as connection:
            yield from batches_of(connection.sql(sql))

    def _catalog(self) -> _Catalog:
        [(database, schemas)] = self.fetch("SELECT current_database(), current_schemas(true)")
        own = [(database, name) for name in schemas if name != "pg_catalog"]
        [(current,)] = self.fetch("SELECT current_schema()")
        return _Catalog(self.title, self.fetch, [("temp", "main"), (database, current), *own])

    def table_names(self, schema: CatalogTable | None) -> list[str]:
        return self._catalog().table_names(schema)

    def describe(self, source: Source, context: ReadContext) -> Description:
        assert isinstance(source, CatalogTable)
        catalog = self._catalog()
        with self.step() as connection:
            return catalog.describe(source, connection.sql)

    def describe_query(self, query: RenderedQuery, context: ReadContext) -> Description:
        tables = self._catalog().tables_of(query)
        with self.step() as connection:
            names = rehearsed_names(query, connection.sql, tables)
            from_item = from_item_of(query, names)
            columns = columns_of(connection.sql(f"FROM {from_item}"), names)
        return Description.of(LoadedTable(DatabaseTable(from_item, query.label), columns))
