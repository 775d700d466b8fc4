"""`${env.NAME}` in the values of `incql.toml`."""

from __future__ import annotations

import os
import re
from typing import Any
from urllib.parse import quote

from incql.storage.errors import InvalidConfigError

_VARIABLE = re.compile(r"(\$?)\$\{env\.(\w+)\}")
_BEFORE_A_PASSWORD = re.compile(r"[\w+]+://[^:/@]*:")


def _filled_text(text: str, place: str) -> str:
    def value_of(match: re.Match[str]) -> str:
        is_escaped, name = match.groups()
        if is_escaped:
            return match[0][1:]
        if name not in os.environ:
            raise InvalidConfigError(
                f"{place} needs the environment variable {name}, which is not set",
                code="storage.missing_variable",
            )
        before, after = text[: match.start()], text[match.end() :]
        is_password = _BEFORE_A_PASSWORD.fullmatch(before) and after.startswith("@")
        return quote(os.environ[name], safe="") if is_password else os.environ[name]

    return _VARIABLE.sub(value_of, text)


def filled(value: Any, place: str) -> Any:
    """The value, with each variable in its texts replaced. `place` says where it stands."""
    if isinstance(value, dict):
        return {key: filled(each, place) for key, each in value.items()}
    if isinstance(value, list):
        return [filled(each, place) for each in value]
    return _filled_text(value, place) if isinstance(value, str) else value


def filled_database(value: Any, place: str) -> Any:
    """The same for a URL. A CI job that may not see a secret gets it as empty text."""
    if (found := filled(value, place)) == "" != value:
        raise InvalidConfigError(
            f"{place} needs `{value}`, which is empty", code="storage.missing_variable"
        )
    return found


def typed(value: Any, *, is_number: bool, is_switch: bool) -> Any:
    """A variable holds only text, also for an option that takes a number or a switch."""
    if not isinstance(value, str):
        return value
    if is_number and value.isascii() and value.isdecimal():
        return int(value)
    return {"true": True, "false": False}.get(value.lower(), value) if is_switch else value
