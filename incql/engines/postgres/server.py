"""Where a PostgreSQL server is."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from incql.engines.failures import one_line
from incql.ir.errors import DeclarationError
from incql.outputs.tables import append_with_sqlalchemy, not_appended

_CONNECT_SECONDS = 20


class PostgresServer:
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

    def connect(self, *, autocommit: bool = True) -> psycopg.Connection[Any]:
        defaults: dict[str, Any] = {"fallback_application_name": "incql"}
        if "PGCONNECT_TIMEOUT" not in os.environ:
            defaults["connect_timeout"] = _CONNECT_SECONDS
        options: dict[str, Any] = defaults | self._given | {"client_encoding": "UTF8"}
        # Behind a pooler, a prepared statement may be on another connection than the next query.
        return psycopg.connect(autocommit=autocommit, prepare_threshold=None, **options)

    def append(self, parts: Sequence[str], rows: Any) -> None:
        import sqlalchemy as sa

        engine = sa.create_engine(
            "postgresql+psycopg://",
            creator=lambda: self.connect(autocommit=False),
            poolclass=sa.NullPool,
        )
        try:
            return append_with_sqlalchemy(engine, parts, rows)
        except sa.exc.SQLAlchemyError as error:
            reason = one_line(getattr(error, "orig", error))
        # Raised out here, so that it does not hold psycopg's error, which holds the password.
        raise not_appended(parts, reason)
