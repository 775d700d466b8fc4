"""Reading the sources that arrive as Arrow: IPC files and Delta tables."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from attrs import evolve

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.in_memory import load_arrow, load_stream
from incql.engines.duckdb.uniting import Part, united
from incql.engines.protocol import ReadContext
from incql.ir.build import call
from incql.ir.errors import EngineError, IncqlError, SourceError
from incql.ir.extras import import_extra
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


def _read_ipc(file: LocalFile) -> Any:
    import pyarrow as pa

    read = pa.ipc.open_file if first_bytes(file).startswith(b"ARROW1") else pa.ipc.open_stream
    try:
        table = read(pa.memory_map(file.path)).read_all()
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
) -> Part:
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
    return Part(labels, loaded.node.sql, tuple(columns), render_expression(position.value, DUCKDB))


def describe_ipc(
    connection: Connection, source: FileSource, files: Sequence[LocalFile]
) -> Description:
    tables, labels = [_with_index(_read_ipc(file)) for file in files], tuple(f.label for f in files)
    if len(tables) == 1:
        table = evolve(_loaded(connection, *tables[0], source.label), locate=locate_in(labels))
    else:
        alike: dict[tuple[Any, PandasIndex], dict[int, tuple[str, Any]]] = {}
        for place, (rows, index) in enumerate(tables):
            key = tuple(rows.schema), evolve(index, range=None)
            alike.setdefault(key, {})[place] = labels[place], rows
        parts = [_part(connection, source, some, index) for (_, index), some in alike.items()]
        table = united(connection, parts, labels, source.label)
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

    def batches() -> Iterator[Any]:
        rows = 0
        for index, fragment in enumerate(fragments):
            rows_before = rows
            for batch in fragment.to_batches(schema=dataset.schema):
                yield _shifted(batch, index, rows_before)
                rows += batch.num_rows

    schema = dataset.schema.insert(0, pa.field(_SHIFT, pa.int64()))
    reader = pa.RecordBatchReader.from_batches(schema, batches())
    labels = tuple(os.path.join(source.path, fragment.path) for fragment in fragments)
    return _in_files(load_stream(connection, reader, source.label, context), labels)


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


def load_delta(connection: Connection, source: FileSource, context: ReadContext) -> LoadedTable:
    deltalake = import_extra("deltalake", "delta", "reading Delta tables")
    try:
        options = delta_options() if Location(source.path).is_s3 else None
        table = deltalake.DeltaTable(source.path, source.option("version"), options)
        by_file = os.path.isdir(source.path) and _is_plain(table)
        read = _load_delta_files if by_file else _load_delta_scan
        opened = read(connection, source, table, context)
    except Exception as error:  # The library has no root for its errors.
        if isinstance(error, IncqlError) and error.code != EngineError.code:
            raise
        raise SourceError(
            f"{source.label} cannot be read as a Delta table", detail=str(error)
        ) from error
    return evolve(opened, detected={"format": "delta", "version": table.version()})
