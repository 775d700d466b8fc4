"""Where a relation's rows come from. Describing a source reads nothing."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from attrs import field, frozen

from incql.ir.locations import Location


class Source:
    __slots__ = ()

    @property
    def text(self) -> str:
        """What names it, as the user wrote that."""
        raise NotImplementedError

    @property
    def label(self) -> str:
        """What reports call it when it has no name."""
        return Location(self.text).shown


@frozen
class FileSource(Source):
    """A file, folder or glob. With no `format`, its name and content decide."""

    path: str
    format: str | None = None
    options: tuple[tuple[str, Hashable], ...] = ()

    @property
    def text(self) -> str:
        return self.path

    def option(self, name: str, default: Any = None) -> Any:
        return dict(self.options).get(name, default)


@frozen(eq=False)
class InMemoryTable(Source):
    """An Arrow table, or another library's lazy relation, that the caller handed in.

    Of a stream that failed as it was read, `table` is the exception.
    """

    table: Any = field(repr=False)
    fingerprint: str

    @property
    def text(self) -> str:
        return f"table-{self.fingerprint[:8]}"

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __eq__(self, other: object) -> bool:
        # The fingerprint samples large tables, so it cannot prove two of them equal.
        if not isinstance(other, InMemoryTable) or self.fingerprint != other.fingerprint:
            return False
        is_arrow = type(self.table).__module__ == "pyarrow.lib"
        return self.table is other.table or (is_arrow and bool(self.table.equals(other.table)))


@frozen
class NamedRelation(Source):
    """A relation that is known by name alone until a run binds it."""

    name: str

    @property
    def text(self) -> str:
        return self.name
