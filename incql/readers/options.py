"""The options of the readers. Signatures, flags, `incql.toml` keys and the manual derive from this.

An option is one line of a group, and a format takes the options of its groups.
"""

# No postponed annotations: those of the groups are read when the module is imported.
import codecs
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Annotated, Any, Literal, TypeAlias, TypedDict, TypeVar

from attrs import frozen

from incql.checks import arguments
from incql.checks.arguments import Pairs
from incql.ir.dates import layout_of
from incql.ir.errors import DeclarationError, in_context
from incql.ir.sources import FileSource
from incql.ir.types import TYPE_NAMES
from incql.readers.ranges import CellRange
from incql.readers.types.numbers import GROUP_MARKS, SPACES

_Value = TypeVar("_Value")
# One value for all columns, or one for each column that is named.
PerColumn: TypeAlias = _Value | Mapping[str, _Value] | None
_Normalizer = Callable[[object], Hashable]
_LATEST_FIRST_YEAR = 9900


@frozen
class ReaderOption:
    normalize: _Normalizer
    # What the flag's value is called; a switch has none. `…` ends a list.
    value: str | None
    help: str
    has_flag: bool = True
    # The value that asks for nothing, so that an engine without the option can still take it.
    neutral: Hashable = None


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


def _character_or_none(value: object) -> str:
    return "" if value == "" else _character(value)


def _delimiter(value: object) -> str:
    return "\t" if value in ("tab", "\\t") else _character(value)


def _thousands(value: object) -> str:
    if value not in ("", *GROUP_MARKS):
        raise DeclarationError('must be a comma, a point, an apostrophe, a space, or "" for none')
    return SPACES if value == " " else str(value)


def _snapshot(value: object) -> int | str:
    if not isinstance(value, str):
        return arguments.count(value)
    return int(value) if value.isascii() and value.isdigit() else str(value)


def _date_format(value: object) -> str:
    return layout_of(arguments.text(value)).name


def _texts(example: str) -> _Normalizer:
    def normalize(value: object) -> tuple[str, ...]:
        listed = [value] if isinstance(value, str) else value
        if isinstance(listed, list | tuple | set) and all(isinstance(v, str) for v in listed):
            return tuple(sorted({str(text) for text in listed} - {""}))
        raise DeclarationError(f"must be a list of texts, such as {example}")

    return normalize


def _per_column(normalize: _Normalizer) -> _Normalizer:
    def for_each(value: object) -> Hashable:
        if isinstance(value, Mapping):
            return Pairs((arguments.text(name), normalize(each)) for name, each in value.items())
        return normalize(value)

    return for_each


def _types(value: object) -> Pairs:
    """A schema check also takes stored types such as `int32`, which text cannot be read as."""
    pairs = arguments.typed_names(value)
    return Pairs((name, arguments.choice(*TYPE_NAMES)(of)) for name, of in pairs)


def _header_rows(value: object) -> int:
    if not (rows := arguments.count(value)):
        raise DeclarationError("must be 1 or more", hint="header=false says that there is none")
    return rows


def _range(value: object) -> str:
    CellRange.parse(text := arguments.text(value))
    return text


def _first_year(value: object) -> int:
    if not 1000 <= (year := arguments.count(value)) <= _LATEST_FIRST_YEAR:
        raise DeclarationError("must be a year of four digits, such as 1930")
    return year


def _sheet(value: object) -> Hashable:
    return str(value) if isinstance(value, str) else arguments.count(value)


def _path(value: object) -> tuple[str, ...]:
    keys = value.removeprefix("$.").split(".") if isinstance(value, str) else value
    if isinstance(keys, list | tuple) and keys and all(isinstance(k, str) and k for k in keys):
        return tuple(map(str, keys))
    raise DeclarationError('must be a path such as "data.items", or a list of keys')


# fmt: off
class _TextOptions(TypedDict, total=False):
    encoding: Annotated[str | None, ReaderOption(_encoding, "NAME",
        "The text's encoding, such as cp1250.")]
    on_bad_line: Annotated[Literal["error", "report"] | None, ReaderOption(
        arguments.choice("error", "report"), "error|report",
        "Stop at a line that is no row, or report it.", neutral="error")]


