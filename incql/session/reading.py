"""A session's readers. Each describes a relation, and reads nothing until a run needs it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from incql.checks import arguments
from incql.frame.lazy import LazyFrame
from incql.ir.errors import DeclarationError
from incql.ir.relations import Scan
from incql.ir.sources import FileSource

PathLike = str | os.PathLike[str]


def _file(path: PathLike, file_format: str | None, **options: object) -> LazyFrame:
    given = tuple(
        (name, arguments.frozen_value(value))
        for name, value in options.items()
        if value is not None
    )
    if not isinstance(path, str | os.PathLike):
        raise DeclarationError("the path must be text")
    return LazyFrame(Scan(FileSource(os.fspath(path), file_format, given)))


class Reading:
    def read(self, path: PathLike) -> LazyFrame:
        """A file of any known format, chosen by its name and content."""
        return _file(path, None)

    def read_csv(
        self,
        path: PathLike,
        *,
        null_values: Sequence[str] | None = None,
        delimiter: str | None = None,
        types: Mapping[str, str] | None = None,
    ) -> LazyFrame:
        """A delimited text file, typed from all its rows."""
        typed = None if types is None else arguments.typed_names(types)
        return _file(path, "csv", null_values=null_values, delimiter=delimiter, types=typed)

    def read_parquet(self, path: PathLike) -> LazyFrame:
        """A Parquet file, or a folder or glob of them, united by column name."""
        return _file(path, "parquet")
