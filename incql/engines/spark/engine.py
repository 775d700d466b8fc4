"""Spark behind the engine protocol."""

from __future__ import annotations

import os
import secrets
import shutil
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from incql.engines.belonging import SPARK_NAME, foreign_source, owner_of, refuse_foreign
from incql.engines.protocol import Opening, Rows
from incql.engines.spark.files import open_files
from incql.engines.spark.link import Link, translated_errors
from incql.engines.spark.native import open_frame
from incql.ir.catalog import CatalogTable
from incql.ir.errors import EngineError, SourceError
from incql.ir.sources import FileSource, HandedTable, Source
from incql.ir.tables import OpenTable
from incql.sql.dialects.spark import SPARK

if TYPE_CHECKING:
    import pyarrow as pa

_TIMES = {
    "timestampFormat": "yyyy-MM-dd HH:mm:ss.SSSSSSX",
    "timestampNTZFormat": "yyyy-MM-dd HH:mm:ss.SSSSSS",
}
# By default Spark trims cells, escapes with a backslash, and drops nulls and microseconds.
_WRITING: dict[str, dict[str, Any]] = {
    "csv": {
        "header": True,
        "escape": '"',
        "ignoreLeadingWhiteSpace": False,
        "ignoreTrailingWhiteSpace": False,
        **_TIMES,
    },
    "json": {"ignoreNullFields": False, **_TIMES},
    "parquet": {},
}


class SparkEngine:
    name = "spark"
    dialect = SPARK

    def __init__(self, spark: Any, *, is_ours: bool) -> None:
        self._link = Link(spark)
        self._is_ours = is_ours

    def run_scope(self) -> AbstractContextManager[None]:
        return self._link.run_scope()

    def open(self, source: Source, opening: Opening) -> OpenTable:
        refuse_foreign(source, SPARK_NAME)
        if isinstance(source, FileSource):
            return open_files(self._link, source, opening)
        if isinstance(source, CatalogTable):
            return self._open_table(source)
        if not isinstance(source, HandedTable) or owner_of(source) is None:
            raise foreign_source(source, SPARK_NAME, "spark.createDataFrame() copies a table there")
        if source.table.isStreaming:
            raise SourceError(f"{source.label} is a stream; check each batch in foreachBatch")
        # The user's own plan is read under the user's settings.
        with translated_errors():
            return open_frame(self._link, source.table, source.label)

    def _open_table(self, source: CatalogTable) -> OpenTable:
        name = ".".join(f"`{part.replace('`', '``')}`" for part in source.parts)
        try:
            with translated_errors():
                return open_frame(self._link, self._link.spark.table(name), source.name)
        except EngineError as error:
            if "_NOT_FOUND" not in str(error.detail):
                raise
            raise SourceError(
                f"Spark has no table `{source.name}`", code="source.not_found"
            ) from error

    def fetch(self, sql: str) -> Rows:
        return self._link.fetch(sql)

    def fetch_arrow(self, sql: str) -> pa.Table:
        with self._link.query(sql) as frame:
            return frame.toArrow()

    def to_native(self, sql: str, names: list[str]) -> Any:
        with self._link.query(sql) as frame:
            if not self._link.is_remote:
                return frame.toDF(*names)
            # Spark Connect resolves a plan anew at each use, unless a view holds it.
            view = f"incql_result_{secrets.token_hex(8)}"
            frame.createTempView(view)
            return self._link.spark.table(view).toDF(*names)

    def write(self, sql: str, path: str, file_format: str) -> None:
        folder = Path(f"{os.path.abspath(path)}.parts")
        try:
            with self._link.query(sql) as frame:
                writer = frame.coalesce(1).write.options(**_WRITING[file_format])
                writer.format(file_format).save(f"file://{folder}")
            parts = list(folder.glob("part-*"))
            if len(parts) != 1:
                raise SourceError(
                    "Spark wrote the output where this machine cannot see it; use a folder that "
                    "the cluster shares, or write to_native(frame) yourself",
                    code="output.unwritable",
                )
            parts[0].replace(path)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def interrupt(self) -> None:
        self._link.interrupt()

    def close(self) -> None:
        if self._is_ours:
            self._link.spark.stop()
