"""Choosing the reader for a source."""

from __future__ import annotations

import os
import shutil
import stat
import sys
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import cache, partial
from typing import Any

from attrs import evolve

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.parquet import describe_parquet
from incql.engines.protocol import ReadContext
from incql.ir.diagnostics import ExecutionDiagnostic, warning
from incql.ir.errors import SourceError
from incql.ir.file_sets import KnownFile, Memory
from incql.ir.locations import STANDARD_INPUT, Location
from incql.ir.sources import FileSource, IcebergTable, InMemoryTable, Source
from incql.ir.tables import Description, LoadedTable
from incql.readers.files import (
    StoredPartitionError,
    files_of,
    iceberg_versions,
    is_delta_table,
    names_in,
    not_plain_files,
    passed_over,
)
from incql.readers.formats import CHUNK_BYTES, LocalFile, detect_format, reading, unpacked
from incql.readers.options import FORMAT_NAMES, refuse_unused_options

# In a smaller one, testing rows as they are read saves less than its preparation costs.
LARGE_FILE_BYTES = 12_000_000


def _drained(connection: Connection, path: str) -> LocalFile:
    """A pipe gives its bytes once, so they are kept for as long as the session."""
    is_input = path == STANDARD_INPUT
    label = "<stdin>" if is_input else path
    if path not in connection.drained:
        if is_input and (sys.stdin is None or sys.stdin.isatty()):
            raise SourceError("`-` reads standard input, but nothing is piped into it")
        copy = connection.folder / f"pipe_{len(connection.drained)}"
        with (
            reading(label),
            nullcontext(sys.stdin.buffer) if is_input else open(path, "rb") as pipe,
            open(copy, "wb") as target,
        ):
            shutil.copyfileobj(pipe, target, CHUNK_BYTES)
        connection.drained[path] = str(copy)
    return LocalFile(label, connection.drained[path])


def _as_local(labels: Sequence[str]) -> list[LocalFile]:
    return [LocalFile(label, label) for label in labels]


def _listed(
    connection: Connection, source: FileSource, notes: list[ExecutionDiagnostic]
) -> tuple[list[str], Callable[[Sequence[str]], list[LocalFile]]] | None:
    """The files' names, and the way to a local file for each. It adds to `notes`.

    None for a Delta table, whose log says which files count.
    """
    if source.format == "delta":
        return None
    if source.path == STANDARD_INPUT:
        return [source.path], lambda _: [_drained(connection, source.path)]
    if Location(source.path).is_s3:
        from incql.readers.s3 import Bucket

        if (bucket := Bucket(source)).is_delta():
            return None
        urls = bucket.listed()
        notes += bucket.notes
        return urls, partial(bucket.fetched, scratch=connection.scratch_path)
    if is_delta_table(source.path):
        return None
    files = files_of(source)
    if os.path.isdir(source.path):
        with reading(source.path):
            notes += passed_over(names_in(source.path), source)
    if os.path.isfile(files[0]):
        return files, _as_local
    with reading(files[0]):
        if not stat.S_ISFIFO(os.stat(files[0]).st_mode):
            raise SourceError(f"{files[0]} is no file, folder or pipe")
    return files[:1], lambda _: [_drained(connection, files[0])]


class _Unpacked(Sequence[LocalFile]):
    """Each file is unpacked when it is first taken."""

    def __init__(self, connection: Connection, files: Sequence[LocalFile]) -> None:
        self.packed = files
        self._unpacked = cache(partial(unpacked, scratch=connection.scratch_path))

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, place: Any) -> Any:
        taken = self.packed[place]
        return (
            list(map(self._unpacked, taken)) if isinstance(place, slice) else self._unpacked(taken)
        )


def _one_format(source: FileSource, files: _Unpacked, memory: Memory | None) -> str:
    examples = {}
    for place, file in enumerate(files.packed):
        found = memory and memory.recalled(place, "format")
        examples[found := found or detect_format(files[place], source.format)] = file.label
        if memory:
            memory.keep(place, "format", found)
    if len(examples) > 1:
        listed = " and ".join(f"{label} is {FORMAT_NAMES[of]}" for of, label in examples.items())
        raise SourceError(
            f"the files of {source.label} differ in format: {listed}", code="source.ambiguous"
        )
    return next(iter(examples))


