"""The columns of local files, from their headers and footers alone.

Each file gets a small copy, with its schema or its first rows, for the usual reader to read.
"""

from __future__ import annotations

import json
import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePath
from typing import Any

from attrs import evolve

from incql.editor.folders import is_too_large
from incql.engines.protocol import Rows
from incql.frame.lazy import LazyFrame
from incql.ir.errors import IncqlError, PlanError, reworded
from incql.ir.extras import import_extra
from incql.ir.limits import ROOM_FOR_NESTING
from incql.ir.relations import Relation, Scan
from incql.ir.sources import FileSource, Source
from incql.ir.tables import LoadedTable
from incql.readers.decoding import encoding_of
from incql.readers.files import files_of, iceberg_versions, is_delta_table
from incql.readers.formats import LocalFile, detect_format, reading, unpacked_start
from incql.readers.stamps import Stamp, is_local, stamp_of
from incql.runtime.options import Options
from incql.runtime.run import Run, Runner
from incql.runtime.sites import OpenSites
from incql.runtime.stages import relation_of

HEAD_BYTES = 256 * 1024
# Of a folder or glob with more, the first and the last ones stand for all.
_MOST_FILES = 8
# Looking for changed files may take this share of the time, which matters for a large folder.
_SHARE_FOR_STAMPS, _QUICK_SECONDS = 0.02, 0.005
_BETWEEN_RECORDS = re.compile(r"[\s,]*")
Table = LoadedTable | IncqlError


def _not_read(source: Source) -> PlanError:
    return PlanError(f"{source.label} is read only by a run", code="relation.unknown")


def _whole_records(text: str) -> str:
    """Those that the start of a JSON array or of a row of objects has, as JSON Lines."""
    decoder, records = json.JSONDecoder(), []
    at = opened.end() if (opened := re.match(r"\s*\[", text)) else 0
    with suppress(ValueError, RecursionError):
        while between := _BETWEEN_RECORDS.match(text, at):
            at = decoder.raw_decode(text, between.end())[1]
            records.append(re.sub(r"[\r\n]", " ", text[between.end() : at]))
    return "\n".join(records)


