"""Files that Spark reads itself."""

from __future__ import annotations

from incql.engines.protocol import Opening
from incql.engines.spark.link import Link
from incql.engines.spark.parquet import open_parquet
from incql.ir.sources import FileSource
from incql.ir.tables import OpenTable
from incql.sources.files import files_of, format_of


def open_files(link: Link, source: FileSource, opening: Opening) -> OpenTable:
    files = files_of(source)
    assert format_of(source, files[0]) == "parquet"
    return open_parquet(link, source, files)
