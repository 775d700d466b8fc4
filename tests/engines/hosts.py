"""Putting an Arrow table where each engine can read it."""

import itertools
import json
import math
import secrets
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

from incql import Session

_POSTGRES_TYPES = {
    pa.int32(): "integer",
    pa.int64(): "bigint",
    pa.float32(): "real",
    pa.float64(): "float8",
    pa.string(): "text",
    pa.bool_(): "boolean",
    pa.date32(): "date",
    pa.time64("us"): "time",
    pa.timestamp("us"): "timestamp",
    pa.timestamp("us", tz="UTC"): "timestamptz",
}


class FileHost:
    """DuckDB or Spark, reading Parquet files."""

    has_order = True

    def __init__(self, name, engine, folder):
        self.name, self.engine, self.folder = name, engine, folder
        self._numbers = itertools.count()

    def session(self, **options):
        return Session(engine=self.engine, **options)

    def load(self, table, session):
        path = self.folder / f"table{next(self._numbers)}.parquet"
        pq.write_table(table, path)
        return session.read_parquet(path)


class PostgresHost:
    name = "postgresql"
    has_order = False

    def __init__(self, url):
        import psycopg

        self.engine = url
        self.connection = psycopg.connect(url, autocommit=True)

    def session(self, **options):
        return Session(engine=self.engine, **options)

    def run(self, sql):
        cursor = self.connection.execute(sql)
        return cursor.fetchall() if cursor.description else None

    def create(self, columns, rows=""):
        """The name of a new table, given SQL for its columns and rows."""
        name = f"t{secrets.token_hex(6)}"
        self.run(f"CREATE TABLE {name} ({columns})")
        if rows:
            self.run(f"INSERT INTO {name} {rows}")
        return name

    def load(self, table, session):
        def spelled(of):
            if pa.types.is_list(of):
                return (
                    "jsonb" if pa.types.is_struct(of.value_type) else f"{spelled(of.value_type)}[]"
                )
            return _POSTGRES_TYPES.get(of) or f"numeric({of.precision}, {of.scale})"

        def declared(field):
            return '"{}" {}'.format(field.name.replace('"', '""'), spelled(field.type))

        def cells(column):
            values, is_json = column.to_pylist(), spelled(column.type) == "jsonb"
            return [json.dumps(v) if is_json and v is not None else v for v in values]

        name = self.create(", ".join(map(declared, table.schema)))
        with self.connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            for row in zip(*map(cells, table.columns), strict=True):
                copy.write_row(row)
        return session.table(name)


def comparable(value):
    """A cell, such that NaN equals NaN and a float's last digits do not count."""
    return f"{value + 0.0:.12g}" if isinstance(value, float) else value


def rows_of(table, *, ordered=True):
    rows = [tuple(map(comparable, row.values())) for row in table.to_pylist()]
    return rows if ordered else sorted(rows, key=lambda row: [_sortable(cell) for cell in row])


def _sortable(cell):
    return (cell is None, cell if cell is not None else 0)


class SqlAlchemyHost:
    """A database whose rows are streamed. `engine` is what a session is given."""

    has_order = False

    def __init__(self, name, url, *, as_object=False):
        import sqlalchemy as sa

        self.name, self.writer = name, sa.create_engine(url, poolclass=sa.NullPool)
        self.engine = self.writer if as_object else url

    def session(self, **options):
        return Session(engine=self.engine, **options)

    def run(self, *statements):
        with self.writer.begin() as connection:
            for each in statements:
                result = connection.exec_driver_sql(each, execution_options={"no_parameters": True})
            return result.all() if result.returns_rows else None

    create = PostgresHost.create

    def load(self, table, session):
        return session.table(self.store(table, f"t{secrets.token_hex(6)}"))

    def store(self, table, name, key=(), schema=None):
        import sqlalchemy as sa
        from sqlalchemy.dialects import mysql

        def exactly(plain, of_mariadb):
            return plain.with_variant(of_mariadb, "mysql")

        declared = {
            pa.int32(): sa.Integer(),
            pa.int64(): sa.BigInteger(),
            pa.float32(): exactly(sa.REAL(), mysql.FLOAT()),
            pa.float64(): sa.Double(),
            pa.string(): sa.String(200),
            pa.bool_(): sa.Boolean(),
            pa.date32(): sa.Date(),
            pa.time64("us"): exactly(sa.Time(), mysql.TIME(fsp=6)),
            pa.timestamp("us"): exactly(sa.DateTime(), mysql.DATETIME(fsp=6)),
            pa.timestamp("us", tz="UTC"): exactly(sa.DateTime(True), mysql.TIMESTAMP(fsp=6)),
        }
        columns = (
            sa.Column(
                each.name,
                declared.get(each.type) or sa.Numeric(each.type.precision, each.type.scale),
                nullable=each.name not in key,
                primary_key=each.name in key,
                autoincrement=False,
            )
            for each in table.schema
        )
        stored = sa.Table(name, sa.MetaData(schema=schema), *columns, mysql_charset="utf8mb4")
        with self.writer.begin() as connection:
            if self.name == "mariadb":
                connection.exec_driver_sql("SET time_zone = '+00:00'")
            stored.create(connection)
            if table.num_rows:
                connection.execute(stored.insert(), table.to_pylist())
        return name

    def can_hold(self, table):
        """SQLite and MariaDB have no NaN, and SQLite no instants, short floats or long decimals."""
        if self.name == "postgresql":
            return True
        cells = [cell for column in table.columns for cell in column.to_pylist()]
        if any(isinstance(cell, float) and not math.isfinite(cell) for cell in cells):
            return False
        lacking = (pa.timestamp("us", tz="UTC"), pa.float32())
        is_long = (isinstance(c, Decimal) and len(c.as_tuple().digits) > 15 for c in cells)
        is_lacking = any(of in lacking for of in table.schema.types) or any(is_long)
        return not (self.name == "sqlite" and is_lacking)
