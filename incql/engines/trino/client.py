"""The driver's connection, with what the DB-API base needs and the driver lacks."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import trino
from trino.exceptions import HttpError, OperationalError
from trino.sqlalchemy.dialect import TrinoDialect

from incql.engines.streamed.urls import Address
from incql.engines.trino.columns import Stored, unless_null
from incql.ir.errors import DeclarationError

DRIVER_ERRORS = (trino.exceptions.Error, HttpError)
_ADVICE = "write trino://user:password@host:port/catalog/schema"


class TrinoServer:
    """Where to connect, by a URL as Trino's own SQLAlchemy dialect reads it."""

    def __init__(self, url: str) -> None:
        self.address = Address(url)
        given = self.address.url
        try:
            options = dict(TrinoDialect().create_connect_args(given)[1])  # type: ignore[no-untyped-call]
        except (TypeError, ValueError):
            options = {}
        if not options.get("host"):
            raise DeclarationError(f"the Trino URL cannot be read; {_ADVICE}", code="engine.url")
        # No credential goes over plain HTTP unless the URL asks for that.
        is_secret = "auth" in options and not options.get("allow_insecure_auth")
        self.options: dict[str, Any] = (
            {"user": "incql"}
            | options
            | {
                "catalog": options["catalog"] if given.database else None,
                "http_scheme": given.query.get("http_scheme", "https" if is_secret else None),
                "source": given.query.get("source", "incql"),
                "timezone": "UTC",
                "legacy_primitive_types": False,
            }
        )
        self.title = "Trino" + self.address.title.removeprefix("trino")


class Connection:
    def __init__(self, server: TrinoServer) -> None:
        self.driver = trino.dbapi.Connection(**server.options)
        self.open_cursors: set[Cursor] = set()
        self._lent: dict[str, str] = {}

    def cursor(self) -> Cursor:
        return Cursor(self)

    def lend(self, column: str, texts: Sequence[str]) -> str:
        """A reader can make no table, so the texts travel with each query that names them."""
        name = f"incql_lent_{len(self._lent)}_texts"
        listed = json.dumps(texts, ensure_ascii=False, separators=(",", ":")).replace("'", "''")
        rows = f"UNNEST(CAST(JSON '{listed}' AS ARRAY(VARCHAR))) AS t({column})"
        self._lent[name] = f"{name} AS (SELECT * FROM {rows})"
        return name

    def with_lent(self, sql: str) -> str:
        used = [table for name, table in self._lent.items() if name in sql]
        return f"WITH {', '.join(used)} {sql}" if used else sql

    def cancel(self) -> None:
        for cursor in list(self.open_cursors):
            cursor.cancel()

    def close(self) -> None:
        self.driver.close()  # type: ignore[no-untyped-call]


class Cursor:
    """Its description has each column's name and `Stored` type."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._cursor: Any = connection.driver.cursor()
        self._is_cancelled = False
        self.description: list[tuple[str, Stored]] = []
        connection.open_cursors.add(self)

    def execute(self, sql: str) -> None:
        self._cursor.execute(self._connection.with_lent(sql))
        # The driver's own description spells a row's type without quoting its names.
        columns = self._cursor._query.columns or ()
        self.description = [(each["name"], Stored.of(each["typeSignature"])) for each in columns]

    def fetchmany(self, size: int | None) -> list[list[Any]]:
        rows = list(islice(iter(self._cursor.fetchone, None), size))
        if self._is_cancelled:
            # Else the rows so far could pass for all of them.
            raise OperationalError("the query was cancelled")
        for place, (_, stored) in enumerate(self.description):
            if converter := stored.converter():
                convert = unless_null(converter)
                for row in rows:
                    row[place] = convert(row[place])
        return rows

    def fetchall(self) -> list[list[Any]]:
        return self.fetchmany(None)

    def cancel(self) -> None:
        self._is_cancelled = True
        self._cursor.cancel()

    def close(self) -> None:
        self._connection.open_cursors.discard(self)
        with suppress(*DRIVER_ERRORS):
            self._cursor.close()
