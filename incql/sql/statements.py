"""Parsing an author's SQL with sqlglot, whose errors become ours."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlglot
from sqlglot.errors import ParseError, SqlglotError

from incql.ir.errors import DeclarationError, IncqlError
from incql.ir.limits import MAX_NESTING, ROOM_FOR_NESTING
from incql.ir.printing import shortened

# For a call that lacks an argument, such as `datediff(a)`, sqlglot raises Python's own errors.
SQLGLOT_ERRORS = (SqlglotError, ValueError, LookupError, AttributeError, TypeError)


def place_of(error: Exception, *, with_line: bool = False) -> str:
    """Words for where the parser stopped, if it tells."""
    if not (isinstance(error, ParseError) and error.errors and error.errors[0].get("highlight")):
        return ""
    first = error.errors[0]
    line = f", on its line {first['line']}" if with_line else ""
    return f" near `{shortened(first['highlight'], 40)}`{line}"


@contextmanager
def reading_query() -> Iterator[None]:
    try:
        with ROOM_FOR_NESTING:
            yield
    except IncqlError:
        raise
    except RecursionError:
        raise DeclarationError(
            f"a query may nest {MAX_NESTING} levels deep at most", code="limit.nesting"
        ) from None
    except SQLGLOT_ERRORS as error:
        raise DeclarationError(
            f"the query of sql() cannot be read{place_of(error, with_line=True)}",
            code="sql.invalid",
        ) from None


def statements(text: str, dialect: str) -> list[Any]:
    with reading_query():
        return [tree for tree in sqlglot.parse(text, read=dialect) if tree is not None]
