"""The flags that say how to read the files that the command line names."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from incql.cli.flags import Flags, split_commas, split_pairs
from incql.engines.registry import engine_kind, is_engine_url
from incql.ir.locations import Location

if TYPE_CHECKING:
    from incql.frame.lazy import LazyFrame
    from incql.session.session import Session

_PREFIX = "read_"


def _pairs(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> Any:
    return split_pairs(context, parameter, split_commas(context, parameter, values)) or None


def _texts(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> Any:
    return split_commas(context, parameter, values) or None


def _flag(option: str, metavar: str | None, summary: str, **more: Any) -> Callable[[Any], Any]:
    spelled = "--header/--no-header" if option == "header" else f"--{option.replace('_', '-')}"
    more |= {"metavar": metavar} if metavar else {"is_flag": True, "default": None}
    return click.option(spelled, _PREFIX + option, help=summary, **more)


def _options(flags: Flags) -> dict[str, Any]:
    return {
        name.removeprefix(_PREFIX): value
        for name, value in flags.items()
        if name.startswith(_PREFIX) and value is not None
    }


def _locations(flags: Flags) -> list[str]:
    return [*filter(None, [flags.get("data")]), *(flags.get("named_data") or {}).values()]


def _refusing_unused(command: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(command)
    def checked(**flags: Any) -> Any:
        engine = flags.get("engine") or ""
        has_no_file = not _locations(flags) or (
            is_engine_url(engine) and not engine_kind(engine).reads_files
        )
        if "named_data" in flags and has_no_file and (options := _options(flags)):
            name = next(iter(options))
            raise click.UsageError(
                f"--{name.replace('_', '-')} applies to the files given as DATA or with --data, "
                f"and there is none; in a script, give the reader {name}=…"
            )
        return command(**flags)

    return checked


READER_FLAGS: tuple[Any, ...] = (
    _refusing_unused,
    _flag("encoding", "NAME", "The text's encoding, such as cp1250."),
    _flag("delimiter", "CHAR", "The character between cells, or tab."),
    _flag("quote", "CHAR", 'The character around cells; "" for none.'),
    _flag("header", None, "Whether the first row names the columns."),
    _flag("skip_rows", "N", "The lines above the table.", type=int),
    _flag("decimal", "CHAR", "The decimal mark: . or ,"),
    _flag("thousands", "CHAR", 'The mark between thousands; "" for none.'),
    _flag("date_format", "FORMAT", "How dates are written, such as %d/%m/%Y."),
    _flag("null_values", "TEXT,…", "The cells that mean null.", multiple=True, callback=_texts),
    _flag("types", "COLUMN=TYPE,…", "The types of columns.", multiple=True, callback=_pairs),
    _flag("keep_blank_rows", None, "Read a blank row as a row of nulls."),
    _flag("on_bad_line", "error|report", "Stop at a line that is no row, or report it."),
    _flag("hive_partitioning", None, "Make columns of folders such as year=2026."),
    _flag("sheet", "NAME", "The sheet of a workbook."),
    _flag("table", "NAME", "The table of a DuckDB file."),
)


def _taken_by(location: str) -> tuple[str, ...] | None:
    """The options of the format that its name shows; None if only reading it can tell."""
    from incql.ir.errors import IncqlError
    from incql.ir.sources import FileSource
    from incql.readers.files import files_of, is_delta_table
    from incql.readers.formats import named_format
    from incql.readers.options import FORMAT_OPTIONS

    try:
        name = location if Location(location).is_url else files_of(FileSource(location))[0]
    except IncqlError:
        return None
    return FORMAT_OPTIONS.get("delta" if is_delta_table(location) else named_format(name) or "")


def file_of(session: Session, location: str, flags: Flags) -> LazyFrame:
    """The file, with the flags that are not plainly meant for another one.

    So a flag that no file can use reaches a reader, which refuses it.
    """
    options = _options(flags)
    others = [other for other in _locations(flags) if other != location]
    own = _taken_by(location) if options and others else None
    for taken in map(_taken_by, others) if own is not None else ():
        theirs = set(options if taken is None else taken) - set(own or ())
        options = {name: value for name, value in options.items() if name not in theirs}
    return session.read(location, **options)
