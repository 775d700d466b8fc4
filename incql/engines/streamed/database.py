"""A database that SQLAlchemy reaches, from which the needed rows and columns are fetched."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, suppress
from functools import partial
from operator import itemgetter
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from attrs import evolve

from incql.engines.catalogs import (
    ROW_SECURITY,
    find_table,
    no_such_table,
    refuse_repeated_names,
    unreadable_column,
)
from incql.engines.dbapi import Connected
from incql.engines.moving import MovingDescription, Part, Receiver, Shipment
from incql.engines.protocol import ReadContext
from incql.engines.streamed.cells import UNSIZED
from incql.engines.streamed.columns import MovingColumn, stray_rows, without_strays
from incql.engines.streamed.servers import Server, ServerColumn
from incql.engines.streamed.urls import UNUSABLE_OPTION, Address
from incql.ir import types
from incql.ir.build import count_where
from incql.ir.catalog import CatalogTable
from incql.ir.diagnostics import ExecutionDiagnostic, note
from incql.ir.errors import EngineError, SourceError
from incql.ir.relations import Aggregate, Table, numbered
from incql.ir.sources import Source
from incql.ir.tables import Description, LoadedTable, TableColumn
from incql.plan.pushdown import IsNull, Junction, OneOf, Test, columns_tested
from incql.sql.dialect import DUCKDB
from incql.sql.queries import RenderedQuery
from incql.sql.render import render

_DENIED = ("denied", "insufficient privilege", "not authorized")
# A batch needs a column, even where no cell has told a type yet.
_ROW = "row"


class StreamedDatabase(Connected):
    """Its tables are loaded into the embedded DuckDB, so every check means what it does there."""

    def __init__(self, address: Address, engine: sa.Engine) -> None:
        self._address, self.title = address, address.title
        self.name = address.backend
        self._server: Server = address.server
        self._engine = engine
        self.driver_errors = (sa.exc.SQLAlchemyError, self._engine.dialect.loaded_dbapi.Error)

    def connect(self) -> Any:
        try:
            return self._engine.connect()
        except UNUSABLE_OPTION as error:
            raise sa.exc.ArgumentError(str(error)) from None

    def begin(self, connection: Any) -> None:
        self._server.begin(connection)

    def cancel(self, connection: Any) -> None:
        if not connection.invalidated:
            self._server.cancel(connection)

    def savepoint(self, connection: Any) -> AbstractContextManager[object]:
        return self._server.savepoint(connection)

    def is_lost(self, connection: Any, error: Exception) -> bool:
        return bool(connection.invalidated)

    def reason(self, error: Exception) -> str:
        return self._address.reason(error)

    def failure(self, error: Exception) -> EngineError:
        reason = self.reason(error)
        if any(word in reason.lower() for word in _DENIED):
            return EngineError(f"{self.title} refuses", code="engine.denied", detail=reason)
        return super().failure(error)

    def _schema(self, inspector: sa.Inspector, parts: Sequence[str]) -> str | None:
        """As the server spells it. Some take a database's name before it."""
        if len(parts) != 1:
            return ".".join(parts) or None
        found = find_table(parts, ((name,) for name in inspector.get_schema_names()))
        return found[0] if found else ""

    def _names(self, inspector: sa.Inspector, schema: str | None) -> list[str]:
        if schema == "":
            return []
        names = [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]
        with suppress(NotImplementedError):
            names += inspector.get_materialized_view_names(schema)
        return sorted(set(names))

    def table_names(self, schema: CatalogTable | None) -> list[str]:
        with self.step() as connection:
            inspector = sa.inspect(connection)
            return self._names(inspector, self._schema(inspector, schema.parts if schema else []))

    def describe(self, source: Source, context: ReadContext) -> Description:
        assert isinstance(source, CatalogTable)
        *qualifiers, asked = source.parts
        with self.step() as connection:
            inspector = sa.inspect(connection)
            schema = self._schema(inspector, qualifiers)
            names = self._names(inspector, schema)
            if not (found := find_table([asked], ((name,) for name in names))):
                raise no_such_table(self.title, source, names)
            [name] = found
            columns = self._server.columns(inspector, name, schema)
            key = self._server.key(inspector, name, schema)
            whole: Any = sa.select(sa.literal_column("1")).select_from(
                sa.table(name, schema=schema)
            )
            said = (ROW_SECURITY,) if self._server.has_row_security(connection, whole) else ()
        if not columns:
            raise SourceError(f"{source.name} has no columns")
        table = _ServerTable(self, sa.table(name, schema=schema), source.label, columns, context)
        real_name = ".".join(filter(None, [schema or inspector.default_schema_name, name]))

        def load(part: Part) -> LoadedTable:
            loaded = table.load(part, key)
            diagnostics = (*said, *loaded.diagnostics)
            return evolve(loaded, key=key, diagnostics=diagnostics, detected={"table": real_name})

        return MovingDescription(
            {each.name: _stated(each) for each in columns},
            lambda wanted: load(Part(wanted)),
            load_part=load,
            testable={each.name: each.type for each in columns if each.is_testable and each.type},
        )

    def describe_query(self, query: RenderedQuery, context: ReadContext) -> Description:
        """An author's query runs once and whole, since its types may be only in its cells."""
        # Any other colon would start a parameter.
        pieces = query.select.replace(":", "\\:").split("\0")
        pieces[1::2] = (f":p{index}" for index in pieces[1::2])
        values = {f"p{i}": self._server.bound(each) for i, each in enumerate(query.parameters)}
        text = sa.text("".join(pieces)).bindparams(**values)
        result = text.columns().subquery("t")
        everything: Any = sa.select(sa.literal_column("*")).select_from(result)
        with self.step() as connection:
            known = self._server.query_columns(connection, everything)
            said = (ROW_SECURITY,) if self._server.has_row_security(connection, everything) else ()
        selected = (each.selected.label(f"c{index}") for index, each in enumerate(known or ()))
        select = text if known is None else sa.select(*selected).select_from(result)
        moving: list[MovingColumn] = []

        def columns_of(names: Sequence[str]) -> list[MovingColumn]:
            refuse_repeated_names(query.label, names, "rename one with AS")
            moving.extend(self.moving(known or [ServerColumn(n, None, None) for n in names]))
            return moving

        shipment = Shipment(query.label, self.spelled(select), self.batches(select, columns_of))
        node = Table(_receiver(context).receive(shipment)[0], query.label)
        loaded = _loaded(moving, node, context)
        return Description.of(evolve(loaded, diagnostics=(*said, *loaded.diagnostics)))

    def moving(self, columns: Sequence[ServerColumn]) -> list[MovingColumn]:
        floats = self._server.holds_floats
        return [MovingColumn(c.name, i, c.type, holds_floats=floats) for i, c in enumerate(columns)]

    def count(self, query: Any) -> int:
        with self.step() as connection:
            return int(connection.execute(query).scalar_one())

    def exceeds(self, rows: Any, most: int) -> bool:
        with self.step() as connection:
            return self._server.exceeds(connection, rows, most)

    def spelled(self, query: Any) -> str:
        return str(query.compile(self._engine))

    def batches(
        self, query: Any, columns_of: Callable[[Sequence[str]], Sequence[MovingColumn]]
    ) -> Generator[Any, None, None]:
        with (
            self.step() as connection,
            self._server.stream(connection, query) as result,
        ):
            try:
                columns = columns_of(list(result.keys()))
                yield _batch([], columns)
                for rows in self._server.batches(result):
                    yield _batch(rows, columns)
            except (GeneratorExit, KeyboardInterrupt, SourceError):
                with suppress(*self.driver_errors):
                    self._server.abandon(connection)
                    result.close()
                raise

    def condition(self, test: Test, columns: Sequence[ServerColumn], timezone: str) -> Any:
        """It also lets through each row that has a stray where it looks."""
        server, by_name = self._server, {each.name: each for each in columns}

        def spelled(test: Test) -> Any:
            if isinstance(test, Junction):
                parts = map(spelled, test.tests)
                return sa.and_(sa.true(), *parts) if test.is_all else sa.or_(sa.false(), *parts)
            column = by_name[test.column]
            if isinstance(test, IsNull):
                return server.cell(column).is_(None)
            if isinstance(test, OneOf):
                return server.cell(column).in_(test.values)
            return server.in_range(column, test, timezone)

        strays = (server.may_be_stray(by_name[name]) for name in columns_tested(test))
        return sa.or_(spelled(test), *(each for each in strays if each is not None))


