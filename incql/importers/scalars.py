"""The single values of a rule file, whichever way they were typed: `5`, `"5"` or `5.0`."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from incql.checks import arguments
from incql.frame.column import kind_of
from incql.frame.step_arguments import listed
from incql.ir.errors import DeclarationError
from incql.ir.literals import parse_number
from incql.ir.printing import shortened

# YAML 1.1, which the tools read, has these truth values too.
YAML_WORDS = {"yes": True, "on": True, "no": False, "off": False}
_TRUTHS = {"true": True, "false": False, **YAML_WORDS}


def as_text(value: object) -> str:
    if isinstance(value, list | dict):
        raise DeclarationError(f"must be text, not {kind_of(value)}")
    return str(value).lower() if isinstance(value, bool) else str(value)


def as_name(value: object) -> str:
    if not (name := as_text(value)).strip():
        raise DeclarationError("cannot be empty")
    return name


def as_number(value: object) -> Any:
    number = parse_number(as_text(value).strip())
    if not isinstance(number, int | Decimal | float) or number != number:
        raise DeclarationError(f"must be a number, not `{shortened(as_text(value))}`")
    return number


def as_count(value: object) -> int:
    return arguments.count(as_number(value))


def as_flag(value: object) -> bool:
    if (truth := _TRUTHS.get(as_text(value).lower())) is None:
        raise DeclarationError(f"must be true or false, not `{shortened(as_text(value))}`")
    return truth


def as_list(value: object) -> list[Any]:
    if not isinstance(value, list):
        raise DeclarationError(f"must be a list, not {kind_of(value)}")
    return value


def as_values(value: object) -> list[Any]:
    """The values of a list but null. Each may have a label, as in `{value: 1, label: one}`."""
    values = (each.get("value") if isinstance(each, dict) else each for each in as_list(value))
    return [each for each in values if each is not None]


def as_names(value: object) -> list[str]:
    """One name, or a list of them."""
    return list(map(as_name, listed(value)))


def as_tags(value: object) -> list[str]:
    return [str(tag) for tag in listed(value) if tag]
