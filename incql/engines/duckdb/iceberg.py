"""Reading the needed columns of an Iceberg table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
from attrs import evolve

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.in_memory import load_arrow, load_stream
from incql.engines.duckdb.subsets import by_files, table_of
from incql.engines.protocol import ReadContext
from incql.ir.build import NULL
from incql.ir.errors import EngineError, IncqlError
from incql.ir.extras import import_extra
from incql.ir.sources import FileSource, IcebergTable
from incql.ir.tables import Description, LoadedTable, Wanted, locate_in


def describe_iceberg(
    connection: Connection, source: FileSource | IcebergTable, context: ReadContext
) -> Description:
    import_extra("pyiceberg", "iceberg", "reading Iceberg tables")
    from incql.readers.iceberg.rows import SnapshotRows, arrow_schema, with_position
    from incql.readers.iceberg.snapshots import reading_iceberg, snapshot_of

    label, snapshot = source.label, snapshot_of(source)
    fields = snapshot.schema.fields
    key = tuple(f.name for f in fields if f.field_id in snapshot.schema.identifier_field_ids)
    with reading_iceberg(label):
        rows = SnapshotRows(snapshot, label)
        empty = load_arrow(connection, arrow_schema(fields).empty_table(), label)
    unread = {
        field.name: evolve(column, name=field.name, value=NULL)
        for field, column in zip(fields, empty.columns, strict=True)
    }

    def streamed(chosen: Sequence[Any], files: Iterable[int]) -> LoadedTable:
        faults: list[IncqlError] = []

        def batches() -> Iterator[pa.RecordBatch]:
            try:
                with reading_iceberg(label):
                    yield from rows.batches(chosen, files)
            except IncqlError as error:
                faults.append(error)
                raise

        reader = pa.RecordBatchReader.from_batches(with_position(chosen), batches())
        try:
            return load_stream(connection, reader, label, context)
        except EngineError as error:
            # The engine keeps only the words of an error that its input raised.
            raise (faults or [error])[0] from None

    def load(wanted: Wanted) -> LoadedTable:
        chosen = [field for field in fields if field.name in wanted or field.name in key]
        memory = context.memory
        table = streamed(chosen, () if memory else range(len(rows.files)))
        position, *columns = table.columns
        read = {f.name: evolve(c, name=f.name) for f, c in zip(chosen, columns, strict=True)}
        # As text, since most readers of JSON would round it.
        version = snapshot.state and str(snapshot.state.snapshot_id)
        table = evolve(
            table,
            columns=tuple((unread | read).values()),
            position=position.value,
            locate=locate_in(rows.files),
            files=rows.files if rows.files[1:] else (),
            key=key,
            diagnostics=snapshot.notes,
            detected={"format": "iceberg", "snapshot": version},
        )
        if memory is not None:
            memory.use(rows.known_files())
        return by_files(
            connection, table, memory, len(rows.files), lambda f: table_of(streamed(chosen, f))
        )

    return Description({name: column.type for name, column in unread.items()}, load)
