"""MariaDB and MySQL."""

from __future__ import annotations

import re
from contextlib import closing
from typing import Any

import sqlalchemy as sa

from incql.engines.streamed.servers import Server, ServerColumn, cell_of, decimal_of
from incql.ir import types
from incql.ir.stored_types import integer_of
from incql.ir.types import DataType, Kind

# SQLAlchemy reads SHOW CREATE TABLE, which needs a grant on every column, and doubles a % in names.
_COLUMNS = """
    SELECT column_name, data_type, column_type, numeric_precision, numeric_scale
    FROM information_schema.columns
    WHERE table_schema = :schema AND table_name = :table AND BINARY table_name = :table
    ORDER BY ordinal_position
"""
_PRIMARY_KEY = """
    SELECT column_name FROM information_schema.key_column_usage
    WHERE table_schema = :schema AND table_name = :table AND BINARY table_name = :table
      AND constraint_name = 'PRIMARY'
    ORDER BY ordinal_position
"""
_INTEGER_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 32, "int": 32, "bigint": 64}
_TYPES = {
    "year": types.INTEGER,
    **dict.fromkeys(("char", "varchar", "set", "inet4", "inet6"), types.TEXT),
    **dict.fromkeys(("tinytext", "text", "mediumtext", "longtext"), types.TEXT),
    **dict.fromkeys(
        ("binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob"), types.BLOB
    ),
    "float": types.FLOAT32,
    "double": types.FLOAT64,
    "date": types.DATE,
    "datetime": types.TIMESTAMP,
    "timestamp": types.INSTANT,
    "time": types.TIME,
    "uuid": types.UUID,
    "json": DataType(Kind.OTHER, native="json"),
}
# The server compares these otherwise than as their values.
_UNTESTABLE = ("set", "year", "uuid", "inet4", "inet6")
_MYSQL_FLOAT, _MYSQL_TIME, _MYSQL_BIT = 4, 11, 16
_MYSQL_DATES = {7: types.INSTANT, 10: types.DATE, 12: types.TIMESTAMP}


def _as_number(name: str, of: DataType | None) -> ServerColumn:
    """The driver gives a BIT as bytes."""
    return ServerColumn(name, of, cell_of(name).op("+")(sa.literal_column("0")))


class MySql(Server):
    title = "MariaDB or MySQL"
    has_offset = True

    def create_engine(self, url: sa.URL, *, to_write: bool) -> sa.Engine:
        if "+" not in url.drivername:
            url = url.set(drivername=f"{url.drivername}+pymysql")
        return super().create_engine(url, to_write=to_write)

    def begin(self, connection: sa.Connection) -> None:
        # Its settings outlast the transaction, so it must not go back to a caller's pool.
        connection.detach()
        self._thread = connection.exec_driver_sql("SELECT CONNECTION_ID()").scalar_one()
        for statement in (
            f"SET SESSION time_zone = '+00:00', sql_select_limit = {2**64 - 1}",
            "COMMIT",
            "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
            "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
        ):
            connection.exec_driver_sql(statement)

    def cancel(self, connection: sa.Connection) -> None:
        with connection.engine.connect() as other:
            other.exec_driver_sql(f"KILL QUERY {int(self._thread)}")

    def abandon(self, connection: sa.Connection) -> None:
        # The driver would read every row that is left.
        self.cancel(connection)

    def _listed(self, inspector: sa.Inspector, sql: str, table: str, schema: str | None) -> Any:
        assert isinstance(inspector.bind, sa.Connection)
        names = {"schema": schema or inspector.default_schema_name, "table": table}
        rows = inspector.bind.execute(sa.text(sql), names)
        return [[c.decode() if isinstance(c, bytes) else c for c in row] for row in rows]

    def key(self, inspector: sa.Inspector, table: str, schema: str | None) -> tuple[str, ...]:
        return tuple(name for (name,) in self._listed(inspector, _PRIMARY_KEY, table, schema))

    def columns(
        self, inspector: sa.Inspector, table: str, schema: str | None
    ) -> list[ServerColumn]:
        return [self._column(*row) for row in self._listed(inspector, _COLUMNS, table, schema)]

    def _column(self, name: str, kind: str, spelled: str, digits: int, scale: int) -> ServerColumn:
        if kind == "bit":
            return _as_number(name, types.BOOLEAN if digits == 1 else types.integer(20))
        if kind == "enum":
            levels = [each.replace("''", "'") for each in re.findall("'((?:[^']|'')*)'", spelled)]
            # The catalogue escapes some characters, and writes ? for those that it cannot hold.
            is_plain = not re.search(r"[\\?]", spelled)
            of = types.ordered_as(types.TEXT, levels) if is_plain else types.TEXT
            return self._exactly(name, of, False)
        if kind == "decimal":
            return self._exactly(name, decimal_of(digits, scale), True)
        if spelled.startswith("tinyint(1)"):
            return self._exactly(name, types.BOOLEAN, True)
        if kind in _INTEGER_BITS:
            of = integer_of(_INTEGER_BITS[kind], is_unsigned="unsigned" in spelled)
            return self._exactly(name, of, True)
        return self._exactly(name, _TYPES.get(kind), kind not in _UNTESTABLE)

    def _exactly(self, name: str, of: DataType | None, is_testable: bool) -> ServerColumn:
        cell = cell_of(name)
        if of == types.FLOAT32:
            # The server writes only six digits of a FLOAT.
            cell = cell.op("+")(sa.literal_column("0e0"))
        elif of is not None and (of.is_temporal or of.kind in (Kind.DECIMAL, Kind.TIME)):
            # Arrow reads these faster than the driver, to which a time is a span.
            cell = sa.cast(cell, sa.CHAR)
        return ServerColumn(name, of, cell, is_testable)

    def query_columns(self, connection: sa.Connection, query: Any) -> list[ServerColumn] | None:
        with closing(connection.execute(query.limit(0))) as result:
            described: list[Any] = list(result.cursor.description)
        special = {_MYSQL_FLOAT: types.FLOAT32, _MYSQL_TIME: types.TIME, **_MYSQL_DATES}
        return [
            _as_number(name, None)
            if code == _MYSQL_BIT
            else self._exactly(name, special.get(code), False)
            for name, code, *_ in described
        ]

    def may_be_stray(self, column: ServerColumn) -> Any:
        if column.type is None or not column.type.is_temporal:
            return None
        cell, day = self.cell(column), sa.func.dayofmonth
        is_real = day(cell).between(1, day(sa.func.last_day(cell)))
        return sa.and_(column.selected.is_not(None), sa.func.coalesce(is_real, 0) == 0)
