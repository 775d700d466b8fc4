"""The table of rules in SQLite and PostgreSQL, through SQLAlchemy Core."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.schema import CreateColumn, CreateSchema

from incql.ir.errors import IncqlError
from incql.ir.locations import Location
from incql.storage import errors
from incql.storage.configs import DEFAULT_RUN_CONFIG, VersionedConfig
from incql.storage.rows import SAVE_COLUMNS, Row, Save, Snapshot, refuse_other_table
from incql.storage.rule_sets import RuleSet

_FAILURES = {
    sa.exc.IntegrityError: errors.IntegrityError,
    sa.exc.ProgrammingError: errors.ProgrammingError,
    sa.exc.OperationalError: errors.OperationalError,
}


def table_definition(schema: str | None, name: str, versioning: bool = True) -> sa.Table:
    # Not JSONB, which would reorder the keys of a map.
    document = sa.JSON(none_as_null=True)
    types: dict[str, Any] = {
        "name": sa.Text,
        "criticality": sa.Text,
        "check": document,
        "filter": sa.Text,
        "run_config_name": sa.Text,
        "user_metadata": document,
    }
    if versioning:
        types |= {
            "created_at": sa.DateTime,  # In UTC.
            "rule_fingerprint": sa.String(64),
            "rule_set_fingerprint": sa.String(64),
            "save_id": sa.String(32),
            "rule_position": sa.Integer,
            "rule_count": sa.Integer,
            "rule_options": sa.Text,
            "message_expr": sa.Text,
        }
    return sa.Table(name, sa.MetaData(schema=schema), *(sa.Column(k, v) for k, v in types.items()))


class SqlTable(Snapshot):
    """The table within one transaction."""

    def __init__(
        self, connection: sa.Connection, table: sa.Table, place: str, run_config_name: str
    ) -> None:
        super().__init__(place, run_config_name)
        self._connection = connection
        self._table = table
        self._present: set[str] = set()

    def _exists(self) -> bool:
        inspector, table = sa.inspect(self._connection), self._table
        if not inspector.has_table(table.name, table.schema):
            return False
        self._present = {each["name"] for each in inspector.get_columns(table.name, table.schema)}
        refuse_other_table(self._present, f"the table {table.fullname} of {self.place}")
        return True

    def open_to_read(self) -> None:
        if self._connection.dialect.name == "sqlite":
            self._connection.exec_driver_sql("BEGIN")
        else:
            self._connection.execution_options(isolation_level="REPEATABLE READ")
        if not self._exists():
            raise errors.NotFound(f"{self.place} has no table {self._table.fullname}")

    def _lock(self) -> None:
        """Writers take turns, from before the table exists."""
        if self._connection.dialect.name == "sqlite":
            self._connection.exec_driver_sql("BEGIN IMMEDIATE")
            return
        # Each statement must see what the writer before has committed.
        self._connection.execution_options(isolation_level="READ COMMITTED")
        key = sa.literal(zlib.crc32(b"incql.storage"), sa.BigInteger)
        self._connection.execute(sa.select(sa.func.pg_advisory_xact_lock(key)))

    def _prepare(self) -> None:
        connection, table = self._connection, self._table
        if not self._exists():
            if table.schema and not sa.inspect(connection).has_schema(table.schema):
                connection.execute(CreateSchema(table.schema))
            table.create(connection)
        else:
            for column in (each for each in table.columns if each.name not in self._present):
                added = CreateColumn(column).compile(connection)
                connection.execute(sa.DDL(f"ALTER TABLE %(fullname)s ADD {added}").against(table))  # type: ignore[no-untyped-call]
        self._present = set(table.columns.keys())

    def save(self, rules: RuleSet, mode: str) -> None:
        self._lock()
        self._prepare()
        if rows := self.rows_to_save(rules):
            if mode == "overwrite":
                self._connection.execute(self._table.delete().where(self._is_of_run_config()))
            moment = rows[0]["created_at"]
            if not self._has_zoned_times():
                moment = moment.replace(tzinfo=None)
            self._connection.execute(
                self._table.insert(), [r | {"created_at": moment} for r in rows]
            )
        self._connection.commit()

    def _has_zoned_times(self) -> bool:
        columns = sa.inspect(self._connection).get_columns(self._table.name, self._table.schema)
        return any(c["name"] == "created_at" and getattr(c["type"], "timezone", 0) for c in columns)

    def _run_config(self) -> Any:
        column = self._table.c.run_config_name if "run_config_name" in self._present else None
        return sa.func.coalesce(column, DEFAULT_RUN_CONFIG)

    def _is_of_run_config(self) -> Any:
        return self._run_config() == self.run_config_name

    def _save_columns(self) -> list[sa.Column[Any]]:
        return [self._table.c[name] for name in SAVE_COLUMNS if name in self._present]

    def _saves(self) -> Iterable[Save]:
        keys = self._save_columns()
        query = sa.select(sa.func.count().label("row_count"), *keys).select_from(self._table)
        found = self._connection.execute(query.where(self._is_of_run_config()).group_by(*keys))
        saves = (Save(**{**dict.fromkeys(SAVE_COLUMNS), **row}) for row in found.mappings())
        return [save for save in saves if save.row_count]

    def _rows(self, save: Save) -> list[Row]:
        # SQLite compares times as text, which other writers spell in other ways, so that
        # column is compared here.
        keys = [key for key in self._save_columns() if key.name != "created_at"]
        query = sa.select(*(c for c in self._table.columns if c.name in self._present)).where(
            self._is_of_run_config(), *(key == getattr(save, key.name) for key in keys)
        )
        rows = map(dict, self._connection.execute(query).mappings())
        return [row for row in rows if row.get("created_at") == save.created_at]

    def _run_config_names(self) -> Iterable[str]:
        query = sa.select(self._run_config()).select_from(self._table).distinct()
        return self._connection.execute(query).scalars().all()


@contextmanager
def connected(
    engine: sa.Engine, table: sa.Table, place: str, config: VersionedConfig
) -> Iterator[SqlTable]:
    """A transaction that is rolled back unless it commits. No error leaves with a password."""
    try:
        with engine.connect() as connection:
            yield SqlTable(connection, table, place, config.run_config_name)
        return
    except IncqlError:
        raise
    except (sa.exc.SQLAlchemyError, ValueError, TypeError) as error:
        # The last two come from a cell that is no JSON or no time.
        reason = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
        failure: type[IncqlError] = next(
            (ours for theirs, ours in _FAILURES.items() if isinstance(error, theirs)),
            errors.DatabaseError,
        )
    if failure is errors.OperationalError and 'database "' in reason and "not exist" in reason:
        failure = errors.NotFound
    raise failure(f"{place}: {Location(config.location).hidden_in(reason)}")
