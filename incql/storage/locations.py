"""Which sort of store the text of a location names."""

from __future__ import annotations

import re

from incql.ir.locations import Location

FILE_EXTENSIONS = (".yml", ".yaml", ".json", ".incql")
INSTALLATION_FILE = "incql.toml"
_PART = r"(?:\w+|`[^`${}\\]+`)"
_CATALOGUE_NAME = re.compile(rf"(?:{_PART}\.){{1,2}}{_PART}")
_THREE_PARTS = re.compile(rf"{_PART}\.{_PART}\.{_PART}")


def is_table_location(location: str) -> bool:
    """Whether this is `catalog.schema.table`, and no file with a known extension."""
    is_file = location.lower().endswith((*FILE_EXTENSIONS, ".toml"))
    return bool(_THREE_PARTS.fullmatch(location)) and not is_file


def is_file_location(location: str) -> bool:
    return Location(location).scheme is None and location.lower().endswith(FILE_EXTENSIONS)


def is_catalogue_name(location: str) -> bool:
    return bool(_CATALOGUE_NAME.fullmatch(location))
