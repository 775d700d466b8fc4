"""Reading a run of plain constants in a list at once, where each would be a token and a node."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from lark import Token

from incql.syntax.values import negative, read_number

_SHORTEST_RUN = 32
# Only spellings that can have no fault, which would need a place of its own.
_DOUBLE, _SINGLE = (rf"{q}[^{q}\\\n\0\ud800-\udfff]*+{q}" for q in "\"'")
_NUMBER = r"-?[0-9]{1,38}+(?:\.[0-9]{1,38}+)?+"
_GAP = r"[ \t\n]*+"
# It stops before a comma, so the list's last item has a token and a place as ever.
_RUN = re.compile(
    "|".join(
        rf"{_GAP}{item}(?={_GAP},)(?:{_GAP},{_GAP}{item}(?={_GAP},)){{{_SHORTEST_RUN},}}+"
        for item in (_DOUBLE, _SINGLE, _NUMBER)
    )
)


class ConstantRun(Token):
    """To the grammar it is one number."""

    __slots__ = ()

    def values(self) -> list[Any]:
        text = self.value.lstrip()
        if text[0] in "\"'":
            return list(text.split(text[0])[1::2])
        if "." not in text:
            return list(map(int, text.split(",")))
        signed = (each.strip().rpartition("-") for each in text.split(","))
        return [negative(read_number(n)) if sign else read_number(n) for _, sign, n in signed]


def with_runs(lexer: Any, text: str) -> Iterator[Token]:
    """The tokens of one of Lark's lexer threads, which is moved on past each run."""
    place, opened = lexer.state.line_ctr, [""]
    for token in lexer.lex(None):
        yield token
        if token.value in ("(", "[", "{"):
            opened.append(token.value)
        elif token.value in (")", "]", "}") and opened[1:]:
            opened.pop()
        elif token.value in ("quality", "QUALITY"):
            opened[-1] = ""  # A block may have no brackets, and its commas are its own.
        elif token.value == "," and opened[-1] == "[" and (run := _RUN.match(text, place.char_pos)):
            start = place.char_pos, place.line, place.column
            place.feed(run[0])
            yield ConstantRun("NUMBER", run[0], *start, place.line, place.column, place.char_pos)
