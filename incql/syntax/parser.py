"""From a script's text to its tree, with errors in plain words."""

from __future__ import annotations

import re
import unicodedata
from functools import cache
from typing import Any

from lark import Lark, Token
from lark.exceptions import UnexpectedCharacters, UnexpectedToken

from incql.ir import respellings
from incql.ir.errors import ScriptError
from incql.ir.names import nearest
from incql.ir.printing import quote, shortened
from incql.syntax.postlexer import KEYWORDS, NEWLINE, PostLexer
from incql.syntax.runs import with_runs
from incql.syntax.tables import build_parser, load_parser, tables_file
from incql.syntax.text import Script
from incql.syntax.trees import Node

UNREADABLE = "UNREADABLE"
_CHARACTER_HINTS = {
    "&": "write `and`",
    "|": "write `or`; concat(.a, .b) joins texts",
    "!": "write `not`, or `!=`",
    "~": 'write `not`; matches(.x, "pattern") tests a pattern',
    "^": respellings.POWER,
    ";": "give each item a line of its own",
    "`": 'write a column as ."its name"',
    **dict.fromkeys("“”‘’", "use straight quotes"),
}
_IN_WORDS = {
    "RPAR": "`)`",
    "RSQB": "`]`",
    "RBRACE": "`}`",
    "COMMA": "`,`",
    "COLON": "`:`",
    "_BY": "`BY`",
    "NULL": "`null`",
    "FROM": "`FROM`",
    "SELECT": "`SELECT`",
    NEWLINE: "the end of the line",
}
_COMMENT = "a comment starts with #"
_NO_OPERAND_HINTS = {"*": "rows are counted by count()", "/": _COMMENT}
# For a token after another.
_PAIR_HINTS = {
    ("*", "*"): respellings.POWER,
    ("/", "/"): f"{_COMMENT}, and floor(.a / .b) is a whole quotient",
    ("[", "*"): respellings.EACH,
    ("<", ">"): "write `!=` for not equal",
}
# The words of SQL and Python that may follow an operand.
_INFIX_HINTS = {
    "between": "write between(.x, 1, 9)",
    **dict.fromkeys(("like", "rlike"), 'write matches(.x, "pattern")'),
    "ilike": 'write matches(.x, "(?i)pattern")',
    **dict.fromkeys(("if", "when", "then"), respellings.CASE),
    **dict.fromkeys(("over", "partition", "order"), respellings.WINDOW),
    "having": "write the condition first, as in count() > 1 GROUP BY .shop",
}
# And those that may stand before one.
_PREFIX_HINTS = {
    "case": respellings.CASE,
    "interval": respellings.INTERVAL,
    "distinct": "write count_distinct(.x)",
    "date": 'write date("2026-01-31")',
}
_CLAUSES = ("FROM", "WHERE", "SELECT", "GROUP", "ORDER", "LIMIT", "OFFSET")


@cache
def _parser() -> Lark:
    return load_parser(tables_file()) or build_parser()


def new_parser() -> Any:
    """Lark's parser at the start of a script, to be fed tokens."""
    return _parser().parse_interactive("")


def _tokens(text: str, *, joins_runs: bool = False) -> list[Token]:
    """From a character that starts no token, the rest of its line is the last one."""
    tokens: list[Token] = []
    lexer: Any = _parser().parse_interactive(text).lexer_thread
    try:
        for token in with_runs(lexer, text) if joins_runs else lexer.lex(None):
            tokens.append(token)
    except UnexpectedCharacters as error:
        at, line, column = error.pos_in_stream or 0, error.line, error.column
        rest = text[at:].partition("\n")[0]
        tokens.append(
            Token(UNREADABLE, rest, at, line, column, line, column + len(rest), at + len(rest))
        )
    return tokens


def line_tokens(text: str, offset: int, line: int) -> list[Token]:
    """Those from the offset to the end of its line, and that end, even where the text has none."""
    end = found if (found := text.find("\n", offset)) >= 0 else len(text)
    before = offset - text.rfind("\n", 0, offset) - 1
    tokens: list[Any] = _tokens(text[offset:end]) if end > offset else []
    for token in tokens:
        token.line = token.end_line = line
        token.start_pos += offset
        token.end_pos += offset
        token.column += before
        token.end_column += before
    column = before + end - offset + 1
    return [*tokens, Token(NEWLINE, "\n", end, line, column, line, column + 1, end + 1)]


def bad_character(script: Script, unreadable: Token) -> ScriptError:
    character = unreadable[0]
    if character in "\"'":
        message = f"this string is never closed; expected `{character}` on the same line"
    else:
        is_mark = unicodedata.category(character).startswith("M")
        hint = _CHARACTER_HINTS.get("`" if is_mark else character)
        message = f"{quote(character)} has no meaning here" + (f"; {hint}" if hint else "")
    line, column = unreadable.line or 1, unreadable.column or 1
    return script.error_at(line, column, message, code="syntax.character")


def lex(script: Script, *, joins_runs: bool = False) -> list[Token]:
    tokens = _tokens(script.text, joins_runs=joins_runs)
    if tokens and tokens[-1].type == UNREADABLE:
        raise bad_character(script, tokens[-1])
    return tokens


