"""States as they leave DuckDB and come back: as text, with the engine's own types."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from incql.engines.duckdb.connection import Connection
from incql.ir.relations import Table
from incql.sql.dialect import DUCKDB
from incql.sql.render import quoted_name

Texts = list[list[str | None]]
_PLAIN_TYPE = re.compile(r'[A-Z][A-Z_ ]*(?:\([0-9]+,[0-9]+\))?|"NULL"')


def is_plain_type(name: str) -> bool:
    """Only such a name may come from a store and go into SQL."""
    return _PLAIN_TYPE.fullmatch(name) is not None


def fetch_states(connection: Connection, sql: str) -> tuple[list[str], Texts]:
    """The type of each column, and the rows. A query with no rows has types too."""
    # A join leaves one row of nulls where there is none, and takes the types without a second bind.
    query = (
        f"SELECT incql_found, CAST(COLUMNS('^incql_out_') AS VARCHAR), "
        f"typeof(COLUMNS('^incql_out_')) "
        f"FROM (SELECT 1) LEFT JOIN (SELECT true AS incql_found, * FROM ({sql})) ON true"
    )
    rows = connection.fetch(query)
    width = (len(rows[0]) - 1) // 2
    return list(rows[0][1 + width :]), [list(row[1 : 1 + width]) for row in rows if row[0]]


def table_of_states(
    connection: Connection, names: Sequence[str], types: Sequence[str], rows: Texts
) -> Table:
    columns = ", ".join(
        f"CAST(state[{place}] AS {of}) AS {quoted_name(name, DUCKDB)}"
        for place, (name, of) in enumerate(zip(names, types, strict=True), 1)
    )
    table = connection.staging_table()
    with connection.running():
        connection.db.execute(
            f"CREATE TEMP TABLE {table} AS SELECT {columns} "
            """FROM unnest(from_json(?, '[["VARCHAR"]]')) AS saved(state)""",
            [json.dumps(rows)],
        ).fetchall()
    return Table(table, "the states of files")
