"""A resource's dialect, as the options of our readers."""

from __future__ import annotations

from typing import Any

from attrs import define, field

from incql.importers.entries import Entry, MalformedError
from incql.importers.scalars import as_count, as_flag, as_list, as_text
from incql.ir.errors import DeclarationError
from incql.readers.options import FORMAT_OPTIONS, checked_options

# No guess of ours may excuse a line or a cell that Frictionless would report.
_AS_WRITTEN = {
    "null_values": [],
    "decimal": ".",
    "thousands": "",
    "skip_rows": 0,
    "skip_footer": 0,
    "keep_blank_rows": True,
    "on_bad_line": "report",
}
_RENAMED = {"delimiter": "delimiter", "quoteChar": "quote", "escapeChar": "escape"}
_HARMLESS = (
    *("$schema", "name", "type", "title", "description", "csvddfVersion"),
    *("lineTerminator", "doubleQuote", "keyed", "itemType"),
)
_CONTROLS = ("csv", "excel", "json", "ods")


@define
class Dialect:
    options: dict[str, Any] = field(factory=lambda: dict(_AS_WRITTEN))
    has_header: bool = True
    is_case_sensitive: bool = True
    allows_blank_rows: bool = False
    skips_spaces: bool = False
    null_sequence: str | None = None
    # The keys that have no counterpart, each with the map that holds it.
    refused: list[tuple[Entry, str]] = field(factory=list)

    def read(self, stated: Entry) -> None:
        """Version 5 of the tool keeps the keys of each format in a map of their own."""
        for entry in (stated, *map(stated.child, _CONTROLS)):
            self._read_cells(entry)
            self._read_rows(entry)
            self.refused += [(entry, key) for key in entry.unread(*_HARMLESS)]
        try:
            checked_options(self.options)
        except DeclarationError as error:
            raise MalformedError(f"in the dialect, {error}", stated.line) from None

    def _read_cells(self, entry: Entry) -> None:
        for key, option in _RENAMED.items():
            if key in entry:
                self.options[option] = entry.get(key, as_text)
        self.skips_spaces = entry.get("skipInitialSpace", as_flag, self.skips_spaces)
        self.null_sequence = entry.get("nullSequence", as_text, self.null_sequence)
        if "property" in entry:
            self.options["records"] = [entry.get("property", as_text)]
        for key in ("sheet", "sheetName", "sheetNumber"):
            if (sheet := entry.get(key)) is not None:
                self.options["sheet"] = sheet - 1 if isinstance(sheet, int) else sheet

    def _read_rows(self, entry: Entry) -> None:
        for key in ("headerCase", "caseSensitiveHeader"):
            self.is_case_sensitive = entry.get(key, as_flag, self.is_case_sensitive)
        if entry.get("skipBlankRows", as_flag):
            self.allows_blank_rows = True
            del self.options["keep_blank_rows"]
        rows = entry.get("headerRows", lambda listed: list(map(as_count, as_list(listed))))
        if not entry.get("header", as_flag, True) or rows == []:
            self.has_header = self.options["header"] = False
        elif rows and rows[0] and rows == list(range(rows[0], rows[0] + len(rows))):
            self.options["skip_rows"] = rows[0] - 1
            self.options |= {"header_rows": len(rows)} if rows[1:] else {}
        elif rows:
            self.refused.append((entry, "headerRows"))
        if entry.get("headerJoin", as_text, " ") != " ":
            self.refused.append((entry, "headerJoin"))
        comments = entry.get("commentRows", lambda listed: list(map(as_count, as_list(listed))), [])
        if any(row > self.options["skip_rows"] for row in comments):
            self.refused.append((entry, "commentRows"))
        if entry.get("commentChar"):
            self.refused.append((entry, "commentChar"))

    def options_for(self, file_format: str | None) -> dict[str, Any]:
        usable = FORMAT_OPTIONS[file_format] if file_format else self.options
        return {name: value for name, value in self.options.items() if name in usable}
