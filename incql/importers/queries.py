"""The SQL of a rule file, as conditions and checks."""

from __future__ import annotations

from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.imported import sql_check
from incql.frame.column import ColumnExpr
from incql.importers.rule_file import RuleFile, Table
from incql.ir.errors import UnsupportedError
from incql.sql.parse import expression_from_sql
from incql.sql.queries import UserQuery
from incql.sql.table_names import with_plain_tables


def sql_expression(text: str, dialect: str = "duckdb") -> ColumnExpr:
    return ColumnExpr(expression_from_sql(text, dialect))


def _parts(name: str) -> tuple[str, ...]:
    return tuple(part.strip('"`[]').casefold() for part in name.split("."))


def table_named(file: RuleFile, own: str, parts: tuple[str, ...]) -> str:
    """The table of the file that a query means. One that the file lacks is added."""
    wanted = tuple(part.casefold() for part in parts)
    tables = sorted(file.tables.values(), key=lambda table: table.name != own)
    stored = {t.name: _parts(t.location) for t in tables if t.reader == "table" and t.location}
    for name, whole in stored.items():
        if whole[-len(wanted) :] == wanted:
            return name
    for table in tables:
        if _parts(table.name) in (wanted, None if table.name in stored else wanted[-1:]):
            return table.name
    name = ".".join(parts)
    file.declare(Table(name, location=name if len(parts) > 1 else None))
    return name


def query_check(
    file: RuleFile,
    table: str,
    text: str,
    condition: ColumnExpr | None = None,
    dialect: str = "duckdb",
) -> QualityAssertion:
    """A check of `table` that the query gives no row, or rows that satisfy the condition."""
    query, bound = with_plain_tables(text, dialect, lambda parts: table_named(file, table, parts))
    UserQuery(query, dialect, bound, (), is_closed=True)
    alias = next((name for name, relation in bound.items() if relation == table), None)
    if alias is None:
        raise UnsupportedError(f"the query does not read `{table}`, whose rule it is")
    del bound[alias]
    return sql_check(query, condition, alias=alias, others=bound or None)
