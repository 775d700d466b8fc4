"""Reading Parquet files on Spark."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from attrs import evolve

from incql.engines.spark.link import Link, translated_errors
from incql.engines.spark.native import open_frame
from incql.engines.spark.paths import STRICTLY, files_read, spark_path
from incql.ir.errors import EngineError, SourceError
from incql.ir.sources import FileSource
from incql.ir.tables import FILE_STRIDE, OpenTable, locate_in
from incql.sql.dialects.spark import SPARK
from incql.sql.render import to_sql

# The query lists the files, to give each its number.
_MAX_NUMBERED_FILES = 10_000
_LOCAL_PREFIX = "^file:/+"


def _position(uris: Sequence[str]) -> str:
    if len(uris) == 1:
        return "_metadata.row_index"
    listed = ", ".join(to_sql(SPARK.string(re.sub(_LOCAL_PREFIX, "", u)), SPARK) for u in uris)
    own = f"regexp_replace(_metadata.file_path, '{_LOCAL_PREFIX}', '')"
    number = f"coalesce(nullif(array_position(array({listed}), {own}), 0), raise_error({own}))"
    return f"({number} - 1) * {FILE_STRIDE} + _metadata.row_index"


def _opened(link: Link, frame: Any, source: FileSource, local: Sequence[str]) -> OpenTable:
    files = files_read(frame, local)
    if not 0 < len(files) <= _MAX_NUMBERED_FILES or "_metadata" in map(str.lower, frame.columns):
        return open_frame(link, frame, source.path)
    numbered = frame.selectExpr("*", _position(list(files)))
    names = tuple(files.values())
    return evolve(
        open_frame(link, numbered, source.path, ends_in_position=True),
        locate=locate_in(names),
        files=names if len(names) > 1 else (),
    )


def open_parquet(link: Link, source: FileSource, local: Sequence[str]) -> OpenTable:
    """`local` is empty for a path that only Spark can see."""
    try:
        with translated_errors():
            # Else one file's schema would stand for all.
            reader = link.spark.read.options(mergeSchema=len(local) != 1, **STRICTLY)
            frame = reader.parquet(*(map(spark_path, local) if local else [source.path]))
            return evolve(_opened(link, frame, source, local), detected={"format": "parquet"})
    except EngineError as error:
        raise SourceError(
            f"{source.path} cannot be read as Parquet", detail=error.detail
        ) from error
