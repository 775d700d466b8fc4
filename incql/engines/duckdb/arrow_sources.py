"""Reading the sources that arrive as Arrow: IPC files and Delta tables."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from attrs import evolve

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.in_memory import load_arrow, load_stream
from incql.engines.duckdb.subsets import by_files, counts_the_scan, table_of
from incql.engines.duckdb.uniting import AlikeFiles, united
from incql.engines.failures import has_known_cause
from incql.engines.protocol import ReadContext
from incql.ir.build import call
from incql.ir.errors import IncqlError, SourceError
from incql.ir.extras import import_extra
from incql.ir.file_sets import Files, KnownFile, Memory
from incql.ir.locations import Location
from incql.ir.relations import Table
from incql.ir.sources import FileSource
from incql.ir.tables import FILE_STRIDE, Description, LoadedTable, locate_in
from incql.readers.arrow.pandas_index import PandasIndex, pandas_index
from incql.readers.formats import LocalFile, first_bytes
from incql.readers.s3 import delta_options
from incql.readers.schemas import with_missing_columns
from incql.sql.dialect import DUCKDB
from incql.sql.render import render_expression

_SHIFT, _POSITION = "incql_shift", "incql_position"


def _read_ipc(file: LocalFile, *, has_rows: bool = True) -> Any:
    import pyarrow as pa

    read = pa.ipc.open_file if first_bytes(file).startswith(b"ARROW1") else pa.ipc.open_stream
    try:
        reader = read(pa.memory_map(file.path))
        table = reader.read_all() if has_rows else reader.schema.empty_table()
        # The engine would follow a damaged offset out of the file.
        table.validate(full=True)
        list(table.schema.names)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise SourceError(
            f"{file.label} is truncated or damaged Arrow IPC",
            code="source.damaged",
            detail=str(error),
        ) from error
    return table


def _shifted(batch: Any, file_index: int, rows_before: int) -> Any:
    """With a first column that turns a row's place in the whole into its position."""
    import pyarrow as pa

    shift = pa.scalar(file_index * FILE_STRIDE - rows_before, pa.int64())
    return batch.add_column(0, _SHIFT, pa.repeat(shift, batch.num_rows))


def _in_files(opened: LoadedTable, labels: tuple[str, ...]) -> LoadedTable:
    """A table of shifted rows, with each row addressed in its file."""
    assert opened.position is not None
    shift, *columns = opened.columns
    return evolve(
        opened,
        columns=tuple(columns),
        position=call("add", opened.position, shift.value),
        locate=locate_in(labels),
        files=labels if len(labels) > 1 else (),
    )


def _with_index(table: Any) -> tuple[Any, PandasIndex]:
    import pyarrow as pa

    index = pandas_index((table.schema.metadata or {}).get(b"pandas"), table.num_rows)
    if (named := index.range) and named.name not in table.schema.names:
        values = pa.arange(named.start, named.start + named.step * table.num_rows, named.step)
        table = table.append_column(named.name, values)
    return table, index


def _loaded(connection: Connection, table: Any, index: PandasIndex, label: str) -> LoadedTable:
    loaded = load_arrow(connection, table, label)
    columns = (evolve(each, is_hidden=each.name in index.unnamed) for each in loaded.columns)
    return evolve(loaded, columns=tuple(columns))


def _part(
    connection: Connection,
    source: FileSource,
    members: dict[int, tuple[str, Any]],
    index: PandasIndex,
) -> AlikeFiles:
    import pyarrow as pa

    numbered = (
        table.add_column(
            0, _POSITION, pa.arange(place * FILE_STRIDE, place * FILE_STRIDE + len(table))
        )
        for place, (_, table) in members.items()
    )
    loaded = _loaded(connection, pa.concat_tables(numbered), index, source.label)
    assert isinstance(loaded.node, Table)
    position, *columns = loaded.columns
    labels = tuple(label for label, _ in members.values())
    return AlikeFiles(
        labels, loaded.node.sql, tuple(columns), render_expression(position.value, DUCKDB)
    )


def _united(
    connection: Connection, source: FileSource, files: Sequence[LocalFile], read: Sequence[Any]
) -> LoadedTable:
    labels = tuple(file.label for file in files)
    alike: dict[tuple[Any, PandasIndex], dict[int, tuple[str, Any]]] = {}
    for place, (rows, index) in enumerate(map(_with_index, read)):
        key = tuple(rows.schema), evolve(index, range=None)
        alike.setdefault(key, {})[place] = labels[place], rows
    parts = [_part(connection, source, some, index) for (_, index), some in alike.items()]
    return united(connection, parts, labels, source.label)


