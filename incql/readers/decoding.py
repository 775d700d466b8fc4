"""How bytes become text, for data, scripts and rule files: one detection, then a strict decode."""

from __future__ import annotations

import codecs
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, dropwhile, islice

from incql.ir.errors import SourceError
from incql.ir.sources import GUESSED_ENCODING

# Among more encodings than these, a small table is often taken for the wrong one.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("utf-32", "utf-32-le", "utf-32-be", GUESSED_ENCODING),
)


class UndecodableError(SourceError):
    """`before` is the text of the line up to the byte that is none of `encoding`."""

    def __init__(self, encoding: str, line: int, before: str, *, is_truncated: bool) -> None:
        super().__init__(f"line {line} is not {encoding} text", code="source.encoding")
        self.encoding, self.line, self.before = encoding, line, before
        self.is_truncated = is_truncated


def encoding_of(chunks: Iterable[bytes]) -> str:
    # Plain ASCII shows no encoding. The character that ends it may reach into a second chunk.
    telling = dropwhile(lambda chunk: chunk.isascii() and b"\0" not in chunk, chunks)
    if not (sample := b"".join(islice(telling, 2))):
        return "utf-8"
    import chardet

    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample))["encoding"]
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


def refuse_damaged_utf8(chunks: Callable[[], Iterable[bytes]]) -> None:
    """chardet takes one bad byte for proof that text is not UTF-8, and its guess would garble the
    rest. This chooses no encoding: it raises if there is a mark, or no fewer good characters."""
    good = bad = 0
    for text in codecs.iterdecode(chunks(), "utf-8", "replace"):
        bad += text.count("\ufffd")
        good += len(text) - len(text.encode("ascii", "ignore")) - text.count("\ufffd")
    if good >= bad or next(iter(chunks())).startswith(codecs.BOM_UTF8):
        deque(decoded(chunks(), "utf-8"), 0)


def text_of(content: bytes) -> str:
    """A small file's text, without a byte-order mark."""
    if (encoding := encoding_of([content])) == GUESSED_ENCODING:
        refuse_damaged_utf8(lambda: [content])
    return "".join(decoded([content], encoding)).removeprefix("\ufeff")
