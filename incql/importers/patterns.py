"""Another tool's regular expression, in the spelling of ours."""

from __future__ import annotations

import re

from incql.ir.patterns import escape, portable

BASE64 = "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"
_CODE_POINT = r"\\(?:u(?![dD][89a-fA-F])[0-9A-Fa-f]{4}|x(?!00)[0-9A-Fa-f]{2})"
_IN_CLASS = re.compile(rf"{_CODE_POINT}|\\.", re.DOTALL)
_PIECE = re.compile(
    rf"{_CODE_POINT}|\\[pP]\{{|\\.|\[\^?\]?(?:[^\]\\]|\\.)*+\]|\(\?P?<[A-Za-z_]\w*>"
    r"|\{(?![0-9]*(?:,[0-9]*)?\})",
    re.DOTALL,
)
_SPELLINGS = {r"\A": "^", r"\Z": "$", r"\z": "$", "{": r"\{"}


def _character(found: re.Match[str]) -> str:
    is_code = re.fullmatch(_CODE_POINT, found[0]) and int(found[0][2:], 16)
    return escape(chr(int(found[0][2:], 16))) if is_code else found[0]


def _respelled(found: re.Match[str]) -> str:
    if found[0].startswith("["):
        return _IN_CLASS.sub(_character, found[0])
    return "(" if found[0].startswith("(") else _SPELLINGS.get(found[0]) or _character(found)


def our_pattern(written: str) -> str:
    """One that our subset cannot say is refused here, so that its rule is `Unsupported`."""
    pattern = _PIECE.sub(_respelled, written)
    portable(pattern)
    return pattern
