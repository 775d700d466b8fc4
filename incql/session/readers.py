"""What the `read` methods of a session share: their signatures, and the frame that they give."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar, cast

from incql.frame.lazy import LazyFrame, as_frame
from incql.ir.catalog import CONNECTION_NAME, CatalogTable
from incql.ir.errors import DeclarationError
from incql.ir.names import did_you_mean
from incql.ir.relations import Scan
from incql.ir.sources import FileSource, IcebergTable
from incql.readers.options import FORMAT_OPTIONS, READER_OPTIONS, checked_options

Reader = TypeVar("Reader", bound=Callable[..., LazyFrame])


def reader(file_format: str | None) -> Callable[[Reader], Reader]:
    """Spells out a method's `**options` as those of the format, and refuses any other."""
    known = FORMAT_OPTIONS[file_format] if file_format else tuple(READER_OPTIONS)

    def decorate(method: Reader) -> Reader:
        signature = inspect.signature(method)
        *own, _ = signature.parameters.values()
        options = (
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
            for name in known
            if name not in signature.parameters
        )
        signature = signature.replace(parameters=[*own, *options])

        @wraps(method)
        def checked(*positional: Any, **named: Any) -> LazyFrame:
            for name in named.keys() - signature.parameters.keys():
                hint = did_you_mean(name, known)
                fault = f"{method.__name__}() got an unexpected keyword argument {name!r}"
                raise TypeError(f"{fault}; {hint}" if hint else fault)
            return method(*positional, **named)

        checked.__signature__ = signature  # type: ignore[attr-defined]
        return cast(Reader, checked)

    return decorate


def any_frame(data: object, options: Mapping[str, object]) -> LazyFrame:
    """A file of any format, or a table that is in memory already."""
    if isinstance(data, str | bytes | os.PathLike):
        return file_frame(data, None, options)
    frame = as_frame(data)
    for name in (name for name, value in options.items() if value is not None):
        raise DeclarationError(f"`{name}` is an option for files, and {frame.label} is none")
    return frame


def file_frame(path: object, file_format: str | None, options: Mapping[str, object]) -> LazyFrame:
    text = os.fspath(path) if isinstance(path, str | os.PathLike) else None
    if not isinstance(text, str) or not text or "\0" in text:
        raise DeclarationError("the path must be text that names a file")
    return LazyFrame(Scan(FileSource(text, file_format, checked_options(options))))


def iceberg_frame(table: object, catalog: Any, options: Mapping[str, object]) -> LazyFrame:
    if catalog is None:
        return file_frame(table, "iceberg", options)
    opened = catalog if hasattr(catalog, "load_table") else None
    # The message does not quote it, since it may be a URL with a password.
    if opened is None and not (isinstance(catalog, str) and re.fullmatch(CONNECTION_NAME, catalog)):
        raise DeclarationError(
            "catalog= takes a name, such as lake, or a catalog of pyiceberg",
            hint="give its URL in .pyiceberg.yaml, or as PYICEBERG_CATALOG__LAKE__URI",
        )
    name, snapshot = (
        CatalogTable(cast(str, table)).name,
        dict(checked_options(options)).get("snapshot"),
    )
    return LazyFrame(Scan(IcebergTable(name, opened.name if opened else catalog, snapshot, opened)))
