"""Replacing output files so that a failure leaves the old ones whole."""

from __future__ import annotations

import fnmatch
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from incql.ir.errors import DeclarationError, SourceError

PathLike = str | os.PathLike[str]


def _is_same(a: str, b: str) -> bool:
    return a == b or (os.path.exists(a) and os.path.exists(b) and os.path.samefile(a, b))


def _is_read(output: str, source: str) -> bool:
    if os.path.isdir(source):
        # A new report may go into a folder of inputs, but not a file that a later run would read.
        kinds = {path.suffix for path in Path(source).rglob("[!._]*")} - {""}
        return Path(output).is_relative_to(source) and Path(output).suffix in kinds
    return _is_same(output, source) or (
        not os.path.exists(source) and fnmatch.fnmatch(output, source)
    )


def refuse_overlap(outputs: Sequence[PathLike], inputs: Sequence[PathLike]) -> None:
    """Refuse an output that is an input or another output, by whatever path or link."""
    sources = [os.path.realpath(path) for path in inputs]
    earlier: list[str] = []
    for output in outputs:
        real = os.path.realpath(output)
        if any(_is_same(real, other) for other in earlier):
            raise DeclarationError(f"{output} is named as an output twice", code="output.overlap")
        if any(_is_same(real, source) or _is_read(real, source) for source in sources):
            raise DeclarationError(
                f"{output} is an input, so it cannot be an output", code="output.overlap"
            )
        earlier.append(real)


@contextmanager
def replacing(paths: Sequence[PathLike]) -> Iterator[list[Path]]:
    """Give a draft path beside each target, and rename them all once the block has succeeded."""
    targets = [Path(os.path.realpath(path)) for path in paths]
    drafts = [t.with_name(f".{t.name[:100]}.{secrets.token_hex(4)}.partial") for t in targets]
    try:
        for path, target in zip(paths, targets, strict=True):
            if target.exists() and not target.is_file():
                raise SourceError(
                    f"{path} cannot be replaced: it is no regular file", code="output.unwritable"
                )
            target.parent.mkdir(parents=True, exist_ok=True)
        yield drafts
        for draft, target in zip(drafts, targets, strict=True):
            if target.exists():
                shutil.copymode(target, draft)
        for draft, target in zip(drafts, targets, strict=True):
            draft.replace(target)
    except OSError as error:
        names = ", ".join(map(str, paths))
        raise SourceError(
            f"{names} cannot be written: {error.strerror}", code="output.unwritable"
        ) from error
    finally:
        for draft in drafts:
            if os.path.lexists(draft):
                shutil.rmtree(draft) if draft.is_dir() else draft.unlink()


def write_text(path: PathLike, text: str) -> None:
    with replacing([path]) as [draft]:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
