"""A table of files that an incremental run reads one by one, and only where it must."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from attrs import field, frozen

from incql.ir.expressions import Expr
from incql.ir.relations import Relation, Table

Files = tuple[int, ...]


@frozen
class KnownFile:
    label: str
    # What else decides its rows, such as the deletes that reach it.
    version: str = ""
    # Stated for a file that its table never rewrites. Any other is local, and is looked at.
    size: int | None = None


class Memory(Protocol):
    """What earlier runs saved of one source's files, which are known by their places."""

    files: Sequence[KnownFile]
    # False under redaction, when it may keep counts alone.
    keeps_values: bool
    # Those whose rows this run has read.
    measured: set[int]

    def use(self, files: Sequence[KnownFile], *, is_every_file: bool = True) -> None:
        """A reader calls this first. One that never does is read in full."""

    def recalled(self, file: int, key: str) -> Any:
        """A JSON value, or None unless it was saved of the file as it is now."""

    def keep(self, file: int, key: str, value: Any) -> None: ...

    def answered(self, plan: Relation) -> Relation:
        """A reader's own plan, with saved states in the place of the files that have them."""


@frozen(eq=False)
class FileSet:
    """The files of one source, with what an incremental run needs to read some of them."""

    memory: Memory
    # A table of just these files, with the columns and positions that they have in the whole.
    subset: Callable[[Files], Table]
    # What each column holds, in words that stay while other files come and go.
    # One that is not listed depends on its file's place.
    meanings: Mapping[str, str]
    position: Expr
    # The place of a row's file.
    file: Expr
    # For a file, whatever else about its reading depends on the others.
    peculiarities: Mapping[int, str] = field(factory=dict)


@frozen(cache_hash=True)
class FileTable(Table):
    """A table of files of which none has been read yet.

    Its `sql` names no table, so a query that was not given a subset of it cannot run.
    """

    files: FileSet
    chosen: Files


def file_table(label: str, files: FileSet, count: int) -> FileTable:
    return FileTable("incql_unread_files", label, files, tuple(range(count)))
