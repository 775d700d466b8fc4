"""What an engine tells of a source: first its description, then the loaded table."""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping, Sequence
from decimal import Decimal
from typing import Any, Protocol

from attrs import define, field, frozen

from incql.ir.diagnostics import ExecutionDiagnostic
from incql.ir.expressions import Cast, Expr
from incql.ir.relations import Relation
from incql.ir.types import FLOAT64, MAX_PRECISION, TEXT, DataType

# A position is one integer that orders rows: file index * FILE_STRIDE + row in the file.
FILE_STRIDE = 1 << 40
_BAD_LINES_KEPT = 10_000
PERCENT = "%"


@frozen
class Place:
    """Where a row is. `row` counts the data rows of its file from 0."""

    row: int | None = None
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        if self.line is not None:
            return f"{self.file}:{self.line}"
        return f"row {self.row}" + (f" of {self.file}" if self.file else "")


@frozen
class LabelledPlace(Place):
    """A row that has a name of its own, as in a pandas index."""

    label: dict[str, str | None] | None = None


Locator = Callable[[Sequence[int]], list[Place]]


def locate_in(files: Sequence[str] = ()) -> Locator:
    """The locator of a source that has no lines."""

    def locate(positions: Sequence[int]) -> list[Place]:
        split = (divmod(position, FILE_STRIDE) for position in positions)
        return [Place(row, files[index] if files else None) for index, row in split]

    return locate


@frozen
class Original:
    """A cell as its source has it, for an output in the same format.

    In JSON it is the value's JSON text, and null where the record lacks the key.
    """

    format: str
    cell: Expr
    # Gives the Arrow type that the file declares, if the engine would write another.
    stored_as: Callable[[], Any] | None = field(default=None, eq=False)


@frozen
class TableColumn:
    """One column, as bound expressions over the loaded table's node."""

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
    doubt_code: str = "column.ambiguous_type"
    original: Original | None = None
    # It is no data, such as the index that pandas saves, and only its name finds it.
    is_hidden: bool = False
    meaning: Meaning | None = None
    # True where a workbook has an error such as `#REF!` in the place of a value.
    is_error: Expr | None = None
    # Whether a time may be written more finely than its value, which has microseconds.
    has_nanoseconds: bool = False


@frozen
class Meaning:
    """The numbers or spans that cells such as `$9.50` and `9:00` are, where they are used so."""

    column: TableColumn
    # A currency, or `PERCENT`, and the number that one of it is.
    unit: str = ""
    scale: Decimal = Decimal(1)


def too_wide_column(name: str, cell: Expr) -> TableColumn:
    """Numbers that no decimal holds. No float may stand in for them, but their text serves."""
    doubt = f"`{name}` holds numbers of more than {MAX_PRECISION} digits, which is the limit"
    return TableColumn(
        name,
        FLOAT64,
        Cast(cell, FLOAT64),
        Cast(cell, TEXT),
        doubt=doubt,
        doubt_code="number.too_many_digits",
    )


@frozen
class BadLine:
    file: str
    line: int
    fault: str
    # The start of the line, which is data, and so None under redaction.
    text: str | None


@define
class BadLines:
    """The lines that have no place in the table: their number, and the first of them."""

    count: int = 0
    first: list[BadLine] = field(factory=list)

    def add(self, line: BadLine) -> None:
        self.count += 1
        if len(self.first) < _BAD_LINES_KEPT:
            self.first.append(line)


@frozen
class FileColumn:
    name: str
    # None where it is known only for all files together.
    type: DataType | None = None
    from_text: bool = False
    has_strays: bool = False


@frozen(eq=False)
class FileSchema:
    """The columns that some of a source's files have, in their order."""

    files: tuple[str, ...]
    columns: tuple[FileColumn, ...]


@frozen(eq=False)
class LoadedTable:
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
    # For a source of several files.
    schemas: tuple[FileSchema, ...] = ()


class Wanted(Protocol):
    """The columns that a run may read. Any other needs only its name."""

    @property
    def keeps_originals(self) -> bool:
        """Whether the run may write the rows, which must then go out as they came."""

    def __contains__(self, name: object, /) -> bool: ...

    def orders(self, name: str) -> bool:
        """Whether the run may ask which of the column's values is the less."""

    def asks_type(self, name: str) -> bool:
        """Whether a schema check may ask for the column's type."""


@frozen(eq=False)
class Demand:
    """A forecast of what a run will ask of a draft's table."""

    # It will count and list the rows that meet these, which are over the draft's node.
    conditions: tuple[Expr, ...]
    # The columns that it will read in any other way.
    kept: Container[str]


@frozen(eq=False)
class Draft:
    """A table as its first rows suggest it, to plan on, and a loader that uses that plan."""

    table: LoadedTable
    loader: Callable[[Demand], LoadedTable]


@frozen(eq=False)
class Description:
    """A source's columns, with their types where it stores them, and the way to its rows."""

    columns: Mapping[str, DataType | None]
    loader: Callable[[Wanted], LoadedTable]
    # Where a reader can save time by testing rows as it loads them.
    drafter: Callable[[Wanted], Draft] | None = None

    @classmethod
    def of(cls, table: LoadedTable) -> Description:
        """That of a source which is ready to be queried as it is."""
        return cls({column.name: column.type for column in table.columns}, lambda _: table)

    def then(self, change: Callable[[LoadedTable], LoadedTable]) -> Description:
        drafter = self.drafter

        def draft(wanted: Wanted) -> Draft:
            assert drafter is not None
            made = drafter(wanted)
            return Draft(made.table, lambda demand: change(made.loader(demand)))

        return Description(
            self.columns, lambda wanted: change(self.loader(wanted)), drafter and draft
        )
