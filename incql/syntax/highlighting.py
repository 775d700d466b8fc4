"""A Pygments lexer, which Pygments finds by the name `incql`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

from pygments.lexer import RegexLexer, words
from pygments.token import (
    Comment,
    Keyword,
    Name,
    Number,
    Operator,
    Punctuation,
    String,
    Whitespace,
)

from incql.syntax.postlexer import CONSTANTS, KEYWORDS, QUERY_KEYWORDS

_WORD = r"[^\W\d]\w*"
_QUOTED = r"""(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')"""
_OPERATORS = [word for word in KEYWORDS if word.lower() in ("and", "or", "not", "in", "is")]


def _keywords(spellings: Iterable[str], unless_before: str = "") -> words:
    """Before `=`, any word is the name of an argument."""
    return words(tuple(spellings), suffix=rf"\b(?! *=[^=]{unless_before})")


def _string_state(quote: str) -> list[Any]:
    return [
        (r"""\\(?:[\\"'nrt]|u[0-9a-fA-F]{4})""", String.Escape),
        (r"\$\{param\.\w+\}", String.Interpol),
        (rf"{quote}|\n", String, "#pop"),
        (rf"[^{quote}\\$\n]+|.", String),
    ]


class IncqlLexer(RegexLexer):
    name = "IncQL"
    aliases: ClassVar[list[str]] = ["incql"]
    filenames: ClassVar[list[str]] = ["*.incql"]

    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r"^(param|PARAM|import|IMPORT)\b", Keyword.Namespace),
            (r"^(rule|RULE)(?= +\w+ *\()", Keyword.Namespace),
            (r"KEY(?= +[.\[])", Keyword),
            (r"\s+", Whitespace),
            (r"#.*", Comment.Single),
            (rf"r{_QUOTED}", String),
            ('"', String, "double"),
            ("'", String, "single"),
            (r"[0-9][0-9_]*(\.[0-9][0-9_]*)?([eE][+-]?[0-9]+)?", Number),
            (rf"\.{_WORD}(?=\()", Name.Function),
            (rf"\.(r?{_QUOTED}|{_WORD})", Name.Attribute),
            (r"(?<=\b(AS|as) )\w+", Name.Label),
            (r"(query|QUERY)(?= *\{)", Keyword),
            (_keywords(_OPERATORS), Operator.Word),
            (_keywords([*KEYWORDS, "by", "BY"]), Keyword),
            (_keywords(QUERY_KEYWORDS, r"|\("), Keyword),
            (_keywords([*CONSTANTS, "null", "NULL", "DATA"]), Keyword.Constant),
            (rf"{_WORD}(?=\()", Name.Function),
            (_WORD, Name),
            (r"[=!<>]=|[-+*/%<>=]|::", Operator),
            (r"[()\[\]{},:…]", Punctuation),
        ],
        "double": _string_state('"'),
        "single": _string_state("'"),
    }
