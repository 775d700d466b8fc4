"""One run's connection: a read-only transaction that sees one snapshot."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from incql.engines.protocol import Rows
from incql.ir.errors import DeclarationError, EngineError
from incql.ir.printing import shortened

_CONNECT_SECONDS = 20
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


class Server:
    """Where to connect. Neither its text nor any error about it holds the password."""

    def __init__(self, url: str) -> None:
        advice = "write postgresql://user:password@host:port/database, and percent-encode @ : / ? %"
        try:
            self._given: dict[str, Any] = conninfo_to_dict(url)
        except (psycopg.Error, ValueError):
            self._given = {"port": "unreadable"}
        # A password with a bare @ or / spills into the host, the port or the database.
        spilled = any("@" in str(self._given.get(part, "")) for part in ("host", "dbname"))
        if spilled or str(self._given.get("port", "")).strip("0123456789,"):
            raise DeclarationError(
                f"the PostgreSQL URL cannot be read; {advice}", code="engine.url"
            )

    def __repr__(self) -> str:
        host, port, database = (
            self._given.get(part) or os.environ.get(variable, "")
            for part, variable in (("host", "PGHOST"), ("port", "PGPORT"), ("dbname", "PGDATABASE"))
        )
        return f"PostgreSQL at {host or 'the default host'}{port and f':{port}'}/{database}"

    def connect(self) -> psycopg.Connection[Any]:
        defaults: dict[str, Any] = {"fallback_application_name": "incql"}
        if "PGCONNECT_TIMEOUT" not in os.environ:
            defaults["connect_timeout"] = _CONNECT_SECONDS
        options: dict[str, Any] = defaults | self._given | {"client_encoding": "UTF8"}
        try:
            return psycopg.connect(autocommit=True, prepare_threshold=None, **options)
        except psycopg.Error as error:
            reason = " ".join(str(error).split())
        # Raised out here, so that it does not hold psycopg's error, which holds the password.
        raise EngineError(f"cannot connect to {self}: {reason}", code="engine.connection")


class Snapshot:
    def __init__(self, server: Server) -> None:
        self._server = server
        self.connection = server.connect()
        settings = "".join(f"; SET LOCAL {name} = '{value}'" for name, value in _SETTINGS.items())
        with self._translated_errors():
            self.connection.execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY{settings}")

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise self._translated(error) from error

    def _translated(self, error: psycopg.Error) -> EngineError:
        detail = shortened(error.diag.message_primary or " ".join(str(error).split()), 400)
        if self.connection.closed:
            # A new connection would see another snapshot, so the run does not make one.
            return EngineError(
                f"the connection to {self._server} was lost", code="engine.connection"
            )
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            return EngineError(f"PostgreSQL refuses: {detail}", code="engine.denied")
        if isinstance(error, psycopg.errors.NumericValueOutOfRange):
            return EngineError("a number overflows its type", detail=detail)
        return EngineError("PostgreSQL could not run the query", detail=detail)

    @contextmanager
    def step(self) -> Iterator[None]:
        """A savepoint, so that a query that fails does not end the snapshot."""
        with self._translated_errors(), self.connection.transaction():
            yield

    def fetch(self, sql: str, *parameters: object) -> Rows:
        # Given any parameters, even none, psycopg reads a % in a literal as a placeholder.
        with self.step():
            return self.connection.execute(sql, parameters or None).fetchall()

    def describe(self, sql: str) -> list[psycopg.Column]:
        with self.step():
            return self.connection.execute(f"SELECT * FROM ({sql}) AS t LIMIT 0").description or []

    def interrupt(self) -> None:
        with suppress(psycopg.Error):
            self.connection.cancel_safe(timeout=5)

    def close(self) -> None:
        self.connection.close()
