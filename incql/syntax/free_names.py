"""The names that a script which we write can give to its tables."""

from __future__ import annotations

from incql.ir.errors import IncqlError
from incql.readers.options import FORMAT_OPTIONS
from incql.syntax.parser import parse
from incql.syntax.program import DATA
from incql.syntax.text import Script
from incql.syntax.vocabulary import find_function

_READERS = ("table", "read", *(f"read_{each}" for each in FORMAT_OPTIONS))
_TAKEN = (DATA, "session", *_READERS)


def is_free_name(name: str) -> bool:
    """Whether it is no keyword, and hides no function or reader that the script may need."""
    try:
        parse(Script.of_text(f"{name} = 1\nquality {{ FROM {name}\n{name} }}"))
    except IncqlError:
        return False
    return name not in _TAKEN and find_function(name) is None
