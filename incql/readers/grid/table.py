"""A table of text cells under a header: its names, its first rows, and what is said about it."""

from __future__ import annotations

import csv
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve

from incql.ir.diagnostics import ExecutionDiagnostic, SemanticTarget, note, warning
from incql.ir.errors import SourceError
from incql.ir.printing import counted
from incql.ir.sources import FileSource
from incql.ir.tables import BadLines
from incql.readers.formats import Scratch, reading
from incql.readers.grid.clean_copy import CleanCopy, RowCounts, clean_rows, write_clean_copy
from incql.readers.grid.headers import Header, distinct_names, looks_like_value, refuse_too_wide
from incql.readers.grid.records import Record
from incql.readers.grid.suspects import footer_warnings, header_warnings

_RENAMINGS_SHOWN = 10


def named_columns(
    label: str, header: Header, width: int, source: FileSource
) -> tuple[list[str], list[ExecutionDiagnostic]]:
    """The names of the first `width` columns, and what a user should know of how they were got."""
    refuse_too_wide(label, width)
    has_header = source.option("header", True)
    written = header.first.cells[:width] if has_header else [""] * width
    names, changes = distinct_names(written)
    notes = []
    if changes and has_header:
        more = len(changes) - _RENAMINGS_SHOWN
        said = "; ".join(changes[:_RENAMINGS_SHOWN]) + f"; and {more:,} more" * (more > 0)
        notes.append(warning("source.renamed_columns", f"{label}: {said}"))
    if source.option("header") is None and all(map(looks_like_value, written)):
        hint = "if it is, set header=false (--no-header)"
        notes.append(
            warning("source.doubtful_header", f"{label}: the header looks like data", hint)
        )
    if titles := len(header.titles):
        said = (
            f"{label}: the table starts on line {header.first.line}, "
            f"below {counted(titles, 'line')} of title"
        )
        notes.append(note("source.title", said, "set skip_rows (--skip-rows) to change that"))
    return names, notes + header_warnings(label, header, source)


def blank_row_notes(label: str, count: int) -> list[ExecutionDiagnostic]:
    said = f"{label}: {count:,} blank {'row was' if count == 1 else 'rows were'} skipped"
    return [note("source.blank_rows", said, "keep_blank_rows keeps them")] if count else []


class Grid(ABC):
    """One delimited file or sheet. An engine that cannot scan it as it is reads `clean_copy`."""

    def __init__(
        self, source: FileSource, label: str, header: Header, scratch: Scratch, bad_lines: BadLines
    ) -> None:
        self.source, self.label, self.header = source, label, header
        self._scratch, self._bad_lines = scratch, bad_lines
        self._copy: CleanCopy | None = None
        self._held: list[list[str]] | None = None
        first, has_header = header.first, source.option("header", True)
        if first.fault:
            raise SourceError(f"{label}, line {first.line}: {first.fault}", code="source.bad_line")
        self.first_line: int = first.line + first.lines * has_header
        # The cells that a row must have.
        self.width = header.width if has_header else len(first.cells)
        self.first_rows: Sequence[Record] = (first, *header.rows)[has_header:]
        self.sample = [[cell or None for cell in row.cells] for row in self.first_rows]
        self.detected: dict[str, object] = {"header": has_header, "skip_rows": first.line - 1}
        self.counts = RowCounts(len(first.cells), self.width)
        if self.width < len(first.cells):
            # Only the rows can tell whether the columns after the last name are empty.
            self.clean_copy()
        self.names, self.notes = named_columns(label, header, self.counts.filled_width, source)

    @abstractmethod
    def rows(self) -> Iterable[Record]:
        """All the records from `first_line` on."""

    def note_last_row(self, last: Record) -> None:
        self.notes += footer_warnings(self.label, last, self.first_rows, self.source)

    @property
    def diagnostics(self) -> list[ExecutionDiagnostic]:
        found = (*self.notes, *blank_row_notes(self.label, self.counts.blank_rows))
        return [evolve(each, target=SemanticTarget()) for each in found]

    @property
    def is_copied(self) -> bool:
        return self._copy is not None

    def _clean_rows(self) -> Iterator[tuple[int, list[str]]]:
        """To be read once, since it counts blank rows and bad lines."""
        self.counts.blank_rows = 0
        return clean_rows(
            self.rows(), self.width, self.counts, self.label, self.source, self._bad_lines
        )

    def clean_copy(self) -> CleanCopy:
        if self._copy is None:
            self._copy = write_clean_copy(self._clean_rows(), self.label, self._scratch())
        return self._copy

    def small_rows(self) -> list[list[str]]:
        """Each row's line, and then its cells. They stay in memory."""
        if self._copy is not None:
            with reading(self.label), open(self._copy.path, encoding="utf-8", newline="") as lines:
                return list(csv.reader(lines))
        if self._held is None:
            self._held = [[str(line), *cells] for line, cells in self._clean_rows()]
        return self._held
