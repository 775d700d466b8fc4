"""What the databases that are reached through a DB-API driver have in common."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

from incql.engines.failures import one_line, query_failed
from incql.engines.protocol import Database, Engine, Output, Rows
from incql.ir.errors import EngineError

if TYPE_CHECKING:
    import pyarrow as pa

_BATCH_ROWS = 20_000


class Connected(Database):
    """Each run has one connection and one transaction, made when it first needs them."""

    # The roots of the driver's exceptions.
    driver_errors: tuple[type[Exception], ...]
    _current: Any = None

    @abstractmethod
    def connect(self) -> Any:
        """A new connection of the driver."""

    def begin(self, connection: Any) -> None:
        """Start the run's transaction, read-only and in UTC."""

    def disconnect(self, connection: Any) -> None:
        connection.close()

    def cancel(self, connection: Any) -> None:
        """Stop the running query. It is called from another thread."""

    def is_lost(self, connection: Any, error: Exception) -> bool:
        return False

    def savepoint(self, connection: Any) -> AbstractContextManager[object]:
        """What keeps a query that fails from ending the transaction."""
        return nullcontext()

    def reason(self, error: Exception) -> str:
        """The driver's words, without a password."""
        return one_line(error)

    def failure(self, error: Exception) -> EngineError:
        return query_failed(self.title, self.reason(error))

    @contextmanager
    def run_scope(self) -> Iterator[None]:
        outer, self._current = self._current, None
        try:
            yield
        finally:
            self.close()
            self._current = outer

    @property
    def connection(self) -> Any:
        """A login that was refused is not tried again for each table."""
        if self._current is None:
            self._open()
        if isinstance(self._current, EngineError):
            raise self._current.with_traceback(None)
        return self._current

    def _open(self) -> None:
        try:
            self._current = self.connect()
            self.begin(self._current)
        except self.driver_errors as error:
            self.close()
            # It is raised elsewhere, so that it does not hold the driver's error and its password.
            said = f"cannot connect to {self.title}: {self.reason(error)}"
            self._current = EngineError(said, code="engine.connection")

    @contextmanager
    def step(self) -> Iterator[Any]:
        """Gives the connection for one query, whose errors become ours."""
        connection = self.connection
        try:
            with self.savepoint(connection):
                yield connection
        except KeyboardInterrupt:
            self.interrupt()
            raise
        except self.driver_errors as error:
            if not self.is_lost(connection, error):
                raise self.failure(error) from error
            # A new connection would see another snapshot, so the run does not make one.
            self.close()
            lost = f"the connection to {self.title} was lost"
            self._current = EngineError(lost, code="engine.connection")
            raise self._current from None

    def interrupt(self) -> None:
        if (current := self._current) is not None and not isinstance(current, EngineError):
            with suppress(*self.driver_errors):
                self.cancel(current)

    def close(self) -> None:
        current, self._current = self._current, None
        if current is not None and not isinstance(current, EngineError):
            with suppress(*self.driver_errors):
                self.disconnect(current)


class DbApiEngine(Connected, Engine):
    """An engine that runs the checks itself. It adds a dialect, `describe` and its types."""

    @abstractmethod
    def arrow_schema(self, sql: str) -> pa.Schema:
        """The columns of a query. It may run others, and must not run long for most."""

    def streaming_cursor(self, connection: Any) -> Any:
        """A cursor that does not hold the whole result."""
        return connection.cursor()

    def fetch(self, sql: str, *parameters: object) -> Rows:
        with self.step() as connection, closing(connection.cursor()) as cursor:
            # Given any parameters, even none, a driver may read a % in a literal as a placeholder.
            cursor.execute(sql, *([parameters] if parameters else []))
            return list(map(tuple, cursor.fetchall()))

    def description_of(self, sql: str) -> list[Any]:
        """What the driver tells of each of a query's columns."""
        with self.step() as connection, closing(connection.cursor()) as cursor:
            cursor.execute(f"SELECT * FROM ({sql}) AS t LIMIT 0")
            cursor.fetchall()
            return list(cursor.description or ())

    def batches(self, sql: str) -> Generator[pa.RecordBatch, None, None]:
        schema = self.arrow_schema(sql)
        yield _batch([], schema)
        with self.step() as connection, closing(self.streaming_cursor(connection)) as cursor:
            cursor.execute(sql)
            while rows := cursor.fetchmany(_BATCH_ROWS):
                yield _batch(rows, schema)

    def fetch_arrow(self, sql: str) -> pa.Table:
        import pyarrow as pa

        return pa.Table.from_batches(list(self.batches(sql)))

    def write(self, sql: str, output: Output) -> None:
        """The rows stream to a local file, from which DuckDB writes them as it writes its own."""
        from incql.engines.duckdb.engine import DuckDBEngine

        with (
            closing(DuckDBEngine(threads=None, memory_limit=None)) as local,
            local.run_scope(),
            closing(self.batches(sql)) as batches,
        ):
            local.write(f"SELECT * FROM {local.receive(batches)}", output)


def lent_column(texts: Iterable[pa.RecordBatch]) -> tuple[str, list[str]]:
    """The name and the values of the one column that `lend` is given."""
    given = list(texts)
    return given[0].schema.names[0], [v for batch in given for v in batch.column(0).to_pylist()]


def _flat(cell: Any) -> Iterator[Any]:
    for each in cell:
        yield from _flat(each) if isinstance(each, list) else [each]


def _array(cells: Sequence[Any], of: pa.DataType) -> pa.Array:
    """An array of several dimensions is the list of all its elements."""
    import pyarrow as pa

    if pa.types.is_list(of) and not pa.types.is_list(of.value_type):
        cells = [cell and list(_flat(cell)) for cell in cells]
    return pa.array(cells, of)


def _batch(rows: Sequence[Any], schema: pa.Schema) -> pa.RecordBatch:
    import pyarrow as pa

    try:
        cells = [_array([row[i] for row in rows], of) for i, of in enumerate(schema.types)]
    except (pa.ArrowException, OverflowError) as error:
        raise EngineError("a value does not fit an Arrow type", detail=str(error)) from error
    return pa.record_batch(cells, schema=schema)
