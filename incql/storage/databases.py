"""Stores in SQLite, PostgreSQL and Lakebase: how each is reached."""

from __future__ import annotations

import os
import uuid
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any

from incql.ir.extras import import_extra
from incql.ir.locations import Location
from incql.storage.configs import DatabaseChecksStorageConfig, LakebaseChecksStorageConfig
from incql.storage.errors import ChecksFileNotFoundError, InvalidConfigError, OperationalError
from incql.storage.files import calling_databricks, workspace_client
from incql.storage.rows import Config, Snapshot, TableStore
from incql.storage.rule_sets import RuleSet

if TYPE_CHECKING:
    from sqlalchemy import URL, Engine, Table

    from incql.storage.sql_table import SqlTable

SCHEMES = ("sqlite", "postgresql", "postgres")
_DEFAULT_TABLE = "incql_checks"
_LOCK_WAIT_SECONDS = 120
_CONNECT_SECONDS = "30"


class _SqlStore(TableStore[Config]):
    @abstractmethod
    def _connected(self, config: Config, *, to_write: bool) -> AbstractContextManager[SqlTable]: ...

    @contextmanager
    def _snapshot(self, config: Config) -> Iterator[Snapshot]:
        with self._connected(config, to_write=False) as table:
            table.open_to_read()
            yield table

    def _write(self, rules: RuleSet, config: Config) -> None:
        with self._connected(config, to_write=True) as table:
            table.save(rules, config.mode)

    @staticmethod
    def get_table_definition(
        schema_name: str | None, table_name: str, versioning: bool = True
    ) -> Table:
        """The SQLAlchemy table; without `versioning`, that of a table from before versions."""
        from incql.storage.sql_table import table_definition

        return table_definition(schema_name, table_name, versioning)


def _postgres_engine(url: URL) -> Engine:
    import sqlalchemy as sa

    import_extra("psycopg", "postgres", "a PostgreSQL store")
    query = {"connect_timeout": _CONNECT_SECONDS, **url.query}
    # Behind a pooler, a prepared statement would outlast its client and clash with the next one's.
    return sa.create_engine(
        url.set(drivername="postgresql+psycopg", query=query),
        poolclass=sa.NullPool,
        connect_args={"prepare_threshold": None},
    )


def _url_of(location: str) -> URL:
    import sqlalchemy as sa

    scheme = Location(location).scheme
    if scheme in SCHEMES and (scheme == "sqlite" or location.count("@") < 2):
        try:
            return sa.make_url(location)
        except (sa.exc.ArgumentError, ValueError):
            pass  # Its message would quote the password.
    raise InvalidConfigError(
        f"{Location(location).shown} is no URL such as sqlite:///rules.db or "
        "postgresql://user:password@host:5432/database; write an @ in a name or password as %40"
    )


def sqlite_path(location: str) -> str:
    url = _url_of(location)
    if url.host or url.database in (None, "", ":memory:"):
        raise InvalidConfigError(
            f"{Location(location).shown} names no file; write sqlite:///rules.db"
        )
    return str(url.database)


class DatabaseChecksStorageHandler(_SqlStore[DatabaseChecksStorageConfig]):
    """A table in SQLite or PostgreSQL."""

    def get_engine(self, config: DatabaseChecksStorageConfig) -> Engine:
        import sqlalchemy as sa

        url = _url_of(config.location).difference_update_query(["table"])
        if Location(config.location).scheme != "sqlite":
            return _postgres_engine(url)
        if url.query:
            raise InvalidConfigError(
                f"{Location(config.location).shown} takes no option but ?table=NAME"
            )
        # The store begins its own transactions, which then cover CREATE TABLE too.
        settings = {"timeout": _LOCK_WAIT_SECONDS, "isolation_level": None}
        return sa.create_engine(
            url.set(drivername="sqlite"), poolclass=sa.NullPool, connect_args=settings
        )

    def _connected(
        self, config: DatabaseChecksStorageConfig, *, to_write: bool
    ) -> AbstractContextManager[SqlTable]:
        from incql.storage.sql_table import connected

        named = _url_of(config.location).query.get("table", _DEFAULT_TABLE)
        schema, _, name = str(named).rpartition(".")
        if not isinstance(named, str) or not name:
            raise InvalidConfigError(f"{Location(config.location).shown} must name one table")
        if Location(config.location).scheme == "sqlite":
            _prepare_sqlite(sqlite_path(config.location), to_write=to_write)
        table = self.get_table_definition(schema or None, name)
        return connected(self.get_engine(config), table, Location(config.location).shown, config)


def _prepare_sqlite(path: str, *, to_write: bool) -> None:
    if not to_write and not os.path.exists(path):
        # Connecting would create it.
        raise ChecksFileNotFoundError(f"the database {path} does not exist")
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    except OSError as error:
        raise OperationalError(f"{path} cannot be written: {error.strerror}") from None


class LakebaseChecksStorageHandler(_SqlStore[LakebaseChecksStorageConfig]):
    """A PostgreSQL table in Lakebase, whose host, user and token come from the Databricks SDK."""

    def __init__(self, ws: Any = None, spark: Any = None, engine: Engine | None = None) -> None:
        """A given `engine` is used in place of `get_engine`. `spark` is not needed."""
        self._ws = ws
        self._engine = engine

    def get_engine(self, config: LakebaseChecksStorageConfig) -> Engine:
        """An engine that asks for a fresh token for each connection, and requires TLS."""
        import sqlalchemy as sa

        instance = f"the Lakebase instance {config.instance_name}"
        with calling_databricks(instance, OperationalError):
            ws = self._ws = workspace_client(self._ws)
            url = sa.URL.create(
                "postgresql",
                username=config.client_id or ws.current_user.me().user_name,
                host=ws.database.get_database_instance(config.instance_name).read_write_dns,
                port=int(config.port),
                database=config.location.split(".")[0],
                query={"sslmode": "require"},
            )
        if not url.host:
            raise OperationalError(f"{instance} has no address yet")

        def give_token(_: object, __: object, ___: object, settings: dict[str, Any]) -> None:
            with calling_databricks(instance, OperationalError):
                settings["password"] = ws.database.generate_database_credential(
                    request_id=str(uuid.uuid4()), instance_names=[config.instance_name]
                ).token

        engine = _postgres_engine(url)
        sa.event.listen(engine, "do_connect", give_token)
        return engine

    def _connected(
        self, config: LakebaseChecksStorageConfig, *, to_write: bool
    ) -> AbstractContextManager[SqlTable]:
        from incql.storage.sql_table import connected

        _, schema, name = config.location.split(".")
        table = self.get_table_definition(schema, name)
        place = f"lakebase://{config.instance_name}/{config.location}"
        return connected(self._engine or self.get_engine(config), table, place, config)
