"""Putting an Arrow table into Trino."""

import json
import secrets
from contextlib import closing
from urllib.parse import urlsplit

import pyarrow as pa

from incql import Session

_TYPES = {
    pa.int32(): "integer",
    pa.int64(): "bigint",
    pa.float32(): "real",
    pa.float64(): "double",
    pa.string(): "varchar",
    pa.bool_(): "boolean",
    pa.date32(): "date",
    pa.time64("us"): "time(6)",
    pa.timestamp("us"): "timestamp(6)",
    pa.timestamp("us", tz="UTC"): "timestamp(6) with time zone",
}


def _quoted(text, mark='"'):
    return mark + text.replace(mark, mark * 2) + mark


def _declared(of):
    if pa.types.is_list(of):
        return f"array({_declared(of.value_type)})"
    if pa.types.is_struct(of):
        return f"row({', '.join(f'{_quoted(f.name)} {_declared(f.type)}' for f in of)})"
    return _TYPES.get(of) or f"decimal({of.precision}, {of.scale})"


def _as_texts(of):
    if pa.types.is_list(of):
        return f"array({_as_texts(of.value_type)})"
    if pa.types.is_struct(of):
        return f"row({', '.join(f'{_quoted(f.name)} {_as_texts(f.type)}' for f in of)})"
    return "varchar"


def _json(value):
    """Each plain value is a string, from which a cast loses nothing."""
    if isinstance(value, list):
        return list(map(_json, value))
    if isinstance(value, dict):
        return list(map(_json, value.values()))
    if isinstance(value, float):
        return repr(value).replace("inf", "Infinity").replace("nan", "NaN")
    return None if value is None else str(value)


class TrinoHost:
    name = "trino"
    has_order = False

    def __init__(self, url):
        self.engine = url

    def session(self, **options):
        return Session(engine=self.engine, **options)

    def run(self, sql):
        import trino

        url = urlsplit(self.engine)
        opened = trino.dbapi.connect(
            url.hostname, url.port, "tester", None, *url.path.split("/")[1:]
        )
        with closing(opened) as connection:
            return [tuple(row) for row in connection.cursor().execute(sql).fetchall()]

    def create(self, select, catalog="memory"):
        """The name of a new table that has the query's rows."""
        name = f"{catalog}.default.t{secrets.token_hex(6)}"
        self.run(f"CREATE TABLE {name} AS {select}")
        return name

    def register(self, table, name):
        """Make a table of pyiceberg known to the catalog `iceberg`."""
        folder, _, file = table.metadata_location.rpartition("/metadata/")
        self.run("CREATE SCHEMA IF NOT EXISTS iceberg.default")
        self.run(f"CALL iceberg.system.register_table('default', '{name}', '{folder}', '{file}')")
        return f"iceberg.default.{name}"

    def store(self, table, name, key=(), schema="default"):
        """The rows travel as one JSON text, since Trino is slow to plan a long VALUES."""
        whole = pa.struct([(f"c{place}", of) for place, of in enumerate(table.schema.types)])
        rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
        text = _quoted(json.dumps([_json(list(row)) for row in rows]), "'")
        typed = f"CAST(CAST(JSON {text} AS array({_as_texts(whole)})) AS array({_declared(whole)}))"
        names = ", ".join(map(_quoted, table.column_names))
        self.run(f"CREATE TABLE {schema}.{name} AS SELECT * FROM UNNEST({typed}) AS t({names})")
        return name

    def load(self, table, session):
        """Trino has all names in lower case."""
        frame = session.table(self.store(table, f"t{secrets.token_hex(6)}"))
        others = {name.lower(): name for name in table.column_names if name != name.lower()}
        return frame.rename(others) if others else frame
