"""What is particular to each server, beyond what SQLAlchemy knows of it."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any

import sqlalchemy as sa
from attrs import frozen

from incql.engines.streamed.cells import UNSIZED
from incql.ir import types
from incql.ir.stored_types import integer_of
from incql.ir.types import MAX_PRECISION, DataType, Kind
from incql.plan.pushdown import Range

BATCH_ROWS = 4_096
_BY_CLASS = (
    (sa.Boolean, types.BOOLEAN),
    (sa.Float, types.FLOAT64),
    (sa.Integer, types.INTEGER),
    (sa.Uuid, types.UUID),
    (sa.String, types.TEXT),
    (sa.Date, types.DATE),
    (sa.Time, types.TIME),
    ((sa.LargeBinary, sa.BINARY, sa.VARBINARY), types.BLOB),
    (sa.JSON, DataType(Kind.OTHER, native="json")),
    (sa.ARRAY, DataType(Kind.OTHER, native="array")),
)
_OF_POSTGRES = {
    "SMALLINT": integer_of(16),
    "INTEGER": integer_of(32),
    "REAL": types.FLOAT32,
    "INTERVAL": types.DURATION,
    "MONEY": UNSIZED,
}


@frozen(eq=False)
class ServerColumn:
    name: str
    # None where only its cells can tell.
    type: DataType | None
    # What to select, so that the driver loses nothing.
    selected: Any
    # Whether a test of it on the server keeps at least the rows that ours would.
    is_testable: bool = False


def cell_of(name: str) -> Any:
    """With no type, SQLAlchemy hands on the driver's value as it is."""
    return sa.column(sa.quoted_name(name, True))


def decimal_of(precision: int | None, scale: int | None) -> DataType:
    is_sized = precision and scale is not None and 0 <= scale <= precision <= MAX_PRECISION
    return types.decimal(precision or 0, scale or 0) if is_sized else UNSIZED


class Server:
    """Any server. It has the isolation that its driver starts with."""

    title = ""
    # Whether it keeps numbers with a fraction as floats, whatever a column declares.
    holds_floats = False
    # Whether it skips rows of a query that has no order.
    has_offset = False

    def create_engine(self, url: sa.URL, *, to_write: bool) -> sa.Engine:
        return sa.create_engine(url, poolclass=sa.NullPool)

    def begin(self, connection: sa.Connection) -> None:
        connection.begin()

    def savepoint(self, connection: sa.Connection) -> AbstractContextManager[object]:
        return nullcontext()

    def cancel(self, connection: sa.Connection) -> None:
        if cancel := getattr(connection.connection.driver_connection, "cancel", None):
            cancel()

    def abandon(self, connection: sa.Connection) -> None:
        """Called before a result is closed that was not read to its end."""

    def stream(self, connection: sa.Connection, query: Any) -> sa.CursorResult[Any]:
        return connection.execute(query, execution_options={"stream_results": True})

    def batches(self, result: sa.CursorResult[Any]) -> Iterator[Sequence[Any]]:
        return result.partitions(BATCH_ROWS)

    def columns(
        self, inspector: sa.Inspector, table: str, schema: str | None
    ) -> list[ServerColumn]:
        with warnings.catch_warnings():
            # It warns of a type that it does not know, which the cells will tell.
            warnings.simplefilter("ignore", sa.exc.SAWarning)
            listed = inspector.get_columns(table, schema)
        return [self.column(each["name"], each["type"]) for each in listed]

    def key(self, inspector: sa.Inspector, table: str, schema: str | None) -> tuple[str, ...]:
        return tuple(inspector.get_pk_constraint(table, schema)["constrained_columns"])

    def column(self, name: str, native: Any) -> ServerColumn:
        of = self.type_of(native)
        is_testable = of is not None and not isinstance(native, sa.Text | sa.Enum)
        # An unquoted name takes the case in which the server stores it.
        return ServerColumn(name, of, sa.column(name), is_testable and of != types.INSTANT)

    def type_of(self, native: Any) -> DataType | None:
        if isinstance(native, sa.DateTime):
            return types.INSTANT if native.timezone else types.TIMESTAMP
        if isinstance(native, sa.Enum):
            return types.ordered_as(types.TEXT, native.enums)
        if isinstance(native, sa.Numeric) and not isinstance(native, sa.Float):
            return decimal_of(native.precision, native.scale)
        return next((of for classes, of in _BY_CLASS if isinstance(native, classes)), None)

    def query_columns(self, connection: sa.Connection, query: Any) -> list[ServerColumn] | None:
        """Those of an author's query, if its result must be selected from to lose nothing."""
        return None

    def bound(self, value: object) -> object:
        """A query's parameter, in the form that compares with the server's cells."""
        return value

    def has_row_security(self, connection: sa.Connection, query: Any) -> bool:
        return False

    def exceeds(self, connection: sa.Connection, rows: Any, most: int) -> bool:
        """Whether a query has more rows than `most`. It need not look at the others."""
        if self.has_offset:
            return connection.execute(rows.limit(1).offset(most)).first() is not None
        first = rows.limit(most + 1).subquery("t")
        return connection.execute(sa.select(sa.func.count()).select_from(first)).scalar_one() > most

    def cell(self, column: ServerColumn) -> Any:
        return sa.column(column.name)

    def in_range(self, column: ServerColumn, test: Range, timezone: str) -> Any:
        cell = self.cell(column)
        low = [] if test.low is None else [cell >= test.low]
        return sa.and_(sa.true(), *low, *([] if test.high is None else [cell < test.high]))

    def may_be_stray(self, column: ServerColumn) -> Any:
        """True at least of each cell that does not fit the column. None if all must."""
        return None


