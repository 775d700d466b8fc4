"""The end of a delimited file: its last line, and a copy that stops above a footer."""

from __future__ import annotations

import mmap
import os
import shutil
from collections.abc import Generator
from contextlib import closing
from itertools import dropwhile, islice

from attrs import evolve

from incql.ir.sources import FileSource
from incql.readers.csv.detection import BLANK
from incql.readers.formats import LocalFile, Scratch, reading
from incql.readers.ranges import range_of

_BLANK = BLANK.encode()


def _lines_from_end(file: LocalFile) -> Generator[tuple[int, bytes], None, None]:
    """Each line with the offset of its start, the last one first."""
    with reading(file.label), open(file.path, "rb") as stream:
        if not (end := os.fstat(stream.fileno()).st_size):
            return
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
            feed = end
            while end:
                inside = max(end - (2 if content[max(end - 2, 0) : end] == b"\r\n" else 1), 0)
                feed = content.rfind(b"\n", 0, inside) if feed >= inside else feed
                start = max(feed, content.rfind(b"\r", feed + 1, inside)) + 1
                yield start, content[start:end]
                end = start


def last_line(file: LocalFile) -> tuple[str, int]:
    """The last line that is not blank, and the number of lines below it. `file` holds UTF-8."""
    with closing(_lines_from_end(file)) as lines:
        filled = ((n, line) for n, (_, line) in enumerate(lines) if line.strip(_BLANK))
        below, line = next(filled, (0, b""))
    return line.decode(), below


def _table_bytes(file: LocalFile, source: FileSource) -> int | None:
    cells = range_of(source)
    if cells is not None and cells.bottom is not None:
        with reading(file.label), open(file.path, encoding="latin-1", newline="") as lines:
            return sum(map(len, islice(lines, cells.bottom)))
    if footer := source.option("skip_footer"):
        upwards = dropwhile(lambda line: not line[1].strip(_BLANK), _lines_from_end(file))
        return next((start for start, _ in islice(upwards, footer - 1, None)), 0)
    return None


def without_footer(file: LocalFile, source: FileSource, scratch: Scratch) -> LocalFile:
    """The file less the lines that `skip_footer` or `range` put below the table."""
    size = _table_bytes(file, source)
    if size is None:
        return file
    copy = scratch()
    with reading(file.label):
        shutil.copyfile(file.path, copy)
        os.truncate(copy, size)
    return evolve(file, path=str(copy))
