"""The portable subset of regular expressions.

`portable` rewrites a pattern so that RE2, Java and PostgreSQL read it alike: classes are
spelled out in ASCII, `.` excludes only a line feed, and the anchors are `\\A` and `\\z`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import combinations, pairwise

from attrs import frozen

from incql.ir.errors import PlanError
from incql.ir.limits import MAX_NESTING

MAX_REPEAT = 255
_LAST_CASED = 0x1E943
_PLAIN_ATOM = re.compile(r"(?:\\(?=\W))?([^\\])|\[(\w+)\]")
_CLASSES = {"d": "0-9", "w": "0-9A-Za-z_", "s": " \\t\\n\\r\\f"}
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f"}
_REPEAT = re.compile(r"\{([0-9]{1,9})(?:,([0-9]{0,9}))?\}")


def escape(text: str) -> str:
    """A pattern that matches just this text."""
    spelled = {character: f"\\{letter}" for letter, character in _CONTROLS.items()}
    return "".join(spelled.get(c) or (f"\\{c}" if c in r"\.^$*+?()[]{}|-&" else c) for c in text)


def portable(pattern: str) -> str:
    return _Translator(pattern).translate()


@frozen
class Extraction:
    """A portable pattern whose one capturing group is the part to take."""

    pattern: str
    # Whether the order of its alternatives, or a lazy repeat, could choose among matches.
    has_preference: bool


def extraction(pattern: str, group: int | None) -> Extraction:
    """With no `group`, the first one is taken, or the whole match where there is none."""
    translator = _Translator(pattern, captured=1 if group is None else group)
    translated = translator.translate()
    if group is not None and group > translator.groups:
        raise PlanError(f"the pattern `{pattern}` has no group {group}", code="pattern.invalid")
    is_whole = group == 0 or not translator.groups
    return Extraction(f"({translated})" if is_whole else translated, translator.has_preference)


def _starts(alternative: list[str]) -> Iterator[set[str]]:
    """The characters that can stand at each place, for as long as that is plain to see."""
    for atom, following in pairwise([*alternative, " "]):
        found = _PLAIN_ATOM.fullmatch(atom)
        if found is None or following[0] in "*+?{":
            return
        yield set(found[1] or found[2])


def _could_share_a_start(alternatives: list[list[str]]) -> bool:
    """False where it is plain that no two of them match at one place."""
    pairs = combinations([list(_starts(each)) for each in alternatives], 2)
    return not all(any(map(set.isdisjoint, first, second)) for first, second in pairs)


def _other_cases(low: str, high: str) -> str:
    """The letters that differ only in case from one in the range, and lie outside it."""
    inside = map(chr, range(ord(low), min(ord(high), _LAST_CASED) + 1))
    others = {other for each in inside for other in (each.lower(), each.upper()) if len(other) == 1}
    return "".join(sorted(other for other in others if not low <= other <= high))


class _Translator:
    def __init__(self, pattern: str, captured: int | None = None) -> None:
        self._pattern = pattern
        self._at = 0
        self._captured = captured
        self._any_case = self._take("(?i)")
        self.groups = 0
        self.has_preference = False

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
        return self._alternatives(0)

    def _alternatives(self, depth: int) -> str:
        """Up to the end of the pattern, or through the `)` that closes a group."""
        alternatives: list[list[str]] = [[]]
        can_repeat = False
        while depth or self._at < len(self._pattern):
            character = self._next("a `(` is never closed")
            if character == ")":
                if not depth:
                    raise self._refusal("`)` closes no group")
                break
            if character == "|":
                alternatives.append([])
            elif character in "*+?{":
                if not can_repeat:
                    raise self._refusal(f"`{character}` has nothing to repeat; escape it")
                repeat = self._repeat() if character == "{" else character
                # A lazy repeat matches the same texts, and so matters only to what is captured.
                is_lazy = self._take("?") and self._captured is not None
                self.has_preference |= is_lazy
                alternatives[-1].append(repeat + "?" * is_lazy)
            else:
                atom = self._group(depth + 1) if character == "(" else self._atom(character)
                alternatives[-1].append(atom)
            can_repeat = character not in "*+?{|^$"
        if self._captured is not None:
            self.has_preference |= _could_share_a_start(alternatives)
        return "|".join(map("".join, alternatives))

    def _group(self, depth: int) -> str:
        outer, opener = self._any_case, "(?:"
        if self._take("?i:"):
            self._any_case = True
        elif self._take("?i)"):
            raise self._refusal("`(?i)` must start the pattern; for a part, write `(?i:…)`")
        elif not self._take("?:"):
            if self._take("?"):
                raise self._refusal("lookaround, flags and named groups are not portable")
            self.groups += 1
            opener = "(" if self.groups == self._captured else opener
        if depth > MAX_NESTING:
            raise self._refusal(f"groups nest deeper than {MAX_NESTING} levels")
        inner = self._alternatives(depth)
        self._any_case = outer
        return f"{opener}{inner})"

    def _with_cases(self, low: str, high: str) -> str:
        """A character or a range, as members of a class."""
        own = escape(low) if low == high else f"{escape(low)}-{escape(high)}"
        return own + _other_cases(low, high) if self._any_case else own

    def _atom(self, character: str) -> str:
        if character == "[":
            return self._class()
        if character == "\\":
            letter = self._next("it ends in a backslash")
            if letter in "dwsDWS":
                return f"[{'^' if letter.isupper() else ''}{_CLASSES[letter.lower()]}]"
            return escape(self._escaped(letter))
        members = self._with_cases(character, character)
        fixed = {".": "[^\\n]", "^": "\\A", "$": "\\z"}
        return fixed.get(character) or (members if members == escape(character) else f"[{members}]")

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
                parts.append(self._with_cases(low, low))
                continue
            high = self._next(unclosed)
            high = self._escaped(self._next(unclosed)) if high == "\\" else high
            if high < low:
                raise self._refusal(f"the range {low}-{high} is the wrong way round")
            parts.append(self._with_cases(low, high))
        return "".join(parts) + "]"
