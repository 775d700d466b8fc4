"""The bytes of a rule file as lists and maps."""

from __future__ import annotations

import bisect
import json
import re
from decimal import Decimal
from pathlib import Path
from typing import Any

from incql.importers.faults import InvalidCheckError, invalid
from incql.importers.placed import PlacedMap
from incql.ir.limits import MAX_NESTING, MAX_SCRIPT_BYTES
from incql.readers import decoding

TOO_LARGE = f"a rule file may have {MAX_SCRIPT_BYTES // 1_000_000} MB at most"
# Strings are matched only so that the marks inside them are not.
_MARKS = re.compile(r'"(?:[^"\\]++|\\.)*+"|[{}]|:\s*')


def content_of(path: str | Path) -> bytes:
    """At most one byte past the limit, which is enough to refuse it."""
    with open(path, "rb") as stream:
        return stream.read(MAX_SCRIPT_BYTES + 1)


def text_of(content: bytes, source: str) -> str:
    if len(content) > MAX_SCRIPT_BYTES:
        raise invalid(TOO_LARGE, source)
    try:
        return decoding.text_of(content).replace("\r\n", "\n")
    except decoding.UndecodableError as error:
        raise invalid("this is not text; save the file as UTF-8", source, error.line) from None


def _lines_of_objects(text: str) -> list[list[int]]:
    """For each object of valid JSON, in the order in which they end: its line, then its values'."""
    line_ends = [match.start() for match in re.finditer("\n", text)]
    started: list[list[int]] = []
    ended = []
    for mark in _MARKS.finditer(text):
        if mark[0] == "{":
            started.append([])
        if mark[0] == "}":
            ended.append(started.pop())
        elif not mark[0].startswith('"'):
            started[-1].append(bisect.bisect_left(line_ends, mark.end() - (mark[0] == "{")) + 1)
    return ended


def _parse_json(text: str, source: str) -> object:
    def placed(pairs: list[tuple[str, Any]]) -> PlacedMap:
        start, *lines = next(objects)
        made = PlacedMap(start)
        for (key, value), line in zip(pairs, lines, strict=True):
            if key in made:
                raise invalid(f"the key `{key}` is given twice", source, line)
            made[key], made.key_lines[key] = value, line
        return made

    if not text.strip():
        return []
    try:
        json.loads(text)  # Only valid text has its braces in order.
        objects = iter(_lines_of_objects(text))
        return json.loads(text, parse_float=Decimal, object_pairs_hook=placed)
    except json.JSONDecodeError as error:
        raise invalid(f"this is not JSON: {error.msg}", source, error.lineno) from None
    except RecursionError:
        raise invalid(f"lists and maps may nest {MAX_NESTING} levels at most", source) from None
    except InvalidCheckError:
        raise
    except (ValueError, ArithmeticError):
        raise invalid("a number has too many digits", source) from None


def document_of(content: bytes, source: str) -> object:
    text = text_of(content, source)
    if source.lower().endswith(".json"):
        return _parse_json(text, source)
    from incql.importers.yaml_text import parse_yaml

    return parse_yaml(text, source)
