"""A map of a rule file, read key by key, so that a key which nobody read can be refused."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from incql.frame.column import kind_of
from incql.importers.placed import PlacedList, PlacedMap
from incql.ir.errors import DeclarationError, IncqlError, UnsupportedError


class MalformedError(IncqlError):
    """What the file's own tool would refuse too."""

    def __init__(self, message: str, line: int | None) -> None:
        super().__init__(message)
        self.line = line


def no_counterpart(what: str, hint: str | None = None) -> UnsupportedError:
    return UnsupportedError(f"{what} has no counterpart in IncQL", hint=hint)


def _as_given(value: Any) -> Any:
    return value


class Entry:
    """A map that notes which keys were read. A null value counts as absent.

    `line` stands in where the map does not know its own.
    """

    def __init__(self, value: object, line: int | None = None, what: str = "this") -> None:
        if not isinstance(value, Mapping):
            raise MalformedError(f"{what} must be a map, not {kind_of(value)}", line)
        self.value: Mapping[str, Any] = value
        self.line = value.line if isinstance(value, PlacedMap) else line
        self._read: set[str] = set()

    def __contains__(self, key: str) -> bool:
        return self.value.get(key) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self.value)

    def line_of(self, key: str) -> int | None:
        lines = self.value.key_lines if isinstance(self.value, PlacedMap) else {}
        return lines.get(key, self.line)

    def get(self, key: str, read: Callable[[Any], Any] = _as_given, default: Any = None) -> Any:
        """`read` checks the value, as the functions of `checks.arguments` do."""
        self._read.add(key)
        if key not in self:
            return default
        try:
            return read(self.value[key])
        except DeclarationError as error:
            raise MalformedError(f"`{key}` {error}", self.line_of(key)) from None

    def require(self, key: str, read: Callable[[Any], Any] = _as_given) -> Any:
        if key not in self:
            raise MalformedError(f"`{key}` is missing", self.line)
        return self.get(key, read)

    def child(self, key: str) -> Entry:
        return Entry(self.get(key, default={}), self.line_of(key), f"`{key}`")

    def items(self, key: str) -> list[tuple[Any, int | None]]:
        """The items of a list, each with its line."""
        listed, line = self.get(key, default=[]), self.line_of(key)
        if not isinstance(listed, list):
            raise MalformedError(f"`{key}` must be a list, not {kind_of(listed)}", line)
        lines = listed.lines if isinstance(listed, PlacedList) else [line] * len(listed)
        return list(zip(listed, lines, strict=True))

    def children(self, key: str) -> Iterator[Entry]:
        return (Entry(item, line, f"each item of `{key}`") for item, line in self.items(key))

    def unread(self, *harmless: str) -> list[str]:
        """`harmless` are the keys that change no verdict."""
        return [key for key in self if key in self and key not in (*self._read, *harmless)]

    def refuse_unread(self, *harmless: str) -> None:
        for key in self.unread(*harmless):
            raise no_counterpart(f"`{key}`")
