"""Questions about a script's tree that need none of its text."""

from __future__ import annotations

import re
from typing import Any

from lark import Token, Tree

Node = Tree[Token]
WORD = re.compile(r"[^\W\d]\w*")
_NAMING = ("name", "call")


def first_token(node: Node | Token) -> Token:
    while not isinstance(node, Token):
        node = next(child for child in node.children if child is not None)
    return node


def last_token(node: Node | Token) -> Token:
    if isinstance(node, Token):
        return node
    return next(last_token(each) for each in reversed(node.children) if _has_token(each))


def _has_token(node: Node | Token | None) -> bool:
    return isinstance(node, Token) or (node is not None and any(map(_has_token, node.children)))


def open_brackets(node: Node | Token) -> int:
    """Those that close after the last token, since the tree keeps no closing bracket."""
    if isinstance(node, Token):
        return 0
    first = node.children[0]
    is_open = isinstance(first, Token) and first.type.startswith("OPEN_") and node.data != "block"
    return is_open + open_brackets(next(filter(_has_token, reversed(node.children))))


def lines_of(block: Any) -> list[Node]:
    """Its FROM and its items."""
    return list(block.children[1:-1])


def defined_name(statement: Any) -> Token | None:
    is_named = statement.data in ("assignment", "parameter", "rule")
    return statement.children[statement.data != "assignment"] if is_named else None


def names_in(node: Node) -> set[str]:
    return {str(each.children[0]) for each in node.iter_subtrees() if each.data in _NAMING}


def mentions_in(node: Node) -> set[str]:
    """Strings count, since one can name a relation or hold `${param.name}`."""
    strings = (str(each.children[0]) for each in node.iter_subtrees() if each.data == "string")
    words = (text[1:-1] if "${" not in text else " ".join(WORD.findall(text)) for text in strings)
    return names_in(node) | {word for each in words for word in each.split(" ")}