def parse(script: Script, *, joins_runs: bool = False) -> Node:
    """With `joins_runs`, the tree is only for evaluating: one item of a list may be many."""
    parser = new_parser()
    tokens = PostLexer(script, lex(script, joins_runs=joins_runs))
    previous = None
    try:
        for token in tokens:
            parser.feed_token(token)
            previous = token
        tree: Node = parser.feed_eof(previous)
    except UnexpectedToken as error:
        raise unexpected(script, error.token, previous, parser.accepts(), tokens) from None
    return tree


def _expected(accepted: set[str]) -> str:
    if "NUMBER" in accepted:
        return "a field, a value or a call"
    if NEWLINE in accepted:
        accepted = accepted - {"FROM"}
    options = [words for tag, words in _IN_WORDS.items() if tag in accepted]
    if "STAR" in accepted or "_OR" in accepted:
        options.insert(0, "an operator")
    elif "NAME" in accepted or "STRING" in accepted:
        options.insert(0, "a name" if "NAME" in accepted else "a path in quotes")
    elif "IN" in accepted:
        options.insert(0, "`in`")
    return " or ".join(options) or "something else"


def _hint(
    token: Token, previous: Token | None, accepted: set[str], inside: PostLexer
) -> str | None:
    in_block = inside.in_block
    if token.type == "KEY":
        return "KEY follows FROM; for one check, write .keyed_by(…)"
    if accepted in ({"OPEN_BLOCK"}, {"OPEN_PAREN"}):
        return "a rule is written `rule name(parameters) { … }`"
    if token.type == "COMMA" and in_block:
        return "items are separated by line ends, not commas"
    before = "" if previous is None else previous.value
    if (before, token.value) in _PAIR_HINTS:
        return _PAIR_HINTS[before, token.value]
    if token.value == ":" and (before == "[" or "RSQB" in accepted):
        return "[] takes one index; substring(.x, start, length) cuts text"
    if token.type == "FROM" and "RPAR" in accepted:
        return respellings.our_spelling("date_part")
    if token.value == "::" or (token.type == "AS" and "RPAR" in accepted):
        return respellings.CAST
    if previous is not None and previous.type == "NAME" and before.lower() in _PREFIX_HINTS:
        return _PREFIX_HINTS[before.lower()]
    if "NUMBER" in accepted and token.value in _NO_OPERAND_HINTS:
        return _NO_OPERAND_HINTS[token.value]
    if (
        token.type == "NAME"
        and not accepted.isdisjoint(("STAR", "_OR"))
        and token.lower() in _INFIX_HINTS
    ):
        return _INFIX_HINTS[token.lower()]
    if token.type == "MINUS" and "STAR" not in accepted and NEWLINE in accepted:
        return "put a name with a dash in quotes"
    if token.value == "=":
        return "write `==` to compare"
    if token.type == "COMMA" and "RPAR" in accepted:
        return "a list is written in square brackets"
    if inside.in_query and (token.type in _CLAUSES or not accepted.isdisjoint(("FROM", "SELECT"))):
        return "a query is FROM, then WHERE, SELECT, GROUP BY, ORDER BY and LIMIT, each once"
    if previous is not None and previous.type == "PREFIX" and token.type == "PREFIX":
        return "an item takes one prefix; add the other with a method, as in .require()"
    if previous is not None and previous.type in ("IMPORT", "PARAM"):
        return 'write `import "rules.incql"`' if previous.type == "IMPORT" else None
    if token.type == "METHOD_DOT":
        return "a method needs a value before it, and a function takes no dot"
    if token.type == NEWLINE and "NUMBER" in accepted:
        return "a line ends the item; start the next line with `and` or `or`, or use parentheses"
    if token.type == "NULL" or "NULL" in accepted:
        return "write `is null` or `is not null`"
    if token.type in ("WHERE", "GROUP", "FOR", "AS"):
        return (
            "the order is WHERE, GROUP BY, FOR, AS, each once"
            if in_block
            else "it belongs in a quality block"
        )
    if token.type in ("FROM", "PREFIX"):
        return "it must start a line of a quality block"
    for word in (token, previous):
        if (
            word is not None
            and word.type == "NAME"
            and (close := nearest(word, [*KEYWORDS, "param", "import"]))
        ):
            return f"did you mean `{close.upper() if word[0].isupper() else close.lower()}`?"
    return None


def _follows_dashes(script: Script, token: Token) -> bool:
    """Whether SQL would have the token in a comment."""
    before = script.text[: token.start_pos or 0].rpartition("\n")[2]
    return re.fullmatch(r"""(?:[^"']|"[^"]*"|'[^']*')*-- .*""", before) is not None


def unexpected(
    script: Script, token: Token, previous: Token | None, accepted: set[str], inside: PostLexer
) -> ScriptError:
    ends = {
        "$END": "the end of the script",
        NEWLINE: "the end of the line",
        "CLOSE_BLOCK": "the end of the block",
    }
    found = ends.get(token.type) or f"`{shortened(token.value, 40)}`"
    hint = _COMMENT if _follows_dashes(script, token) else _hint(token, previous, accepted, inside)
    message = f"expected {_expected(accepted)}, not {found}" + (f"; {hint}" if hint else "")
    if token.type == "$END" and previous is not None:
        return script.error_at(
            previous.end_line or 1, previous.end_column or 1, message, code="syntax.unexpected"
        )
    return script.error(token, message, code="syntax.unexpected")
