"""Telling a file's format from its first bytes and its name, and unpacking it."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from incql.ir.errors import SourceError, in_context
from incql.readers.options import FORMAT_NAMES
from incql.readers.scratch import NO_SPACE, disk_full

CHUNK_BYTES = 1 << 20
SUFFIXES = {
    "parquet": (".parquet", ".parq", ".pq"),
    "csv": (".csv", ".tsv", ".tab", ".psv", ".txt"),
    "json": (".json", ".jsonl", ".ndjson"),
    "arrow": (".arrow", ".arrows", ".feather", ".ipc"),
    "excel": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "duckdb": (".duckdb", ".ddb"),
}
_BY_SUFFIX = {suffix: name for name, suffixes in SUFFIXES.items() for suffix in suffixes}
_PACKED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz", ".zip")
_PACKINGS = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "bzip2": rb"BZh[1-9]1AY&SY",
    "xz": rb"\xfd7zXZ\x00",
}
_CODECS: dict[str, Any] = {"gzip": "gz", "zstd": "zst", "bzip2": "bz2", "xz": "xz"}
_SIGNATURES = {
    "parquet": rb"PAR1[\x00-\x08\x0e-\x1f]",
    "arrow": rb"ARROW1\x00|\xff\xff\xff\xff",
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "duckdb": rb"(?s:.{8})DUCK(?s:.{2})\x00\x00",
}
_FOREIGN = {
    "a PDF document": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "an SQLite database": rb"SQLite format 3\x00",
    "a web page or XML": rb"(?i:(?:\xef\xbb\xbf)?\s*<(?:!doctype|html|\?xml))",
    "a Git LFS pointer": rb"version https://git-lfs",
}
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x1a]")
_STARTS_AS_JSON = re.compile(rb'\s*(?:\[\s*)?\{\s*(?:"(?:[^"\\]|\\.)*"\s*:|\})|\s*\[\s*\]\s*$')

# Gives a new path in the run's private folder.
Scratch = Callable[[], Path]


@frozen
class LocalFile:
    """`label` is the file that the user knows, and `path` the copy to read, if one was needed."""

    label: str
    path: str
    compression: str | None = None


@contextmanager
def reading(label: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in NO_SPACE:
            raise in_context(disk_full(), f"{label} cannot be copied for reading: ") from error
        raise SourceError(f"{label} cannot be read: {error.strerror or error}") from error


def first_bytes(file: LocalFile, count: int = 4096) -> bytes:
    with reading(file.label), open(file.path, "rb", buffering=0) as stream:
        return stream.read(count)


def refuse_binary(file: LocalFile) -> None:
    head = first_bytes(file)
    if len(_CONTROLS.findall(head)) * 20 > max(len(head), 100):
        raise SourceError(f"{file.label} is binary, not text", code="source.binary")


def _matching(signatures: dict[str, bytes], head: bytes) -> str | None:
    return next((name for name, start in signatures.items() if re.match(start, head)), None)


def data_suffix(name: str) -> str:
    """The suffix in lower case, below that of any compression."""
    stem, suffix = os.path.splitext(name.lower())
    return os.path.splitext(stem)[1] if suffix in _PACKED_SUFFIXES else suffix


def named_format(name: str) -> str | None:
    return _BY_SUFFIX.get(data_suffix(name))


def _zipped(file: LocalFile) -> Any:
    import zipfile

    try:
        with zipfile.ZipFile(file.path) as archive:
            # A Mac adds a folder of its own to each archive.
            names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX/" not in n]
            if len(names) == 1:
                return archive.open(names[0])
    except RuntimeError as error:
        raise SourceError(f"{file.label} has a password or an unknown compression") from error
    raise SourceError(
        f"{file.label} holds {len(names):,} files, not one; unpack it", code="source.ambiguous"
    )


def _opened(file: LocalFile, compression: str) -> Any:
    if compression == "zip":
        return _zipped(file)
    from xopen import xopen

    # With no threads it starts no other program.
    return xopen(file.path, "rb", threads=0, format=_CODECS[compression])


def _compression_of(file: LocalFile) -> str | None:
    head = first_bytes(file)
    # A workbook is a zip archive too, so here the name decides.
    is_zip = head.startswith(b"PK") and file.label.lower().endswith(".zip")
    return "zip" if is_zip else _matching(_PACKINGS, head)


def unpacked_start(file: LocalFile, count: int) -> bytes:
    """The first bytes of what `unpacked` would give. Damage raises the codec's own error."""
    if (compression := _compression_of(file)) is None:
        return first_bytes(file, count)
    with _opened(file, compression) as packed:
        return bytes(packed.read(count))


def unpacked(file: LocalFile, scratch: Scratch) -> LocalFile:
    if (compression := _compression_of(file)) is None:
        return file
    copy = scratch()
    with reading(file.label):
        try:
            with _opened(file, compression) as packed, open(copy, "wb") as target:
                shutil.copyfileobj(packed, target, CHUNK_BYTES)
        except Exception as error:  # Each codec has its own class for damage.
            is_ours = isinstance(error, SourceError | MemoryError | ImportError)
            if is_ours or getattr(error, "errno", None):
                raise
            raise SourceError(
                f"{file.label} is truncated or damaged: its {compression} data does not unpack",
                code="source.damaged",
            ) from error
    return evolve(file, path=str(copy), compression=compression)


def detect_format(file: LocalFile, stated: str | None = None) -> str:
    """The content decides. A name or a reader that promises another format is an error."""
    head = first_bytes(file)
    if not head:
        raise SourceError(f"{file.label} is empty", code="source.empty")
    promised = stated or named_format(file.label)
    found = _matching(_SIGNATURES, head)
    foreign = None if found else _matching(_FOREIGN, head)
    if foreign:
        raise SourceError(f"{file.label} is {foreign}, not a table", code="source.wrong_format")
    if found is None:
        # The marks and the zeros of UTF-16 would hide the first characters.
        text = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
        is_json = _STARTS_AS_JSON.match(text) or (
            promised == "json" and text.lstrip()[:1] in (b"{", b"[", b"")
        )
        found = "json" if is_json else "csv"
    if promised is None or promised == found or (stated, found) == ("csv", "json"):
        return promised or found
    if stated is None and (promised, found) == ("csv", "json") and ".txt" in file.label.lower():
        return found
    is_binary = found == "csv" and b"\0" in head
    actual = "damaged, or in another binary format" if is_binary else FORMAT_NAMES[found]
    if actual == FORMAT_NAMES["csv"]:
        actual = "text that starts with neither { nor [" if promised == "json" else "text"
    advice = (
        "use read(), which chooses the reader"
        if stated
        else "it is wrongly named; rename it, or name its reader in a script"
    )
    raise SourceError(
        f"{file.label} cannot be read as {FORMAT_NAMES[promised]}: it is {actual}"
        + ("" if is_binary else f"; {advice}"),
        code="source.wrong_format",
    )
