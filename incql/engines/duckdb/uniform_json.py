"""Scanning a large file of JSON Lines whose lines are all alike."""

from __future__ import annotations

import os
from collections.abc import Iterable

from incql.engines.duckdb.connection import Connection
from incql.engines.duckdb.csv_scan import csv_scan
from incql.engines.duckdb.text_parts import Stage, Staged
from incql.engines.failures import has_known_cause
from incql.engines.protocol import ReadContext
from incql.ir.errors import EngineError
from incql.ir.expressions import Column
from incql.ir.relations import Table
from incql.readers.csv.splitting import CsvDialect
from incql.readers.encodings import TextFile
from incql.readers.json.uniform import (
    KEY_END,
    NULL,
    STRING,
    Member,
    UniformLines,
    uniform_lines,
)
from incql.readers.types.inference import SAMPLE_ROWS
from incql.sql.dialect import DUCKDB
from incql.sql.render import quoted_text

# A smaller file is parsed in less time than it takes to prepare this.
LARGE_LINES_BYTES = 1_000_000
# JSON cannot hold this character, so each line is one cell.
_WHOLE_LINES = CsvDialect("\x01", "")


def _text(text: str) -> str:
    return quoted_text(text, DUCKDB)


def _cells(member: Member, place: int) -> str:
    """SQL for the value as a cell of text, and as JSON."""
    piece = f"piece_{place}"

    def cut(quotes: int) -> str:
        start, end = len(member.before) + quotes, len(member.after) + quotes
        up_to_end = f"left({piece}, -{end})"
        return f"substring({up_to_end}, {start + 1})" if start else up_to_end

    original = cut(0)
    escaped = f"WHEN contains({piece}, '\\') THEN json_extract_string({original}, '$')"
    text = f"CASE {escaped} ELSE {cut(1)} END"
    others = original if member.forms - {STRING, NULL} else "NULL"
    is_null = f"starts_with({piece}, '{member.before}n')"
    strings = f"WHEN starts_with({piece}, '{member.before}\"') THEN {text}" * (
        STRING in member.forms
    )
    cell = f"CASE {strings} WHEN {is_null} THEN NULL ELSE {others} END"
    return f"CAST({cell} AS VARCHAR) AS cell_{place}, {original} AS original_{place}"


def _escaping_colons(lines: UniformLines) -> str:
    """Looking first is several times as fast as replacing in every line."""
    line, tests = "c0", []
    for colon, escape in lines.colon_escapes.items():
        line = f"replace({line}, {_text(colon)}, {_text(escape)})"
        tests.append(f"contains(c0, {_text(colon)})")
    return f"CASE WHEN {' OR '.join(tests)} THEN {line} ELSE c0 END"


class UniformFile:
    is_small, declared = False, None

    def __init__(
        self, text: TextFile, lines: UniformLines, scan: Table, line: str, context: ReadContext
    ) -> None:
        """`line` is SQL for a line of `scan` in which only keys end in `KEY_END`."""
        self.label, self.diagnostics = text.file.label, list(text.notes)
        self.detected: dict[str, object] = {"format": "json", "encoding": text.encoding}
        self.names = [member.name for member in lines.members]
        self.strings = {each.name for each in lines.members if each.forms <= {STRING, NULL}}
        pieces = ", ".join(f"pieces[{n + 2}] AS piece_{n}" for n in range(len(self.names)))
        filled = f"FROM {scan.sql} WHERE c0 IS NOT NULL"
        split = f"SELECT string_split({line}, {_text(KEY_END)}) AS pieces {filled}"
        cells = ", ".join(_cells(member, place) for place, member in enumerate(lines.members))
        self._scan = Table(f"(SELECT {cells} FROM (SELECT {pieces} FROM ({split})))", self.label)
        first = context.fetch(f"SELECT * FROM {self._scan.sql} LIMIT {SAMPLE_ROWS}")
        self.sample = [list(row[::2]) for row in first]

    def staged(self, stage: Stage) -> Staged:
        cells, originals = (
            [Column(f"{form}_{place}") for place in range(len(self.names))]
            for form in ("cell", "original")
        )
        table, rows, _, _ = stage(self._scan, cells, originals=originals)
        return Staged(table, rows, 1, has_marks=False)

    def small_rows(self) -> Iterable[list[str]]:
        raise TypeError("the file is large")


def uniform_file(
    connection: Connection, text: TextFile, context: ReadContext
) -> UniformFile | None:
    """None unless the file is large, and every line is like the first ones."""
    file, survey = text.file, text.survey
    is_fit = survey.line_end is not None and os.path.getsize(file.path) >= LARGE_LINES_BYTES
    if not is_fit or (lines := uniform_lines(file)) is None:
        return None
    scan = csv_scan(connection, file.path, 1, _WHOLE_LINES, line_end=survey.line_end or "")
    as_it_is, with_colons = (
        f"regexp_matches(c0, {_text(f'^{pattern}$')})"
        for pattern in (lines.pattern, lines.with_colons)
    )
    try:
        [(alike, colons)] = context.fetch(
            f"SELECT count(colons), sum(colons) FROM (SELECT CASE WHEN {as_it_is} THEN 0 "
            f"WHEN {with_colons} THEN 1 END AS colons FROM {scan.sql})"
        )
        if alike != survey.lines - survey.blank_lines_at_end:
            return None
        return UniformFile(text, lines, scan, _escaping_colons(lines) if colons else "c0", context)
    except EngineError as error:  # The parser names the line at fault.
        if has_known_cause(error):
            raise
        return None
