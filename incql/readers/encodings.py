"""Making a text file UTF-8, and surveying its bytes, a chunk at a time."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from attrs import evolve, frozen

from incql.ir.diagnostics import ExecutionDiagnostic, note
from incql.ir.errors import SourceError
from incql.ir.limits import MAX_LINE_BYTES
from incql.ir.sources import GUESSED_ENCODING
from incql.readers.decoding import UndecodableError, decoded, encoding_of, refuse_damaged_utf8
from incql.readers.formats import CHUNK_BYTES, LocalFile, Scratch, reading, refuse_binary


@frozen
class Survey:
    # The last one counts even if no line end follows it.
    lines: int
    blank_lines_at_end: int
    # How rows end, or None if a line ends in CR alone. Beside CRLF there may be LF, as Excel has
    # it within cells; a scan then fails, or loses lines, if that ends a row.
    line_end: str | None


@frozen
class TextFile:
    """A file whose `path` holds UTF-8. `encoding` is the one that it was saved in."""

    file: LocalFile
    encoding: str
    survey: Survey
    notes: tuple[ExecutionDiagnostic, ...] = ()

    def cut_to(self, start: LocalFile) -> TextFile:
        """The same with only its first lines, which `start` holds."""
        return self if start == self.file else evolve(self, file=start, survey=_survey(start))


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
    line_end = "\n" if not returns else "\r\n" if returns == pairs else None
    return Survey(feeds + returns - pairs + (not ending), max(ending - 1, 0), line_end)


def line_too_long(label: str, line: int) -> SourceError:
    return SourceError(
        f"{label}, line {line}: it is longer than the limit of {MAX_LINE_BYTES >> 20} MB",
        code="limit.line",
    )


@contextmanager
def _naming_the_line(label: str) -> Iterator[None]:
    try:
        yield
    except UndecodableError as error:
        if error.is_truncated:
            raise SourceError(
                f"{label} is truncated: line {error.line} ends within a character "
                f"of {error.encoding}",
                code="source.damaged",
            ) from None
        raise SourceError(
            f"{label}, line {error.line}: it is not {error.encoding} text",
            hint="mend it, or name the file's encoding with encoding (--encoding)",
            code="source.encoding",
        ) from None


def _transcoded(file: LocalFile, encoding: str, scratch: Scratch) -> LocalFile:
    copy = scratch()
    with _naming_the_line(file.label), reading(file.label), open(copy, "wb") as target:
        target.writelines(text.encode() for text in decoded(chunks(file), encoding))
    return evolve(file, path=str(copy))


def as_utf8(file: LocalFile, stated: str | None, scratch: Scratch) -> TextFile:
    """A clean UTF-8 file is not copied."""
    encoding = (stated or encoding_of(chunks(file))).removesuffix("-sig")
    if stated is None and encoding in ("utf-8", GUESSED_ENCODING):
        refuse_binary(file)
    if encoding == "utf-8":
        with suppress(UnicodeDecodeError):  # Decoding it again names the line.
            return TextFile(file, encoding, _survey(file))
    notes = []
    if stated is None and encoding == GUESSED_ENCODING:
        with _naming_the_line(file.label):
            refuse_damaged_utf8(partial(chunks, file))
        said = f"{file.label}: it is not UTF-8, and is read as {encoding}"
        notes.append(note("source.encoding", said, "set encoding (--encoding) to change that"))
    copy = _transcoded(file, encoding, scratch)
    return TextFile(copy, encoding, _survey(copy), tuple(notes))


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
