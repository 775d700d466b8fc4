"""A list of columns and their types, as `CREATE TABLE` has it."""

from __future__ import annotations

import sqlglot
from sqlglot import exp

from incql.ir.errors import DeclarationError
from incql.ir.printing import shortened
from incql.sql.statements import SQLGLOT_ERRORS


def column_types(text: str, dialect: str) -> dict[str, str]:
    """Each type is in lower case, by sqlglot's own name for it."""
    try:
        columns = sqlglot.parse_one(f"STRUCT<{text}>", read=dialect, into=exp.DataType).expressions
    except (*SQLGLOT_ERRORS, RecursionError):
        columns = []
    if not columns or not all(isinstance(each, exp.ColumnDef) for each in columns):
        raise DeclarationError(f"`{shortened(text)}` is no list of columns, such as `id INT`")
    return {each.name: each.kind.sql().lower() for each in columns}
