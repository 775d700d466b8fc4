"""Running an author's query, which may see nothing but the relations that are bound to it."""

from __future__ import annotations

import re
from contextlib import closing

import duckdb
from attrs import evolve

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.native import SCAN_POSITION, native_columns
from incql.engines.protocol import ReadContext
from incql.ir.build import NULL
from incql.ir.errors import PlanError, SourceError
from incql.ir.printing import shortened
from incql.ir.relations import Table
from incql.ir.tables import Description, LoadedTable, TableColumn, Wanted
from incql.sql import nodes
from incql.sql.dialect import DUCKDB
from incql.sql.queries import RenderedQuery
from incql.sql.render import to_sql

_LOCKED_DOWN: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "python_enable_replacements": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "threads": 1,
}


def _quoted(name: str) -> str:
    return to_sql(nodes.identifier(name), DUCKDB)


def _rehearse(connection: Connection, query: RenderedQuery) -> list[str]:
    """Bind it where there are no files and only empty stand-ins, and give its columns' names.

    So DuckDB's own reading of the text decides what it sees, and an error can quote no data.
    """
    with closing(duckdb.connect(config=_LOCKED_DOWN)) as empty:
        for name, sql in query.relations.items():
            with connection.running():
                real = connection.db.sql(sql)
                columns = zip(map(_quoted, real.columns), real.types, strict=True)
                empty.execute(f"CREATE TABLE {name} ({', '.join(f'{n} {t}' for n, t in columns)})")
        try:
            if [s.type for s in empty.extract_statements(query.select)] != [
                duckdb.StatementType.SELECT
            ]:
                raise PlanError("sql() takes one SELECT", code="sql.refused")
            return list(empty.sql(query.select).columns)
        except duckdb.Error as error:
            said = shortened(" ".join(re.split(r"\n\s*\n", str(error))[0].split()), 400)
            raise PlanError(f"DuckDB refuses the query: {said}", code="sql.invalid") from None


def describe_query(
    connection: Connection, query: RenderedQuery, context: ReadContext
) -> Description:
    names = _rehearse(connection, query)
    for name in {name for name in names if names.count(name) > 1}:
        raise SourceError(
            f"{query.label} has two columns named `{name}`", hint="rename one with AS"
        )
    result = f"({query.sql}) AS t({', '.join(f'c{index}' for index in range(len(names)))})"
    stated = native_columns(connection, result, names)

    def load(wanted: Wanted) -> LoadedTable:
        """It runs once, so that counts and addresses agree even if it has a LIMIT or random()."""
        kept, staged = (
            [i for i, name in enumerate(names) if name in wanted],
            connection.staging_table(),
        )
        listed = ", ".join(f"c{index}" for index in kept) or "TRUE AS c"
        context.fetch(f"CREATE TEMP TABLE {staged} AS SELECT {listed} FROM {result}")
        columns = tuple(_column(each, wanted) for each in stated)
        position = SCAN_POSITION if query.is_ordered else None
        return LoadedTable(Table(staged, query.label), columns, position)

    return Description({each.name: each.type for each in stated}, load)


def _column(column: TableColumn, wanted: Wanted) -> TableColumn:
    return column if column.name in wanted else evolve(column, value=NULL)