class _DialectOptions(TypedDict, total=False):
    delimiter: Annotated[str | None, ReaderOption(_delimiter, "CHAR",
        "The character between cells, or tab.")]
    quote: Annotated[str | None, ReaderOption(_character_or_none, "CHAR",
        'The character around cells; "" for none.')]
    escape: Annotated[str | None, ReaderOption(_character_or_none, "CHAR",
        'The character that makes a quote plain text, such as a backslash; "" for none.',
        neutral="")]


class _GridOptions(TypedDict, total=False):
    header: Annotated[bool | None, ReaderOption(arguments.flag, None,
        "Whether the first row names the columns.", neutral=True)]
    header_rows: Annotated[int | None, ReaderOption(_header_rows, "N",
        "The rows that together name the columns.", neutral=1)]
    skip_rows: Annotated[int | None, ReaderOption(arguments.count, "N",
        "The lines above the table.")]
    skip_footer: Annotated[int | None, ReaderOption(arguments.count, "N",
        "The lines below the table.", neutral=0)]
    range: Annotated[str | None, ReaderOption(_range, "CELLS",
        "The cells of the table with its header, such as A5:F15.")]
    keep_blank_rows: Annotated[bool | None, ReaderOption(arguments.flag, None,
        "Read a blank row as a row of nulls.", neutral=False)]


class CellOptions(TypedDict, total=False):
    """How text becomes values. `TypeInferrer` honours them all, on any engine."""

    decimal: Annotated[PerColumn[str], ReaderOption(_per_column(arguments.choice(".", ",")), "CHAR",
        "The decimal mark: . or ,")]
    thousands: Annotated[PerColumn[str], ReaderOption(_per_column(_thousands), "CHAR",
        'The mark between thousands; "" for none.')]
    percent: Annotated[PerColumn[str], ReaderOption(
        _per_column(arguments.choice("fraction", "points")), "fraction|points",
        "Whether 5% is the number 0.05 or 5.")]
    date_format: Annotated[PerColumn[str], ReaderOption(_per_column(_date_format), "FORMAT",
        "How dates are written, such as %d/%m/%Y.")]
    first_year: Annotated[PerColumn[int], ReaderOption(_per_column(_first_year), "YEAR",
        "The earliest year that two digits stand for.")]
    null_values: Annotated[PerColumn[Sequence[str]], ReaderOption(
        _per_column(_texts('["NA", "-999"]')), "TEXT,…", "The cells that mean null.")]
    true_values: Annotated[PerColumn[Sequence[str]], ReaderOption(
        _per_column(_texts('["yes", "Y"]')), "TEXT,…", "More words for true.")]
    false_values: Annotated[PerColumn[Sequence[str]], ReaderOption(
        _per_column(_texts('["no", "N"]')), "TEXT,…", "More words for false.")]
    types: Annotated[Mapping[str, str] | None, ReaderOption(_types, "COLUMN=TYPE,…",
        "The types of columns.")]


class ParquetOptions(TypedDict, total=False):
    hive_partitioning: Annotated[bool | None, ReaderOption(arguments.flag, None,
        "Make columns of folders such as year=2026.", neutral=False)]


class CsvOptions(_TextOptions, _DialectOptions, _GridOptions, CellOptions, ParquetOptions):
    pass


class SheetOptions(_GridOptions, CellOptions, ParquetOptions):
    """Those of a workbook, but for the one that `read_excel` also takes by position."""


class ExcelOptions(SheetOptions, total=False):
    sheet: Annotated[str | int | None, ReaderOption(_sheet, "NAME", "The sheet of a workbook.")]


class JsonOptions(_TextOptions, CellOptions, ParquetOptions, total=False):
    records: Annotated[str | Sequence[str] | None, ReaderOption(_path, "PATH",
        "The keys that lead to the array in a JSON document, such as data.items.")]


class _DatabaseOptions(TypedDict, total=False):
    table: Annotated[str | None, ReaderOption(arguments.text, "NAME",
        "The table of a DuckDB file.")]


class DeltaOptions(TypedDict, total=False):
    version: Annotated[int | None, ReaderOption(arguments.count, "N",
        "The version of a Delta table.", has_flag=False)]


