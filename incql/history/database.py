"""The database that holds a history: a SQLite file, or PostgreSQL.

It uses the drivers themselves, since importing SQLAlchemy takes longer than recording a run.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from incql.ir.errors import IncqlError
from incql.ir.extras import import_extra
from incql.ir.locations import Location

# It changes only when an older release would misread the store. A new table does not change it:
# each writer adds those that the store lacks, and to a reader a table that is not there is empty.
FORMAT_VERSION = 1
# {period} is text that sorts by its bytes: an ISO date, or an ISO time in UTC.
TABLES = {
    "incql_history": "format_version INTEGER NOT NULL",
    "incql_runs": "id TEXT PRIMARY KEY, started TEXT NOT NULL, period {period} NOT NULL, "
    "params TEXT NOT NULL, relations TEXT NOT NULL",
    "incql_results": "check_key TEXT NOT NULL, period {period} NOT NULL, run_id TEXT NOT NULL, "
    "place INTEGER NOT NULL, relation TEXT NOT NULL, name TEXT NOT NULL, status TEXT NOT NULL, "
    "metrics TEXT NOT NULL, trends TEXT NOT NULL, alarms TEXT NOT NULL, "
    "PRIMARY KEY (period, check_key), UNIQUE (check_key, period)",
    "incql_metrics": "metric_key TEXT NOT NULL, period {period} NOT NULL, name TEXT NOT NULL, "
    "readings TEXT NOT NULL, PRIMARY KEY (metric_key, period)",
    "incql_accepted": "metric_key TEXT NOT NULL, group_key TEXT NOT NULL, "
    "period {period} NOT NULL, value TEXT NOT NULL, PRIMARY KEY (metric_key, group_key, period)",
    "incql_sources": "source_key TEXT PRIMARY KEY, period {period} NOT NULL",
    "incql_states": "source_key TEXT NOT NULL, file_key TEXT NOT NULL, states TEXT NOT NULL, "
    "PRIMARY KEY (source_key, file_key)",
}
_WAIT_SECONDS = 120
_CONNECT_SECONDS = 30
_SQLITE = "sqlite:///"
# The number of PostgreSQL's advisory lock that writers queue for.
_WRITERS_LOCK = 0x1C91_4157


class HistoryError(IncqlError):
    """A history that cannot be reached, read or written."""

    code = "history.store"


def sqlite_path(location: str) -> str | None:
    """None for PostgreSQL."""
    if Location(location).scheme in ("postgresql", "postgres"):
        return None
    path = location.removeprefix(_SQLITE)
    if not path or not Location(path).is_local:
        raise HistoryError(
            f"the history `{Location(location).shown}` is neither a path nor a postgresql:// URL"
        )
    return os.path.abspath(os.path.expanduser(path))


class Transaction:
    """Its statements mark their parameters with `?`."""

    def __init__(self, connection: Any, *, is_sqlite: bool) -> None:
        self._cursor, self._is_sqlite = connection.cursor(), is_sqlite
        self._tables: set[str] = set()

    def _spelled(self, sql: str) -> str:
        return sql if self._is_sqlite else sql.replace("?", "%s")

    def execute(self, sql: str, *values: object) -> int:
        """The number of rows that it changed."""
        return int(self._cursor.execute(self._spelled(sql), values).rowcount)

    def select(self, table: str, columns: str, rest: str = "", *values: object) -> list[Any]:
        if table not in self._tables:
            return []
        self.execute(f"SELECT {columns} FROM {table} {rest}", *values)
        return list(self._cursor.fetchall())

    def put(self, table: str, key: str, others: str, rows: Iterable[Sequence[object]]) -> None:
        """Insert rows, in place of those with the same key."""
        marks = ", ".join("?" for _ in f"{key}, {others}".split(", "))
        changes = ", ".join(f"{name} = excluded.{name}" for name in others.split(", "))
        insert = f"INSERT INTO {table} ({key}, {others}) VALUES ({marks})"
        sql = f"{insert} ON CONFLICT ({key}) DO UPDATE SET {changes}"
        self._cursor.executemany(self._spelled(sql), list(rows))

    def begin(self, *, to_write: bool) -> None:
        """Writers take turns. A reader sees the store as it was at one moment."""
        if self._is_sqlite:
            self.execute("BEGIN IMMEDIATE" if to_write else "BEGIN")
            self.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        else:
            level = "READ COMMITTED" if to_write else "REPEATABLE READ"
            self.execute(f"BEGIN ISOLATION LEVEL {level}")
            self.execute(f"SET LOCAL lock_timeout = '{_WAIT_SECONDS}s'")
            if to_write:
                self.execute(f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})")
            self.execute("SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
        self._tables = {name for (name,) in self._cursor.fetchall()}

    def version(self) -> int | None:
        return max(
            (int(v) for (v,) in self.select("incql_history", "format_version")), default=None
        )

    def add_missing_tables(self) -> None:
        period = "TEXT" if self._is_sqlite else 'TEXT COLLATE "C"'
        for name, columns in TABLES.items():
            if name not in self._tables:
                self.execute(f"CREATE TABLE {name} ({columns.format(period=period)})")
                self._tables.add(name)
        if self.version() is None:
            self.execute("INSERT INTO incql_history VALUES (?)", FORMAT_VERSION)


def _connect(driver: Any, location: str, path: str | None, *, to_write: bool) -> Any:
    if path is None:
        url = "postgresql://" + location.partition("://")[2]
        settings = {"connect_timeout": _CONNECT_SECONDS, **driver.conninfo.conninfo_to_dict(url)}
        return driver.connect(**settings, autocommit=True)
    if to_write:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    elif not os.path.lexists(path):
        path = ":memory:"  # Connecting would create it.
    return sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)


@contextmanager
def transaction(location: str, *, to_write: bool = False) -> Iterator[Transaction]:
    """All of the block's writes or none. A store that is not there yet reads as empty."""
    path, place = sqlite_path(location), Location(location)
    driver = sqlite3 if path else import_extra("psycopg", "postgres", "a history in PostgreSQL")
    try:
        with closing(_connect(driver, location, path, to_write=to_write)) as connection:
            opened = Transaction(connection, is_sqlite=path is not None)
            opened.begin(to_write=to_write)
            if (version := opened.version() or 0) > FORMAT_VERSION:
                raise HistoryError(
                    f"the history {place.shown} has format version {version}, and this release "
                    f"reads up to {FORMAT_VERSION}; upgrade IncQL"
                )
            if to_write:
                opened.add_missing_tables()
            yield opened
            opened.execute("COMMIT")
    except (driver.Error, OSError) as error:
        cause = place.hidden_in(" ".join(str(getattr(error, "strerror", None) or error).split()))
        verb = "written" if to_write else "read"
        raise HistoryError(f"the history {place.shown} cannot be {verb}: {cause}") from None
    except (ValueError, TypeError, KeyError) as error:
        if isinstance(error, IncqlError):
            raise
        raise HistoryError(f"the history {place.shown} has a damaged record") from error
