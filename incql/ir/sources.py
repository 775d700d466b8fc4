"""Where a relation's rows come from. Describing a source reads nothing."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from attrs import field, frozen

from incql.ir.locations import Location

# What text is taken for that is no Unicode, if no encoding is named.
GUESSED_ENCODING = "cp1252"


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


@frozen
class IcebergTable(Source):
    """A table of an Iceberg catalogue. `opened` is the caller's own object for that, if any."""

    name: str
    catalog: str
    snapshot: Any = None
    opened: Any = field(default=None, repr=False)

    @property
    def text(self) -> str:
        return self.name


class Origin:
    """The user's own object behind an Arrow table. `frame.origins` has one for each library."""

    __slots__ = ()

    def labels(self, rows: Sequence[int]) -> list[dict[str, str | None] | None]:
        """What the user's object calls each of these rows, as the key of an address."""
        return [None] * len(rows)

    def has_labels_of(self, other: Origin) -> bool:
        return type(self) is type(other)

    def nans_read_as_null(self) -> dict[str, int]:
        """For each column in which NaN means null, how many it has."""
        return {}

    def sliced(self, rows: Any, columns: Mapping[str, Any]) -> Any:
        """The rows at these positions. A column is the place of an own one, or Arrow values."""
        raise NotImplementedError

    def converted(self, table: Any) -> Any:
        """Any Arrow table as the user's kind."""
        return table


@frozen(eq=False)
class InMemoryTable(Source):
    """An Arrow table, or another library's lazy relation, that the caller handed in.

    Of a stream that failed as it was read, `table` is the exception. `title` is kind and shape.
    """

    table: Any = field(repr=False)
    fingerprint: str
    title: str = "table"
    origin: Origin | None = field(default=None, repr=False)

    @property
    def text(self) -> str:
        return f"table-{self.fingerprint[:8]}"

    @property
    def label(self) -> str:
        return self.title

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        # The fingerprint samples large tables, so it cannot prove two of them equal.
        if not isinstance(other, InMemoryTable) or self.fingerprint != other.fingerprint:
            return False
        if self.origin and other.origin and not self.origin.has_labels_of(other.origin):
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
