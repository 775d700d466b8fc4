"""Checks that state their own condition."""

from typing import Annotated

from incql.checks.arguments import Text, choice
from incql.checks.registry import check, condition_rule
from incql.checks.rules import Rule, SqlRule
from incql.frame.column import ColumnExpr, as_field, lit

Condition = Annotated[
    ColumnExpr,
    lambda value: lit(value) if isinstance(value, bool) else ColumnExpr(as_field(value).node),
    "FieldLike | bool",
]
SqlDialect = Annotated[str, choice("duckdb", "spark", "postgres", "postgresql", "trino")]


@check
def satisfies(condition: Condition) -> Rule:
    """Every row satisfies the condition; one with an aggregate holds for the relation."""
    return condition_rule(condition)


@check
def sql_condition(sql: Text, dialect: SqlDialect = "duckdb") -> SqlRule:
    """Like `satisfies`, for one SQL expression with no statement, subquery or file function."""
    return SqlRule(sql, "postgres" if dialect == "postgresql" else dialect)
