"""Reading Parquet files on Spark."""

from __future__ import annotations

from functools import partial
from typing import Any

from attrs import evolve

from incql.engines.protocol import ReadContext
from incql.engines.spark.link import Link, translated_errors
from incql.engines.spark.native import POSITION, load_frame
from incql.engines.spark.paths import (
    MAX_NUMBERED_FILES,
    ON_DUCKDB,
    SparkFiles,
    file_position,
    refusal,
)
from incql.ir.errors import EngineError, SourceError
from incql.ir.relations import Table
from incql.ir.tables import Description, FileColumn, LoadedTable, locate_in
from incql.readers.files import hive_partitions, unstored_partitions
from incql.readers.formats import LocalFile
from incql.readers.schemas import schemas_of, with_missing_columns


def _opened(link: Link, frame: Any, files: SparkFiles) -> LoadedTable:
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


def _with_footers(table: LoadedTable, files: SparkFiles) -> LoadedTable:
    """With the columns that each file has. Spark has refused files whose types differ."""
    from incql.readers.parquet.files import names_and_index

    paths = files.local
    found = [names_and_index(LocalFile(path, path)) for path in paths]
    for path, (names, _) in zip(paths, found, strict=True):
        own = unstored_partitions(files.source, path, names)
        if files.source.option("hive_partitioning") and own != hive_partitions(path):
            # Spark would take the folder's name for the column's values.
            raise refusal(f"{path}, which stores a column that is named like its folder", ON_DUCKDB)
    unnamed = set().union(*(index.unnamed for _, index in found))
    spelled = {column.name.lower(): column.name for column in table.columns}
    stored = {name.lower() for names, _ in found for name in names}
    partitions = [name for name in spelled if name not in stored]
    schemas = schemas_of(
        (path, tuple(FileColumn(spelled.get(name.lower(), name)) for name in (*names, *partitions)))
        for path, (names, _) in zip(paths, found, strict=True)
    )
    columns = tuple(evolve(each, is_hidden=each.name in unnamed) for each in table.columns)
    return evolve(table, columns=columns, schemas=schemas if paths[1:] else ())


def describe_parquet(link: Link, files: SparkFiles, _: ReadContext) -> Description:
    try:
        with translated_errors():
            # Else one file's schema would stand for all.
            frame = files.load(link, "parquet", mergeSchema=len(files.local) != 1)
            table = evolve(_opened(link, frame, files), detected={"format": "parquet"})
    except EngineError as error:
        raise SourceError(
            f"{files.source.label} cannot be read as Parquet", detail=error.detail
        ) from error
    table = _with_footers(table, files) if files.local else table
    return evolve(Description.of(table), loader=partial(with_missing_columns, table))
