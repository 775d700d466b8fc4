"""One file of text cells as the stager sees it, and the lines of its rows."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, Protocol

from attrs import frozen

from incql.engines.duckdb.connection import Connection
from incql.ir.build import FALSE, call
from incql.ir.diagnostics import ExecutionDiagnostic
from incql.ir.expressions import Column, Expr
from incql.ir.relations import Table
from incql.ir.tables import FILE_STRIDE, Place

ROWID = Column("rowid")
# In a table of several files.
POSITION = call("add", ROWID, Column("shift"))


@frozen
class Staged:
    """One file's rows. Row `n` is on line `first_line + n`, plus the `mark`s of the rows above.

    With no `first_line`, a row's `mark` is its line.
    """

    table: Table
    rows: int
    first_line: int | None
    has_marks: bool
    # The lines that this count leaves out, in order, each as the counted line that follows it.
    gaps: Sequence[int] = ()
    # The rowid of its first row.
    start: int = 0


class Stage(Protocol):
    def __call__(
        self,
        scan: Table,
        cells: Sequence[Expr],
        mark: Expr | None = None,
        flag: Expr = FALSE,
        originals: Sequence[Expr] = (),
    ) -> tuple[Table, int, int, int]:
        """Store the scan, which has a cell, and perhaps its original, for each name of the file.

        Gives the table, and its numbers of rows, of marks in all, and of rows with the flag.
        """


class TextPart(Protocol):
    """One file, which is ready to be scanned."""

    label: str
    names: list[str]
    detected: dict[str, object]

    @property
    def sample(self) -> list[list[str | None]]: ...

    @property
    def declared(self) -> Any:
        """What its format states beside the cells, as a JSON value."""

    @property
    def diagnostics(self) -> list[ExecutionDiagnostic]:
        """They are complete once it has been staged."""

    @property
    def is_small(self) -> bool:
        """Whether Python reads it in less time than it takes to prepare a scan."""

    def staged(self, stage: Stage) -> Staged: ...

    def small_rows(self) -> Iterable[list[str]]:
        """Each row of a small file: its line, and then its cells."""


def _lines(connection: Connection, file: Staged, rows: Sequence[int]) -> dict[int, int | None]:
    first, start = file.first_line, file.start
    if not file.has_marks:
        return {row: None if first is None else first + row for row in rows}
    is_wanted = f"rowid IN (SELECT unnest({[start + row for row in rows]}))"
    query = f"SELECT rowid, mark FROM {file.table.sql} WHERE {is_wanted}"
    if first is not None:
        query = (
            f"SELECT rowid, {first - start} + rowid + sum(mark) OVER (ORDER BY rowid) - mark "
            f"FROM {file.table.sql} WHERE rowid BETWEEN {start} AND {start + max(rows)} "
            f"AND (mark > 0 OR {is_wanted}) QUALIFY {is_wanted}"
        )
    return {rowid - start: line for rowid, line in connection.fetch(query)}


def _below_gaps(file: Staged, row: int, lines: Mapping[int, int | None]) -> int | None:
    line = lines.get(row)
    return line and line + bisect_right(file.gaps, line)


def locator(
    connection: Connection, labels: Sequence[str], staged: Callable[[int], Staged]
) -> Callable[[Sequence[int]], list[Place]]:
    def locate(positions: Sequence[int]) -> list[Place]:
        split = [divmod(int(position), FILE_STRIDE) for position in positions]
        lines = {
            index: _lines(connection, staged(index), [row for _, row in group])
            for index, group in groupby(sorted(set(split)), key=lambda pair: pair[0])
        }
        return [Place(row, labels[i], _below_gaps(staged(i), row, lines[i])) for i, row in split]

    return locate
