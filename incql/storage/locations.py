"""What the text of a location says, and how to show it without its password."""

from __future__ import annotations

import re
from urllib.parse import unquote

FILE_EXTENSIONS = (".yml", ".yaml", ".json", ".incql")
INSTALLATION_FILE = "incql.toml"
_PART = r"(?:\w+|`[^`${}\\]+`)"
_CATALOGUE_NAME = re.compile(rf"(?:{_PART}\.){{1,2}}{_PART}")
_THREE_PARTS = re.compile(rf"{_PART}\.{_PART}\.{_PART}")
# Up to the last `@`, so that a password that should have been escaped is hidden too.
_PASSWORDS = re.compile(
    r"(?:(?<=://)[^:/]*:(?P<inline>.*)(?=@))|(?:(?:password|pwd|token)=(?P<named>[^&]*))",
    re.IGNORECASE | re.DOTALL,
)


def is_table_location(location: str) -> bool:
    """Whether this is `catalog.schema.table`, and no file with a known extension."""
    is_file = location.lower().endswith((*FILE_EXTENSIONS, ".toml"))
    return bool(_THREE_PARTS.fullmatch(location)) and not is_file


def is_file_location(location: str) -> bool:
    return scheme_of(location) is None and location.lower().endswith(FILE_EXTENSIONS)


def is_catalogue_name(location: str) -> bool:
    return bool(_CATALOGUE_NAME.fullmatch(location))


def scheme_of(location: str) -> str | None:
    """`postgresql` of `postgresql+psycopg://…`."""
    match = re.match(r"([A-Za-z][A-Za-z0-9]*)(?:\+\w+)?://", location)
    return match[1].lower() if match else None


def shown(location: str) -> str:
    def hidden(match: re.Match[str]) -> str:
        return match[0][: match.start(match.lastgroup or 0) - match.start()] + "***"

    return _PASSWORDS.sub(hidden, location)


def without_passwords(message: str, location: str) -> str:
    """A driver's message, less the passwords of the location that it may quote."""
    for match in _PASSWORDS.finditer(location):
        for secret in filter(None, match.groups()):
            message = message.replace(secret, "***").replace(unquote(secret), "***")
    return message
