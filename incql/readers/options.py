"""The options of the readers, and which format takes which."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Hashable, Mapping

from incql.checks import arguments
from incql.ir.errors import DeclarationError
from incql.ir.sources import FileSource
from incql.readers.types.dates import layout_of
from incql.readers.types.numbers import GROUP_MARKS

_TYPING = ("decimal", "thousands", "date_format", "null_values", "types")
_LAYOUT = ("header", "skip_rows", "keep_blank_rows", "hive_partitioning")
FORMAT_OPTIONS = {
    "csv": ("encoding", "delimiter", "quote", "on_bad_line", *_LAYOUT, *_TYPING),
    "excel": ("sheet", *_LAYOUT, *_TYPING),
    "json": ("encoding", "on_bad_line", "hive_partitioning", *_TYPING),
    "parquet": ("hive_partitioning",),
    "arrow": (),
    "delta": ("version",),
    "duckdb": ("table",),
}
FORMAT_NAMES = {
    "csv": "delimited text",
    "excel": "an Excel workbook",
    "json": "JSON",
    "parquet": "Parquet",
    "arrow": "Arrow IPC",
    "delta": "a Delta table",
    "duckdb": "a DuckDB database",
}


def _encoding(value: object) -> str:
    try:
        b"a".decode(name := arguments.text(value), errors="ignore")
    except (LookupError, ValueError):
        raise DeclarationError(f"`{value}` is no known text encoding") from None
    return codecs.lookup(name).name


def _character(value: object) -> str:
    if not isinstance(value, str) or len(value) != 1 or value.isalnum() or value in "\r\n\0":
        raise DeclarationError("must be one character, and no letter, digit or line end")
    return str(value)


def _delimiter(value: object) -> str:
    return "\t" if value in ("tab", "\\t") else _character(value)


def _thousands(value: object) -> str:
    if value not in ("", *GROUP_MARKS):
        raise DeclarationError('must be a comma, a point, an apostrophe, a space, or "" for none')
    return " \u00a0\u202f\u2009" if value == " " else str(value)


def _one_date_format(value: object) -> str:
    return layout_of(arguments.text(value)).name


def _date_format(value: object) -> Hashable:
    if isinstance(value, Mapping):
        return tuple((arguments.text(k), _one_date_format(v)) for k, v in value.items())
    return _one_date_format(value)


def _null_values(value: object) -> tuple[str, ...]:
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, list | tuple | set) or not all(isinstance(v, str) for v in listed):
        raise DeclarationError('must be a list of texts, such as ["NA", "-999"]')
    return tuple(sorted({str(text) for text in listed} - {""}))


_NORMALIZERS: dict[str, Callable[[object], Hashable]] = {
    "encoding": _encoding,
    "delimiter": _delimiter,
    "quote": lambda value: "" if value == "" else _character(value),
    "header": arguments.flag,
    "skip_rows": arguments.count,
    "decimal": arguments.choice(".", ","),
    "thousands": _thousands,
    "date_format": _date_format,
    "null_values": _null_values,
    "types": arguments.typed_names,
    "keep_blank_rows": arguments.flag,
    "on_bad_line": arguments.choice("error", "report"),
    "hive_partitioning": arguments.flag,
    "sheet": lambda value: str(value) if isinstance(value, str) else arguments.count(value),
    "table": arguments.text,
    "version": arguments.count,
}


def checked_options(options: Mapping[str, object]) -> tuple[tuple[str, Hashable], ...]:
    """The options that were given, in a form that hashes."""
    checked: dict[str, Hashable] = {}
    for name, normalize in _NORMALIZERS.items():
        try:
            if options.get(name) is not None:
                checked[name] = normalize(options[name])
        except DeclarationError as error:
            raise error.within(f"`{name}`: ") from None
    for one, other in (("decimal", "thousands"), ("delimiter", "quote")):
        if one in checked and checked[one] == checked.get(other):
            raise DeclarationError(f"`{one}` and `{other}` must differ")
    return tuple(checked.items())


def refuse_unused_options(source: FileSource, file_format: str) -> None:
    for name, _ in source.options:
        if name not in FORMAT_OPTIONS[file_format]:
            raise DeclarationError(
                f"{source.label} is {FORMAT_NAMES[file_format]}, to which `{name}` does not apply",
                code="source.unused_option",
            )