# Each reader is imported when it is needed, so that a run starts fast.
def _describe_delta(
    connection: Connection, source: FileSource, context: ReadContext
) -> Description:
    from incql.engines.duckdb.arrow_sources import load_delta

    if source.format not in (None, "delta"):
        raise not_plain_files(source, "delta")
    refuse_unused_options(source, "delta")
    return Description.of(load_delta(connection, source, context))


def _describe_iceberg(
    connection: Connection, source: FileSource | IcebergTable, context: ReadContext
) -> Description:
    from incql.engines.duckdb.iceberg import describe_iceberg

    if isinstance(source, FileSource):
        refuse_unused_options(source, "iceberg")
    return describe_iceberg(connection, source, context)


def _describe_as(
    file_format: str,
    connection: Connection,
    source: FileSource,
    files: Sequence[LocalFile],
    context: ReadContext,
) -> Description:
    if file_format == "parquet":
        return describe_parquet(connection, source, files, context.memory)
    if file_format == "duckdb":
        from incql.engines.duckdb.databases import load_database

        if len(files) > 1:
            raise SourceError(f"{source.label} names several databases; give one")
        return Description.of(load_database(connection, source, files[0]))
    if file_format == "arrow":
        from incql.engines.duckdb.arrow_sources import describe_ipc

        return describe_ipc(connection, source, files, context.memory)
    if context.memory and not context.memory.keeps_values:
        # Text is typed by examples of its cells.
        context = evolve(context, memory=None)
    if file_format == "json":
        from incql.engines.duckdb.json_files import describe_json

        return describe_json(connection, source, files, context)
    from incql.engines.duckdb.delimited import describe_delimited, describe_workbooks

    read = describe_workbooks if file_format == "excel" else describe_delimited
    return read(connection, source, files, context)


def describe_source(connection: Connection, source: Source, context: ReadContext) -> Description:
    if isinstance(source, InMemoryTable):
        from incql.engines.duckdb.in_memory import load_in_memory

        return Description.of(load_in_memory(connection, source, context))
    assert isinstance(source, FileSource | IcebergTable)
    if (
        isinstance(source, IcebergTable)
        or source.format == "iceberg"
        or (source.format is None and iceberg_versions(source.path))
    ):
        return _describe_iceberg(connection, source, context)
    notes: list[ExecutionDiagnostic] = []
    if (listed := _listed(connection, source, notes)) is None:
        return _describe_delta(connection, source, context)
    labels, local_files = listed
    if local_files is not _as_local:
        # Neither a pipe nor an object on S3 has a stamp that a rewrite is sure to change.
        context = evolve(context, memory=None)

    def describe(chosen: Sequence[str], typed: FileSource) -> Description:
        files = _Unpacked(connection, local_files(chosen))
        if context.memory is not None:
            context.memory.use(
                list(map(KnownFile, chosen)), is_every_file=len(chosen) == len(labels)
            )
        file_format = _one_format(source, files, context.memory)
        refuse_unused_options(source, file_format)
        described = _describe_as(file_format, connection, typed, files, context)
        if described.drafter and os.path.getsize(files[0].path) < LARGE_FILE_BYTES:
            described = evolve(described, drafter=None)
        return described.then(lambda table: _with_notes(table, notes))

    if context.choose_rows and source.option("hive_partitioning"):
        from incql.engines.duckdb.partitions import chosen_files

        with suppress(StoredPartitionError):
            return describe(*chosen_files(connection, source, labels, context))
    return describe(labels, source)


def _with_notes(table: LoadedTable, notes: Sequence[ExecutionDiagnostic]) -> LoadedTable:
    if table.bad_lines is not None:
        # Every result that rests on the table says so, not only the observation that lists them.
        bad_lines, _ = table.bad_lines
        first = bad_lines.first[0]
        said = (
            f"{bad_lines.count:,} of the lines cannot be read as rows, and are left out; "
            f"the first is {first.file}:{first.line}"
        )
        notes = [*notes, warning("source.bad_lines", said)]
    return evolve(table, diagnostics=(*notes, *table.diagnostics))
