"""Reading the sources that arrive as Arrow: IPC files and Delta tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from attrs import evolve

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.handed import open_arrow, open_stream
from incql.engines.duckdb.native import SCAN_POSITION
from incql.engines.protocol import Opening
from incql.ir.build import call
from incql.ir.errors import EngineError, IncqlError, SourceError
from incql.ir.extras import import_extra
from incql.ir.sources import FileSource
from incql.ir.tables import FILE_STRIDE, OpenTable, locate_in
from incql.sources.formats import LocalFile, first_bytes

_SHIFT = "incql_shift"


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


def open_ipc(connection: Connection, source: FileSource, files: Sequence[LocalFile]) -> OpenTable:
    import pyarrow as pa

    tables, labels = [_read_ipc(file) for file in files], tuple(file.label for file in files)
    found: dict[str, Any] = {"locate": locate_in(labels), "detected": {"format": "arrow"}}
    if len(tables) == 1:
        return evolve(open_arrow(connection, tables[0], source.label), **found)
    shifted, rows = [], 0
    for index, table in enumerate(tables):
        shift = pa.repeat(pa.scalar(index * FILE_STRIDE - rows, pa.int64()), table.num_rows)
        shifted.append(table.add_column(0, _SHIFT, shift))
        rows += table.num_rows
    try:
        united = pa.concat_tables(shifted, promote_options="permissive")
    except pa.ArrowException as error:
        raise SourceError(
            f"the files of {source.label} disagree on the type of a column", detail=str(error)
        ) from error
    opened = open_arrow(connection, united, source.label)
    shift, *columns = opened.columns
    position = call("add", SCAN_POSITION, shift.value)
    return evolve(opened, columns=tuple(columns), position=position, files=labels, **found)


def open_delta(connection: Connection, source: FileSource, opening: Opening) -> OpenTable:
    import pyarrow as pa

    deltalake = import_extra("deltalake", "delta", "reading Delta tables")
    try:
        table = deltalake.DeltaTable(source.path, version=source.option("version"))
        # Unlike a dataset of its files, a scan heeds deletion vectors and column mapping.
        reader = pa.RecordBatchReader.from_stream(table.scan())
        opened = open_stream(connection, reader, source.label, opening)
    except Exception as error:  # The library has no root for its errors.
        if isinstance(error, IncqlError) and error.code != EngineError.code:
            raise
        raise SourceError(
            f"{source.label} cannot be read as a Delta table", detail=str(error)
        ) from error
    # A scan gives the rows in no fixed order, so none has a number.
    return evolve(opened, position=None, detected={"format": "delta", "version": table.version()})
