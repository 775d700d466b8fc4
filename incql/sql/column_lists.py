"""A list of columns and their types, as `CREATE TABLE` has it."""

from __future__ import annotations

from sqlglot import exp
from sqlglot.errors import SqlglotError

from incql.ir.errors import DeclarationError
from incql.ir.printing import shortened


def column_types(text: str, dialect: str) -> dict[str, str]:
    """Each type is in lower case, by sqlglot's own name for it."""
    try:
        columns = exp.DataType.build(f"STRUCT<{text}>", dialect=dialect).expressions
    except (SqlglotError, ValueError, RecursionError):
        columns = []
    if not columns or not all(isinstance(each, exp.ColumnDef) for each in columns):
        raise DeclarationError(f"`{shortened(text)}` is no list of columns, such as `id INT`")
    return {each.name: each.kind.sql().lower() for each in columns}
