"""What an engine tells the planner about a source that it has opened."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from attrs import define, field, frozen

from incql.ir.diagnostics import ExecutionDiagnostic
from incql.ir.expressions import Expr
from incql.ir.relations import Relation
from incql.ir.types import DataType

# A position is one integer that orders rows: file index * FILE_STRIDE + row in the file.
FILE_STRIDE = 1 << 40
_BAD_LINES_KEPT = 10_000


@frozen
class Place:
    """Where a row is. `row` counts the data rows of its file from 0."""

    row: int | None = None
    file: str | None = None
    line: int | None = None


Locator = Callable[[Sequence[int]], list[Place]]


def locate_in(files: Sequence[str] = ()) -> Locator:
    """The locator of a source that has no lines."""

    def locate(positions: Sequence[int]) -> list[Place]:
        split = (divmod(position, FILE_STRIDE) for position in positions)
        return [Place(row, files[index] if files else None) for index, row in split]

    return locate


@frozen
class TableColumn:
    """One column, as bound expressions over the opened table's node."""

    name: str
    type: DataType
    value: Expr
    # For a column that was typed from text: the cell as written, null where the cell is null.
    written: Expr | None = None
    # Whether some cell is written but has no value, because it does not convert.
    has_strays: bool = False
    # For a float column of a text file: each cell that is a plain decimal, exactly.
    exact: tuple[Expr, DataType] | None = None
    # Why the values cannot be trusted. Using them is an error; the written text still serves.
    doubt: str | None = None


@frozen
class BadLine:
    file: str
    line: int
    fault: str
    # The start of the line, which is data.
    text: str


@define
class BadLines:
    """The lines that have no place in the table: their number, and the first of them."""

    count: int = 0
    first: list[BadLine] = field(factory=list)

    def add(self, line: BadLine) -> None:
        self.count += 1
        if len(self.first) < _BAD_LINES_KEPT:
            self.first.append(line)


@frozen(eq=False)
class OpenTable:
    node: Relation
    columns: tuple[TableColumn, ...]
    # None where the source has no order.
    position: Expr | None = None
    locate: Locator = field(factory=locate_in)
    # The files that positions count in, where there are several.
    files: tuple[str, ...] = ()
    # The columns that address a row when the user names none.
    key: tuple[str, ...] = ()
    diagnostics: tuple[ExecutionDiagnostic, ...] = ()
    # What the reader found out or was told, as JSON values.
    detected: Mapping[str, object] = field(factory=dict)
    # What `on_bad_line="report"` left out, and the rows that remain. None if nothing was.
    bad_lines: tuple[BadLines, int] | None = None
