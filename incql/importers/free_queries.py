"""The queries of files that name no dialect, and whose rules may read any tables."""

from __future__ import annotations

from collections.abc import Callable

from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.imported import sql_check
from incql.frame.column import ColumnExpr
from incql.importers.queries import table_named
from incql.importers.rule_file import RuleFile, Table
from incql.ir.catalog import CatalogTable
from incql.sql.queries import UserQuery
from incql.sql.rewriting import identifier_text
from incql.sql.table_names import with_plain_tables

Parts = tuple[str, ...]


def dialect_of(text: str) -> str:
    """Enough to read it by. A query still runs in the dialect of its engine."""
    return "spark" if "`" in text else "duckdb"


def quoted_table(name: str, dialect: str = "duckdb") -> str:
    return ".".join(identifier_text(part, dialect) for part in CatalogTable(name).parts)


def tables_of(text: str) -> list[Parts]:
    found: list[Parts] = []

    def noted(parts: Parts) -> str:
        found.append(parts)
        return ""

    with_plain_tables(text, dialect_of(text), noted)
    return found


def tables_renamed(text: str, name_of: Callable[[Parts], str]) -> str:
    dialect = dialect_of(text)
    query, bound = with_plain_tables(text, dialect, name_of)
    views = ", ".join(
        f"{identifier_text(alias, dialect)} AS (SELECT * FROM {identifier_text(name, dialect)})"
        for alias, name in bound.items()
    )
    return f"WITH {views} SELECT * FROM ({query}\n) AS renamed" if views else query


def relation_named(file: RuleFile, own: str, parts: Parts, *, is_exact: bool = False) -> str:
    """`staging.orders` is not taken for `orders`, which may be another schema's table."""
    name = ".".join(parts)
    if len(parts) == 1 and not is_exact:
        return table_named(file, own, parts)
    known = next((each for each in file.tables if each.casefold() == name.casefold()), name)
    file.tables.setdefault(known, Table(name, location=name if len(parts) > 1 else None))
    return known


def free_query_check(
    file: RuleFile, table: str, text: str, condition: ColumnExpr | None = None
) -> QualityAssertion:
    """A check of `table`, even if the query reads only others."""
    text, dialect = text.strip().rstrip(";"), dialect_of(text)
    spellings = {tuple(map(str.casefold, parts)) for parts in tables_of(text)}

    def relation_of(parts: Parts) -> str:
        # `orders` is taken for the file's `sales.orders`, unless the query has both.
        has_both = sum(each[-1] == parts[-1].casefold() for each in spellings) > 1
        return relation_named(file, table, parts, is_exact=has_both)

    query, bound = with_plain_tables(text, dialect, relation_of)
    UserQuery(query, dialect, bound, (), is_closed=True)
    alias = next((name for name, relation in bound.items() if relation == table), None)
    if alias is None:
        alias = "checked" + "_" * max((len(n) for n in bound if n.startswith("checked")), default=0)
        query = f"WITH unread AS (SELECT 1 FROM {alias}) SELECT * FROM ({query}\n) AS found"
    bound.pop(alias, None)
    return sql_check(query, condition, alias=alias, others=bound or None)