def _ipc_by_files(
    connection: Connection, source: FileSource, files: Sequence[LocalFile], memory: Memory
) -> LoadedTable | None:
    """None where a column's type depends on its values."""
    from incql.readers.arrow.types import needs_whole_column

    empty = [_read_ipc(file, has_rows=False) for file in files]
    if any(needs_whole_column(of) for each in empty for of in each.schema.types):
        return None

    def subset(only: Files) -> LoadedTable:
        read = {place: _read_ipc(files[place]) for place in only}
        return _united(connection, source, files, [read.get(*each) for each in enumerate(empty)])

    return by_files(connection, subset(()), memory, len(files), lambda f: table_of(subset(f)))


def describe_ipc(
    connection: Connection, source: FileSource, files: Sequence[LocalFile], memory: Memory | None
) -> Description:
    table = _ipc_by_files(connection, source, files, memory) if memory else None
    if table is None and len(files) == 1:
        table = _loaded(connection, *_with_index(_read_ipc(files[0])), source.label)
        table = evolve(table, locate=locate_in([files[0].label]))
    table = table or _united(connection, source, files, list(map(_read_ipc, files)))
    table = evolve(table, detected={"format": "arrow"})
    return evolve(Description.of(table), loader=partial(with_missing_columns, table))


def _load_delta_files(
    connection: Connection, source: FileSource, table: Any, context: ReadContext
) -> LoadedTable:
    """File after file, in the order of their names."""
    import pyarrow as pa
    from pyarrow import dataset as datasets
    from pyarrow import fs

    folder = fs.SubTreeFileSystem(os.path.abspath(source.path), fs.LocalFileSystem())
    # In nanoseconds, Spark's timestamps of the year 9999 would overflow.
    options = datasets.ParquetReadOptions(coerce_int96_timestamp_unit="us")
    dataset = table.to_pyarrow_dataset(filesystem=folder, parquet_read_options=options)
    fragments = sorted(dataset.get_fragments(), key=lambda fragment: fragment.path)
    labels = tuple(os.path.join(source.path, fragment.path) for fragment in fragments)

    def batches(chosen: Iterable[int]) -> Iterator[Any]:
        rows = 0
        for index in chosen:
            rows_before = rows
            for batch in fragments[index].to_batches(schema=dataset.schema):
                yield _shifted(batch, index, rows_before)
                rows += batch.num_rows

    def load(chosen: Iterable[int]) -> LoadedTable:
        schema = dataset.schema.insert(0, pa.field(_SHIFT, pa.int64()))
        reader = pa.RecordBatchReader.from_batches(schema, batches(chosen))
        with _read_as_delta(source):
            return _in_files(load_stream(connection, reader, source.label, context), labels)

    if (memory := context.memory) is None or counts_the_scan((empty := load(())).position):
        return load(range(len(fragments)))
    # The log, and not the file, has its partition's values.
    versions = (str(fragment.partition_expression) for fragment in fragments)
    memory.use(list(map(KnownFile, labels, versions)))
    return by_files(connection, empty, memory, len(labels), lambda only: table_of(load(only)))


def _load_delta_scan(
    connection: Connection, source: FileSource, table: Any, context: ReadContext
) -> LoadedTable:
    """A scan heeds deletion vectors and column mapping, but its rows have no fixed order."""
    import pyarrow as pa

    reader = pa.RecordBatchReader.from_stream(table.scan())
    return evolve(load_stream(connection, reader, source.label, context), position=None)


def _is_plain(table: Any) -> bool:
    """Whether the rows are just those of its files, under the same names."""
    protocol = table.protocol()
    features = set(protocol.reader_features or ()) - {"timestampNtz"}
    return protocol.min_reader_version != 2 and not features


@contextmanager
def _read_as_delta(source: FileSource) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The library has no root for its errors.
        if isinstance(error, IncqlError) and has_known_cause(error):
            raise
        raise SourceError(
            f"{source.label} cannot be read as a Delta table", detail=str(error)
        ) from error


def load_delta(connection: Connection, source: FileSource, context: ReadContext) -> LoadedTable:
    deltalake = import_extra("deltalake", "delta", "reading Delta tables")
    with _read_as_delta(source):
        options = delta_options() if Location(source.path).is_s3 else None
        table = deltalake.DeltaTable(source.path, source.option("version"), options)
        by_file = os.path.isdir(source.path) and _is_plain(table)
        read = _load_delta_files if by_file else _load_delta_scan
        opened = read(connection, source, table, context)
    return evolve(opened, detected={"format": "delta", "version": table.version()})
