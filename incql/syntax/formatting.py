"""The canonical layout of a script. Only its comments and blank lines depend on the old one."""

from __future__ import annotations

from collections.abc import Container, Sequence

from lark import Token

from incql.ir.errors import IncqlError
from incql.ir.limits import ROOM_FOR_NESTING
from incql.syntax.parser import parse
from incql.syntax.pieces import (
    BLOCKS,
    Group,
    Piece,
    Word,
    comments_of,
    holds_comment,
    pieces_of,
    spelled,
    width_of,
)
from incql.syntax.text import Script

_WIDTH = 100
_INDENT = 4
_QUERY_CLAUSES = ("WHERE", "SELECT", "GROUP", "ORDER", "LIMIT")
# A line that starts with one of these continues the line before. The loosest come first.
_BREAKS = (("WHERE", "GROUP", "FOR", "AS"), ("_OR",), ("_AND",))
_COMPARING = ("EQUAL", "UNEQUAL", "LESS", "AT_MOST", "MORE", "AT_LEAST", "IN", "IS")


def _cut(pieces: Sequence[Piece], starts: Container[int]) -> list[list[Piece]]:
    parts: list[list[Piece]] = []
    for index, piece in enumerate(pieces):
        if index == 0 or index in starts:
            parts.append([])
        parts[-1].append(piece)
    return parts


def _places(pieces: Sequence[Piece], tags: Container[str]) -> set[int]:
    return {index for index, piece in enumerate(pieces) if index and piece.first.tag in tags}


def _breaks(pieces: Sequence[Piece], *, in_query: bool) -> set[int]:
    if in_query and (commas := _places(pieces[:-1], ("COMMA",))):
        return {index + 1 for index in commas}
    for tags in _BREAKS:
        if places := _places(pieces, tags):
            return places
    if _places(pieces, _COMPARING):
        return set()
    methods = _places(pieces, ("METHOD_DOT",))
    return {index for index in methods if isinstance(pieces[index - 1], Group)}


class _Page:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self._line = ""
        self._indent = 0
        self._comment = ""

    @property
    def _room(self) -> int:
        return _WIDTH - self._indent - len(self._line)

    def _start_line(self, indent: int) -> None:
        if self._line:
            self.lines.append(f"{' ' * self._indent}{self._line}  {self._comment}".rstrip())
        self._line, self._indent, self._comment = "", indent, ""

    def _above(self, word: Word, indent: int, *, keeps_blanks: bool = False) -> None:
        self._start_line(indent)
        self.lines += (text and " " * indent + text for text in word.above if text or keeps_blanks)
        word.above = []

    def _write(self, word: Word, hang: int) -> None:
        # A comment ended a line here in the old text too, so the break means the same.
        if any(word.above) or (self._comment and word.tag != "COMMA"):
            self._above(word, hang if self._line else self._indent)
        self._line += " " * (word.is_spaced and bool(self._line)) + word.text
        self._comment = word.after or self._comment

    def body(self, lines: Sequence[list[Piece]], end: Word, indent: int, *, in_query: bool) -> None:
        """Lines and comments, with at most one blank line between and none at either end."""
        opening = lines[0][0].first if lines else end
        opening.above = opening.above[opening.above[:1] == [""] :]
        end.above = end.above[: -1 if end.above[-1:] == [""] else None]
        for line in lines:
            self._above(line[0].first, indent, keeps_blanks=not in_query)
            self._sequence(line, indent + _INDENT, in_query=in_query)
        self._above(end, indent, keeps_blanks=not in_query)

    def _sequence(self, pieces: Sequence[Piece], hang: int, *, in_query: bool = False) -> None:
        """`hang` is the indent of the lines that continue it."""
        is_parted = any(p.last.after for p in pieces[:-1]) or any(
            any(p.first.above) for p in pieces[1:]
        )
        is_long = is_parted or width_of(pieces) > self._room
        if is_long and (starts := _breaks(pieces, in_query=in_query)):
            for index, part in enumerate(_cut(pieces, starts)):
                if index:
                    self._above(part[0].first, hang)
                self._sequence(part, hang + _INDENT)
            return
        rest = width_of(pieces)
        last_group = next((p for p in reversed(pieces) if isinstance(p, Group)), None)
        for index, piece in enumerate(pieces):
            self._write(piece.first, hang)
            rest -= piece.width + (index > 0 and piece.first.is_spaced)
            if isinstance(piece, Group):
                # Of brackets that together are too long, the last ones give way first.
                needed = piece.width - 1 + (rest if piece is last_group else 0)
                is_call = index > 0 and pieces[index - 1].first.tag in ("NAME", "METHOD_DOT")
                takes_comma = is_call or piece.first.text != "("
                self._inside(piece, fits=needed <= self._room, takes_comma=takes_comma)

    def _inside(self, group: Group, *, fits: bool, takes_comma: bool) -> None:
        outer, inner, comma = self._indent, self._indent + _INDENT, Word("COMMA", ",", False)
        elements = group.elements
        if group.first.tag in BLOCKS:
            in_query = group.first.tag == "OPEN_QUERY"
            lines = (
                _cut(elements[0], _places(elements[0], _QUERY_CLAUSES)) if in_query else elements
            )
            self.body(lines, group.last, inner, in_query=in_query)
            self._start_line(outer)
        elif holds_comment(group) or (elements and not fits):
            fills = group.first.text == "[" and not holds_comment(group)
            fills = fills and all(isinstance(piece, Word) for each in elements for piece in each)
            for index, element in enumerate(elements):
                if not (index and fills and width_of(element) + 2 <= self._room):
                    self._above(element[0].first, inner)
                self._sequence(element, inner + _INDENT * takes_comma)
                if takes_comma:
                    self._write(comma, inner)
            self._above(group.last, inner)
            self._start_line(outer)
        else:
            for index, element in enumerate(elements):
                if index:
                    self._write(comma, inner)
                self._sequence(element, inner)
        self._write(group.last, outer)


def _meaning(script: Script) -> list[object]:
    """All that a layout must keep: the tree, whatever the spelling, and the comments."""
    nodes = [
        (node.data, [spelled(c) if isinstance(c, Token) else c is None for c in node.children])
        for node in parse(script).iter_subtrees()
    ]
    return [nodes, [comment.text for comment in comments_of(script)]]


def formatted(script: Script) -> str:
    """A script that does not parse raises, and so does a layout that would change its meaning."""
    meaning = _meaning(script)
    with ROOM_FOR_NESTING:
        whole, page = pieces_of(script), _Page()
        page.body(whole.elements, whole.last, 0, in_query=False)
    text = "".join(f"{line}\n" for line in page.lines)
    try:
        is_kept = _meaning(Script.of_text(text)) == meaning
    except IncqlError:
        is_kept = False
    if not is_kept:
        message = f"{script.name} is left as it is: the canonical layout would not read the same"
        raise IncqlError(message, code="format.unsafe")
    return text