def _write_schema(file: str, file_format: str, copy: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if file_format == "parquet":
        pq.write_table(pq.read_schema(file).empty_table(), copy)
        return
    with open(file, "rb") as stream:
        opener = pa.ipc.open_file if stream.read(6) == b"ARROW1" else pa.ipc.open_stream
        stream.seek(0)
        pa.ipc.new_file(str(copy), opener(stream).schema).close()


def _write_head(source: FileSource, file: str, copy: Path) -> bool:
    """Whether rows of text were left out, which could have told other types."""
    copy.parent.mkdir(parents=True)
    head = unpacked_start(LocalFile(file, file), HEAD_BYTES + 1)
    copy.write_bytes(head)
    file_format = detect_format(LocalFile(file, str(copy)), source.format)
    if file_format == "duckdb":
        raise _not_read(source)
    if len(head) <= HEAD_BYTES:
        return False
    if file_format in ("parquet", "arrow"):
        _write_schema(file, file_format, copy)
        return False
    if file_format == "excel" or source.option("records"):
        raise _not_read(source)
    encoding = source.option("encoding") or encoding_of([head[: head.rfind(b"\n") + 1] or head])
    text = head.decode(encoding, "ignore").removeprefix("\ufeff")
    last_line = max(text.rfind("\n"), text.rfind("\r"))
    kept = _whole_records(text) if file_format == "json" else text[: last_line + 1]
    if file_format == "csv" and kept.count(quote := source.option("quote") or '"') % 2:
        # The cut fell within a cell of several lines.
        kept = kept[: kept.rfind("\n", 0, kept.rfind(quote)) + 1]
    copy.write_bytes(kept.encode(encoding, "ignore"))
    return True


def _delta_copy(source: FileSource, copy: Path) -> FileSource:
    import pyarrow as pa
    import pyarrow.parquet as pq

    deltalake = import_extra("deltalake", "delta", "reading Delta tables")
    schema = deltalake.DeltaTable(source.path, source.option("version")).schema()
    pq.write_table(pa.schema(schema.to_arrow()).empty_table(), copy)
    return FileSource(str(copy), "parquet")


class Headers(dict[Source, Table]):
    """The `tables` of a run that claim to have every source, so that the run opens none."""

    def __init__(self) -> None:
        # Those of which only some rows or files were seen.
        self.partial: set[Source] = set()
        # And of those, the ones whose other rows or files may have more columns.
        self.may_be_wider: set[Source] = set()
        # It grows whenever a file has changed.
        self.version = 0
        self._reader, self._planner = Runner(Options(threads=1)), Runner(Options(threads=1))
        self._stamps: dict[Source, Stamp] = {}
        self._next_look = 0.0

    def __contains__(self, _: object) -> bool:
        return True

    def __missing__(self, source: Source) -> Table:
        if not (isinstance(source, FileSource) and is_local(source)):
            return _not_read(source)
        if is_too_large(source.path) and not is_delta_table(source.path):
            return _not_read(source)
        self._stamps[source] = stamp_of(source)
        try:
            files = [source.path] if is_delta_table(source.path) else self._files(source)
        except IncqlError as error:
            return error
        with tempfile.TemporaryDirectory(prefix="incql-") as folder:
            return self._read(source, files, Path(folder))

    def _files(self, source: FileSource) -> list[str]:
        if source.format in ("iceberg", "delta") or iceberg_versions(source.path):
            raise _not_read(source)
        files = files_of(source)
        if len(files) > _MOST_FILES:
            self.partial.add(source)
            self.may_be_wider.add(source)
            files[_MOST_FILES // 2 : -_MOST_FILES // 2] = []
        # To read a pipe would take its bytes away.
        if not all(map(os.path.isfile, files)):
            raise _not_read(source)
        return files

    def _copied(self, source: FileSource, files: list[str], folder: Path) -> FileSource:
        if is_delta_table(source.path):
            return _delta_copy(source, folder / "schema.parquet")
        options, copy = dict(source.options), folder
        for index, file in enumerate(files):
            partitions = (part for part in PurePath(file).parts[:-1] if "=" in part)
            copy = folder.joinpath(str(index), *partitions, PurePath(file).name)
            with reading(file):
                if _write_head(source, file, copy):
                    self.partial.add(source)
                    options.pop("skip_footer", None)
        path = copy if len(files) == 1 else folder / "**" / "*"
        return evolve(source, path=str(path), options=tuple(options.items()))

    def _read(self, source: FileSource, files: list[str], folder: Path) -> Table:
        try:
            copy = self._copied(source, files, folder)
            with self._reader.run() as run:
                relation_of(run, LazyFrame(Scan(copy)))
                table = run.tables[copy]
            assert isinstance(table, LoadedTable)
            if source in self.partial and table.detected.get("format") == "json":
                self.may_be_wider.add(source)
            return table
        except IncqlError as error:
            # The fault may be that of the cut.
            if source in self.partial or is_delta_table(source.path):
                return _not_read(source)
            copies = re.compile(re.escape(str(folder)) + r"[/\\](?:\d+[/\\]|\*\*[/\\]\*)")
            return reworded(error, lambda text: copies.sub("", text))
        except Exception:  # Arrow and Delta have their own, which a run will put in words.
            return _not_read(source)

    def forget_changed(self, *, at_once: bool = False) -> None:
        if (started := time.monotonic()) < self._next_look and not at_once:
            return
        for source, stamp in list(self._stamps.items()):
            if stamp_of(stamp.source) != stamp:
                del self._stamps[source]
                self.pop(source, None)
                self.partial.discard(source)
                self.may_be_wider.discard(source)
                self.version += 1
        if (taken := time.monotonic() - started) > _QUICK_SECONDS:
            self._next_look = started + taken / _SHARE_FOR_STAMPS

    @contextmanager
    def planning(self, **options: Any) -> Iterator[Run]:
        with OpenSites(self._planner.sites) as opened, ROOM_FOR_NESTING:
            run = _PlanningRun(opened, evolve(self._planner.options, **options), lambda _: None)
            run.tables = self
            yield run

    def close(self) -> None:
        self._reader.close()
        self._planner.close()


class _PlanningRun(Run):
    def fetch(self, plan: Relation) -> Rows:
        """The tables have columns alone, so a look for a row finds none."""
        return []
