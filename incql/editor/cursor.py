"""What stands before a place in a script, told from tokens, since the line may not parse yet."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from attrs import frozen

from incql.editor.analysis import Analysis, reach
from incql.syntax.extents import indent_at, unit_end
from incql.syntax.parser import UNREADABLE, line_tokens
from incql.syntax.postlexer import CONTINUES_ITEM, KEYWORDS, NEWLINE, QUERY_KEYWORDS
from incql.syntax.text import Script

_BLOCK_OPENER = re.compile(r"\w*\s*[{<:]")
_KEYWORD_ARGUMENT = re.compile(r"(\w+)\s*=(?!=)\s*(.*)", re.DOTALL)
_CLOSERS = (")", "]", "}")


def tokens_between(script: Script, start: int, end: int) -> Iterator[Any]:
    """Those that start in that part, with its line ends."""
    line = script.line_of(start)
    while start <= min(end, len(script.text)):
        tokens: list[Any] = line_tokens(script.text, start, line)
        yield from (token for token in tokens if token.start_pos <= end)
        start, line = tokens[-1].end_pos, line + 1


def is_text(token: Any) -> bool:
    """A string, even one that is not closed yet."""
    return bool(token.type == "STRING" or (token.type == UNREADABLE and token[0] in "\"'"))


@frozen
class OpenCall:
    name: str
    # The text before the dot of a method.
    receiver: str | None
    # Each with its name if it has one. The cursor is in the last.
    arguments: list[tuple[str | None, str]]


class Cursor:
    """`word` is the name or string at the place, and `before` the tokens of its unit up to that."""

    def __init__(self, analysis: Analysis, offset: int) -> None:
        self.offset, self._text = offset, analysis.script.text
        self._analysis = analysis
        self.blocks = analysis.blocks_at(offset)
        self.word: Any = None
        self.following: Any = None
        self.before: list[Any] = []
        # Indexes into `before`: each open bracket with its commas, and each closer's opener.
        self._open: list[list[int]] = []
        self._opener_of: dict[int, int] = {}
        self._scan(analysis.script, self._unit_start(analysis))

    @classmethod
    def on_word(cls, analysis: Analysis, offset: int) -> Cursor:
        """For a pointer, which may be on the dot of a field."""
        return cls(analysis, offset + analysis.script.text.startswith(".", offset))

    @property
    def local_names(self) -> list[Any]:
        """The variables of the FOR clauses around the place, and the parameters of its rule."""
        script, found = self._analysis.script, list[Any]()
        if self.blocks:
            start = self.before[0].start_pos if self.before else self.start
            tokens = list(tokens_between(script, start, unit_end(script.text, start, None)))
            found += (name for word, name in pairwise(tokens) if word in ("FOR", "for"))
        for defined in self._analysis.definitions.values():
            parts: list[Any] = defined.statement.children
            if defined.statement.data == "rule" and any(b is parts[-1] for b in self.blocks):
                found += (each.children[0] for each in parts[2].children[1:])
        return [each for each in found if getattr(each, "type", None) == "NAME"]

    def _unit_start(self, analysis: Analysis) -> int:
        starts, offset = analysis.parsed.starts, self.offset
        closed = [ends for ends in map(reach, analysis.parsed.blocks) if ends[1] < offset]
        index = bisect_right(starts, offset) - 1
        while index >= 0 and (around := [a for a, b in closed if a < starts[index] < b]):
            index = bisect_right(starts, min(around)) - 1
        # A method whose brackets are not typed yet was parsed as a unit of its own.
        if index > 0 and self._text.startswith(".", starts[index]):
            own, above = (indent_at(self._text, starts[each]) for each in (index, index - 1))
            is_alike = [*map(id, analysis.blocks_at(starts[index - 1]))] == [*map(id, self.blocks)]
            index -= is_alike and (own > above or not self.blocks)
        start = starts[index] if index >= 0 else 0
        if self.blocks and start <= (opened := reach(self.blocks[0])[0]):
            opener = _BLOCK_OPENER.match(self._text, opened)
            return min(opener.end(), offset) if opener else opened
        return start

    def _scan(self, script: Script, start: int) -> None:
        line_end = self._text.find("\n", self.offset)
        tokens = list(tokens_between(script, start, len(self._text) if line_end < 0 else line_end))
        is_new_line = False
        for index, token in enumerate(tokens):
            is_word = token.type == "NAME" or is_text(token)
            is_past_string = token.type == "STRING" and token.end_pos == self.offset
            if is_word and token.start_pos <= self.offset <= token.end_pos - is_past_string:
                self.word, self.following = token, tokens[index + 1]
            if token is self.word or token.start_pos >= self.offset:
                break
            if token.type == NEWLINE:
                is_new_line = not self._open
                continue
            if is_new_line and not self._continues(tokens[index : index + 3]):
                self.before, self._opener_of = [], {}
            is_new_line = False
            self._take(token)
        if is_new_line:
            self.before = []

    def _continues(self, tokens: list[Any]) -> bool:
        first = tokens[0]
        if first.type != "DOT" or not self.before:
            return KEYWORDS.get(first.value) in CONTINUES_ITEM
        is_deeper = first.column - 1 > indent_at(self._text, self.before[0].start_pos)
        return bool(is_deeper or not self.blocks or tokens[-1].value == "(")

    def _take(self, token: Any) -> None:
        index = len(self.before)
        self.before.append(token)
        if token.value in ("(", "[", "{"):
            self._open.append([index])
        elif self._open and token.value in _CLOSERS:
            self._opener_of[index] = self._open.pop()[0]
        elif self._open and token.value == ",":
            self._open[-1].append(index)

    @property
    def start(self) -> int:
        return int(self.word.start_pos) if self.word else self.offset

    @property
    def end(self) -> int:
        is_whole = self.word and self.word.type != UNREADABLE
        return int(self.word.end_pos) if is_whole else self.offset

    @property
    def in_comment(self) -> bool:
        after = max(
            self._text.rfind("\n", 0, self.offset) + 1,
            self.before[-1].end_pos if self.before else 0,
        )
        return self.word is None and "#" in self._text[after : self.offset]

    @property
    def in_number(self) -> bool:
        return (
            re.search(r"(?<![\w.])[0-9][\w.]*\Z", self._text[max(self.start - 80, 0) : self.start])
            is not None
        )

    @property
    def in_text(self) -> bool:
        return self.word is not None and is_text(self.word)

    @property
    def in_brackets(self) -> bool:
        return bool(self._open)

    @property
    def after_dot(self) -> bool:
        last = self.before[-1] if self.before else None
        return last is not None and last.type == "DOT" and last.end_pos == self.start

    @property
    def after_operand(self) -> bool:
        return bool(self.before) and self._ends_operand(len(self.before) - 1)

    @property
    def receiver(self) -> str | None:
        """The text that the dot before the cursor takes a member of. A field's dot has none."""
        is_called = self.following is not None and self.following.value == "("
        return self._receiver(len(self.before) - 1, is_called) if self.after_dot else None

    def _ends_operand(self, index: int) -> bool:
        token = self.before[index]
        if token.type != "NAME":
            return token.type in ("NUMBER", "STRING") or token.value in _CLOSERS
        is_field = index > 0 and self.before[index - 1].type == "DOT"
        is_clause = token.value in (*KEYWORDS, *QUERY_KEYWORDS, "by", "BY", "KEY")
        return is_field or not is_clause

    def _receiver(self, dot: int, is_called: bool) -> str | None:
        if dot < 1 or not self._ends_operand(dot - 1):
            return None
        last, token = self.before[dot - 1], self.before[dot]
        if not (is_called or last.end_pos == token.start_pos or last.line < token.line):
            return None
        return self._text[self.before[self._chain_start(dot - 1)].start_pos : last.end_pos]

    def _chain_start(self, index: int) -> int:
        before = self.before
        while True:
            is_call = before[index].value == ")"
            if index in self._opener_of:
                index = self._opener_of[index]
                last = before[index - 1] if index else None
                if last is not None and last.value.lower() in ("quality", "query"):
                    return index - 1
                touches = last is not None and last.end_pos == before[index].start_pos
                if not (touches and self._ends_operand(index - 1)):
                    return index
                index -= 1
                if not is_call:
                    continue
            if index == 0 or before[index - 1].type != "DOT":
                return index
            index -= 1
            touches = index > 0 and before[index - 1].end_pos == before[index].start_pos
            if not (index and (touches or is_call) and self._ends_operand(index - 1)):
                return index
            index -= 1

    @property
    def calls(self) -> list[OpenCall]:
        """The innermost first."""
        found = []
        for marks in reversed(self._open):
            at = marks[0] - 1
            if self.before[at + 1].value != "(" or at < 0 or self.before[at].type != "NAME":
                continue
            is_method = at > 0 and self.before[at - 1].type == "DOT"
            if not is_method and self.before[at].value in KEYWORDS:
                continue
            starts = [self.before[mark].end_pos for mark in marks]
            ends = [*(start - 1 for start in starts[1:]), self.start]
            texts = (self._text[a:b].strip() for a, b in zip(starts, ends, strict=True))
            arguments = [
                (named[1], named[2]) if (named := _KEYWORD_ARGUMENT.match(text)) else (None, text)
                for text in texts
            ]
            receiver = (self._receiver(at - 1, True) or "") if is_method else None
            found.append(OpenCall(self.before[at].value, receiver, arguments))
        return found

    @property
    def keyed_source(self) -> str | None:
        """The text between FROM and KEY, where the cursor is after those."""
        if not (self.before and self.before[0].upper() == "FROM"):
            return None
        keys = (b for a, b in pairwise(self.before) if b.upper() == "KEY" and a.type != "DOT")
        key = next(keys, None)
        return self._text[self.before[0].end_pos : key.start_pos] if key else None

    @property
    def query_source(self) -> str | None:
        """The text after the FROM of the query that the cursor is in."""
        for opener, *_ in reversed(self._open):
            if opener and self.before[opener - 1].value.lower() == "query":
                source = self.before[opener + 2 :]
                clauses = (
                    token
                    for last, token in pairwise(source)
                    if token.lower() in ("where", "select", "group", "order") and last != "."
                )
                end = next(clauses, None)
                return self._text[source[0].start_pos : end.start_pos] if end else ""
        return None
