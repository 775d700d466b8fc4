"""A rule file's expressions in Python's syntax, which are parsed and never run."""

from __future__ import annotations

import ast
import warnings

from incql.ir.errors import UnsupportedError
from incql.ir.limits import MAX_NESTING

_LONGEST = 100_000


def parsed(text: str) -> ast.expr | None:
    """None for what is no expression."""
    if len(text) > _LONGEST:
        raise UnsupportedError(f"an expression may have {_LONGEST:,} characters at most")
    try:
        with warnings.catch_warnings(action="ignore"):  # Of escapes such as "\d".
            tree = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    level: list[ast.AST] = [tree]
    for _ in range(MAX_NESTING):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise UnsupportedError(f"an expression may nest {MAX_NESTING} levels deep at most")
    return tree
