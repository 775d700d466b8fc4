"""The SQL of a rule file, as conditions and checks."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from attrs import field, frozen

from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.imported import sql_check
from incql.frame.column import ColumnExpr
from incql.importers.rule_file import RuleFile, Table
from incql.ir.catalog import CatalogTable
from incql.sql.parse import expression_from_sql
from incql.sql.queries import UserQuery
from incql.sql.rewriting import identifier_text
from incql.sql.table_names import with_plain_tables

# In a query, the table whose rule it is.
THIS = "this"
# A table's name, cut at its dots.
Parts = tuple[str, ...]


def sql_expression(text: str, dialect: str = "duckdb") -> ColumnExpr:
    return ColumnExpr(expression_from_sql(text, dialect))


def dialect_of(text: str) -> str:
    """For a file that names none: enough to read it by. It still runs in that of its engine."""
    return "spark" if "`" in text else "duckdb"


def quoted_table(name: str, dialect: str = "duckdb") -> str:
    return ".".join(identifier_text(part, dialect) for part in CatalogTable(name).parts)


def tables_of(text: str, dialect: str) -> list[Parts]:
    found: list[Parts] = []

    def noted(parts: Parts) -> str:
        found.append(parts)
        return ""

    with_plain_tables(text, dialect, noted)
    return found


def tables_renamed(text: str, name_of: Callable[[Parts], str]) -> str:
    dialect = dialect_of(text)
    query, bound = with_plain_tables(text, dialect, name_of)
    views = ", ".join(
        f"{identifier_text(alias, dialect)} AS (SELECT * FROM {identifier_text(name, dialect)})"
        for alias, name in bound.items()
    )
    return f"WITH {views} SELECT * FROM ({query}\n) AS renamed" if views else query


def has_namesake(parts: Parts, tables: list[Parts]) -> bool:
    """Whether a query also reads a table of this name in another schema, or in none."""
    spellings = {tuple(map(str.casefold, each)) for each in tables}
    return sum(each[-1] == parts[-1].casefold() for each in spellings) > 1


def _parts(name: str) -> Parts:
    return tuple(part.strip('"`[]').casefold() for part in name.split("."))


def table_named(file: RuleFile, own: str, parts: Parts, *, is_exact: bool = False) -> str:
    """The table of the file that a query means. One that the file lacks is added.

    Unless `is_exact`, `orders` may be the file's `sales.orders`, and the other way round.
    """
    wanted = tuple(part.casefold() for part in parts)
    tables = sorted(file.tables.values(), key=lambda table: table.name != own)
    stored = {t.name: _parts(t.location) for t in tables if t.reader == "table" and t.location}
    for name, whole in stored.items():
        if whole[-len(wanted) :] == wanted and (wanted[1:] or not is_exact):
            return name
    for table in tables:
        is_anywhere = not is_exact and table.name not in stored
        if _parts(table.name) in (wanted, wanted[-1:] if is_anywhere else None):
            return table.name
    name = ".".join(parts)
    file.declare(Table(name, location=name if len(parts) > 1 else None))
    return name


@frozen(eq=False)
class Query:
    """A SELECT that reads `table` as `alias`, and other tables by their names in `others`."""

    text: str
    table: str
    alias: str = THIS
    others: Mapping[str, str] = field(factory=dict)

    @classmethod
    def of(
        cls, text: str, dialect: str, table_of: Callable[[Parts], str], own: str
    ) -> Query | None:
        """A query of `own` if it reads that, else of its first table. None if it reads none."""
        plain, bound = with_plain_tables(text, dialect, table_of)
        UserQuery(plain, dialect, bound, (), is_closed=True)  # Refuses all but one SELECT.
        if not bound:
            return None
        alias = next((name for name, table in bound.items() if table == own), next(iter(bound)))
        return cls(plain.rstrip(";"), bound.pop(alias), alias, bound)

    @property
    def tables(self) -> dict[str, str]:
        return {self.alias: self.table, **self.others}

    def check(self, condition: ColumnExpr | None = None) -> QualityAssertion:
        """That the query gives no row, or only rows that satisfy the condition."""
        return sql_check(self.text, condition, self.alias, self.others or None)


def query_check(
    file: RuleFile, table: str, text: str, condition: ColumnExpr | None = None
) -> QualityAssertion:
    """For a file that names no dialect. It is a check of `table`, even if it reads only others."""
    text, dialect = text.strip().rstrip(";"), dialect_of(text)
    read = tables_of(text, dialect)

    def table_of(parts: Parts) -> str:
        return table_named(file, table, parts, is_exact=len(parts) > 1 or has_namesake(parts, read))

    query = Query.of(text, dialect, table_of, table)
    if query is None or query.table != table:
        text, others = (text, {}) if query is None else (query.text, query.tables)
        alias = "checked" + "_" * max(
            (len(n) for n in others if n.startswith("checked")), default=0
        )
        text = f"WITH unread AS (SELECT 1 FROM {alias}) SELECT * FROM ({text}\n) AS found"
        query = Query(text, table, alias, others)
    return query.check(condition)
