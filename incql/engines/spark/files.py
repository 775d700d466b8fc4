"""Choosing the reader for files that Spark reads itself."""

from __future__ import annotations

import os
import re

from incql.engines.protocol import ReadContext
from incql.engines.spark.delimited import describe_delimited
from incql.engines.spark.json_lines import describe_json_lines
from incql.engines.spark.link import Link, translated_errors
from incql.engines.spark.parquet import describe_parquet
from incql.engines.spark.paths import ON_DUCKDB, SparkFiles, is_packed, refusal
from incql.ir.errors import EngineError, SourceError
from incql.ir.locations import STANDARD_INPUT
from incql.ir.sources import FileSource
from incql.ir.tables import Description
from incql.readers.files import DELTA_LOG, files_of, iceberg_versions, is_delta_table
from incql.readers.formats import LocalFile, detect_format, named_format
from incql.readers.options import FORMAT_NAMES, READER_OPTIONS, CellOptions, refuse_unused_options

_READERS = {"parquet": describe_parquet, "csv": describe_delimited, "json": describe_json_lines}
# An option that is not listed here is refused, so that a new one cannot be overlooked.
_AS_TEXT = ("encoding", *CellOptions.__annotations__)
HONOURED_OPTIONS = {
    "parquet": ("hive_partitioning",),
    "csv": (*_AS_TEXT, "delimiter", "quote", "header", "skip_rows"),
    "json": _AS_TEXT,
}
_HAND_IT_IN = "read it with Spark's own reader, and hand in the DataFrame"


def _listed(link: Link, path: str) -> list[str] | None:
    """None if Spark finds no such path."""
    try:
        with translated_errors():
            reader = link.spark.read.format("binaryFile").option("recursiveFileLookup", True)
            return sorted(reader.load(path).inputFiles())
    except EngineError as error:
        if "PATH_NOT_FOUND" in str(error.detail):
            return None
        raise SourceError(f"Spark cannot list {path}", detail=error.detail) from error


def _remote_format(link: Link, source: FileSource) -> str:
    listed = _listed(link, source.path)
    if not listed:
        raise SourceError(f"Spark finds no file at {source.path}", code="source.not_found")
    if _listed(link, f"{source.path.rstrip('/')}/{DELTA_LOG}") is not None:
        return "delta"
    found = {source.format or named_format(uri) for uri in listed}
    if len(found) > 1 or (file_format := found.pop()) is None:
        raise SourceError(
            f"the names at {source.path} do not tell one format; "
            "use read_parquet(), read_csv() or read_json()",
            code="source.ambiguous",
        )
    return file_format


def _local_format(source: FileSource, first: str) -> str:
    if is_packed(first):
        return source.format or named_format(first) or "csv"
    return detect_format(LocalFile(first, first), source.format)


def describe_files(link: Link, source: FileSource, context: ReadContext) -> Description:
    path = source.path
    has_scheme = re.match(r"[a-z][a-z0-9+.-]+:/", path) is not None
    local: list[str] = []
    if path == STANDARD_INPUT:
        raise refusal("standard input", "save it where the cluster can read it")
    if source.format == "delta" or is_delta_table(path):
        file_format = "delta"
    elif source.format == "iceberg" or iceberg_versions(path):
        file_format = "iceberg"
    elif has_scheme or (link.is_remote and not os.path.exists(path)):
        file_format = _remote_format(link, source)
    else:
        local = files_of(source)
        file_format = _local_format(source, local[0])
    if file_format not in _READERS:
        raise refusal(f"{source.label}, which is {FORMAT_NAMES[file_format]}", _HAND_IT_IN)
    refuse_unused_options(source, file_format)
    for name, value in source.options:
        if name not in HONOURED_OPTIONS[file_format] and value != READER_OPTIONS[name].neutral:
            raise refusal(f"{source.label} with `{name}`", ON_DUCKDB)
    return _READERS[file_format](link, SparkFiles(source, tuple(local)), context)
