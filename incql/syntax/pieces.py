"""A script as the formatter sees it: words in their canonical spelling, brackets and comments."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator, Sequence

from attrs import define, field, frozen
from lark import Token

from incql.syntax.parser import lex
from incql.syntax.postlexer import DOTS, NEWLINE, PostLexer
from incql.syntax.text import Script

BLOCKS = {"OPEN_BLOCK": "quality {", "OPEN_QUERY": "query {"}
_OPENERS = ("OPEN_PAREN", "OPEN_LIST", "OPEN_SUBSCRIPT", "OPEN_MAP", *BLOCKS)
_CLOSERS = ("RPAR", "RSQB", "RBRACE", "CLOSE_BLOCK")
_SUFFIXES = ("COMMA", "COLON", "METHOD_DOT", "ATTRIBUTE_DOT", "OPEN_SUBSCRIPT", *_CLOSERS)
_OPERANDS = ("NAME", "NUMBER", "STRING", "CONSTANT", "NULL", *DOTS, *_CLOSERS)
_UPPER = ("PREFIX", "FROM", "KEY", "WHERE", "GROUP", "_BY", "FOR", "AS")
_UPPER_IN_QUERY = ("SELECT", "ORDER", "DIRECTION", "LIMIT", "OFFSET")
_LOWER = ("_AND", "_OR", "NOT", "IN", "IS", "NULL", "PARAM", "RULE", "IMPORT", "CONSTANT")
_COMMENT = re.compile(r"#[^\n]*")
_NEEDS_NO_ESCAPE = re.compile(r"""(r?)'([^"\\]*)'""")


@frozen
class Comment:
    text: str
    line: int
    column: int
    offset: int


@define(eq=False)
class Word:
    """`above` has the comments on the lines before it, with "" for a blank line."""

    tag: str
    text: str
    is_spaced: bool = True
    above: list[str] = field(factory=list)
    after: str = ""

    @property
    def first(self) -> Word:
        return self

    last = first

    @property
    def width(self) -> int:
        return len(self.text)


@define(eq=False)
class Group:
    """Brackets. `elements` are what commas part, or in a block its lines."""

    first: Word
    elements: list[list[Piece]]
    last: Word
    width: int = field(init=False)
    # A block is always spread over lines, so what it holds takes no room in the line around it.
    holds_comment: bool = field(init=False)

    def __attrs_post_init__(self) -> None:
        inner = [] if self.first.tag in BLOCKS else self.elements
        self.width = self.first.width + 1 + max(0, sum(width_of(each) + 2 for each in inner) - 2)
        self.holds_comment = self.first.tag not in BLOCKS and (
            bool(self.first.after or any(self.last.above))
            or any(
                piece.last.after or any(piece.first.above) or holds_comment(piece)
                for element in inner
                for piece in element
            )
        )


Piece = Word | Group


def holds_comment(piece: Piece) -> bool:
    return isinstance(piece, Group) and piece.holds_comment


def width_of(pieces: Sequence[Piece]) -> int:
    return sum(p.width for p in pieces) + sum(p.first.is_spaced for p in pieces[1:])


def spelled(token: Token) -> str:
    if token.type in (*_UPPER, *_UPPER_IN_QUERY):
        return token.upper()
    if token.type in _LOWER and token != "None":
        return token.lower()
    if token.type == "STRING" and (found := _NEEDS_NO_ESCAPE.fullmatch(token)):
        return f'{found[1]}"{found[2]}"'
    if token.type == "OPEN_BLOCK" and not token.isalpha():  # The body of a rule.
        return "{"
    return "}" if token.type == "CLOSE_BLOCK" else BLOCKS.get(token.type, str(token))


def comments_of(script: Script) -> Iterator[Comment]:
    """The lexer drops comments, so they are found between its tokens."""
    end, line, line_start = 0, 1, 0
    for token in (*lex(script), None):
        start = len(script.text) if token is None else token.start_pos or 0
        if found := _COMMENT.search(script.text, end, start):
            yield Comment(found[0].rstrip(), line, found.start() - line_start + 1, found.start())
        end = start + len(token or "")
        if token is not None and token.type == NEWLINE:
            line, line_start = line + 1, end


def _words(script: Script) -> list[Word]:
    """Each with its comments. The last is the end of the script."""
    tokens = [*PostLexer(script, lex(script)), Token("END", "", len(script.text), 0, 1)]
    comments, words = deque(comments_of(script)), []
    latest, line = Word("START", ""), 0
    for index, token in enumerate(tokens):
        if token.type == NEWLINE:
            words.append(Word(NEWLINE, ""))
            continue
        if index and tokens[index - 1].type in DOTS:
            latest.text += spelled(token)
            continue
        word, following, column = Word(token.type, spelled(token)), token, 0
        if token.type == "CLOSE_BLOCK" and not token:
            # The end of an indented body, which keeps the comments that are indented like it.
            later = (tokens[n] for n in range(index, len(tokens)))
            following = next(t for t in later if t.type == "END" or t.strip())
            column = following.column or 1
        while comments and comments[0].offset < (following.start_pos or 0):
            if comments[0].line != line and comments[0].column <= column:
                break
            comment = comments.popleft()
            if comment.line == line:
                latest.after = comment.text
            else:
                word.above += [""] * (comment.line > line + 1) + [comment.text]
            line = comment.line
        if token:
            word.above += [""] * ((token.line or 0) > line + 1)
            line = token.line or 0
        words.append(word)
        latest = word
    return words


def _move_comments_off_commas(words: Sequence[Word]) -> None:
    """So that a last comma can come and go."""
    for before, word, following in zip(words, words[1:], words[2:], strict=False):
        if word.tag != "COMMA":
            continue
        moved = list(filter(None, word.above))
        if before.after or moved:
            following.above[:0] = filter(None, [*moved, word.after])
        else:
            before.after = word.after
        word.above, word.after = [], ""


def _space(words: Sequence[Word]) -> None:
    opened: list[str] = []
    before, touches = Word("START", ""), False
    for index, word in enumerate(words):
        is_called = word.tag == "OPEN_PAREN" and before.tag in ("NAME", "METHOD_DOT")
        joins = word.text == "::" or (word.text == "=" and opened[-1:] == ["OPEN_PAREN"])
        is_suffix = word.tag in _SUFFIXES
        word.is_spaced = not (touches or is_called or joins or is_suffix)
        is_sign = word.tag in ("PLUS", "MINUS") and before.tag not in _OPERANDS
        touches = joins or is_sign or word.tag in _OPENERS
        if word.tag in _OPENERS:
            opened.append(word.tag)
        elif word.tag in _CLOSERS:
            opened.pop()
        elif word.tag == "IN" and words[index - 2].tag == "FOR":
            word.text = "IN"
        before = word


def _group(first: Word, words: Iterator[Word]) -> Group:
    separator = {"OPEN_BLOCK": NEWLINE, "OPEN_QUERY": None}.get(first.tag, "COMMA")
    elements: list[list[Piece]] = [[]]
    for word in words:
        if word.tag in (*_CLOSERS, "END"):
            break
        if word.tag == separator:
            elements.append([])
        else:
            elements[-1].append(_group(word, words) if word.tag in _OPENERS else word)
    return Group(first, list(filter(None, elements)), word)


def pieces_of(script: Script) -> Group:
    """A script that parses, as a block of its statements."""
    words = _words(script)
    _move_comments_off_commas(words)
    _space(words)
    return _group(Word("OPEN_BLOCK", ""), iter(words))
