"""Groups of flags that commands share. A command takes `**flags`, and each group picks its own."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])
Flags = dict[str, Any]
DEBUG_FLAG = click.option(
    "--debug", is_flag=True, expose_value=False, help="Show a traceback with an error."
)

TEXT_OR_JSON_FLAG = click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json"]),
    default="text",
    help="What goes to standard output.",
)


def wants_json(flags: Flags) -> bool:
    return bool(flags["output_format"] == "json")


def with_flags(*groups: Sequence[Callable[[Any], Any]]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for flag in reversed([flag for group in groups for flag in group]):
            command = flag(command)
        return command

    return decorate


def given(flags: Flags, names: Iterable[str]) -> dict[str, Any]:
    """Those of the named flags that the user set."""
    return {
        name: flags[name] for name in names if flags.get(name) is not None and flags[name] != ()
    }


def split_commas(_: click.Context, __: click.Parameter, values: Sequence[str]) -> tuple[str, ...]:
    return tuple(part.strip() for value in values for part in value.split(","))


def split_pairs(
    _: click.Context, parameter: click.Parameter, values: Sequence[str]
) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for value in values:
        name, sign, text = value.partition("=")
        if not sign or not name:
            raise click.BadParameter(f"expected {parameter.metavar}, not `{value}`")
        if name in pairs:
            raise click.BadParameter(f"`{name}` is given twice")
        pairs[name] = text
    return pairs
