"""SQLite, in which a column of any declared type can hold any value."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from incql.engines.streamed.cells import UNSIZED
from incql.engines.streamed.servers import BATCH_ROWS, Server, ServerColumn, cell_of, decimal_of
from incql.ir import types
from incql.ir.types import DataType, Kind
from incql.plan.pushdown import Range

# The first that a declared type holds decides. The cells tell the type of any other.
_DECLARED = (
    ("INT(?!ERVAL)", types.INTEGER),
    ("CHAR|CLOB|TEXT", types.TEXT),
    ("BLOB", types.BLOB),
    ("REAL|FLOA|DOUB", types.FLOAT64),
    ("BOOL", types.BOOLEAN),
    ("DATETIME|TIMESTAMP", types.TIMESTAMP),
    ("DATE", types.DATE),
    ("TIME", types.TIME),
    ("DECIMAL|NUMERIC|NUMBER", UNSIZED),
)
_SECONDS = len("2026-01-31 08:00:00")


def _type_of(declared: str) -> DataType | None:
    found = next((of for word, of in _DECLARED if re.search(word, declared.upper())), None)
    if found == UNSIZED and (size := re.search(r"\(\s*(\d+)\s*(?:,\s*(\d+)\s*)?\)", declared)):
        return decimal_of(int(size[1]), int(size[2] or 0))
    return found


def _day_after(moment: datetime, days: int) -> date | None:
    """None beyond the calendar, where a range has no end."""
    try:
        return moment.date() + timedelta(days)
    except OverflowError:
        return None


class Sqlite(Server):
    title = "SQLite"
    holds_floats = has_offset = True

    def create_engine(self, url: sa.URL, *, to_write: bool) -> sa.Engine:
        if not to_write and url.database and url.database != ":memory:" and "uri" not in url.query:
            # Read-only, and so a file that is not there is not made.
            query = {**url.query, "mode": "ro", "uri": "true"}
            url = url.set(database=Path(url.database).absolute().as_uri(), query=query)
        return super().create_engine(url, to_write=to_write)

    def begin(self, connection: sa.Connection) -> None:
        if not connection.connection.driver_connection.in_transaction:  # type: ignore[union-attr]
            connection.exec_driver_sql("BEGIN")
        # The snapshot starts with the first read, which also tells whether this is a database.
        connection.exec_driver_sql("SELECT count(*) FROM sqlite_master").all()

    def cancel(self, connection: sa.Connection) -> None:
        connection.connection.driver_connection.interrupt()  # type: ignore[union-attr]

    def stream(self, connection: sa.Connection, query: Any) -> sa.CursorResult[Any]:
        """The driver streams by itself. Asked to, SQLAlchemy would take the first row from it."""
        return connection.execute(query, execution_options={"stream_results": False})

    def batches(self, result: sa.CursorResult[Any]) -> Iterator[Sequence[Any]]:
        # The driver is so quick that SQLAlchemy's rows would add half to its time.
        cursor = result.cursor
        return iter(lambda: cursor.fetchmany(BATCH_ROWS), [])

    def columns(
        self, inspector: sa.Inspector, table: str, schema: str | None
    ) -> list[ServerColumn]:
        # To SQLAlchemy, a type that it does not know, such as UUID, is a number.
        listed = inspector.bind.execute(  # type: ignore[union-attr]
            sa.text("SELECT name, type FROM pragma_table_xinfo(:table, :schema) WHERE hidden <> 1"),
            {"table": table, "schema": schema or "main"},
        )
        return [ServerColumn(name, _type_of(of), cell_of(name), True) for name, of in listed]

    def bound(self, value: object) -> object:
        """SQLAlchemy would add a fraction to a time, which then comes after the same as text."""
        if isinstance(value, datetime) and value.tzinfo:
            value = value.astimezone(UTC).replace(tzinfo=None)
        return str(value) if isinstance(value, datetime | time) else value

    def in_range(self, column: ServerColumn, test: Range, timezone: str) -> Any:
        """Dates and times are text. Of a time only the date is tested, since `T` may follow it."""
        low, high = test.low, test.high
        if column.type is not None and column.type.kind is Kind.TIMESTAMP:
            # A cell that ends in Z may be of another day in the run's zone.
            slack = int(timezone != "UTC")
            if isinstance(high, datetime):
                high = _day_after(high, slack + (high.time() != time()))
            low = _day_after(low, -slack) if isinstance(low, datetime) else low
        ends: Any = (
            end if end is None or isinstance(end, int) else str(end) for end in (low, high)
        )
        return super().in_range(column, Range(test.column, *ends), timezone)

    def may_be_stray(self, column: ServerColumn) -> Any:
        cell, kind, f = self.cell(column), column.type and column.type.kind, sa.func
        if kind is Kind.DATE:
            return f.date(cell, "+0 days").is_distinct_from(cell)
        if kind is not Kind.TIMESTAMP:
            return f.typeof(cell).not_in(["integer" if kind is Kind.INTEGER else "text", "null"])
        head = f.substr(cell, 1, _SECONDS)
        tail = f.substr(cell, _SECONDS + 1, f.length(cell) - _SECONDS - f.glob("*Z", cell))
        is_fraction = sa.and_(
            f.glob(".[0-9]*", tail), f.length(tail) <= 10, f.glob("?*[^0-9]*", tail) == 0
        )
        return sa.or_(
            f.datetime(head, "+0 days").is_distinct_from(f.replace(head, "T", " ")),
            sa.not_(sa.or_(tail == "", is_fraction)),
        )
