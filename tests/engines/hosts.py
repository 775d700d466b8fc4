"""Putting an Arrow table where each engine can read it."""

import itertools
import secrets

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
        def declared(field):
            of = field.type
            spelled = _POSTGRES_TYPES.get(of) or f"numeric({of.precision}, {of.scale})"
            return '"{}" {}'.format(field.name.replace('"', '""'), spelled)

        name = self.create(", ".join(map(declared, table.schema)))
        with self.connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            for row in zip(*(column.to_pylist() for column in table.columns), strict=True):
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
