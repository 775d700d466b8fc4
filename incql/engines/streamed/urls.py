"""Where a database is, by a URL or an engine of SQLAlchemy. No message holds its password."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa
import sqlglot

from incql.engines.failures import one_line
from incql.engines.streamed.mysql import MySql
from incql.engines.streamed.servers import Postgres, Server
from incql.engines.streamed.sqlite import Sqlite
from incql.ir.errors import DeclarationError, IncqlError
from incql.ir.locations import Location
from incql.outputs.tables import append_with_sqlalchemy, not_appended

_SERVERS = {"sqlite": Sqlite, "mysql": MySql, "mariadb": MySql, "postgresql": Postgres}
# What to install, by a missing module or by the scheme that has no dialect.
_PACKAGES = {
    "psycopg": '"psycopg[binary]"',
    "MySQLdb": "mysqlclient",
    "mysql": "mysql-connector-python",
    "snowflake": "snowflake-sqlalchemy",
    "bigquery": "sqlalchemy-bigquery",
    "redshift": "sqlalchemy-redshift",
    "databricks": "databricks-sqlalchemy",
    "clickhouse": "clickhouse-sqlalchemy",
}
# Where sqlglot has another name for a database than SQLAlchemy.
_SQL_DIALECTS = {"mariadb": "mysql", "postgresql": "postgres", "mssql": "tsql"}
# A driver raises these for an option of the URL that it does not know or cannot use.
UNUSABLE_OPTION = (TypeError, ValueError, OSError, RuntimeError)
_ADVICE = "write scheme://user:password@host:port/database, and percent-encode @ : / ? %"


def _missing(scheme: str, module: str | None) -> IncqlError:
    """With no `module`, SQLAlchemy has no dialect for the scheme."""
    package = _PACKAGES.get(module or scheme.partition("+")[0], module)
    what = f"the driver {module}" if module else "its SQLAlchemy dialect"
    hint = package and f"install it with: pip install {package}"
    return IncqlError(
        f"{scheme}:// needs {what}, which is not installed",
        code="extra.missing",
        hint=hint or "check the URL's spelling, or install the package that has that dialect",
    )


def parsed(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = None  # Its message would quote the password.
    is_file = url is not None and url.get_backend_name() == "sqlite"
    # A password with a bare @ or / spills into the host or the database.
    if url is None or (not is_file and "@" in f"{url.host}{url.database}"):
        raise DeclarationError(f"the database's URL cannot be read; {_ADVICE}", code="engine.url")
    return url


class Address:
    def __init__(self, given: str | sa.Engine) -> None:
        self._given = given
        url = self.url = parsed(given) if isinstance(given, str) else given.url
        self.backend = url.get_backend_name()
        self.server = _SERVERS.get(self.backend, Server)()
        name = self.server.title or self.backend
        port = f":{url.port}" if url.port else ""
        place = f"at {url.host}{port}/{url.database or ''}" if url.host else url.database
        if place in (None, "", ":memory:") and not isinstance(given, str):
            place = f"{id(given):#x}"  # Nothing else tells it from another.
        self.title = Location(f"{name} {place or ''}".strip()).shown

    @property
    def sql_dialect(self) -> str:
        name = _SQL_DIALECTS.get(self.backend, self.backend)
        return name if sqlglot.Dialect.get(name) else ""

    def engine(self, *, to_write: bool = False) -> sa.Engine:
        """It connects to nothing yet."""
        if not isinstance(self._given, str):
            return self._given
        try:
            return self.server.create_engine(self.url, to_write=to_write)
        except sa.exc.NoSuchModuleError:
            fault = _missing(self.url.drivername, None)
        except ImportError as error:
            fault = _missing(
                self.url.drivername, (error.name or "of its dialect").partition(".")[0]
            )
        except (sa.exc.ArgumentError, TypeError, ValueError) as error:
            said = self.reason(error)
            fault = DeclarationError(
                f"the database's URL cannot be used: {said}", code="engine.url"
            )
        raise fault

    def append(self, parts: Sequence[str], rows: Any) -> None:
        try:
            return append_with_sqlalchemy(self.engine(to_write=True), parts, rows)
        except (sa.exc.SQLAlchemyError, *UNUSABLE_OPTION) as error:
            reason = self.reason(error)
        raise not_appended(parts, reason)

    def reason(self, error: Exception) -> str:
        """It is shortened last, since half a password would not be recognized."""
        return one_line(self.hidden_in(str(getattr(error, "orig", None) or error)))

    def hidden_in(self, message: str) -> str:
        whole = self.url.render_as_string(hide_password=False)
        texts = (whole, f"password={quote(str(self.url.password or ''), safe='')}")
        for text in (*texts, self._given if isinstance(self._given, str) else ""):
            message = Location(text).hidden_in(message)
        return message
