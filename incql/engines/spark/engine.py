"""Spark behind the engine protocol."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Generator, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from incql.engines.ownership import SPARK_NAME
from incql.engines.protocol import Engine, Output, ReadContext, Rows
from incql.engines.spark.files import describe_files
from incql.engines.spark.link import Link, translated_errors
from incql.engines.spark.native import load_frame
from incql.ir.catalog import CatalogTable
from incql.ir.errors import EngineError, SourceError
from incql.ir.sources import FileSource, InMemoryTable, Source
from incql.ir.tables import Description, LoadedTable
from incql.sql.dialect import Dialect
from incql.sql.dialects.spark import SPARK
from incql.sql.render import dotted_name

if TYPE_CHECKING:
    import pyarrow as pa

    from incql.sql.queries import RenderedQuery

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


class SparkEngine(Engine):
    name = "spark"
    title = SPARK_NAME

    def __init__(self, spark: Any, *, is_ours: bool) -> None:
        self._link = Link(spark)
        self._is_ours = is_ours

    @property
    def dialect(self) -> Dialect:  # type: ignore[override]
        return self._link.dialect

    def run_scope(self) -> AbstractContextManager[None]:
        return self._link.run_scope()

    def describe(self, source: Source, context: ReadContext) -> Description:
        self._link.learn_dialect()
        if isinstance(source, FileSource):
            return describe_files(self._link, source, context)
        if isinstance(source, CatalogTable):
            return Description.of(self._load_table(source))
        assert isinstance(source, InMemoryTable)
        if source.table.isStreaming:
            raise SourceError(f"{source.label} is a stream; check each batch in foreachBatch")
        # The user's own plan is read under the user's settings.
        with translated_errors():
            return Description.of(load_frame(self._link, source.table, source.label))

    def describe_query(self, query: RenderedQuery, context: ReadContext) -> Description:
        self._link.learn_dialect()
        with self._link.query(query.sql) as frame:
            return Description.of(load_frame(self._link, frame, query.label))

    def _load_table(self, source: CatalogTable) -> LoadedTable:
        name = dotted_name(source.parts, SPARK)
        try:
            with translated_errors():
                return load_frame(self._link, self._link.spark.table(name), source.name)
        except EngineError as error:
            if "_NOT_FOUND" not in str(error.detail):
                raise
            raise SourceError(
                f"Spark has no table `{source.name}`", code="source.not_found"
            ) from error

    def table_names(self, schema: CatalogTable | None) -> list[str]:
        with translated_errors():
            listed = self._link.spark.catalog.listTables(
                schema and dotted_name(schema.parts, SPARK)
            )
        return sorted(each.name for each in listed if not each.isTemporary)

    def fetch(self, sql: str) -> Rows:
        self._link.learn_dialect()
        return self._link.fetch(sql)

    def fetch_arrow(self, sql: str) -> pa.Table:
        with self._link.query(sql) as frame:
            return frame.toArrow()

    def batches(self, sql: str) -> Generator[pa.RecordBatch, None, None]:
        from incql.engines.spark.streaming import batches_of

        with self._link.query(sql) as frame:
            yield from batches_of(frame)

    def lend(self, texts: Iterable[pa.RecordBatch]) -> str:
        import pyarrow as pa

        table = pa.Table.from_batches(texts)
        table = table.cast(pa.schema([(table.column_names[0], pa.string())]))
        with translated_errors():
            return self._link.view(self._link.spark.createDataFrame(table))

    def has_ended(self) -> bool:
        return self._is_ours and self._link.is_lost()

    def native_session(self) -> Any:
        return self._link.spark

    def to_native(self, sql: str, names: list[str]) -> Any:
        with self._link.query(sql) as frame:
            if not self._link.is_remote:
                return frame.toDF(*names)
            # Spark Connect resolves a plan anew at each use, unless a view holds it.
            view = f"incql_result_{secrets.token_hex(8)}"
            frame.createTempView(view)
            return self._link.spark.table(view).toDF(*names)

    def write(self, sql: str, output: Output) -> None:
        path, file_format = output.path, output.format
        folder = Path(f"{os.path.abspath(path)}.parts")
        try:
            with self._link.query(sql) as frame:
                writer = (
                    frame.toDF(*output.names).coalesce(1).write.options(**_WRITING[file_format])
                )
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
            with suppress(EngineError), translated_errors():
                self._link.spark.stop()
