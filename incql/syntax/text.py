"""A script's text, and errors that point into it."""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

from attrs import frozen
from lark import Token, Tree

from incql.ir.diagnostics import SourceLocation
from incql.ir.errors import ScriptError, SourceError
from incql.ir.limits import MAX_SCRIPT_BYTES
from incql.ir.names import did_you_mean
from incql.readers.decoding import UndecodableError, text_of

Node = Tree[Token]
TOO_LARGE = f"a script may have {MAX_SCRIPT_BYTES // 1_000_000} MB at most, with its imports"
_CLOSING = re.compile(r"(?:[\s,]|#[^\n]*+)*+[)\]}]")


def first_token(node: Node | Token) -> Token:
    while not isinstance(node, Token):
        node = next(child for child in node.children if child is not None)
    return node


def _last_token(node: Node | Token) -> Token:
    if isinstance(node, Token):
        return node
    return next(_last_token(each) for each in reversed(node.children) if _has_token(each))


def _has_token(node: Node | Token | None) -> bool:
    return isinstance(node, Token) or (node is not None and any(map(_has_token, node.children)))


def _open_brackets(node: Node | Token) -> int:
    """Those that close after the last token, since the tree keeps no closing bracket."""
    if isinstance(node, Token):
        return 0
    tokens = [str(each) for each in node.children if isinstance(each, Token)]
    is_open = not {"(", "[", "{"}.isdisjoint(tokens) and tokens[-1] not in (")", "]", "}")
    return is_open + _open_brackets(next(filter(_has_token, reversed(node.children))))


@frozen(eq=False, slots=False)
class Script:
    """`name` is what errors call it, and paths in it are relative to `folder`."""

    name: str
    text: str
    folder: Path = Path()

    @classmethod
    def of_text(cls, text: str, name: str = "<text>", folder: Path = Path()) -> Script:
        if len(text) > MAX_SCRIPT_BYTES or len(text.encode(errors="replace")) > MAX_SCRIPT_BYTES:
            raise SourceError(f"{name}: {TOO_LARGE}", code="limit.script_size")
        return cls(
            name, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"), folder
        )

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Script:
        file = Path(path)
        try:
            with file.open("rb") as stream:
                content = stream.read(MAX_SCRIPT_BYTES + 1)
        except FileNotFoundError:
            hint = did_you_mean(file.name, os.listdir(file.parent) if file.parent.is_dir() else [])
            raise SourceError(
                f"the script {file} does not exist", hint=hint, code="source.not_found"
            ) from None
        except OSError as error:
            raise SourceError(f"the script {file} cannot be read: {error.strerror}") from error
        if len(content) > MAX_SCRIPT_BYTES:
            raise SourceError(f"{file}: {TOO_LARGE}", code="limit.script_size")
        return cls.of_bytes(content, str(file), file.parent)

    @classmethod
    def of_bytes(cls, content: bytes, name: str, folder: Path = Path()) -> Script:
        try:
            return cls.of_text(text_of(content), name, folder)
        except UndecodableError as error:
            script = cls.of_text(content.decode(error.encoding, errors="replace"), name)
            fault = f"this is not {error.encoding.upper()} text; save the script as UTF-8"
            raise script.error_at(error.line, len(error.before) + 1, fault) from None

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n")[:-1])]

    def offset(self, line: int, column: int) -> int:
        """Of a place whose line and column count from 1."""
        if line > len(self.line_starts):
            return len(self.text)
        return min(self.line_starts[line - 1] + column - 1, len(self.text))

    def span(self, start: int, end: int) -> SourceLocation:
        starts = self.line_starts
        first, last = bisect_right(starts, start), bisect_right(starts, end)
        return SourceLocation(
            self.name, first, start - starts[first - 1] + 1, last, end - starts[last - 1] + 1
        )

    def location(self, node: Node | Token) -> SourceLocation:
        first, last = first_token(node), _last_token(node)
        return SourceLocation(
            self.name, first.line or 1, first.column or 1, last.end_line, last.end_column
        )

    def written(self, node: Node) -> str:
        """The node's own text."""
        start, end = first_token(node).start_pos, _last_token(node).end_pos or 0
        for _ in range(_open_brackets(node)):
            if closing := _CLOSING.match(self.text, end):
                end = closing.end()
        return self.text[start:end]

    def error(self, node: Node | Token, message: str, **facts: Any) -> ScriptError:
        return self.error_in(self.location(node), message, **facts)

    def error_at(self, line: int, column: int, message: str, **facts: Any) -> ScriptError:
        return self.error_in(
            SourceLocation(self.name, line, column, line, column + 1), message, **facts
        )

    def error_in(self, span: SourceLocation, message: str, **facts: Any) -> ScriptError:
        lines = self.text.split("\n", span.line)
        shown = "".join(
            c if c.isprintable() else " " for c in lines[min(span.line, len(lines)) - 1]
        )
        return ScriptError(message, span, shown, **facts)
