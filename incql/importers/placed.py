"""The values of a rule file, which know where and how they were written."""

from __future__ import annotations

from typing import Any


class PlacedMap(dict[str, Any]):
    """A map from a file, which knows its own line and those of its keys."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.key_lines: dict[str, int] = {}


class PlacedList(list[Any]):
    """A list from a file, which knows the lines of its items."""

    def __init__(self) -> None:
        self.lines: list[int] = []


class Numeral(str):
    """Digits in YAML that a number would not print back, such as `010` or `1.10`."""

    __slots__ = ()
