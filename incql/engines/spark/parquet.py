"""Reading Parquet files on Spark."""

from __future__ import annotations

from typing import Any

from attrs import evolve

from incql.engines.protocol import ReadContext
from incql.engines.spark.link import Link, translated_errors
from incql.engines.spark.native import POSITION, load_frame
from incql.engines.spark.paths import MAX_NUMBERED_FILES, Files, file_position
from incql.ir.errors import EngineError, SourceError
from incql.ir.relations import Table
from incql.ir.tables import Description, LoadedTable, locate_in


def _opened(link: Link, frame: Any, files: Files) -> LoadedTable:
    named, label = files.named(frame), files.source.label
    if not 0 < len(named) <= MAX_NUMBERED_FILES or "_metadata" in map(str.lower, frame.columns):
        return load_frame(link, frame, label)
    numbered = frame.selectExpr("*", f"{file_position(list(named))} + _metadata.row_index")
    names = tuple(named.values())
    table = load_frame(link, numbered, label, ends_in_position=True)
    assert isinstance(table.node, Table)
    return evolve(
        table,
        # Spark scans the largest file first.
        node=evolve(table.node, sorted_by=POSITION.name if len(names) > 1 else None),
        locate=locate_in(names),
        files=names if len(names) > 1 else (),
    )


def describe_parquet(link: Link, files: Files, _: ReadContext) -> Description:
    try:
        with translated_errors():
            # Else one file's schema would stand for all.
            frame = files.load(link, "parquet", mergeSchema=len(files.local) != 1)
            return Description.of(
                evolve(_opened(link, frame, files), detected={"format": "parquet"})
            )
    except EngineError as error:
        raise SourceError(
            f"{files.source.label} cannot be read as Parquet", detail=error.detail
        ) from error
