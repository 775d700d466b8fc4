"""An author's SQL, written anew from its tree, in its own dialect or another."""

from __future__ import annotations

import re
from functools import cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel

from incql.ir.errors import UnsupportedError
from incql.ir.limits import ROOM_FOR_NESTING
from incql.ir.printing import shortened
from incql.sql.parse import expression_tree
from incql.sql.statements import SQLGLOT_ERRORS, reading_query, statements

_WHOLE = (exp.Column, exp.Literal, exp.Boolean, exp.Null, exp.Paren, exp.Cast, exp.AggFunc)
# Keywords to sqlglot, since they name types, and plain names to the engines.
_TYPE_WORDS = re.compile(r"date|time|timestamp|text|year|name")


def is_dialect(name: str) -> bool:
    return sqlglot.Dialect.get(name) is not None


@cache
def _keywords(dialect: str) -> frozenset[str]:
    reader = sqlglot.Dialect.get_or_raise(dialect)
    words = (word for phrase in reader.tokenizer_class.KEYWORDS for word in phrase.split())
    return frozenset(map(str.lower, (*words, *reader.generator_class.RESERVED_KEYWORDS)))


def identifier_text(name: str, dialect: str, *, is_exact: bool = False) -> str:
    """Unless `is_exact`, a plain word stays bare, and so leaves its letter case to the engine."""
    is_word = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)
    is_plain = is_word and (name.lower() not in _keywords(dialect) or _TYPE_WORDS.fullmatch(name))
    return exp.to_identifier(name, quoted=is_exact or not is_plain).sql(dialect)


def string_text(value: str, dialect: str) -> str:
    return exp.Literal.string(value).sql(dialect)


def _written(tree: exp.Expr, dialect: str) -> str:
    try:
        return tree.sql(dialect, comments=False, unsupported_level=ErrorLevel.RAISE)
    except SQLGLOT_ERRORS as error:
        raise UnsupportedError(f"the SQL has no counterpart in {dialect}: {error}") from None


def rewritten_expression(text: str, dialect: str, into: str) -> str:
    """One expression with no subquery, in brackets where an operator beside it could part it."""
    try:
        with ROOM_FOR_NESTING:
            tree = expression_tree(text, dialect)
            written = _written(tree, into)
    except RecursionError:
        raise UnsupportedError(f"the SQL `{shortened(text)}` nests too deep") from None
    return written if isinstance(tree, _WHOLE) else f"({written})"


def rewritten_query(text: str, dialect: str, into: str) -> str:
    with reading_query():
        return "; ".join(_written(tree, into) for tree in statements(text, dialect))
