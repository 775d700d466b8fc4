"""Between offsets in a script and the client's positions, which may count UTF-8 or UTF-16 units."""

from __future__ import annotations

import os

from attrs import frozen
from lsprotocol import types as lsp
from pygls import uris
from pygls.workspace import PositionCodec

from incql.ir.diagnostics import SourceLocation
from incql.syntax.text import Script

Span = tuple[int, int]


def uri_of(path: str) -> str:
    """A script that has no file yet goes by its URI."""
    return uris.from_fs_path(os.path.normpath(path)) or path if os.path.isabs(path) else path


def span_of(script: Script, at: SourceLocation) -> Span:
    start = script.offset(at.line, at.column)
    return start, script.offset(at.end_line or at.line, at.end_column or at.column + 1)


@frozen
class Positions:
    script: Script
    codec: PositionCodec

    def of(self, script: Script) -> Positions:
        return Positions(script, self.codec)

    def offset(self, position: lsp.Position) -> int:
        start = self.script.offset(position.line + 1, 1)
        end = self.script.offset(position.line + 2, 1)
        line = self.script.text[start:end].removesuffix("\n") + "\n"
        within = self.codec.position_from_client_units([line], lsp.Position(0, position.character))
        return start + min(within.character, len(line) - 1)

    def position(self, offset: int) -> lsp.Position:
        line = self.script.line_of(offset) - 1
        before = self.script.text[self.script.line_starts[line] : offset]
        units = len(before) if before.isascii() else self.codec.client_num_units(before)
        return lsp.Position(line, units)

    def range(self, start: int, end: int) -> lsp.Range:
        return lsp.Range(self.position(start), self.position(end))

    def location(self, start: int, end: int) -> lsp.Location:
        return lsp.Location(uri_of(self.script.name), self.range(start, end))