def _receiver(context: ReadContext) -> Receiver:
    assert context.receiver is not None
    return context.receiver


def _stated(column: ServerColumn) -> types.DataType | None:
    return types.decimal(types.MAX_PRECISION, 0) if column.type == UNSIZED else column.type


def _batch(rows: Sequence[Any], columns: Sequence[MovingColumn]) -> Any:
    arrays = {_ROW: pa.nulls(len(rows), pa.bool_())}
    for index, column in enumerate(columns):
        arrays |= column.arrays(list(map(itemgetter(index), rows)))
    return pa.RecordBatch.from_arrays(list(arrays.values()), list(arrays))


def _loaded(moving: Sequence[MovingColumn], node: Table, context: ReadContext) -> LoadedTable:
    columns, said = [each.loaded(context.timezone) for each in moving], []
    unsure = [index for index, column in enumerate(columns) if column.has_strays]
    if unsure:
        tallies = numbered([count_where(stray_rows(columns[index])) for index in unsure])
        [counts] = context.fetch(render(Aggregate(node, (), tallies), DUCKDB))
        for index, count in zip(unsure, counts, strict=True):
            if count:
                said.append(_misfits(columns[index], count))
            else:
                columns[index] = without_strays(columns[index])
    return LoadedTable(node, tuple(columns), diagnostics=tuple(said))


