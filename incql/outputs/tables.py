"""Appending rows to a database's table, which is made if it is not there, in one transaction."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from incql.ir.errors import SourceError
from incql.sql.dialect import DUCKDB
from incql.sql.render import dotted_name


def not_appended(parts: Sequence[str], reason: str) -> SourceError:
    return SourceError(
        f"nothing was appended to `{'.'.join(parts)}`", code="output.unwritable", detail=reason
    )


def append_with_sqlalchemy(engine: Any, parts: Sequence[str], rows: Any) -> None:
    """`rows` is an Arrow reader of texts, integers and timestamps. It raises the driver's error."""
    import pyarrow as pa
    import sqlalchemy as sa
    from sqlalchemy.dialects import mysql

    def declared(of: Any) -> Any:
        if pa.types.is_timestamp(of):
            return sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql", "mariadb")
        text = sa.Text().with_variant(mysql.LONGTEXT(charset="utf8mb4"), "mysql", "mariadb")
        return sa.BigInteger() if pa.types.is_integer(of) else text

    columns = (sa.Column(each.name, declared(each.type)) for each in rows.schema)
    table = sa.Table(parts[-1], sa.MetaData(schema=".".join(parts[:-1]) or None), *columns)
    with engine.begin() as connection:
        table.create(connection, checkfirst=True)
        for batch in rows:
            if batch.num_rows:
                connection.execute(table.insert(), batch.to_pylist())


def append_to_duckdb(connection: Any, parts: Sequence[str], rows: Any) -> None:
    """It uses a cursor, whose transaction is its own."""
    import duckdb

    table = dotted_name(parts, DUCKDB)
    try:
        with connection.cursor() as cursor:
            cursor.register("incql_columns", rows.schema.empty_table())
            cursor.register("incql_rows", rows)
            cursor.execute(
                f"BEGIN; CREATE TABLE IF NOT EXISTS {table} AS FROM incql_columns; "
                f"INSERT INTO {table} BY NAME FROM incql_rows; COMMIT"
            )
    except duckdb.Error as error:
        raise not_appended(parts, str(error).partition("\n")[0]) from error
