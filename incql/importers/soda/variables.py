"""The variables of a file, `${NAME}`. The environment is not read, and no other Jinja is run."""

from __future__ import annotations

import re
from collections.abc import Mapping

from incql.importers.entries import no_counterpart
from incql.importers.rule_file import RuleFile
from incql.ir.errors import UnsupportedError
from incql.ir.limits import MAX_SCRIPT_BYTES
from incql.ir.printing import shortened

_VARIABLE = re.compile(r"\$\{([^{}]*)\}")
_NOW = re.compile(r"(?i:timestamp(?:tz)?\s*)?'\$\{\s*NOW\s*\}'")
_SQL_PIECE = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?(?:\*/|$)|\$\{[^{}]*\}""", re.DOTALL)


class Variables:
    """`stated` is the file's own section of them. `--param` replaces those."""

    def __init__(self, file: RuleFile, stated: Mapping[str, object]) -> None:
        self._file, self._stated = file, stated
        self._known: dict[str, str | None] = {}

    def is_set(self, name: str) -> bool:
        return self._file.has_parameter(name) or name in self._stated

    def value(self, name: str) -> str:
        if not name.isidentifier():
            raise no_counterpart(f"the Jinja `${{{shortened(name)}}}`")
        if self._file.has_parameter(name) or name not in self._stated:
            return str(self._file.parameter(name))
        if name not in self._known and len(self._known) < 100:
            self._known[name] = None
            try:
                self._known[name] = self.filled(str(self._stated[name]))
            finally:
                if self._known[name] is None:
                    del self._known[name]
        if (known := self._known.get(name)) is None:
            raise UnsupportedError(f"the variable `{name}` uses itself, or over 100 others")
        return known

    def filled(self, text: str) -> str:
        size = 0

        def value(found: re.Match[str]) -> str:
            nonlocal size
            size += len(text := self.value(found[1].strip()))
            if size > MAX_SCRIPT_BYTES:
                raise UnsupportedError("the variables make this text too long")
            return text

        return _VARIABLE.sub(value, text)

    def in_sql(self, text: str) -> str:
        """What `--param` gives stays one literal or name. The file's own variables are its SQL."""
        if "{%" in text.replace("'{%", ""):
            raise no_counterpart("a Jinja statement")
        if _NOW.search(text) and not self.is_set("NOW"):
            text = _NOW.sub("CURRENT_TIMESTAMP", text)
        return _SQL_PIECE.sub(lambda found: self._piece(found[0]), text)

    def _piece(self, piece: str) -> str:
        if piece[0] in "-/":
            return piece
        if piece[0] == "$":
            name = piece[2:-1].strip()
            value = self.value(name)
            is_own = not self._file.has_parameter(name) and "${" not in str(self._stated[name])
            if is_own or re.fullmatch(r"[\w.]+", value):
                return value
            if re.fullmatch(r"-[\d.]+", value):
                return f"({value})"
            raise UnsupportedError(f"outside quotes, `{name}` must be a number or a name")
        quote, inside = piece[0], self.filled(piece[1:-1])
        if inside.count("\\") > piece.count("\\"):
            raise UnsupportedError("a variable in SQL cannot have a backslash")
        return quote + inside.replace(quote, quote * 2) + quote
