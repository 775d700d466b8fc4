"""What the runtime asks of an engine."""

from __future__ import annotations

from collections.abc import Callable, Container
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from attrs import frozen

from incql.ir.sources import Source
from incql.ir.tables import OpenTable
from incql.sql.dialect import Dialect

if TYPE_CHECKING:
    import pyarrow as pa

Rows = list[tuple[Any, ...]]


@frozen(eq=False)
class Opening:
    """What opening a source needs of the run."""

    # The columns that the run may read. Any other needs only its name.
    wanted: Container[str]
    timezone: str
    # Runs SQL under the run's deadline, and records it as an execution.
    fetch: Callable[[str], Rows]


class Engine(Protocol):
    """An engine raises only `IncqlError`s, with anything that may quote data in `detail`.

    It works in UTC: plans spell out the session's zone wherever it matters.
    """

    name: str
    dialect: Dialect

    def run_scope(self) -> AbstractContextManager[None]:
        """One run. What it opens stays valid, and as far as possible unchanged, until the end."""

    def open(self, source: Source, opening: Opening) -> OpenTable: ...

    def fetch(self, sql: str) -> Rows: ...

    def fetch_arrow(self, sql: str) -> pa.Table: ...

    def write(self, sql: str, path: str, file_format: str) -> None:
        """Write the rows to a new path as `csv`, `parquet` or `json` (one object a line)."""

    def interrupt(self) -> None:
        """Stop the running query. It is called from another thread."""

    def close(self) -> None: ...


@runtime_checkable
class HasNativeFrames(Protocol):
    def to_native(self, sql: str, names: list[str]) -> Any:
        """The query as the engine's own lazy relation, which outlives the run."""
