"""How bytes become text, for data, scripts and rule files: one detection, then a strict decode."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from incql.ir.errors import SourceError
from incql.ir.sources import GUESSED_ENCODING

# Among more encodings than these, a small table is often taken for the wrong one.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be", GUESSED_ENCODING),
)
_BEYOND_ASCII = re.compile(rb"[\x80-\xff][\x80-\xbf]{0,3}")
_CHARACTERS_SAMPLED, _WIDE_SAMPLE_BYTES = 1001, 4096


class UndecodableError(SourceError):
    """`before` is the text of the line up to the byte that is none of `encoding`."""

    def __init__(self, encoding: str, line: int, before: str, *, is_truncated: bool) -> None:
        super().__init__(f"line {line} is not {encoding} text", code="source.encoding")
        self.encoding, self.line, self.before = encoding, line, before
        self.is_truncated = is_truncated


def _sample(chunks: Iterator[bytes]) -> bytes:
    """What shows the encoding; nothing for ASCII, which needs no decoding.

    To chardet one bad byte proves that text is not UTF-8. So it sees one typical character from
    beyond ASCII, wherever in the file those are, and damage is left for the decoder to name.
    Text with zero bytes has wider characters, and cannot be cut so.
    """
    first = next(chunks, b"")
    if b"\0" in first[:_WIDE_SAMPLE_BYTES]:
        return first[:_WIDE_SAMPLE_BYTES]
    beyond = (chunk for chunk in chain([first], chunks) if not chunk.isascii())
    found = (match[0] for chunk in beyond for match in _BEYOND_ASCII.finditer(chunk))
    characters = sorted(islice(found, _CHARACTERS_SAMPLED), key=len)
    return b"text %b\n" % characters[len(characters) // 2] if characters else b""


def encoding_of(chunks: Iterable[bytes]) -> str:
    if not (sample := _sample(iter(chunks))):
        return "utf-8"
    import chardet

    found = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    # Binary data has no encoding, and fails as UTF-8.
    return codecs.lookup(found or "utf-8").name.removesuffix("-sig")


def decoded(chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding)()
    line, before = 1, ""

    def count(text: str) -> str:
        nonlocal line, before
        line += text.count("\n") + text.count("\r") - text.count("\r\n")
        start = max(text.rfind("\n"), text.rfind("\r")) + 1
        before = text[start:]
        return text

    for chunk in chain(filter(None, chunks), [b""]):
        state = decoder.getstate()
        try:
            yield count(decoder.decode(chunk, final=not chunk))
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError) and chunk:
                decoder.setstate(state)
                decoder.errors = "ignore"
                count(decoder.decode(chunk[: max(len(chunk) - len(error.object) + error.start, 0)]))
            raise UndecodableError(encoding, line, before, is_truncated=not chunk) from None


def text_of(content: bytes) -> str:
    """A small file's text, without a byte-order mark."""
    return "".join(decoded([content], encoding_of([content]))).removeprefix("\ufeff")
