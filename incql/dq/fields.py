"""The validated fields of classifiers, scales, criteria and operators."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import attrs

from incql.checks import arguments
from incql.frame.column import kind_of
from incql.frame.step_arguments import listed
from incql.ir.errors import DeclarationError

Item = TypeVar("Item")


def _naming_refusals(normalize: Callable[[object], object]) -> Any:
    def convert(value: object, owner: Any, attribute: Any) -> object:
        try:
            return normalize(value)
        except DeclarationError as error:
            message = f"`{attribute.name}` of {type(owner).__name__}() {error}"
            raise DeclarationError(message, code=error.code, status=error.status) from None

    return attrs.Converter(convert, takes_self=True, takes_field=True)


def checked(_: type, declared: list[Any]) -> list[Any]:
    """Makes the refusal of each field's converter name the class and the argument."""
    return [
        each if each.inherited else each.evolve(converter=_naming_refusals(each.converter))
        for each in declared
    ]


def optional_name(value: object) -> str | None:
    return None if value is None else arguments.label(value)


def optional_names(value: object) -> tuple[str, ...] | None:
    if value is None:
        return None
    return tuple(
        map(arguments.label, sorted(value) if isinstance(value, set | frozenset) else listed(value))
    )


def instance_of(kind: type[Item], example: str, value: object) -> Item:
    if not isinstance(value, kind):
        given = f"the class {value.__name__}" if isinstance(value, type) else kind_of(value)
        raise DeclarationError(f"must be something like {example}, not {given}")
    return value


def several(normalize: Callable[[object], Item], value: object) -> tuple[Item, ...]:
    """One item or a list of them, but not none."""
    items = tuple(map(normalize, listed(value)))
    if not items:
        raise DeclarationError("needs at least one item")
    return items
