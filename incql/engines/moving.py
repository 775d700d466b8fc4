"""What a database that runs no checks tells a run, so that only the needed rows leave it."""

from __future__ import annotations

from collections.abc import Callable, Container, Generator, Mapping
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from attrs import field, frozen

from incql.ir.tables import Description, LoadedTable
from incql.ir.types import DataType

if TYPE_CHECKING:
    from incql.plan.pushdown import Test

Result = TypeVar("Result")


@frozen(eq=False)
class Part:
    """What a run needs of a table."""

    columns: Container[str]
    # It needs at least the rows that meet this. None is all rows.
    rows: Test | None = None
    # Whether it needs the number of all rows, too.
    is_counted: bool = False


@frozen(eq=False)
class MovingDescription(Description):
    """That of a table whose rows must move before they can be checked."""

    load_part: Callable[[Part], LoadedTable] = field(kw_only=True)
    # The columns that a `Test` may name.
    testable: Mapping[str, DataType] = field(kw_only=True)


@frozen(eq=False)
class Shipment:
    """Rows on their way to the embedded engine. Nothing is fetched until `batches` is read."""

    label: str
    sql: str
    # At least one Arrow batch, of which a later one may add columns.
    batches: Generator[Any, None, None]
    # Whether it has more rows than these, where the server can tell without sending them.
    exceeds: Callable[[int], bool] | None = None


class Receiver(Protocol):
    """The run, as one database sees it."""

    def receive(self, shipment: Shipment) -> tuple[str, int]:
        """The FROM item of the rows in the embedded engine, and their number."""

    def timed(self, sql: str, query: Callable[[], Result]) -> Result:
        """Do a query of the server under the run's deadline, and record it as an execution."""