def _misfits(column: TableColumn, count: int) -> ExecutionDiagnostic:
    """Without it, `2.5` in a column of integers would seem to break `> 0` for no reason."""
    values = "1 value does" if count == 1 else f"{count:,} values do"
    return note("source.strays", f"{values} not fit `{column.name}`, whose type is {column.type}")


class _ServerTable:
    def __init__(
        self,
        database: StreamedDatabase,
        table: Any,
        label: str,
        columns: Sequence[ServerColumn],
        context: ReadContext,
    ) -> None:
        self._database, self._table, self._label = database, table, label
        self._columns, self._context = columns, context
        # What the run has fetched, which a later stage of it may ask for again.
        self._fetched: list[tuple[set[str], Test | None, bool, LoadedTable]] = []

    def load(self, part: Part, key: Sequence[str]) -> LoadedTable:
        names = {each.name for each in self._columns if each.name in part.columns}
        names |= set(key) if names else set()
        for had, rows, is_counted, table in self._fetched:
            has_rows = rows is None or (rows == part.rows and is_counted >= part.is_counted)
            if had >= names and has_rows:
                return table
        # With no column to read, the number of rows says all.
        part = part if names else evolve(part, rows=Junction(False, ()), is_counted=True)
        table = self._fetch([each for each in self._columns if each.name in names], part)
        self._fetched.append((names, part.rows, part.is_counted, table))
        return table

    def _fetch(self, chosen: Sequence[ServerColumn], part: Part) -> LoadedTable:
        database, context = self._database, self._context
        count = sa.select(sa.func.count()).select_from(self._table)
        rows: Any = sa.select(sa.literal_column("1").label("one")).select_from(self._table)
        if part.rows is not None:
            rows = rows.where(database.condition(part.rows, self._columns, context.timezone))
        selected = (each.selected.label(f"c{index}") for index, each in enumerate(chosen))
        query, moving = rows.with_only_columns(*selected), database.moving(chosen)
        receiver, is_empty = _receiver(context), part.rows == Junction(False, ())
        from_item, moved = receiver.receive(
            Shipment(self._label, "", (each for each in [_batch([], moving)]))
            if is_empty
            else Shipment(
                self._label,
                database.spelled(query),
                database.batches(query, lambda _: moving),
                partial(database.exceeds, rows),
            )
        )
        if part.rows is not None and part.is_counted:
            # Rows of nulls, which are in no check's scope, stand for those that stayed behind.
            total = receiver.timed(database.spelled(count), lambda: database.count(count))
            rest = f"SELECT CAST(NULL AS BOOLEAN) AS {_ROW} FROM range({max(total - moved, 0)})"
            from_item = f"(SELECT * FROM {from_item} UNION ALL BY NAME {rest})"
        fetched = _loaded(moving, Table(from_item, self._label), context)
        loaded = {each.name: each for each in fetched.columns}
        columns = (
            loaded.get(each.name)
            or unreadable_column(
                each.name,
                _stated(each) or types.NULL_TYPE,
                f"`{each.name}` was not fetched",
                "engine.failed",
            )
            for each in self._columns
        )
        return evolve(fetched, columns=tuple(columns))
