"""What the `read` methods of a session share: their signatures, and the frame that they give."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, TypeVar, cast

from attrs import evolve

from incql.frame.lazy import LazyFrame, as_frame
from incql.ir.catalog import CONNECTION_NAME, CatalogTable
from incql.ir.errors import DeclarationError
from incql.ir.names import did_you_mean
from incql.ir.relations import Scan
from incql.ir.sources import FileSource, IcebergTable
from incql.readers.formats import named_format
from incql.readers.options import FORMAT_OPTIONS, READER_OPTIONS, checked_options, in_order_of_ids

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
    stated = {name: value for name, value in options.items() if value is not None}
    match frame.plan:
        case Scan(FileSource() as source) if stated:
            return evolve(frame, plan=Scan(_with_defaults(source, stated)))
    for name in stated:
        raise DeclarationError(f"`{name}` is an option for files, and {frame.label} is none")
    return frame


def _with_defaults(source: FileSource, options: Mapping[str, object]) -> FileSource:
    """The file's own options win, and those of another format are left out."""
    file_format = source.format or named_format(source.path)
    usable = FORMAT_OPTIONS[file_format] if file_format else READER_OPTIONS
    # Without its `null_values`, a missing value would pass for one that is there.
    kept = {n: v for n, v in options.items() if n in usable or (n == "null_values" and v)}
    own = dict(source.options)
    if "range" in own:
        kept = {name: value for name, value in kept.items() if not name.startswith("skip_")}
    return evolve(source, options=in_order_of_ids(dict(checked_options(kept)) | own))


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
