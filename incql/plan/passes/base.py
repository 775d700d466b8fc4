"""What a pass is, and the cheap evidence that it may ask an engine for."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from typing import Any, Protocol

from attrs import frozen

from incql.ir.expressions import Column, Constants, KeptConstants
from incql.ir.relations import Filter, Project, Relation, Table
from incql.ir.types import Scalar

# Below this many rows, looking for a shortcut costs more than the shortcut saves.
MIN_ROWS = 100_000


@frozen
class ColumnStatistics:
    """What a footer states exactly of a whole column; None where it does not."""

    nulls: int | None = None
    # Only for a type that cannot hold NaN.
    low: Scalar = None
    high: Scalar = None


class Probe(Protocol):
    """An engine's evidence about a scan, which is a Table or a Project directly on one."""

    def row_count(self, scan: Relation) -> int: ...

    def statistics(self, scan: Relation) -> Mapping[str, ColumnStatistics]:
        """By the scan's column names, for the columns that a footer describes."""

    def few_valued(self, scan: Relation, columns: Collection[str]) -> set[str]:
        """The text columns that seem to have few distinct values. A wrong guess only costs time."""

    def integer_range(self, scan: Relation, column: str) -> tuple[int, int] | None:
        """The least and greatest value, if the column is of 64-bit integers or narrower."""

    def is_scan_order(self, scan: Relation, column: str) -> bool:
        """Whether the column numbers the rows in the order in which the engine gives them."""

    def may_have_collation(self, scan: Relation) -> bool:
        """Whether unlike texts may share a group."""

    def is_repeatable(self, scan: Relation) -> bool:
        """Whether each reading is sure to give the same rows in the same order."""

    def reads_in_order_cheaply(self) -> bool:
        """Whether one thread's pass over a scan beats a parallel grouping of it."""

    def keep(self, plan: Relation, *, dense_groups: bool = False) -> tuple[Table, int]:
        """Run a plan now, and give its result as a table of this run, with its number of rows."""

    def keep_list(self, listed: Constants) -> KeptConstants | None:
        """The values as a table of this run, if one type holds them all."""

    def fetch_one(self, plan: Relation) -> tuple[Scalar, ...]: ...

    def fresh_name(self) -> str: ...


@frozen
class Pass:
    """A rewrite of one plan node, which gives None where the precondition does not hold."""

    name: str
    precondition: str
    rewrite: Callable[[Relation, Any], Relation | None]
    # One that needs none serves every engine.
    needs_probe: bool = True


def is_scan(node: Relation) -> bool:
    return isinstance(node, Project) and not node.keep and isinstance(node.input, Table)


def scan_under_filters(node: Relation) -> Relation | None:
    while isinstance(node, Filter):
        node = node.input
    return node if is_scan(node) else None


def has_many_rows(scan: Relation | None, probe: Probe) -> bool:
    return scan is not None and probe.row_count(scan) >= MIN_ROWS


def passed_on(scan: Relation) -> dict[str, str]:
    """The scan's columns that are the table's own, unchanged: each name with the table's."""
    assert isinstance(scan, Project)
    return {name: value.name for name, value in scan.outputs if isinstance(value, Column)}
