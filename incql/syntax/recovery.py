"""Parsing past faults, a statement or an item at a time, and keeping those that did not change."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from attrs import define, field, frozen
from lark import Token
from lark.exceptions import UnexpectedToken

from incql.ir.errors import ScriptError
from incql.syntax.extents import indent_at, unclosed_braces, unit_end
from incql.syntax.parser import UNREADABLE, bad_character, line_tokens, new_parser, unexpected
from incql.syntax.postlexer import NEWLINE, Bracket, Open, PostLexer
from incql.syntax.text import Script
from incql.syntax.trees import WORD, Node, mentions_in

_STATEMENT = re.compile(r"(?i:quality\b|(?:param|import|rule)\s)|\w+\s*=(?!=)")


@define(eq=False)
class _Unit:
    """A statement or an item that has whole lines to itself, and holds no other that does."""

    node: Node
    # Its lines and the next line of code, which decided where it ends.
    text: str
    # The characters and lines from its first token to that of the next unit.
    length: int
    lines: int
    tokens: list[Any]
    blocks: list[Node]
    mentions: set[str]

    def move_to(self, offset: int, line: int) -> None:
        by, down = offset - self.tokens[0].start_pos, line - self.tokens[0].line
        for token in self.tokens if by or down else ():
            token.start_pos += by
            token.end_pos += by
            token.line += down
            token.end_line += down


@frozen(eq=False)
class Parsed:
    """`tree` lacks each statement or item that has a fault, and `doubtful` has their words."""

    script: Script
    tree: Node
    faults: list[ScriptError] = field(factory=list)
    doubtful: set[str] = field(factory=set)
    mentions: set[str] = field(factory=set)
    # The offset of each statement and item, sound or not.
    starts: list[int] = field(factory=list)
    blocks: list[Node] = field(factory=list)
    # By the block around them and their first line.
    units: dict[tuple[object, str], list[_Unit]] = field(factory=dict)


class _Lexer(PostLexer):
    """Reads a line when it is first needed, and can go on from any place."""

    def __init__(self, script: Script) -> None:
        self._read: list[Token] = []
        super().__init__(script, self._read)
        self._offset, self._line = 0, 1
        self.unreadable: dict[int | None, Token] = {}
        self.stream: Iterator[Token] = iter(self)

    @property
    def opened(self) -> list[Open]:
        return self._stack

    def _peek(self, ahead: int = 0) -> Token | None:
        text = self._script.text
        while self._at + ahead >= len(self._read) and self._offset <= len(text):
            *tokens, end = line_tokens(text, self._offset, self._line)
            if tokens and tokens[-1].type == UNREADABLE:
                self.unreadable[self._line] = tokens[-1]
            self._read += (*tokens, end)
            self._offset, self._line = end.end_pos or 0, self._line + 1
        return super()._peek(ahead)

    def upcoming(self) -> Any:
        """The next token that is no line end, or None."""
        ahead = 0
        while self._is(ahead, "\n"):
            ahead += 1
        return self._peek(ahead)

    def is_at(self, token: Token) -> bool:
        return self._peek() is token

    def seek(self, offset: int, opened: list[Open]) -> None:
        del self._read[self._at :]
        self._stack = list(opened)
        self._offset, self._line = offset, self._script.line_of(offset)
        self._previous, self._awaits_body = None, False
        self.stream = iter(self)


class _Parser:
    def __init__(self, script: Script, earlier: Parsed | None) -> None:
        self._script, self._text = script, script.text
        self._earlier = earlier.units if earlier else {}
        self._lexer = _Lexer(script)
        self._unclosed: int | None = None
        self._kept = 0
        self.parsed = Parsed(script, Node("script", []))
        self.parsed.tree.children += self._lines(None)[0]

    def _lines(self, opener: Token | None) -> tuple[list[Node], Any]:
        """The statements of the script, or the items of a block and the token that closes it."""
        lexer, nodes = self._lexer, list[Node]()
        around = list(lexer.opened)
        block = around[-1] if opener else None
        context = block and (block.bracket, block.indent, len(around))
        while True:
            start = lexer.upcoming()
            if start is not None and lexer.is_at(start) and self._reuse(start, context, nodes):
                start = lexer.upcoming()
            if block and self._is_left_open(block, start):
                return nodes, self._close(start, around)
            try:
                node, end = self._unit(opener, context)
            except ScriptError as error:
                nodes += self._recover(error, start, around)
                continue
            nodes += [node] if node else []
            if end is None or end.type != NEWLINE:
                return nodes, end

    def _reuse(self, start: Any, context: object, nodes: list[Node]) -> bool:
        """Take the units that were parsed before, as far as they go."""
        parsed, offset, line = self.parsed, start.start_pos, start.line
        while True:
            key = (context, self._script.line_around(offset))
            begin = self._text.rfind("\n", 0, offset) + 1
            alike = self._earlier.get(key, [])
            unit = next((u for u in alike if self._text.startswith(u.text, begin)), None)
            if unit is None or unit.tokens[0].column != offset - begin + 1:
                break
            alike.remove(unit)
            unit.move_to(offset, line)
            parsed.units.setdefault(key, []).append(unit)
            parsed.starts.append(offset)
            parsed.blocks.extend(unit.blocks)
            parsed.mentions.update(unit.mentions)
            nodes.append(unit.node)
            offset, line, self._kept = offset + unit.length, line + unit.lines, self._kept + 1
        if offset != start.start_pos:
            self._lexer.seek(offset, self._lexer.opened)
        return bool(offset != start.start_pos)

    def _unit(self, opener: Token | None, context: object) -> tuple[Node | None, Token | None]:
        """One statement or item, if there is one, and the token that ends it."""
        lexer, parsed = self._lexer, self.parsed
        before = (self._kept, len(parsed.faults))
        token: Any = next(lexer.stream, None)
        if token is None or token.type in (NEWLINE, "CLOSE_BLOCK"):
            return None, token
        first, previous, parser = token, None, new_parser()
        parsed.starts.append(first.start_pos)
        inner: dict[int, list[Node]] = {}
        try:
            if opener:
                parser.feed_token(opener)
            while token is not None:
                parser.feed_token(token)
                if token.type in (NEWLINE, "CLOSE_BLOCK"):
                    break
                if token.type == "OPEN_BLOCK":
                    inner[id(token)], closer = self._lines(token)
                    parser.feed_token(token := closer)
                previous, token = token, next(lexer.stream, None)
            if opener and token.type == NEWLINE:
                parser.feed_token(Token("CLOSE_BLOCK", ""))
            node = parser.feed_eof(previous).children[0]
        except UnexpectedToken as error:
            raise unexpected(self._script, error.token, previous, parser.accepts(), lexer) from None
        node = node.children[0].children[1] if opener else node
        mentions = mentions_in(node)
        parsed.mentions.update(mentions)
        for block in list(node.find_data("block")) if inner else ():
            block.children[1:1] = inner[id(block.children[0])]
            parsed.blocks.append(block)
        if token and token.type == NEWLINE and before == (self._kept, len(parsed.faults)):
            self._keep(node, first, mentions_in(node) if inner else mentions, context)
        return node, token

    def _keep(self, node: Node, first: Any, mentions: set[str], context: object) -> None:
        following, begin = self._lexer.upcoming(), first.start_pos - first.column + 1
        if following is None or self._text[begin : first.start_pos].strip():
            return
        if (end := self._text.find("\n", following.start_pos)) < 0:
            return
        unit = _Unit(
            node,
            self._text[begin : end + 1],
            following.start_pos - first.start_pos,
            following.line - first.line,
            list(node.scan_values(lambda value: value is not None)),
            list(node.find_data("block")),
            mentions,
        )
        self.parsed.units.setdefault((context, self._script.line_around(begin)), []).append(unit)
        self._kept += 1

    def _is_left_open(self, block: Open, start: Any) -> bool:
        """A block that lacks its brace ends before the next statement."""
        if block.bracket is Bracket.INDENTED_BLOCK:
            return False
        if start is None:
            return True
        is_outside = start.column - 1 == indent_at(self._text, start.start_pos) <= block.indent
        if not (is_outside and _STATEMENT.match(self._text, start.start_pos)):
            return False
        if self._unclosed is None:
            self._unclosed = unclosed_braces(self._text)
        return self._unclosed > 0 and block.bracket is Bracket.BRACE_BLOCK

    def _close(self, start: Any, around: list[Open]) -> Token:
        self.parsed.faults.append(around[-1].never_closed(self._script))
        self._unclosed = self._unclosed and self._unclosed - 1
        end = len(self._text) if start is None else start.start_pos - start.column
        self._lexer.seek(end, around[:-1])
        *_, line_end = line_tokens(self._text, end, self._script.line_of(end))
        return Token.new_borrow_pos("CLOSE_BLOCK", "", line_end)

    def _recover(self, error: ScriptError, start: Any, around: list[Open]) -> list[Node]:
        """Keep the fault, and pass over its unit. It gives what must stand in for that."""
        parsed, script, lexer = self.parsed, self._script, self._lexer
        bracket = around[-1].bracket if around else None
        end = unit_end(self._text, start.start_pos, bracket)
        at = script.offset(error.location.line, error.location.column)
        left_open = [
            o for o in lexer.opened[len(around) :] if (o.token.start_pos or 0) < end and o.closer
        ]
        if at >= end and left_open:
            error = left_open[-1].never_closed(script)
        elif at > end:
            end = unit_end(self._text, at, bracket)
        if (unreadable := lexer.unreadable.get(error.location.line)) is not None:
            error = bad_character(script, unreadable)
        last_line = script.line_of(end)
        while parsed.faults and parsed.faults[-1].location.line > last_line:
            parsed.faults.pop()
        while parsed.starts and parsed.starts[-1] >= start.start_pos:
            parsed.starts.pop()
        parsed.starts.append(start.start_pos)
        parsed.faults.append(error)
        parsed.doubtful.update(WORD.findall(self._text, start.start_pos, end))
        lexer.seek(end, around)
        if not around or start.value not in ("FROM", "from"):
            return []
        # Without its FROM, the block would be about DATA.
        name = Token.new_borrow_pos("NAME", f"the FROM of line {start.line}", start)
        parts: list[Any] = [start, Node("name", [name]), None, None]
        return [Node("source", parts)]


def parse_past_faults(script: Script, earlier: Parsed | None = None) -> Parsed:
    """Nodes of `earlier` move into the new tree, so it is of no use afterwards."""
    return _Parser(script, earlier).parsed
