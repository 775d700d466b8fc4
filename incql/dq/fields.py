"""The validated fields of classifiers, scales, criteria and operators."""

from __future__ import annotations

from typing import Any

import attrs

from incql.checks import arguments
from incql.checks.arguments import Normalizer
from incql.frame.column import kind_of
from incql.frame.step_arguments import listed
from incql.ir.errors import DeclarationError


def checked(normalize: Normalizer) -> Any:
    """A converter whose refusal names the class and the argument."""

    def convert(value: object, owner: object, attribute: Any) -> Any:
        try:
            return normalize(value)
        except DeclarationError as error:
            message = f"`{attribute.name}` of {type(owner).__name__}() {error}"
            raise DeclarationError(message, code=error.code, status=error.status) from None

    return attrs.Converter(convert, takes_self=True, takes_field=True)


def name(value: object) -> str:
    text = arguments.text(value)
    if not text.strip():
        raise DeclarationError("must not be blank")
    return text


def names(value: object) -> tuple[str, ...]:
    return tuple(map(name, sorted(value) if isinstance(value, set | frozenset) else listed(value)))


def instance_of(kind: type, example: str) -> Normalizer:
    def normalize(value: object) -> object:
        if not isinstance(value, kind):
            given = f"the class {value.__name__}" if isinstance(value, type) else kind_of(value)
            raise DeclarationError(f"must be something like {example}, not {given}")
        return value

    return normalize


def several(normalize: Normalizer) -> Normalizer:
    """One item or a list of them, but not none."""

    def each(value: object) -> tuple[Any, ...]:
        items = tuple(map(normalize, listed(value)))
        if not items:
            raise DeclarationError("needs at least one item")
        return items

    return each


FLAG = checked(arguments.flag)
NAME = checked(name)
OPTIONAL_NAME = checked(arguments.optional(name))
# None stands for every classifier, and no tags for those that have none.
TAGS = checked(arguments.optional(names))
