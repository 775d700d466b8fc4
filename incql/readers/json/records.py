"""The array of records inside a JSON document, found without parsing the values around it."""

from __future__ import annotations

import json
import mmap
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from attrs import evolve

from incql.ir.diagnostics import ExecutionDiagnostic, warning
from incql.ir.errors import SourceError
from incql.ir.names import did_you_mean
from incql.readers.formats import CHUNK_BYTES, LocalFile, Scratch, reading

_STRING = rb'"(?:[^"\\]++|\\.)*+"'
# All up to the next bracket that is in no string, and that bracket.
_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|%b)*+([\[\]{}])' % _STRING)
_LAST_KEY = re.compile(rb'(?:[^"]*+(%b))++\s*:\s*' % _STRING)
_END = re.compile(rb"\s*\Z")
_STARTS_WITH_OBJECT = re.compile(rb"\[\s*\{")
_PATHS_NAMED = 5

_Path = tuple[str, ...]


@contextmanager
def _content(file: LocalFile) -> Iterator[mmap.mmap]:
    with reading(file.label), open(file.path, "rb") as stream:
        if not os.fstat(stream.fileno()).st_size:
            raise SourceError(f"{file.label} is empty", code="source.empty")
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
            yield content


def _arrays(content: mmap.mmap, label: str) -> Iterator[tuple[_Path, int, int]]:
    """Each array that lies in no other: the keys that lead to it, its start and its end."""
    keys: list[str] = []
    at = start = depth = 0
    try:
        while bracket := _TO_BRACKET.match(content, at):
            mark, before, at = bracket[1], at, bracket.end()
            if depth:
                depth += 1 if mark in b"[{" else -1
            elif mark in b"[{":
                key = _LAST_KEY.fullmatch(content, before, at - 1)
                keys.append(json.loads(key[1]) if key else "")
                start, depth = at - 1, int(mark == b"[")
                continue
            if not depth:
                if mark == b"]":
                    yield tuple(keys[1:]), start, at
                keys.pop()
                if not keys and _END.match(content, at):
                    return
                if not keys:
                    break
    except (ValueError, IndexError):
        pass
    raise SourceError(f"{label} is truncated, or is not one JSON document", code="source.damaged")


def _listed(paths: Sequence[_Path]) -> str:
    return " or ".join(f'"{".".join(path)}"' for path in paths[:_PATHS_NAMED])


def records_copy(file: LocalFile, path: _Path, scratch: Scratch) -> LocalFile:
    """A file of just the array at `path`, byte for byte."""
    copy, name = scratch(), ".".join(path)
    with _content(file) as content:
        arrays = list(_arrays(content, file.label))
        spans = [(start, end) for keys, start, end in arrays if keys == path]
        if len(spans) > 1:
            raise SourceError(
                f"{file.label} has several arrays at `{name}`", code="source.ambiguous"
            )
        if not spans:
            paths = [keys for keys, _, _ in arrays if keys]
            hint = did_you_mean(name, map(".".join, paths))
            hint = hint or (f"records could be {_listed(paths)}" if paths else "leave out records")
            raise SourceError(
                f"{file.label} has no array at `{name}`", hint=hint, code="source.not_found"
            )
        [(start, end)] = spans
        with open(copy, "wb") as target:
            # So that a fault is still named by its own line.
            target.write(b"\n" * content[:start].count(b"\n"))
            for at in range(start, end, CHUNK_BYTES):
                target.write(content[at : min(at + CHUNK_BYTES, end)])
    return evolve(file, path=str(copy))


def nested_record_warnings(file: LocalFile) -> list[ExecutionDiagnostic]:
    """For a document that is one object, and so one row."""
    with _content(file) as content:
        arrays = _arrays(content, file.label)
        paths = [keys for keys, at, _ in arrays if keys and _STARTS_WITH_OBJECT.match(content, at)]
    fault = f"{file.label} is read as one row, but holds an array of objects"
    hint = f"if those are the rows, set records={_listed(paths)} (--records)"
    return [warning("source.nested_records", fault, hint)] if paths else []
