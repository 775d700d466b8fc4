"""A row of text cells, with the line on which it starts."""

from __future__ import annotations

from typing import NamedTuple


class Record(NamedTuple):
    line: int
    cells: list[str]
    # The first line as it was written.
    text: str = ""
    lines: int = 1
    fault: str | None = None

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def is_blank(self) -> bool:
        return self.fault is None and not "".join(self.cells).strip()

    @property
    def width(self) -> int:
        """Without the empty cells at the end."""
        return max((place for place, cell in enumerate(self.cells, 1) if cell.strip()), default=0)

    def cropped(self, columns: slice) -> Record:
        return self._replace(cells=self.cells[columns])

    def touches(self, below: Record) -> bool:
        """Whether no line lies between them."""
        return self.line + self.lines == below.line
