"""How the records of a JSON file are laid out, and which of its lines are none."""

from __future__ import annotations

import codecs
import json
import re
import shutil

from attrs import evolve

from incql.ir.errors import SourceError
from incql.ir.sources import FileSource
from incql.ir.tables import BadLines
from incql.readers.formats import CHUNK_BYTES, LocalFile, Scratch, data_suffix, first_bytes, reading
from incql.readers.grid.clean_copy import bad_line

_SPACE = b" \t\r\n"
_FILLED = re.compile(r"\S")
_SMALL_DOCUMENT = 1 << 24


def plain_start(file: LocalFile, scratch: Scratch) -> LocalFile:
    """The file without a byte-order mark, which DuckDB refuses in JSON."""
    if not first_bytes(file).startswith(codecs.BOM_UTF8):
        return file
    copy = scratch()
    with reading(file.label), open(file.path, "rb") as marked, open(copy, "wb") as target:
        marked.seek(len(codecs.BOM_UTF8))
        shutil.copyfileobj(marked, target, CHUNK_BYTES)
    return evolve(file, path=str(copy))


def _is_object(line: str | bytes) -> bool:
    try:
        record = json.loads(line, parse_int=str)
        if isinstance(line, str) and "\\u" in line:
            json.dumps(record, ensure_ascii=False).encode()  # Half a surrogate pair is no text.
        return isinstance(record, dict)
    except (ValueError, RecursionError):
        return False


def broken_line(file: LocalFile) -> int | None:
    """The line on which a small document stops being JSON."""
    with reading(file.label), open(file.path, encoding="utf-8") as stream:
        text = stream.read(_SMALL_DOCUMENT + 1)
    if len(text) > _SMALL_DOCUMENT:
        return None
    decoder, at = json.JSONDecoder(parse_int=str), 0
    try:
        while start := _FILLED.search(text, at):
            _, at = decoder.raw_decode(text, start.start())
    except json.JSONDecodeError as error:
        return error.lineno
    except RecursionError:
        pass
    return None


def json_layout(file: LocalFile) -> str:
    """DuckDB's name for it: an `array`, one record a line, or records over several lines."""
    with reading(file.label), open(file.path, "rb") as lines:
        first = next(filter(None, (line.strip(_SPACE) for line in lines)), None)
        if first is None:
            raise SourceError(f"{file.label} is empty", code="source.empty")
        if first.startswith(b"["):
            return "array"
        is_named_so = data_suffix(file.label) in (".jsonl", ".ndjson") and first != b"{"
        is_lines = is_named_so or _is_object(first) or _is_object(next(lines, b""))
    return "newline_delimited" if is_lines else "unstructured"


def numbered_copy(
    file: LocalFile, source: FileSource, bad_lines: BadLines, scratch: Scratch
) -> LocalFile:
    """Each record as a pair of its line and itself."""
    copy = scratch()
    with (
        reading(file.label),
        open(file.path, encoding="utf-8") as lines,
        open(copy, "w", encoding="utf-8") as target,
    ):
        for number, line in enumerate(lines, 1):
            text = line.strip()
            if _is_object(text):
                target.write(f"[{number},{text}]\n")
            elif text:
                fault = "it is no whole JSON object"
                bad_line(file.label, source, number, fault, bad_lines, text)
    return evolve(file, path=str(copy))
