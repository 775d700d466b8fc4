"""The flags that say how to read the files that the command line names."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from incql.cli.flag_help import READER_PREFIX
from incql.cli.flags import Flags, split_commas, split_pairs
from incql.readers.options import READER_OPTIONS, ReaderOption
from incql.runtime.table_names import names_a_table

if TYPE_CHECKING:
    from incql.frame.lazy import LazyFrame
    from incql.session.session import Session

# Among the flags: the reader options of the run config.
CONFIGURED = "configured_reader_options"


def _pairs(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> Any:
    return split_pairs(context, parameter, split_commas(context, parameter, values)) or None


def _texts(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> Any:
    return split_commas(context, parameter, values) or None


def spelling_of(name: str, option: ReaderOption) -> str:
    spelled = name.replace("_", "-")
    return f"--{spelled}" + f"/--no-{spelled}" * (option.neutral is True)


def _flag(name: str, option: ReaderOption) -> Callable[[Any], Any]:
    value = option.value
    more: dict[str, Any] = {"metavar": value, "type": int if value in ("N", "YEAR") else None}
    if value is None:
        more = {"is_flag": True, "default": None}
    elif value.endswith("…"):
        more |= {"multiple": True, "callback": _pairs if "=" in value else _texts}
    return click.option(spelling_of(name, option), READER_PREFIX + name, help=option.help, **more)


def _options(flags: Flags) -> dict[str, Any]:
    return {
        name.removeprefix(READER_PREFIX): value
        for name, value in flags.items()
        if name.startswith(READER_PREFIX) and value is not None
    }


def _locations(flags: Flags) -> list[str]:
    return [*filter(None, [flags.get("data")]), *(flags.get("named_data") or {}).values()]


def _refusing_unused(command: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(command)
    def checked(**flags: Any) -> Any:
        options, engine = _options(flags), flags.get("engine")
        is_table = (names_a_table(each, engine) for each in _locations(flags))
        if "named_data" in flags and options and all(is_table):
            name = next(iter(options))
            raise click.UsageError(
                f"--{name.replace('_', '-')} applies to the files given as DATA or with --data, "
                f"and there is none; in a script, give the reader {name}=…"
            )
        return command(**flags)

    return checked


READER_FLAGS: tuple[Any, ...] = (
    _refusing_unused,
    *(_flag(name, option) for name, option in READER_OPTIONS.items() if option.has_flag),
)


def file_of(session: Session, location: str, flags: Flags) -> LazyFrame:
    """The file, with the flags that are not plainly meant for another one.

    So a flag that no file can use reaches a reader, which refuses it.
    """
    from incql.session.locations import options_taken_by, usable_options

    options = _options(flags)
    others = [other for other in _locations(flags) if other != location]
    own = options_taken_by(location) if options and others else None
    for taken in map(options_taken_by, others) if own is not None else ():
        theirs = set(options if taken is None else taken) - set(own or ())
        options = {name: value for name, value in options.items() if name not in theirs}
    return session.read(location, **usable_options(flags.get(CONFIGURED, {}), location) | options)
