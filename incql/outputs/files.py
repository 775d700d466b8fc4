"""Replacing output files so that a failure leaves the old ones whole."""

from __future__ import annotations

import errno
import fnmatch
import os
import secrets
import shutil
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from incql.ir.errors import DeclarationError, SourceError
from incql.ir.sources import FileSource
from incql.readers.files import data_files
from incql.readers.formats import data_suffix, named_format
from incql.readers.scratch import remove_path

PathLike = str | os.PathLike[str]


def _is_same(a: str, b: str) -> bool:
    return a == b or (os.path.exists(a) and os.path.exists(b) and os.path.samefile(a, b))


def _is_read_beside(name: str, others: Sequence[str], folder: str) -> bool:
    """Such as `.tsv` beside `.csv`. A file of another format is never taken for more rows."""
    is_alike = named_format(name) in map(
        named_format, data_files(others, FileSource(folder), mixed=True)
    )
    return is_alike and name in data_files([*others, name], FileSource(folder), mixed=True)


def _is_read(output: str, source: str) -> bool:
    if os.path.isdir(source):
        # A new report may go into a folder of inputs, but not a file that a later run would read.
        if not Path(output).is_relative_to(source):
            return False
        names, name = [path.name for path in Path(source).rglob("[!._]*")], Path(output).name
        kinds = set(map(data_suffix, names)) - {""}
        return data_suffix(name) in kinds or _is_read_beside(name, names, source)
    return not os.path.exists(source) and fnmatch.fnmatch(output, source)


def refuse_overlap(outputs: Sequence[PathLike], inputs: Sequence[PathLike]) -> None:
    """Refuse an output that is an input or another output, by whatever path or link."""
    sources = [os.path.realpath(path) for path in inputs]
    earlier: list[str] = []
    for output in outputs:
        real = os.path.realpath(output)
        if any(_is_same(real, other) for other in earlier):
            raise DeclarationError(f"{output} is named as an output twice", code="output.overlap")
        if any(Path(real).is_relative_to(o) or Path(o).is_relative_to(real) for o in earlier):
            raise DeclarationError(
                f"{output} and another output lie one inside the other", code="output.overlap"
            )
        if any(
            _is_same(real, source) or _is_read(real, source) or Path(source).is_relative_to(real)
            for source in sources
        ):
            raise DeclarationError(
                f"{output} is an input, so it cannot be an output", code="output.overlap"
            )
        earlier.append(real)


def refuse_irreplaceable(files: Sequence[PathLike]) -> None:
    """Refuse the paths that can be seen to take no file, before anything is written."""
    for path in files:
        target = Path(os.path.realpath(path))
        if os.fspath(path).endswith(os.sep) or (
            os.path.exists(target) and not os.path.isfile(target)
        ):
            fault = "cannot be replaced: it is no regular file"
        elif not os.path.isdir(folder := next(filter(os.path.exists, target.parents))):
            fault = f"cannot be written: {folder.name} is a file, and no folder"
        elif not os.access(folder, os.W_OK):
            fault = f"cannot be written: {os.strerror(errno.EACCES)}"
        else:
            continue
        raise SourceError(f"{path} {fault}", code="output.unwritable")


def _unwritable(paths: Sequence[PathLike], error: OSError) -> SourceError:
    cause = os.strerror(error.errno) if error.errno else str(error)
    names = ", ".join(map(str, paths))
    return SourceError(f"{names} cannot be written: {cause}", code="output.unwritable")


@contextmanager
def scratch_beside(path: PathLike) -> Iterator[Path]:
    """A hidden path on the same disk as `path`. Whatever is there afterwards is removed."""
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".{target.name[:50]}.{secrets.token_hex(4)}.partial"
    try:
        yield scratch
    finally:
        remove_path(scratch)


def _flush(draft: Path) -> None:
    """Else a crash of the machine could leave the new name on an empty file."""
    for file in filter(Path.is_file, (draft, *draft.rglob("*"))):
        with file.open("rb+") as opened:
            os.fsync(opened.fileno())


def _swap_in(draft: Path, target: Path, old: Path, undo: ExitStack) -> None:
    if target.is_file():
        shutil.copymode(target, draft)
        with suppress(OSError):  # Where there are no hard links, there is no way back.
            os.link(target, old)
            undo.callback(old.replace, target)
        draft.replace(target)
    else:
        draft.replace(target)  # It fails on a folder that is not empty.
        undo.callback(remove_path, target)


@contextmanager
def replacing(
    paths: Sequence[PathLike], *, folders: Container[PathLike] = ()
) -> Iterator[list[Path]]:
    """Give a draft path beside each target, and rename them all once the block has succeeded.

    If one cannot be renamed, the earlier ones are taken back. The drafts of `folders` are
    folders, and can replace only an empty one.
    """
    refuse_irreplaceable([path for path in paths if path not in folders])
    targets = [Path(os.path.realpath(path)) for path in paths]
    try:
        for target in targets:
            target.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as scratch:
            drafts = [scratch.enter_context(scratch_beside(target)) for target in targets]
            yield drafts
            for draft in drafts:
                _flush(draft)
            with ExitStack() as undo:
                for draft, target in zip(drafts, targets, strict=True):
                    _swap_in(draft, target, scratch.enter_context(scratch_beside(target)), undo)
                undo.pop_all()
    except OSError as error:
        raise _unwritable(paths, error) from error


def write_text(path: PathLike, text: str) -> None:
    with replacing([path]) as [draft]:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def refuse_existing(paths: Iterable[str]) -> None:
    if path := next(filter(os.path.lexists, paths), None):
        raise SourceError(f"{path} exists already, so nothing was written", code="output.exists")


def write_new(texts: Mapping[str, str]) -> None:
    """Write all these files or none, and replace nothing."""
    with replacing(list(texts)) as drafts:
        for draft, text in zip(drafts, texts.values(), strict=True):
            draft.write_text(text, encoding="utf-8", newline="")
        refuse_existing(texts)
