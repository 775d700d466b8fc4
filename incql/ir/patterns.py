"""The portable subset of regular expressions.

`portable` rewrites a pattern so that RE2, Java and PostgreSQL read it alike: classes are
spelled out in ASCII, `.` excludes only a line feed, and the anchors are `\\A` and `\\z`.
"""

from __future__ import annotations

import re

from incql.ir.errors import PlanError
from incql.ir.limits import MAX_NESTING

MAX_REPEAT = 255
_CLASSES = {"d": "0-9", "w": "0-9A-Za-z_", "s": " \\t\\n\\r\\f"}
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f"}
_REPEAT = re.compile(r"\{([0-9]{1,9})(?:,([0-9]{0,9}))?\}")


def escape(text: str) -> str:
    """A pattern that matches just this text."""
    spelled = {character: f"\\{letter}" for letter, character in _CONTROLS.items()}
    return "".join(spelled.get(c) or (f"\\{c}" if c in r"\.^$*+?()[]{}|-&" else c) for c in text)


def portable(pattern: str) -> str:
    return _Translator(pattern).translate()


class _Translator:
    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._at = 0

    def _refusal(self, reason: str) -> PlanError:
        return PlanError(
            f"the pattern `{self._pattern}` cannot be used: {reason} (character {self._at})",
            code="pattern.invalid",
        )

    def _take(self, text: str) -> bool:
        found = self._pattern.startswith(text, self._at)
        self._at += len(text) if found else 0
        return found

    def _next(self, missing: str) -> str:
        if self._at == len(self._pattern):
            raise self._refusal(missing)
        self._at += 1
        return self._pattern[self._at - 1]

    def translate(self) -> str:
        parts: list[str] = []
        depth, can_repeat = 0, False
        while self._at < len(self._pattern):
            character = self._next("")
            if character in "*+?{":
                if not can_repeat:
                    raise self._refusal(f"`{character}` has nothing to repeat; escape it")
                parts.append(self._repeat() if character == "{" else character)
                self._take("?")  # A lazy repeat matches the same texts.
            elif character == "(":
                if not self._take("?:") and self._take("?"):
                    raise self._refusal("lookaround, flags and named groups are not portable")
                depth += 1
                if depth > MAX_NESTING:
                    raise self._refusal(f"groups nest deeper than {MAX_NESTING} levels")
                parts.append("(?:")
            elif character == ")":
                if not depth:
                    raise self._refusal("`)` closes no group")
                depth -= 1
                parts.append(")")
            else:
                parts.append(self._atom(character))
            can_repeat = character not in "*+?{(|^$"
        if depth:
            raise self._refusal("a `(` is never closed")
        return "".join(parts)

    def _atom(self, character: str) -> str:
        if character == "[":
            return self._class()
        if character != "\\":
            fixed = {".": "[^\\n]", "^": "\\A", "$": "\\z", "|": "|"}
            return fixed.get(character) or escape(character)
        letter = self._next("it ends in a backslash")
        if letter in "dwsDWS":
            return f"[{'^' if letter.isupper() else ''}{_CLASSES[letter.lower()]}]"
        return escape(self._escaped(letter))

    def _escaped(self, letter: str) -> str:
        if letter in _CONTROLS:
            return _CONTROLS[letter]
        if letter.isalnum():
            kind = "a back-reference" if letter.isdigit() else f"`\\{letter}`"
            raise self._refusal(f"{kind} is not portable here")
        return letter

    def _repeat(self) -> str:
        match = _REPEAT.match(self._pattern, self._at - 1)
        if match is None:
            raise self._refusal("`{` starts no repeat such as {2}, {2,} or {2,5}; escape it")
        self._at = match.end()
        low, high = int(match[1]), int(match[2] or match[1])
        if high < low:
            raise self._refusal("the repeat's bounds are the wrong way round")
        if high > MAX_REPEAT:
            raise self._refusal(f"a repeat counts to {MAX_REPEAT} at most")
        return match[0]

    def _class(self) -> str:
        unclosed = "a `[` is never closed"
        parts = ["[^" if self._take("^") else "["]
        while not (len(parts) > 1 and self._take("]")):
            if self._take("[:"):
                raise self._refusal("classes such as [:alpha:] are not portable")
            low = self._next(unclosed)
            if low == "\\":
                letter = self._next(unclosed)
                if letter in _CLASSES:
                    parts.append(_CLASSES[letter])
                    continue
                low = self._escaped(letter)
            if self._pattern.startswith("-]", self._at) or not self._take("-"):
                parts.append(escape(low))
                continue
            high = self._next(unclosed)
            high = self._escaped(self._next(unclosed)) if high == "\\" else high
            if high < low:
                raise self._refusal(f"the range {low}-{high} is the wrong way round")
            parts.append(f"{escape(low)}-{escape(high)}")
        return "".join(parts) + "]"
