"""Reading delimited text on Spark."""

from __future__ import annotations

import tempfile
from pathlib import Path

from attrs import evolve

from incql.engines.protocol import ReadContext
from incql.engines.spark.link import Link
from incql.engines.spark.paths import (
    ON_DUCKDB,
    SparkFiles,
    literal,
    refusal,
)
from incql.engines.spark.text import TextFiles
from incql.ir.tables import FILE_STRIDE, Description
from incql.readers.csv.detection import CsvLayout, detect_layout
from incql.readers.csv.splitting import CsvDialect, records
from incql.readers.formats import LocalFile
from incql.readers.grid.suspects import escape_warnings, footer_warnings
from incql.readers.grid.table import blank_row_notes, named_columns
from incql.readers.scratch import temporary_space


def _layout_of(text: TextFiles) -> CsvLayout:
    with temporary_space(), tempfile.TemporaryDirectory(prefix="incql-") as folder:
        sample = Path(folder, "head")
        sample.write_text("".join(f"{line}\n" for line in text.head()), encoding="utf-8")
        return detect_layout(LocalFile(text.source.label, str(sample)), text.source)


class _Grammar:
    """Java patterns for a file's dialect, and the SQL that applies them."""

    def __init__(self, dialect: CsvDialect) -> None:
        self._dialect = dialect
        self.mark, quote = (
            f"\\x{{{ord(c):x}}}" for c in (dialect.delimiter, dialect.quote or "\0")
        )
        quoted = f"{quote}(?:[^{quote}]++|{quote}{quote})*+{quote}"
        self.cell = rf"(?:{quoted}|(?! ?{quote})[^{self.mark}\r\n]*+)"
        self.blank = rf"(?U)\A(?:[\s{self.mark}]|{quote}\s*+{quote})*+\z"

    def record(self, width: int | None = None) -> str:
        times = "*" if width is None else f"{{{width - 1}}}"
        return f"{self.cell}(?:{self.mark}{self.cell}){times}+"

    def cells(self) -> str:
        plain = f"split(record, {literal(self.mark)})"
        if not self._dialect.quote:
            return plain
        quote, delimiter = literal(self._dialect.quote), literal(self._dialect.delimiter)
        found = (
            f"regexp_extract_all(record || {delimiter}, {literal(f'({self.cell}){self.mark}')}, 1)"
        )
        inside = f"replace(substring(cell, 2, length(cell) - 2), {quote} || {quote}, {quote})"
        unquoted = f"transform({found}, cell -> if(startswith(cell, {quote}), {inside}, cell))"
        return f"if(contains(record, {quote}), {unquoted}, {plain})"


def describe_delimited(link: Link, files: SparkFiles, context: ReadContext) -> Description:
    text, label = TextFiles(link, files, context), files.source.label
    source, layout = files.source, _layout_of(text)
    dialect, first = layout.dialect, layout.header.first
    has_header = source.option("header", True)
    width, above = len(first.cells), first.line - 1
    faults = {
        "spaces pad its cells": dialect.padded,
        "its header ends in an empty cell": has_header and layout.header.width < width,
        "its header or a title spans lines": has_header
        and any(record.lines > 1 for record in (first, *layout.header.titles)),
        "it is large, and has lines above its header": above and not text.is_numbered,
    }
    if fault := next((fault for fault, is_found in faults.items() if is_found), None):
        raise refusal(f"{label} exactly, since {fault}", ON_DUCKDB)
    grammar = _Grammar(dialect)
    text.cut(grammar.record() if dialect.quote else None, dialect.quote)
    is_header = f"record = {literal(first.text)}" if has_header else "FALSE"
    is_below = f"NOT ({is_header})"
    if text.is_numbered:
        is_header += f" AND position % {FILE_STRIDE} = {above}"
        is_below = f"position % {FILE_STRIDE} >= {above + has_header}"
    # With one column, a blank line is a null.
    is_blank = f"rlike(record, {literal(grammar.blank)})" if width > 1 else "FALSE"
    is_row = f"({is_below} AND NOT {is_blank})"
    fits = literal(rf"\A{grammar.record(width)}\z")
    spans = "" if text.is_numbered else ", or spans lines, which in a large file it may not"
    headers, blanks = text.counted(
        f"{is_row} AND NOT rlike(record, {fits})",
        f"the record does not have {width} cells, or has a quote out of place{spans}",
        is_header,
        f"{is_below} AND {is_blank}",
    )
    if has_header and headers != text.count:
        raise refusal(f"{label}, since its files do not each have the same header once", ON_DUCKDB)
    names, notes = named_columns(label, layout.header, width, source)
    cells = {name: f"nullif(parsed[{place}], '')" for place, name in enumerate(names)}
    described = text.described(
        grammar.cells(), cells, is_row, delimiter=dialect.delimiter, is_csv=True
    )
    rows = (first, *layout.header.rows)[has_header:]
    notes += escape_warnings(label, rows, dialect.quote, source)
    for file, line, record in text.last_records(is_row):
        last = next(records([record], dialect, line))
        notes += footer_warnings(file, last, rows, source)
    notes += blank_row_notes(label, blanks)
    return described.then(
        lambda table: evolve(
            table,
            diagnostics=(*notes, *table.diagnostics),
            detected={"format": "csv", "delimiter": dialect.delimiter, **table.detected},
        )
    )
