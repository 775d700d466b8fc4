"""An author's query whose answer is one value. Each function takes what `UserQuery` has taken."""

from __future__ import annotations

from typing import Any

import sqlglot
from sqlglot import exp

from incql.ir.limits import ROOM_FOR_NESTING
from incql.sql.statements import statements


def _has_only(node: Any, *parts: str) -> bool:
    return all(name in parts for name, part in node.args.items() if part)


def counted_rows(text: str, dialect: str) -> tuple[bool, str | None]:
    """Whether it is `SELECT count(*) FROM table`, and the condition of its `WHERE`."""
    tree = statements(text, dialect)[0]
    if not isinstance(tree, exp.Select) or not _has_only(tree, "expressions", "from_", "where"):
        return False, None
    source, where = tree.args.get("from_"), tree.args.get("where")
    counted = [each.unalias().sql().upper() for each in tree.expressions]
    is_plain = (
        counted in (["COUNT(*)"], ["COUNT(1)"])
        and source is not None
        and isinstance(source.this, exp.Table)
        and _has_only(source.this, "this", "alias")
        and not source.this.alias_column_names
        and not any(column.table for column in tree.find_all(exp.Column))
    )
    with ROOM_FOR_NESTING:
        return is_plain, where.this.sql(dialect) if where else None


def first_value(text: str, dialect: str, name: str) -> str:
    """A query of one row and column: the first of the author's, or null if it has no row."""
    tree = statements(text, dialect)[0]
    last = [t for t in sqlglot.tokenize(text, read=dialect) if t.text != ";"][-1]
    text = text[: last.end + 1]
    is_one_value = (
        isinstance(tree, exp.Select)
        and len(tree.expressions) == 1
        and _has_only(tree, "expressions", "from_", "joins", "where", "with_")
        and tree.expressions[0].find(exp.AggFunc)
        and not tree.expressions[0].find(exp.Window, exp.Select)
    )
    if not is_one_value:
        columns = [name, *(f"other_{i}" for i in range(1, len(tree.selects)))]
        text = f"SELECT {name} FROM ({text}) AS found({', '.join(columns)}) LIMIT 1"
    return f"SELECT ({text}) AS {name}"
