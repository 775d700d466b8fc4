"""Finding a name among others."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections.abc import Iterable

from incql.ir.errors import PlanError

_NAMES_LISTED = 12
_ZERO_WIDTH_SPACES = dict.fromkeys(map(ord, "\u200b\u2060\ufeff"))


def folded(name: str) -> str:
    """The form in which names that differ only in case, composition or spaces are equal."""
    if not name.isascii():
        name = unicodedata.normalize("NFD", name).translate(_ZERO_WIDTH_SPACES)
    return unicodedata.normalize("NFC", " ".join(name.split()).casefold())


def nearest(name: str, known: Iterable[str]) -> str | None:
    by_folded = {folded(candidate): candidate for candidate in known}
    close = difflib.get_close_matches(folded(name), by_folded, n=1, cutoff=0.7)
    return by_folded[close[0]] if close else None


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """The hint for an unknown name; empty when nothing is close."""
    close = nearest(name, known)
    return f"did you mean `{close}`?" if close else ""


def suggestion_in(message: str) -> str | None:
    """The name that `did_you_mean` put in a message."""
    found = re.search(r"did you mean `(.+?)`\?", message)
    return found[1] if found else None


class ColumnNames:
    """Resolves a column name: exactly, else as `folded` if only one matches."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)
        self._by_folded: dict[str, list[str]] = {}
        for name in self._names:
            self._by_folded.setdefault(folded(name), []).append(name)

    def find(self, name: str) -> str | None:
        if name in self._names:
            return name
        matches = self._by_folded.get(folded(name), [])
        if len(matches) > 1:
            options = " or ".join(f"`{match}`" for match in matches)
            raise PlanError(f"`{name}` could be {options}", code="column.ambiguous")
        return matches[0] if matches else None

    def require(self, name: str) -> str:
        found = self.find(name)
        if found is not None:
            return found
        raise PlanError(
            f"there is no column `{name}`", hint=self.hint_for(name), code="column.unknown"
        )

    def hint_for(self, unknown: str) -> str:
        hint = did_you_mean(unknown, self._names)
        if not hint and self._names:
            listed = ", ".join(f"`{known}`" for known in list(self._names)[:_NAMES_LISTED])
            more = len(self._names) - _NAMES_LISTED
            hint = f"the columns are {listed}" + (f" and {more} more" if more > 0 else "")
        return hint
