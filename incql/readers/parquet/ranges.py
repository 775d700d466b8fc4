"""A local copy of a remote Parquet file that has only its footer and the columns that are read.

The copy has the file's size, with holes for the rest. So one reader serves both kinds of file,
every pass of a run sees the same bytes, and none is fetched twice.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from attrs import field, frozen

from incql.ir.names import folded
from incql.readers.formats import LocalFile, reading

REQUESTS_AT_ONCE = 8
_MAGIC, _TAIL_BYTES = b"PAR1", 8
# Enough to tell the format by.
_HEAD_BYTES = 16
# A request costs more than so many bytes that are not needed.
_SMALLEST_HOLE = 4096
_LARGEST_REQUEST = 8 << 20

Span = tuple[int, int]
# Opens the remote file, and refuses one that has changed.
Opener = Callable[[], AbstractContextManager[Any]]


@frozen
class PartialCopy(LocalFile):
    # Where the footer starts.
    data_bytes: int = field(kw_only=True)
    opened: Opener = field(kw_only=True, eq=False)


def partial_copy(label: str, path: Path, opened: Opener) -> PartialCopy | None:
    """With the footer alone. None unless the file is whole Parquet."""
    with opened() as remote:
        size = remote.size()
        tail = remote.read_at(_TAIL_BYTES, size - _TAIL_BYTES)
        start = size - _TAIL_BYTES - int.from_bytes(tail[:4], "little")
        if not tail.endswith(_MAGIC) or start < len(_MAGIC):
            return None
        head, footer = remote.read_at(_HEAD_BYTES, 0), remote.read_at(size - start, start)
    with reading(label), path.open("wb") as copy:
        copy.write(head)
        copy.seek(start)
        copy.write(footer)
    return PartialCopy(label, str(path), data_bytes=start, opened=opened)


def _unread_chunks(file: PartialCopy, names: Container[str]) -> list[Span]:
    import pyarrow.parquet as pq

    def is_read(path: str) -> bool:
        # A dot parts the steps of a nested column's path, but may be part of a name too.
        return any(folded(path[:at]) in names for at, c in enumerate(f"{path}.") if c == ".")

    footer, spans = pq.read_metadata(file.path), []
    unread = [i for i in range(footer.num_columns) if not is_read(footer.schema.column(i).path)]
    for group in map(footer.row_group, range(footer.num_row_groups)):
        for chunk in map(group.column, unread):
            start = min(
                filter(None, (chunk.dictionary_page_offset, chunk.data_page_offset)), default=0
            )
            spans.append((start, start + chunk.total_compressed_size * bool(start)))
    return spans


def _around(holes: Iterable[Span], end: int) -> Iterator[Span]:
    """The requests for all bytes but the holes, and so for indexes and Bloom filters too."""
    joined: list[Span] = []
    for start, stop in sorted(holes):
        touches = joined and joined[-1][1] >= start
        joined.append((joined.pop()[0] if touches else start, stop))
    at = 0
    for start, stop in (*(h for h in joined if h[1] - h[0] >= _SMALLEST_HOLE), (end, end)):
        for first in range(at, min(start, end), _LARGEST_REQUEST):
            yield first, min(first + _LARGEST_REQUEST, start, end)
        at = stop


def _fill(file: PartialCopy, names: Container[str] | None) -> None:
    def fetch(span: Span) -> None:
        content = remote.read_at(span[1] - span[0], span[0])
        with reading(file.label), open(file.path, "r+b") as copy:
            copy.seek(span[0])
            copy.write(content)

    with file.opened() as remote, ThreadPoolExecutor(REQUESTS_AT_ONCE // 2) as pool:
        holes = [] if names is None else _unread_chunks(file, names)
        list(pool.map(fetch, _around(holes, file.data_bytes)))


def fetch_columns(files: Sequence[tuple[LocalFile, Container[str] | None]]) -> None:
    """Fill each partial copy with these columns, given by their folded names, or with None all."""
    partial = [(file, names) for file, names in files if isinstance(file, PartialCopy)]
    with ThreadPoolExecutor(REQUESTS_AT_ONCE // 2) as pool:
        list(pool.map(lambda each: _fill(*each), partial))
