"""Keeping batches of rows on disk, where a table in DuckDB would hold them in memory."""

from __future__ import annotations

import glob
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from incql.readers.arrow.types import as_duration
from incql.readers.scratch import temporary_space
from incql.sql.dialect import DUCKDB
from incql.sql.render import quoted_name, quoted_text

_GROUP_ROWS, _GROUP_BYTES = 122_880, 16_000_000


def _storable(cells: Any) -> Any:
    """Parquet has no spans of time."""
    if pa.types.is_interval(cells.type):
        return pa.array(map(as_duration, cells.to_pylist()), pa.int64())
    is_span = pa.types.is_duration(cells.type)
    return cells.cast(pa.duration("us")).cast(pa.int64()) if is_span else cells


def _groups(batches: Iterable[Any]) -> Iterator[list[Any]]:
    group: list[Any] = []
    rows = size = 0
    for batch in batches:
        if group and (
            rows >= _GROUP_ROWS or size >= _GROUP_BYTES or batch.schema != group[0].schema
        ):
            yield group
            group, rows, size = [], 0, 0
        group.append(batch)
        rows, size = rows + batch.num_rows, size + batch.get_total_buffer_size()
    yield group


class _Files:
    """A new file starts where the batches gain a column."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._writer: Any = None
        self.paths: list[str] = []
        # Each column's name in the files, and its type. DuckDB's own names ignore case.
        self.columns: dict[str, tuple[str, Any]] = {}

    def write(self, group: list[Any]) -> None:
        given = pa.Table.from_batches(group)
        for field in given.schema:
            self.columns.setdefault(field.name, (f"c{len(self.columns)}", field.type))
        names = [self.columns[name][0] for name in given.column_names]
        table = pa.Table.from_arrays(list(map(_storable, given.columns)), names)
        if self._writer is None or self._writer.schema != table.schema:
            self.close()
            self.paths.append(str(self._folder / f"{len(self.paths)}.parquet"))
            self._writer = pq.ParquetWriter(
                self.paths[-1], table.schema, use_dictionary=False, write_statistics=False
            )
        self._writer.write_table(table)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()


def spool(batches: Iterable[Any], folder: Path) -> str:
    """The FROM item of the rows. There is at least one batch, and a later one may add columns."""
    with temporary_space():
        folder.mkdir()
        # Writing leaves Python free to fetch the next rows.
        with closing(_Files(folder)) as files, ThreadPoolExecutor(1) as beside:
            writing: Future[None] | None = None
            for group in _groups(batches):
                if writing is not None:
                    writing.result()
                writing = beside.submit(files.write, group)
            assert writing is not None
            writing.result()
    paths = ", ".join(quoted_text(glob.escape(path), DUCKDB) for path in files.paths)
    listed = ", ".join(
        f"{_read(stored, of)} AS {quoted_name(name, DUCKDB)}"
        for name, (stored, of) in files.columns.items()
    )
    settings = "can_have_nan = true, hive_partitioning = false, union_by_name = true"
    return f"(SELECT {listed} FROM read_parquet([{paths}], {settings}))"


def _read(stored: str, of: Any) -> str:
    is_span = pa.types.is_duration(of) or pa.types.is_interval(of)
    return f"to_microseconds({stored})" if is_span else stored