class IcebergOptions(TypedDict, total=False):
    snapshot: Annotated[int | str | None, ReaderOption(_snapshot, "ID",
        "The snapshot of an Iceberg table: its id, a branch or a tag.", has_flag=False)]


class ReaderOptions(
    CsvOptions, ExcelOptions, JsonOptions, _DatabaseOptions, DeltaOptions, IcebergOptions
):
    """Every option. One that is None is left to be detected."""
# fmt: on


READER_OPTIONS: dict[str, ReaderOption] = {
    name: annotation.__metadata__[0] for name, annotation in ReaderOptions.__annotations__.items()
}
FORMAT_OPTIONS = {
    "csv": tuple(CsvOptions.__annotations__),
    "excel": tuple(ExcelOptions.__annotations__),
    "json": tuple(JsonOptions.__annotations__),
    "parquet": tuple(ParquetOptions.__annotations__),
    "arrow": (),
    "delta": tuple(DeltaOptions.__annotations__),
    "iceberg": tuple(IcebergOptions.__annotations__),
    "duckdb": tuple(_DatabaseOptions.__annotations__),
}
FORMAT_NAMES = {
    "csv": "delimited text",
    "excel": "an Excel workbook",
    "json": "JSON",
    "parquet": "Parquet",
    "arrow": "Arrow IPC",
    "delta": "a Delta table",
    "iceberg": "an Iceberg table",
    "duckdb": "a DuckDB database",
}
# Ids hash the options in this order, and those that were added later by their names.
_ORDER_IN_IDS = (
    *("encoding", "delimiter", "quote", "header", "skip_rows", "decimal", "thousands"),
    *("date_format", "null_values", "types", "keep_blank_rows", "on_bad_line"),
    *("hive_partitioning", "sheet", "table", "version"),
)
_ALL_IN_ORDER = tuple(dict.fromkeys((*_ORDER_IN_IDS, *sorted(READER_OPTIONS))))
_MUST_DIFFER = (("decimal", "thousands"), ("delimiter", "quote"), ("delimiter", "escape"))


def _for_column(given: Any, column: str | None) -> Any:
    return dict(given).get(column or "") if isinstance(given, Pairs) else given


def _refuse_contradictions(given: Mapping[str, Any]) -> None:
    columns = {name for value in given.values() if isinstance(value, Pairs) for name, _ in value}
    for column in (None, *columns):
        own = {name: _for_column(value, column) for name, value in given.items()}
        for one, other in _MUST_DIFFER:
            if own.get(one) is not None and own[one] == own.get(other):
                raise DeclarationError(f"`{one}` and `{other}` must differ")
        true, false = (
            {word.strip().lower() for word in own.get(name) or ()}
            for name in ("true_values", "false_values")
        )
        if true & false:
            raise DeclarationError(f"`{min(true & false)}` cannot mean both true and false")
    for name in ("skip_rows", "skip_footer"):
        if "range" in given and given.get(name):
            raise DeclarationError(f"`range` says where the table is, so leave out `{name}`")
    if "header_rows" in given and given.get("header") is False:
        raise DeclarationError("with header=false there are no `header_rows`")


def checked_options(options: Mapping[str, object]) -> tuple[tuple[str, Hashable], ...]:
    """The options that were given, in a form that hashes."""
    checked: dict[str, Hashable] = {}
    for name in _ALL_IN_ORDER:
        try:
            if options.get(name) is not None:
                checked[name] = READER_OPTIONS[name].normalize(options[name])
        except DeclarationError as error:
            raise in_context(error, f"`{name}`: ") from None
    return in_order_of_ids(checked)


def in_order_of_ids(checked: Mapping[str, Hashable]) -> tuple[tuple[str, Hashable], ...]:
    _refuse_contradictions(checked)
    return tuple((name, checked[name]) for name in _ALL_IN_ORDER if name in checked)


def refuse_unused_options(source: FileSource, file_format: str) -> None:
    for name, _ in source.options:
        if name not in FORMAT_OPTIONS[file_format]:
            raise DeclarationError(
                f"{source.label} is {FORMAT_NAMES[file_format]}, to which `{name}` does not apply",
                code="source.unused_option",
            )
