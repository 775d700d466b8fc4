"""The flags of the run options, made from their one record."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from incql.cli.flags import Flags, given, split_commas
from incql.runtime.options import GivenTo, Option, options_for

_TYPES = {"N": click.INT}


def spelling_of(option: Option) -> str:
    name = option.name.replace("_", "-")
    if option.value is None and option.default:
        return f"--no-{name}"
    is_reversible = option.value is None and (
        GivenTo.GATE in option.places or option.default is None
    )
    return f"--{name}" + f"/--no-{name}" * is_reversible


def flag_of(option: Option) -> Callable[[Any], Any]:
    """It is None, or empty, unless it is given."""
    spelled, value = spelling_of(option), option.value
    if value is None:
        switch: dict[str, Any] = {"flag_value": False} if option.default else {"is_flag": True}
        return click.option(spelled, option.name, default=None, help=option.help, **switch)
    if "|" in value:
        return click.option(spelled, type=click.Choice(value.split("|")), help=option.help)
    return click.option(
        spelled,
        metavar=value,
        type=_TYPES.get(value),
        multiple=option.default == (),
        callback=split_commas if "," in value else None,
        help=option.help,
    )


def flags_for(place: GivenTo, *, but: GivenTo | None = None) -> tuple[Callable[[Any], Any], ...]:
    options = options_for(place).values()
    return tuple(flag_of(each) for each in options if each.help and not (but and but & each.places))


def options_in(flags: Flags, place: GivenTo) -> Any:
    return given(flags, options_for(place))