class Postgres(Server):
    """Through an `Engine` of SQLAlchemy. By its URL, PostgreSQL runs the checks itself."""

    title = "PostgreSQL"
    has_offset = True

    def begin(self, connection: sa.Connection) -> None:
        connection.execution_options(isolation_level="REPEATABLE READ")
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        for setting in ("TimeZone = 'UTC'", "DateStyle = 'ISO, YMD'", "extra_float_digits = 1"):
            connection.exec_driver_sql(f"SET LOCAL {setting}")

    def savepoint(self, connection: sa.Connection) -> AbstractContextManager[object]:
        return connection.begin_nested()

    def batches(self, result: sa.CursorResult[Any]) -> Iterator[Sequence[Any]]:
        """SQLAlchemy has taken the first row. Its objects for the others would double the time."""
        cursor = result.cursor
        if first := result.fetchmany(1):
            yield [*first, *cursor.fetchmany(BATCH_ROWS - 1)]
            yield from iter(lambda: cursor.fetchmany(BATCH_ROWS), [])

    def has_row_security(self, connection: sa.Connection, query: Any) -> bool:
        """With the setting off, the server refuses any query to which a policy would apply."""
        connection.execute(query.limit(0)).all()
        with closing(connection.begin_nested()):
            connection.exec_driver_sql("SET LOCAL row_security = off")
            try:
                connection.execute(query.limit(0)).all()
            except sa.exc.ProgrammingError:
                return True
        return False

    def column(self, name: str, native: Any) -> ServerColumn:
        spelled, cell = type(native).__name__, cell_of(name)
        of = self.type_of(native) or DataType(Kind.OTHER, native=spelled.lower())
        of = _OF_POSTGRES.get(spelled, of)
        if spelled in ("INET", "CIDR", "MACADDR", "MACADDR8"):
            return ServerColumn(name, types.TEXT, sa.func.nullif(sa.func.concat(cell), ""))
        if spelled == "DOMAIN":
            return self.column(name, native.data_type)
        is_testable = not isinstance(native, sa.Enum) and spelled != "CHAR"
        cell = sa.cast(cell, sa.Numeric) if spelled == "MONEY" else cell
        if of.kind is Kind.INSTANT:
            cell = sa.func.timezone("UTC", cell)
        # The driver refuses a date such as `infinity`, and pads or parses the others.
        as_text = of.is_temporal or of.kind in (Kind.DECIMAL, Kind.TEXT, Kind.OTHER, Kind.TIME)
        return ServerColumn(
            name, of, sa.cast(cell, sa.Text) if as_text and of != types.BLOB else cell, is_testable
        )

    def may_be_stray(self, column: ServerColumn) -> Any:
        if column.type is None or not column.type.is_temporal:
            return None
        cell = self.cell(column)
        return sa.or_(cell < sa.text("DATE '0001-01-01'"), cell >= sa.text("DATE '10000-01-01'"))
