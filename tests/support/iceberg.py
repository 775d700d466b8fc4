"""Real Iceberg tables in a SQLite catalogue, and the delete files that pyiceberg does not write."""

import re
import secrets

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestWriterV2,
)
from pyiceberg.schema import Schema
from pyiceberg.typedef import Record


def catalog_in(folder, **properties):
    settings = {"uri": f"sqlite:///{folder}/catalog.db", "warehouse": f"file://{folder}"}
    catalog = SqlCatalog("lake", **settings | properties)
    catalog.create_namespace("sales")
    return catalog


class _DeleteManifest(ManifestWriterV2):
    def content(self):
        return ManifestContent.DELETES

    def _with_partition(self, format_version):
        """The format has 32 bits for a field's id, where pyiceberg declares 64."""
        entry = super()._with_partition(format_version)
        spelled = re.sub(
            r'("element-id":136,"element":)"long"', r'\1"int"', entry.model_dump_json()
        )
        return Schema.model_validate_json(spelled)

    @property
    def _meta(self):
        return {**super()._meta, "content": "deletes"}


def commit_deletes(table, write, partition=(), **facts):
    """`write` is given the path of the new delete file."""
    path = f"{table.location()}/data/deletes-{secrets.token_hex(4)}".removeprefix("file://")
    write(path)
    size = len(table.io.new_input(path))
    file = DataFile.from_args(
        file_path=f"file://{path}", partition=Record(*partition), file_size_in_bytes=size, **facts
    )
    file.spec_id = table.spec().spec_id
    with table.transaction() as change, change.update_snapshot().fast_append() as commit:
        commit.new_manifest_writer = lambda spec: _DeleteManifest(
            spec, table.schema(), commit.new_manifest_output(), commit.snapshot_id, "deflate"
        )
        commit.append_data_file(file)


def _commit_rows(table, rows, partition=(), **facts):
    facts |= {"file_format": FileFormat.PARQUET, "record_count": len(rows)}
    commit_deletes(table, lambda path: pq.write_table(rows, path), partition, **facts)


def delete_by_value(table, partition=(), **columns):
    keys = table.schema().select(*columns)
    rows = pa.table(columns, schema=schema_to_pyarrow(keys))
    facts = {"content": DataFileContent.EQUALITY_DELETES, "equality_ids": sorted(keys.field_ids)}
    _commit_rows(table, rows, partition, **facts)


def delete_by_place(table, file, places):
    rows = pa.table({"file_path": [file] * len(places), "pos": places})
    _commit_rows(table, rows, content=DataFileContent.POSITION_DELETES)
