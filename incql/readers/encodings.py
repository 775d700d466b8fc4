"""Making a text file UTF-8, and surveying its bytes, a chunk at a time."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from functools import partial

from attrs import evolve, frozen

from incql.ir.errors import SourceError
from incql.ir.limits import MAX_LINE_BYTES
from incql.readers.formats import CHUNK_BYTES, LocalFile, Scratch, first_bytes, reading

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_CONTROLS = re.compile(rb"[\x01-\x08\x0e-\x1a]")


@frozen
class Survey:
    # The last one counts even if no line end follows it.
    lines: int
    blank_lines_at_end: int
    # "\n" or "\r\n" if every line ends so, else None.
    line_end: str | None


@frozen
class TextFile:
    """A file whose `path` holds UTF-8. `encoding` is the one that it was saved in."""

    file: LocalFile
    encoding: str
    survey: Survey


def chunks(file: LocalFile) -> Iterator[bytes]:
    """The file's bytes, never cut between the two of a CRLF."""
    with reading(file.label), open(file.path, "rb") as stream:
        for chunk in iter(partial(stream.read, CHUNK_BYTES), b""):
            is_cut = chunk.endswith(b"\r") and stream.peek(1).startswith(b"\n")
            yield chunk + stream.read(1) if is_cut else chunk


def _count(chunk: bytes, part: bytes) -> int:
    # Twice as fast as bytes.count, for one byte that is rare.
    return len(chunk) - len(chunk.replace(part, b""))


def _line_ends(chunk: bytes) -> int:
    return chunk.count(b"\n") + chunk.count(b"\r") - chunk.count(b"\r\n")


def _survey(file: LocalFile) -> Survey:
    """Raises `UnicodeDecodeError` unless the file is UTF-8."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    feeds = returns = pairs = line_bytes = 0
    tail = b""
    for chunk in chunks(file):
        if b"\0" in chunk:
            line = feeds + returns - pairs + _line_ends(chunk[: chunk.index(b"\0")]) + 1
            raise SourceError(
                f"{file.label} is binary or damaged, not text: line {line} holds a zero byte",
                code="source.binary",
            )
        if not chunk.isascii() or decoder.getstate()[0]:
            decoder.decode(chunk)
        ends = [end for end in (b"\n", b"\r") if end in chunk]
        if line_bytes + min(map(chunk.find, ends), default=len(chunk)) > MAX_LINE_BYTES:
            raise line_too_long(file.label, feeds + returns - pairs + 1)
        last_end = max(map(chunk.rfind, ends), default=-1)
        line_bytes = len(chunk) - last_end - 1 + (0 if ends else line_bytes)
        feeds += _count(chunk, b"\n")
        if b"\r" in ends:
            returns += _count(chunk, b"\r")
            pairs += chunk.count(b"\r\n")
        tail = (tail + chunk[-1024:])[-1024:]
    decoder.decode(b"", final=True)
    ending = _line_ends(tail[len(tail.rstrip(b"\r\n")) :])
    line_end = "\n" if not returns else "\r\n" if feeds == returns == pairs else None
    return Survey(feeds + returns - pairs + (not ending), max(ending - 1, 0), line_end)


def line_too_long(label: str, line: int) -> SourceError:
    return SourceError(
        f"{label}, line {line}: it is longer than the limit of {MAX_LINE_BYTES >> 20} MB",
        code="limit.line",
    )


def _marked_encoding(head: bytes) -> str | None:
    """The encoding that a byte-order mark names, or the zeros in every second byte."""
    marked = next((name for mark, name in _MARKS.items() if head.startswith(mark)), None)
    even, odd = head[::2].count(0), head[1::2].count(0)
    if marked is None and max(even, odd) * 4 > len(head) and min(even, odd) * 20 < len(head):
        return "utf-16-le" if odd > even else "utf-16-be"
    return marked


def _is_damaged_utf8(file: LocalFile) -> bool:
    """Text in cp1252 forms a UTF-8 character only by rare chance."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    beyond_ascii = invalid = 0
    for chunk in chunks(file):
        text = decoder.decode(chunk)
        beyond_ascii += len(text) - len(text.encode("ascii", "ignore"))
        invalid += text.count("\ufffd")
    return beyond_ascii - invalid >= max(invalid, 1)


def _transcoded(file: LocalFile, encoding: str, scratch: Scratch) -> LocalFile:
    copy, lines = scratch(), 1
    decoder = codecs.getincrementaldecoder(encoding)()
    with reading(file.label), open(copy, "wb") as target:
        try:
            for chunk in chunks(file):
                state = decoder.getstate()
                text = decoder.decode(chunk)
                lines += text.count("\n")
                target.write(text.encode())
            chunk, state = b"", decoder.getstate()
            target.write(decoder.decode(b"", final=True).encode())
        except UnicodeError as error:
            if not chunk:
                raise SourceError(
                    f"{file.label} is truncated: it ends within a character of {encoding}",
                    code="source.damaged",
                ) from None
            decoder.setstate(state)
            decoder.errors = "ignore"
            before = chunk[: getattr(error, "start", 0)]
            lines += decoder.decode(before).count("\n") if before else 0
            raise SourceError(
                f"{file.label}, line {lines}: it is not {encoding} text; "
                "mend it, or name the file's encoding with encoding (--encoding)",
                code="source.encoding",
            ) from None
    return evolve(file, path=str(copy))


def as_utf8(file: LocalFile, stated: str | None, scratch: Scratch) -> TextFile:
    """A clean UTF-8 file is not copied."""
    head = first_bytes(file)
    encoding = stated or _marked_encoding(head)
    if encoding is None and len(_CONTROLS.findall(head)) * 20 > max(len(head), 100):
        raise SourceError(f"{file.label} is binary, not text", code="source.binary")
    if encoding in (None, "utf-8", "utf-8-sig"):
        try:
            return TextFile(file, "utf-8", _survey(file))
        except UnicodeDecodeError:
            encoding = "utf-8" if encoding or _is_damaged_utf8(file) else "cp1252"
    assert encoding is not None
    copy = _transcoded(file, encoding, scratch)
    return TextFile(copy, encoding, _survey(copy))


def count_blank_rows(file: LocalFile, first_line: int, punctuation: str) -> int:
    """The lines from `first_line` on that hold only spaces and punctuation."""
    blank = re.compile(rb"\n[ \t\r%s]*(?=\n)" % re.escape(punctuation.encode()))
    count, rest = 0, b"\n"
    with reading(file.label), open(file.path, "rb") as stream:
        for _ in range(first_line - 1):
            stream.readline()
        for chunk in iter(partial(stream.read, CHUNK_BYTES), b""):
            text = rest + chunk
            count += len(blank.findall(text))
            rest = text[text.rindex(b"\n") :]
    return count + (rest != b"\n" and blank.match(rest + b"\n") is not None)
