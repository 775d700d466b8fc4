"""The rows of an Iceberg snapshot, each with its place in its file.

pyiceberg reads one file by the table's schema. Its own scan would forget where a row was, and
refuse equality deletes, so both kinds of delete are applied here.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyiceberg.expressions import AlwaysTrue
from pyiceberg.io.pyarrow import ArrowScan, schema_to_pyarrow
from pyiceberg.manifest import DataFileContent, FileFormat
from pyiceberg.schema import Schema
from pyiceberg.table import FileScanTask
from pyiceberg.table.deletion_vector import deletion_vectors_from_puffin_file
from pyiceberg.table.puffin import PuffinFile

from incql.ir.errors import UnsupportedError
from incql.ir.file_sets import KnownFile
from incql.ir.tables import FILE_STRIDE
from incql.readers.iceberg.snapshots import Snapshot

_PLACE = "place"


def _sequence(entry: Any) -> int:
    return int(entry.sequence_number or 0)


def _stored(cells: Any) -> Any:
    is_extension = isinstance(cells.type, pa.BaseExtensionType)
    return cells.cast(cells.type.storage_type) if is_extension else cells


def _places_among(keys: pa.Table, deleted: pa.Table) -> Any:
    """Of the rows that equal a deleted one. Null equals null, so the join is on codes."""
    known = [_stored(cells).combine_chunks() for cells in deleted.columns]

    def coded(table: pa.Table) -> pa.Table:
        pairs = enumerate(zip(table.columns, known, strict=True))
        return pa.table({str(n): pc.index_in(_stored(own), all_) for n, (own, all_) in pairs})

    numbered = coded(keys).append_column(_PLACE, pa.arange(0, len(keys)))
    return numbered.join(coded(deleted), numbered.column_names[:-1], join_type="left semi")[_PLACE]


class SnapshotRows:
    def __init__(self, snapshot: Snapshot, label: str) -> None:
        self._snapshot, self._label = snapshot, label
        io, entries = snapshot.io, defaultdict(list)
        for manifest in snapshot.state.manifests(io) if snapshot.state else ():
            for entry in manifest.fetch_manifest_entry(io, discard_deleted=True):
                entries[entry.data_file.content].append(entry)
        self._data = sorted(
            entries[DataFileContent.DATA], key=lambda e: (_sequence(e), e.data_file.file_path)
        )
        self.files = tuple(each.data_file.file_path.removeprefix("file://") for each in self._data)
        # For each data file, the sequence number and the places of each delete.
        self._by_place: dict[str, list[tuple[int, Any]]] = defaultdict(list)
        self._deleting_files: dict[str, list[str]] = defaultdict(list)
        for entry in entries[DataFileContent.POSITION_DELETES]:
            for path, places in self._deleted_places(entry.data_file):
                self._by_place[path].append((_sequence(entry), places))
                self._deleting_files[path].append(entry.data_file.file_path)
        self._by_value = [
            (entry, self._read(entry.data_file, self._key_fields(entry.data_file)))
            for entry in entries[DataFileContent.EQUALITY_DELETES]
        ]

    def _refusal(self, what: str) -> UnsupportedError:
        return UnsupportedError(
            f"{self._label} has {what}, which cannot be read here",
            code="engine.unsupported",
            hint="check it with table() on Trino or Spark",
        )

    def _deleted_places(self, file: Any) -> Iterator[tuple[str, Any]]:
        with self._snapshot.io.new_input(file.file_path).open() as opened:
            if file.file_format == FileFormat.PUFFIN:
                for vector in deletion_vectors_from_puffin_file(PuffinFile(opened.read())):
                    yield vector.referenced_data_file, vector.to_vector().cast(pa.int64())
                return
            if file.file_format != FileFormat.PARQUET:
                raise self._refusal(f"deletes in {file.file_format.name} files")
            listed = pq.ParquetFile(opened).read(["file_path", "pos"])
        for group in listed.group_by("file_path").aggregate([("pos", "list")]).to_batches():
            for path, places in zip(group["file_path"], group["pos_list"], strict=True):
                yield path.as_py(), pa.chunked_array([places.values])

    def _key_fields(self, file: Any) -> list[Any]:
        """A delete holds even if the table has since dropped its columns."""
        schemas = (*self._snapshot.metadata.schemas, self._snapshot.schema)
        fields = {field.field_id: field for schema in schemas for field in schema.fields}
        if not fields.keys() >= set(file.equality_ids):
            raise self._refusal("deletes by the value of a nested field")
        return [fields[each] for each in sorted(file.equality_ids)]

    def _read(self, file: Any, fields: Sequence[Any]) -> pa.Table:
        if file.file_format not in (FileFormat.PARQUET, FileFormat.ORC):
            raise self._refusal(f"{file.file_format.name} files")
        scan = ArrowScan(self._snapshot.metadata, self._snapshot.io, Schema(*fields), AlwaysTrue())
        table: pa.Table = scan.to_table([FileScanTask(file)])
        return table.rename_columns(arrow_schema(fields).names).cast(arrow_schema(fields))

    def _holds_for(self, delete: Any, entry: Any) -> bool:
        """A delete by value reaches the older files of its partition, or of all if it has none."""
        ours, theirs = delete.data_file, entry.data_file
        is_global = self._snapshot.metadata.specs()[ours.spec_id].is_unpartitioned()
        is_beside = (ours.spec_id, ours.partition) == (theirs.spec_id, theirs.partition)
        return _sequence(delete) > _sequence(entry) and (is_global or is_beside)

    def _deleted(self, entry: Any) -> Any:
        file = entry.data_file
        found = [places for at, places in self._by_place[file.file_path] if at >= _sequence(entry)]
        alike = defaultdict(list)
        for delete, keys in self._by_value:
            if self._holds_for(delete, entry):
                alike[frozenset(delete.data_file.equality_ids)].append((delete, keys))
        for deletes in alike.values():
            own = self._read(file, self._key_fields(deletes[0][0].data_file))
            found.append(_places_among(own, pa.concat_tables(keys for _, keys in deletes)))
        return pa.chunked_array([part for each in found for part in each.chunks], pa.int64())

    def known_files(self) -> list[KnownFile]:
        """A file's rows change with the deletes that reach it, and with the table's schema."""

        def version(entry: Any) -> str:
            deletes = [
                *self._deleting_files[entry.data_file.file_path],
                *(d.data_file.file_path for d, _ in self._by_value if self._holds_for(d, entry)),
            ]
            added = entry.snapshot_id, _sequence(entry)
            return repr((self._snapshot.schema, added, sorted(deletes)))

        def size(label: str, entry: Any) -> int | None:
            """A local file is looked at, since its table's word does not keep it as it was."""
            return None if os.path.isfile(label) else entry.data_file.file_size_in_bytes

        return [
            KnownFile(label, version(entry), size(label, entry))
            for label, entry in zip(self.files, self._data, strict=True)
        ]

    def batches(self, fields: Sequence[Any], files: Iterable[int]) -> Iterator[pa.RecordBatch]:
        """The live rows, a file at a time: their positions, then those fields."""
        for index in files:
            entry = self._data[index]
            file = entry.data_file
            places = pa.arange(0, file.record_count)
            cells = self._read(file, fields).columns if fields else []
            positions = pc.add(places, index * FILE_STRIDE)
            table = pa.Table.from_arrays([positions, *cells], schema=with_position(fields))
            if len(deleted := self._deleted(entry)):
                table = table.filter(pc.invert(pc.is_in(places, deleted.combine_chunks())))
            yield from table.to_batches()


def arrow_schema(fields: Sequence[Any]) -> pa.Schema:
    """With names of our own, since the engine's ignore case."""
    converted = (schema_to_pyarrow(each.field_type, include_field_ids=False) for each in fields)
    return pa.schema([(f"c{place}", of) for place, of in enumerate(converted)])


def with_position(fields: Sequence[Any]) -> pa.Schema:
    return arrow_schema(fields).insert(0, pa.field("position", pa.int64()))
