"""The header and the line numbers of a delimited text file."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence

from attrs import frozen

from incql.ir.errors import SourceError
from incql.ir.limits import MAX_LINE_BYTES
from incql.ir.tables import Place


@frozen
class DelimitedFile:
    path: str
    delimiter: str

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """Each record, with the line on which it starts."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))
        line = 1
        try:
            with open(self.path, encoding="utf-8-sig", newline="") as file:
                reader = csv.reader(file, delimiter=self.delimiter, strict=True)
                for record in reader:
                    yield line, record
                    line = reader.line_num + 1
        except UnicodeDecodeError:
            raise SourceError(f"{self.path} is not UTF-8 text") from None
        except csv.Error as error:
            raise SourceError(
                f"{self.path}, line {line}: a quote is misplaced or never closed"
            ) from error
        except OSError as error:
            raise SourceError(f"{self.path} cannot be read: {error.strerror}") from error

    def header(self) -> list[str]:
        for _, record in self.records():
            if len(set(record)) < len(record):
                raise SourceError(f"{self.path} has two columns of one name")
            if record:
                return record
        raise SourceError(f"{self.path} is empty", code="source.empty")

    def data_records(self) -> Iterator[tuple[int, list[str]]]:
        records = self.records()
        width = next(len(record) for _, record in records if record)
        return ((line, record) for line, record in records if record or width == 1)

    def refuse_bad_lines(self) -> None:
        """Raise for the first line that has no place in the table."""
        width = len(self.header())
        for line, record in self.data_records():
            if record and len(record) != width:
                raise SourceError(
                    f"{self.path}, line {line}: {len(record)} cells, where the header has {width}"
                )

    def locate(self, rows: Sequence[int]) -> list[Place]:
        wanted, lines = set(rows), {}
        for row, (line, _) in zip(
            range(max(rows, default=-1) + 1), self.data_records(), strict=False
        ):
            if row in wanted:
                lines[row] = line
        return [Place(row, self.path, lines.get(row)) for row in rows]
