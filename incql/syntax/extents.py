"""How far a part of a script reaches, judged from brackets and indents, as it may not parse."""

from __future__ import annotations

import re

from incql.ir.limits import MAX_NESTING
from incql.syntax.postlexer import Bracket

_MARKS = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#.*|([][(){}\n]|>[ \t]*$)""", re.M)
_NEXT_CODE = re.compile(r"(?:[^\S\n]*+(?:#.*+)?\n)*+([^\S\n]*+)")
_CONTINUATION = re.compile(r"(?i:and|or|where|group|for|as)\b(?!\s*=[^=])|KEY\s|\.\w+\(")
_PAIRS = {"(": ")", "[": "]", "{": "}"}


def indent_at(text: str, offset: int) -> int:
    line = text[text.rfind("\n", 0, offset) + 1 : offset + 1]
    return len(line) - len(line.lstrip())


def unclosed_braces(text: str) -> int:
    marks = _MARKS.findall(text)
    return marks.count("{") - marks.count("}")


def closed_end(text: str, start: int, end: int) -> int:
    """`end`, or further on the end of the brackets that are open there."""
    depth = 0
    for found in _MARKS.finditer(text, start):
        if found.start() >= end and depth <= 0:
            break
        depth += (found[1] in _PAIRS) - (found[1] in _PAIRS.values())
        if found.start() >= end and depth == 0:
            return found.end()
    return end


def unit_end(text: str, start: int, block: Bracket | None) -> int:
    """The end of the statement or item that starts there. `block` is the one around it."""
    indent, closers = indent_at(text, start), list[str]()
    # Where it ends if a bracket that is open proves to have no partner.
    by_indent = None
    for found in _MARKS.finditer(text, start):
        mark, at = found[1], found.start()
        if mark in _PAIRS:
            closers.append(_PAIRS[mark])
            if by_indent is not None and len(closers) > 2 * MAX_NESTING:
                break
        elif closers and mark == closers[-1]:
            closers.pop()
            by_indent = by_indent if closers else None
        elif mark in _PAIRS.values():
            if by_indent is not None:
                return by_indent
            if mark in closers:
                while closers.pop() != mark:
                    pass
            elif mark == "}" and block is Bracket.BRACE_BLOCK and at > start:
                return at
        elif mark == "\n":
            code = _NEXT_CODE.match(text, found.end())
            assert code is not None
            is_deeper = len(code[1]) > indent
            if not closers:
                is_body = is_deeper and text[start:at].partition("\n")[0].rstrip().endswith(":")
                if not (is_body or _CONTINUATION.match(text, code.end())):
                    return at
            elif by_indent is None and not is_deeper:
                by_indent = at
        elif mark and block is Bracket.ANGLE_BLOCK and not closers and at > start:
            return at
    return len(text) if by_indent is None else by_indent
