"""JSON Lines in which each line has the same keys, in the same order, with no nested value.

Once a pattern has proved that of every line, a line can be split at the end of each key like a
row of CSV. That is several times as fast as parsing it, and keeps every digit.
"""

from __future__ import annotations

import json
import re

from attrs import frozen

from incql.readers.formats import LocalFile, reading

KEY_END = '":'
_SAMPLE_BYTES, _MOST_KEYS = 1 << 19, 100
_HEX = "[0-9a-fA-F]"
_ESCAPE = (
    rf"\\[\\/bfnrt]|\\u(?:[0-9a-ce-fA-CE-F]{_HEX}|[dD][0-7]|"
    rf"[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]){_HEX}{{2}}"
)
# A colon after a quote would look like the end of a key.
_AFTER_QUOTE = rf'(?:(?:[^"\\\x00-\x1f:]|{_ESCAPE})(?:[^"\\\x00-\x1f]|{_ESCAPE})*)?'
STRING, NULL = rf'"{_AFTER_QUOTE}(?:\\"{_AFTER_QUOTE})*"', "null"
_ANY_STRING = rf'"(?:[^"\\\x00-\x1f]|{_ESCAPE}|\\")*"'
# A parser spells `1e3` and `-0` in another way.
_NUMBER = r"0|-?[1-9][0-9]*|-?(?:0|[1-9][0-9]*)\.[0-9]+"
_FORMS = {str: STRING, int: _NUMBER, float: _NUMBER, bool: "true|false", type(None): NULL}


@frozen
class Member:
    name: str
    # The patterns of the values that it has in the first lines.
    forms: frozenset[str]
    # What stands between the end of its key and its value, and from there to the next key's end.
    before: str
    after: str


@frozen
class UniformLines:
    members: tuple[Member, ...]
    # It matches the whole of a line that is like the first ones.
    pattern: str

    @property
    def with_colons(self) -> str:
        """The pattern of a line that is so once its `colon_escapes` are made."""
        return self.pattern.replace(STRING, _ANY_STRING)

    @property
    def colon_escapes(self) -> dict[str, str]:
        """They make an escape of a string's colon after a quote, so that it ends no key."""
        quotes = ('\\"', f'{KEY_END}{self.members[0].before}"')
        return {f"{quote}:": f"{quote}\\u003a" for quote in quotes}


def _literal(text: str) -> str:
    return re.sub(r"[\\.^$|?*+()\[\]{}]", r"\\\g<0>", text)


def uniform_lines(file: LocalFile) -> UniformLines | None:
    """What the first lines suggest, if they are alike."""
    with reading(file.label), open(file.path, encoding="utf-8") as stream:
        lines = [line.rstrip("\n") for line in stream.readlines(_SAMPLE_BYTES) if line != "\n"]
    try:
        records = [json.loads(line, parse_int=float) for line in lines]
        forms = {key: frozenset(_FORMS[type(each[key])] for each in records) for key in records[0]}
    except (ValueError, LookupError, TypeError, RecursionError):
        return None
    start, *pieces = lines[0].split(KEY_END)
    if len(pieces) != len(forms) or not 0 < len(forms) <= _MOST_KEYS:
        return None
    if not all(key and not set(key) & set('"\\:') for key in forms):
        return None
    keys = [start, *(piece[piece.rfind('"') :] for piece in pieces[:-1])]
    comma = ", " if f", {keys[-1]}{KEY_END}" in lines[0] else ","
    afters = [*(comma + key for key in keys[1:]), "}"]
    space = " " * pieces[0].startswith(" ")
    members = [
        Member(*each, space, after) for each, after in zip(forms.items(), afters, strict=True)
    ]
    pattern = _literal(start) + "".join(
        f"{KEY_END}{space}(?:{'|'.join(sorted(each.forms | {NULL}))}){_literal(each.after)}"
        for each in members
    )
    found = UniformLines(tuple(members), pattern)
    return found if all(re.fullmatch(found.with_colons, line) for line in lines[::20]) else None
