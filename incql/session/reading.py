"""A session's readers. Each describes a relation, and reads nothing until a run needs it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from incql.frame.lazy import LazyFrame
from incql.ir.errors import DeclarationError
from incql.ir.relations import Scan
from incql.ir.sources import FileSource
from incql.sources.options import checked_options

PathLike = str | os.PathLike[str]
DateFormat = str | Mapping[str, str]
OnBadLine = Literal["error", "report"]


def _file(file_format: str | None, arguments: Mapping[str, Any]) -> LazyFrame:
    """`arguments` are a reader's own, by name. An option that is None is left to be detected."""
    path = arguments["path"]
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(text, str) or not text or "\0" in text:
        raise DeclarationError("the path must be text that names a file")
    return LazyFrame(Scan(FileSource(text, file_format, checked_options(arguments))))


class Reading:
    """A `path` is a file, a folder, a glob, an `s3://` path, or `-` for standard input."""

    def read(
        self,
        path: PathLike,
        *,
        encoding: str | None = None,
        delimiter: str | None = None,
        quote: str | None = None,
        header: bool | None = None,
        skip_rows: int | None = None,
        decimal: str | None = None,
        thousands: str | None = None,
        date_format: DateFormat | None = None,
        null_values: Sequence[str] | None = None,
        types: Mapping[str, str] | None = None,
        keep_blank_rows: bool | None = None,
        on_bad_line: OnBadLine | None = None,
        hive_partitioning: bool | None = None,
        sheet: str | int | None = None,
        table: str | None = None,
        version: int | None = None,
    ) -> LazyFrame:
        """Data of any known format, chosen by its name and content.

        An option that the format does not have is an error. `table` chooses in a DuckDB file.
        """
        return _file(None, locals())

    def read_csv(
        self,
        path: PathLike,
        *,
        encoding: str | None = None,
        delimiter: str | None = None,
        quote: str | None = None,
        header: bool | None = None,
        skip_rows: int | None = None,
        decimal: str | None = None,
        thousands: str | None = None,
        date_format: DateFormat | None = None,
        null_values: Sequence[str] | None = None,
        types: Mapping[str, str] | None = None,
        keep_blank_rows: bool | None = None,
        on_bad_line: OnBadLine | None = None,
        hive_partitioning: bool | None = None,
    ) -> LazyFrame:
        """Delimited text, typed from all its rows. Each option overrides one guess."""
        return _file("csv", locals())

    def read_parquet(self, path: PathLike, *, hive_partitioning: bool | None = None) -> LazyFrame:
        """A Parquet file, or a folder or glob of them, united by column name."""
        return _file("parquet", locals())

    def read_json(
        self,
        path: PathLike,
        *,
        encoding: str | None = None,
        decimal: str | None = None,
        thousands: str | None = None,
        date_format: DateFormat | None = None,
        null_values: Sequence[str] | None = None,
        types: Mapping[str, str] | None = None,
        on_bad_line: OnBadLine | None = None,
        hive_partitioning: bool | None = None,
    ) -> LazyFrame:
        """An array of objects, or JSON Lines. A key that a record lacks is null there."""
        return _file("json", locals())

    def read_excel(
        self,
        path: PathLike,
        sheet: str | int | None = None,
        *,
        header: bool | None = None,
        skip_rows: int | None = None,
        decimal: str | None = None,
        thousands: str | None = None,
        date_format: DateFormat | None = None,
        null_values: Sequence[str] | None = None,
        types: Mapping[str, str] | None = None,
        keep_blank_rows: bool | None = None,
        hive_partitioning: bool | None = None,
    ) -> LazyFrame:
        """One sheet of a workbook, by its name or its place from 0."""
        return _file("excel", locals())

    def read_delta(self, path: PathLike, *, version: int | None = None) -> LazyFrame:
        """A Delta table, as it is now or as it was at `version`."""
        return _file("delta", locals())
