"""What the runtime asks of an engine."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Generator, Iterable, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from attrs import field, frozen

from incql.ir.catalog import CatalogTable
from incql.ir.errors import UnsupportedError
from incql.ir.relations import Relation
from incql.ir.sources import Source
from incql.ir.tables import Description, LoadedTable, Wanted
from incql.ir.types import DataType

if TYPE_CHECKING:
    import pyarrow as pa

    from incql.engines.moving import Receiver
    from incql.ir.file_sets import Memory
    from incql.plan.passes.base import Probe
    from incql.sql.dialect import Dialect
    from incql.sql.queries import RenderedQuery

Rows = list[tuple[Any, ...]]
# Runs a plan as it is, after the words that start the statement, and records it as an execution.
RunPlan = Callable[[Relation, str], Rows]


@frozen(eq=False)
class ReadContext:
    """What reading a source needs of the run."""

    timezone: str
    # Runs SQL under the run's deadline, and records it as an execution.
    fetch: Callable[[str], Rows]
    now: datetime = field(factory=lambda: datetime.now(UTC))
    # Given a table of some columns, the positions of the rows that the run's filters may keep.
    # None where the run reads the source with no filter.
    choose_rows: Callable[[LoadedTable], Container[int]] | None = None
    # Where a database that runs no checks sends its rows.
    receiver: Receiver | None = field(default=None, kw_only=True)
    # In an incremental run, what is known of the source's files.
    memory: Memory | None = field(default=None, kw_only=True)


@frozen
class Output:
    """A new file for a query's rows, as `csv`, `parquet` or `json` (one object a line)."""

    path: str
    format: str
    names: Sequence[str]
    is_sorted: bool = False
    # The columns that hold JSON text already, and null to leave their key out.
    verbatim: frozenset[str] = frozenset()


class Database(ABC):
    """What has tables. It raises only `IncqlError`s, with whatever may quote data in `detail`."""

    name: str
    # What messages call it, such as `PostgreSQL at db/shop`. It holds no password.
    title = "DuckDB"

    @abstractmethod
    def run_scope(self) -> AbstractContextManager[None]:
        """One run. What it loads stays valid, and as far as possible unchanged, until the end."""

    @abstractmethod
    def describe(self, source: Source, context: ReadContext) -> Description: ...

    def describe_query(self, query: RenderedQuery, context: ReadContext) -> Description:
        """The result of an author's SELECT, which has been checked, and must run read-only."""
        raise UnsupportedError(f"{self.name} runs no sql()", code="engine.unsupported")

    def table_names(self, schema: CatalogTable | None) -> list[str]:
        """The tables and views of a schema, or those that need none in their name."""
        raise UnsupportedError(f"{self.name} lists no tables", code="engine.unsupported")

    def load(self, description: Description, wanted: Wanted) -> LoadedTable:
        return description.loader(wanted)

    @abstractmethod
    def interrupt(self) -> None:
        """Stop the running query. It is called from another thread."""

    @abstractmethod
    def close(self) -> None: ...

    def has_ended(self) -> bool:
        """Whether it can run nothing more, so that the next run must start another."""
        return False


class Engine(Database):
    """A database that runs checks. It works in UTC: plans spell out the session's zone."""

    dialect: Dialect
    # How much `lend` may be given; None where it stays on this machine's disk.
    most_lent_bytes: int | None = 64 << 20

    @abstractmethod
    def fetch(self, sql: str) -> Rows: ...

    @abstractmethod
    def fetch_arrow(self, sql: str) -> pa.Table: ...

    @abstractmethod
    def write(self, sql: str, output: Output) -> None: ...

    def batches(self, sql: str) -> Generator[pa.RecordBatch, None, None]:
        """A query's rows, in at least one batch. An engine that can stream them does."""
        import pyarrow as pa

        table = self.fetch_arrow(sql)
        yield from table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]

    def lend(self, texts: Iterable[pa.RecordBatch]) -> str:
        """The FROM item of one column of texts, until the run ends. No SQL may quote them."""
        raise self.dialect.refusal("it cannot take the answers of a Python check")

    def probe(self, run_plan: RunPlan, fresh_name: Callable[[], str]) -> Probe | None:
        """Cheap evidence for the planner's passes, if the engine has any."""
        return None

    def stored_type(self, of: DataType) -> str | None:
        """SQL for the type of a table's column that is read as text, if a query needs it back."""
        return None

    def native_session(self) -> Any:
        """The engine's own session, if `to_native` gives relations of it."""
        return None

    def to_native(self, sql: str, names: list[str]) -> Any:
        """The query as the engine's own lazy relation, which outlives the run."""
        raise TypeError(f"{self.name} has no relations of its own")


@frozen(eq=False, repr=False)
class EngineChoice:
    # What messages call it. It holds no password.
    title: str
    start: Callable[[], Database]
    # sqlglot's name for the SQL that it runs in `sql(…)`. None if that is not known.
    sql_dialect: str | None = "duckdb"
    # Whether the title goes into ids, which are else the same on every database.
    is_in_ids: bool = field(default=False, kw_only=True)
    # Appends an Arrow reader's rows to the table whose name has these parts, in one transaction.
    append: Callable[[Sequence[str], Any], None] | None = None
