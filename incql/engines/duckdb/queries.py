"""Running an author's query, which may see nothing but the relations that are bound to it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any

import duckdb
from attrs import evolve

from incql.engines.catalogs import refuse_repeated_names
from incql.engines.duckdb.connection import Connection, reason_of
from incql.engines.duckdb.native import SCAN_POSITION, QueryTable, native_columns
from incql.engines.protocol import ReadContext
from incql.ir.build import NULL
from incql.ir.errors import PlanError
from incql.ir.tables import Description, LoadedTable, Wanted
from incql.sql.dialect import DUCKDB
from incql.sql.queries import RenderedQuery
from incql.sql.render import quoted_name

_LOCKED_DOWN: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "python_enable_replacements": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "threads": 1,
}


def _create_stand_in(empty: Any, name: str, real: Any) -> None:
    columns = zip(real.columns, real.types, strict=True)
    listed = ", ".join(f"{quoted_name(column, DUCKDB)} {of}" for column, of in columns)
    empty.execute(f"CREATE TABLE IF NOT EXISTS {name} ({listed})")


def rehearsed_names(
    query: RenderedQuery, relation_of: Callable[[str], Any], tables: Iterable[Sequence[str]] = ()
) -> list[str]:
    """Bind it where there are no files and only empty stand-ins, and give its columns' names.

    So DuckDB's own reading of the text decides what it sees, and an error can quote no data.
    `tables` are the names of a database's tables that it may read beside its bindings.
    """
    with closing(duckdb.connect(config=_LOCKED_DOWN)) as empty:
        for name, sql in query.relations.items():
            _create_stand_in(empty, name, relation_of(sql))
        for parts in ([quoted_name(part, DUCKDB) for part in each] for each in tables):
            if len(parts) > 2:
                empty.execute(f"ATTACH IF NOT EXISTS ':memory:' AS {parts[0]}")
            if len(parts) > 1:
                empty.execute(f"CREATE SCHEMA IF NOT EXISTS {'.'.join(parts[:-1])}")
            _create_stand_in(empty, name := ".".join(parts), relation_of(f"FROM {name}"))
        try:
            kinds = [each.type for each in empty.extract_statements(query.select)]
            if kinds != [duckdb.StatementType.SELECT]:
                raise PlanError("sql() takes one SELECT", code="sql.refused")
            result = empty.sql(query.select)
            # As a subquery, its repeated names are numbered.
            names = list((result.select("*") if query.may_repeat_names else result).columns)
        except duckdb.Error as error:
            said = reason_of(error)
            raise PlanError(f"DuckDB refuses the query: {said}", code="sql.invalid") from None
    refuse_repeated_names(query.label, names, "rename one with AS")
    return names


def from_item_of(query: RenderedQuery, names: Sequence[str]) -> str:
    return f"({query.sql}) AS t({', '.join(f'c{index}' for index in range(len(names)))})"


def describe_query(
    connection: Connection,
    query: RenderedQuery,
    context: ReadContext,
    tables: Iterable[Sequence[str]] = (),
    in_database: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> Description:
    """Within `in_database`, the `tables` are found by the names that the query has for them."""
    with in_database(), connection.running():
        names = rehearsed_names(query, connection.db.sql, tables)
        result = from_item_of(query, names)
        stated = native_columns(connection, result, names)

    def load(wanted: Wanted) -> LoadedTable:
        """It runs once, so that counts and addresses agree even if it has a LIMIT or random()."""
        kept = [index for index, name in enumerate(names) if name in wanted]
        staged = connection.staging_table()
        listed = ", ".join(f"c{index}" for index in kept) or "TRUE AS c"
        with in_database():
            context.fetch(f"CREATE TEMP TABLE {staged} AS SELECT {listed} FROM {result}")
        columns = tuple(
            each if each.name in wanted else evolve(each, value=NULL) for each in stated
        )
        position = SCAN_POSITION if query.is_ordered else None
        return LoadedTable(QueryTable(staged, query.label), columns, position)

    return Description({each.name: each.type for each in stated}, load)
