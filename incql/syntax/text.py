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
from lark import Token

from incql.ir.diagnostics import SourceLocation
from incql.ir.errors import ScriptError, SourceError
from incql.ir.limits import MAX_SCRIPT_BYTES
from incql.ir.names import did_you_mean
from incql.readers.decoding import UndecodableError, text_of
from incql.syntax.trees import Node, first_token, last_token, open_brackets

TOO_LARGE = f"a script may have {MAX_SCRIPT_BYTES // 1_000_000} MB at most, with its imports"
_CLOSING = re.compile(r"(?:[\s,]|#[^\n]*+)*+[)\]}]")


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
    def read(cls, path: str | os.PathLike[str], *, may_wait: bool = True) -> Script:
        """A script may not name a pipe or a device, for which whatever reads it would wait."""
        file = Path(path)
        try:
            if not may_wait and file.exists() and not (file.is_file() or file.is_dir()):
                raise SourceError(f"the script {file} is a pipe or a device, not a file")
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

    def line_of(self, offset: int) -> int:
        return bisect_right(self.line_starts, offset)

    def line_around(self, offset: int) -> str:
        """With its line end, if it has one."""
        line = self.line_of(offset)
        return self.text[self.line_starts[line - 1] : self.offset(line + 1, 1)]

    def location(self, node: Node | Token) -> SourceLocation:
        first, last = first_token(node), last_token(node)
        return SourceLocation(
            self.name, first.line or 1, first.column or 1, last.end_line, last.end_column
        )

    def extent(self, node: Node) -> tuple[int, int]:
        """The offsets of a node, with the closing brackets that the tree leaves out."""
        start, end = first_token(node).start_pos or 0, last_token(node).end_pos or 0
        for _ in range(open_brackets(node)):
            if closing := _CLOSING.match(self.text, end):
                end = closing.end()
        return start, min(end, len(self.text))

    def written(self, node: Node) -> str:
        """The node's own text."""
        return self.text[slice(*self.extent(node))]

    def error(self, node: Node | Token, message: str, **facts: Any) -> ScriptError:
        return self.error_in(self.location(node), message, **facts)

    def error_at(self, line: int, column: int, message: str, **facts: Any) -> ScriptError:
        return self.error_in(
            SourceLocation(self.name, line, column, line, column + 1), message, **facts
        )

    def error_in(self, span: SourceLocation, message: str, **facts: Any) -> ScriptError:
        line = self.line_around(self.offset(span.line, 1)).removesuffix("\n")
        shown = line if line.isprintable() else "".join(c if c.isprintable() else " " for c in line)
        return ScriptError(message, span, shown, **facts)
