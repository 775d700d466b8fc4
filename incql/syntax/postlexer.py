"""Retags words, dots, line ends and closing brackets by the innermost open bracket."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from enum import Enum, auto

from attrs import frozen
from lark import Token

from incql.ir.errors import ScriptError
from incql.ir.limits import MAX_NESTING
from incql.syntax.text import Script

NEWLINE = "_NEWLINE"
_WORDS = {
    **{word: word.upper() for word in ("from", "where", "group", "for", "as", "not", "in", "is")},
    **dict.fromkeys(("expect", "require", "quarantine", "warn"), "PREFIX"),
    "and": "_AND",
    "or": "_OR",
    "quality": "OPEN_BLOCK",
}
KEYWORDS = {spelling: tag for word, tag in _WORDS.items() for spelling in (word, word.upper())}
# Keywords only directly inside a query, and there only after an operand or a direction.
QUERY_KEYWORDS = {
    spelling: "DIRECTION" if word in ("asc", "desc") else word.upper()
    for word in ("select", "order", "limit", "offset", "asc", "desc")
    for spelling in (word, word.upper())
}
CONSTANTS = {
    "true": True,
    "True": True,
    "TRUE": True,
    "false": False,
    "False": False,
    "FALSE": False,
    "None": None,
}
DOTS = ("FIELD_DOT", "METHOD_DOT", "ATTRIBUTE_DOT")
_ENDS_OPERAND = (
    "NAME",
    "NUMBER",
    "STRING",
    "CONSTANT",
    "NULL",
    "RPAR",
    "RSQB",
    "RBRACE",
    "CLOSE_BLOCK",
)
CONTINUES_ITEM = ("_AND", "_OR", "WHERE", "GROUP", "FOR", "AS")


class Bracket(Enum):
    PAREN = auto()
    LIST = auto()
    MAP = auto()
    QUERY = auto()
    BRACE_BLOCK = auto()
    ANGLE_BLOCK = auto()
    INDENTED_BLOCK = auto()


_OPENERS = {"(": Bracket.PAREN, "[": Bracket.LIST, "{": Bracket.MAP}
_BLOCK_OPENERS = {"{": Bracket.BRACE_BLOCK, "<": Bracket.ANGLE_BLOCK, ":": Bracket.INDENTED_BLOCK}
_CLOSERS = {
    Bracket.PAREN: ")",
    Bracket.LIST: "]",
    Bracket.MAP: "}",
    Bracket.QUERY: "}",
    Bracket.BRACE_BLOCK: "}",
    Bracket.ANGLE_BLOCK: ">",
}


@frozen
class Open:
    bracket: Bracket
    token: Token
    indent: int

    @property
    def closer(self) -> str | None:
        return _CLOSERS.get(self.bracket)

    def never_closed(self, script: Script) -> ScriptError:
        fault = f"this is never closed; expected `{self.closer}`"
        return script.error(self.token, fault, code="syntax.unclosed")


def _retagged(token: Token, tag: str) -> Token:
    return token if token.type == tag else Token.new_borrow_pos(tag, token.value, token)


class PostLexer:
    def __init__(self, script: Script, tokens: Sequence[Token]) -> None:
        self._script = script
        self._tokens = tokens
        self._at = 0
        self._stack: list[Open] = []
        self._previous: Token | None = None
        self._indent = 0
        self._awaits_body = False

    @property
    def in_block(self) -> bool:
        return self._innermost in _BLOCK_OPENERS.values()

    @property
    def in_query(self) -> bool:
        return self._innermost is Bracket.QUERY

    @property
    def _innermost(self) -> Bracket | None:
        return self._stack[-1].bracket if self._stack else None

    def __iter__(self) -> Iterator[Token]:
        if (first := self._peek()) is not None and first.type != NEWLINE:
            self._indent = self._indent_of(first)
        while (token := self._peek()) is not None:
            self._at += 1
            for tagged in self._process(token):
                self._previous = tagged
                yield tagged
        if self._tokens:
            yield from self._close_indented(self._tokens[-1], -1)
        if self._stack:
            raise self._stack[-1].never_closed(self._script)

    def _peek(self, ahead: int = 0) -> Token | None:
        index = self._at + ahead
        return self._tokens[index] if index < len(self._tokens) else None

    def _is(self, ahead: int, *texts: str) -> bool:
        token = self._peek(ahead)
        return token is not None and token.value in texts

    def _follows(self, *tags: str) -> bool:
        return self._previous is not None and self._previous.type in tags

    def _indent_of(self, token: Token) -> int:
        start = token.start_pos or 0
        return len(self._script.text[start - (token.column or 1) + 1 : start].expandtabs())

    def _process(self, token: Token) -> Iterator[Token]:
        if token.type == NEWLINE:
            yield from self._line_end(token)
        elif token.type == "NAME":
            yield self._word(token)
        elif token.type == "DOT":
            yield _retagged(token, self._dot(token))
        elif self._awaits_body and not self._stack and token.value in _BLOCK_OPENERS:
            self._awaits_body = False
            self._push(_BLOCK_OPENERS[token.value], token)
            yield _retagged(token, "OPEN_BLOCK")
        elif token.value in _OPENERS:
            self._push(_OPENERS[token.value], token)
            is_subscript = token.value == "[" and self._touches_operand(token)
            yield _retagged(token, "OPEN_SUBSCRIPT") if is_subscript else token
        elif token.value in (")", "]", "}"):
            yield from self._close_indented(token, -1)
            yield self._close(token)
        elif (
            token.value == ">"
            and self._innermost is Bracket.ANGLE_BLOCK
            and not self._is_between_operands()
        ):
            yield self._close(token)
        else:
            yield token

    def _push(self, bracket: Bracket, token: Token) -> None:
        if len(self._stack) >= MAX_NESTING + 2:  # The block, and a call's own brackets.
            raise self._script.error(
                token, f"brackets may nest {MAX_NESTING} levels deep at most", code="limit.nesting"
            )
        self._stack.append(Open(bracket, token, self._indent))

    def _close(self, token: Token) -> Token:
        if not self._stack:
            raise self._script.error(
                token, f"this `{token}` closes nothing", code="syntax.unexpected"
            )
        opened, closes_block = self._stack[-1], self.in_block
        if token.value != _CLOSERS[opened.bracket]:
            raise self._script.error(
                token,
                f"expected `{_CLOSERS[opened.bracket]}` "
                f"to close the `{opened.token}` on line {opened.token.line}",
                code="syntax.unclosed",
            )
        self._stack.pop()
        return _retagged(token, "CLOSE_BLOCK") if closes_block else token

    def _close_indented(self, token: Token, indent: int) -> Iterator[Token]:
        while self._innermost is Bracket.INDENTED_BLOCK and indent <= self._stack[-1].indent:
            self._stack.pop()
            yield Token.new_borrow_pos("CLOSE_BLOCK", "", token)

    def _line_end(self, token: Token) -> Iterator[Token]:
        while self._is(0, "\n"):
            self._at += 1
        following = self._peek()
        if following is not None:
            self._indent = self._indent_of(following)
            yield from self._close_indented(token, self._indent)
        ends_items = self._innermost is None or self.in_block
        if ends_items and not (following is not None and self._continues(following)):
            yield token

    def _continues(self, first: Token) -> bool:
        is_keyword = first.type == "NAME" and KEYWORDS.get(first.value) in CONTINUES_ITEM
        after = self._peek(1)
        if first.value == "KEY" and self.in_block and after and after.value in (".", "["):
            return after.start_pos != first.end_pos
        return self._is_method(0) or (is_keyword and not self._is(1, "="))

    def _is_method(self, ahead: int) -> bool:
        dot, name, bracket = (self._peek(ahead + step) for step in range(3))
        if dot is None or name is None or bracket is None:
            return False
        return (dot.type, name.type, bracket.value) == (
            "DOT",
            "NAME",
            "(",
        ) and name.end_pos == bracket.start_pos

    def _dot(self, token: Token) -> str:
        following = self._peek()
        if (
            following is None
            or following.start_pos != token.end_pos
            or following.type not in ("NAME", "STRING")
        ):
            is_number = following is not None and following.type == "NUMBER"
            hint = (
                f'; write 0.{following} for a number, or ."{following}" for a column'
                if is_number
                else ""
            )
            raise self._script.error(
                token, f"expected a name right after the dot{hint}", code="syntax.unexpected"
            )
        if self._is_method(-1):
            return "METHOD_DOT"
        return "ATTRIBUTE_DOT" if self._touches_operand(token) else "FIELD_DOT"

    def _touches_operand(self, token: Token) -> bool:
        touches = self._previous is not None and self._previous.end_pos == token.start_pos
        return touches and self._follows(*_ENDS_OPERAND)

    def _is_between_operands(self) -> bool:
        following = self._peek()
        if (
            following is None
            or not self._follows(*_ENDS_OPERAND)
            or self._tokens[self._at - 2].type == NEWLINE
        ):
            return False
        if following.type == "NAME":
            return following.value not in KEYWORDS
        if following.type == "DOT":
            return not self._is_method(0)
        if following.value == "+":
            return not self._is(1, "quality", "QUALITY")
        return following.type in ("NUMBER", "STRING") or following.value in ("(", "[", "-")

    def _word(self, token: Token) -> Token:
        word = token.value
        names_argument = self._innermost is Bracket.PAREN and self._is(0, "=")
        is_key = (
            self._innermost is Bracket.MAP
            and self._is(0, ":")
            and self._follows("OPEN_MAP", "COMMA")
        )
        if names_argument or is_key or self._follows(*DOTS, "AS"):
            return token
        tag = "CONSTANT" if word in CONSTANTS else KEYWORDS.get(word) or self._contextual(word)
        if tag is None:
            return token
        if self._is(0, "=") or self._follows("PARAM", "FOR"):
            raise self._script.error(
                token, f"`{word}` is a keyword and cannot name a variable", code="syntax.keyword"
            )
        if tag == "OPEN_BLOCK":
            self._open_block(token)
        elif tag == "RULE":
            self._awaits_body = True
        elif tag == "OPEN_QUERY":
            self._at += 1
            self._push(Bracket.QUERY, self._tokens[self._at - 1])
        return _retagged(token, tag)

    def _contextual(self, word: str) -> str | None:
        """The words that are keywords in one place only."""
        if word in ("by", "BY") and self._follows("GROUP", "ORDER"):
            return "_BY"
        if word in ("query", "QUERY") and self._is(0, "{"):
            return "OPEN_QUERY"
        if word in QUERY_KEYWORDS and self.in_query and self._follows(*_ENDS_OPERAND, "DIRECTION"):
            return QUERY_KEYWORDS[word]
        if word in ("null", "NULL") and self._follows("IS", "NOT"):
            return "NULL"
        if word in ("key", "KEY") and self.in_block and self._follows(*_ENDS_OPERAND):
            return "KEY"
        starts_statement = not self._stack and (self._previous is None or self._follows(NEWLINE))
        if word in ("rule", "RULE") and starts_statement:
            name = self._peek()
            return "RULE" if name and name.type == "NAME" and name.value not in KEYWORDS else None
        return (
            word.upper()
            if starts_statement and word in ("param", "PARAM", "import", "IMPORT")
            else None
        )

    def _open_block(self, keyword: Token) -> None:
        opener = self._peek()
        if opener is None or opener.value not in _BLOCK_OPENERS:
            raise self._script.error(
                opener or keyword,
                "expected `{`, `<` or `:` after `quality`",
                code="syntax.unexpected",
            )
        self._at += 1
        self._push(_BLOCK_OPENERS[opener.value], opener)
