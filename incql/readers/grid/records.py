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
        return sum(map(bool, map(str.strip, self.cells)))

    @property
    def is_blank(self) -> bool:
        return self.fault is None and not "".join(self.cells).strip()

    @property
    def width(self) -> int:
        """Without the empty cells at the end."""
        width = len(self.cells)
        while width and not self.cells[width - 1].strip():
            width -= 1
        return width

    def cropped(self, columns: slice) -> Record:
        return self._replace(cells=self.cells[columns])

    def touches(self, below: Record) -> bool:
        """Whether no line lies between them."""
        return self.line + self.lines == below.line
