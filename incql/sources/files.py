"""The files that a path names, and their format."""

from __future__ import annotations

import glob
import os
from pathlib import Path

from incql.ir.errors import SourceError
from incql.ir.names import did_you_mean
from incql.ir.sources import FileSource

_SUFFIXES = {"parquet": (".parquet", ".parq", ".pq"), "csv": (".csv", ".tsv", ".txt")}


def _in_folder(folder: Path, suffixes: tuple[str, ...]) -> list[str]:
    # Writers keep their bookkeeping under names that start with a dot or an underscore.
    return [
        str(path)
        for path in folder.rglob("*")
        if path.suffix.lower() in suffixes
        and path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]


def _matching(pattern: Path) -> list[str]:
    """The folders that exist are taken as they are, even if their names look like patterns."""
    base = next(parent for parent in pattern.parents if parent.is_dir())
    found = glob.glob(str(pattern.relative_to(base)), root_dir=base, recursive=True)
    return [str(base / name) for name in found if (base / name).is_file()]


def files_of(source: FileSource) -> list[str]:
    path = Path(source.path)
    try:
        if path.is_dir():
            wanted = [_SUFFIXES[source.format]] if source.format else _SUFFIXES.values()
            files = next(filter(None, (_in_folder(path, suffixes) for suffixes in wanted)), [])
            problem = f"the folder {path} holds no {source.format or 'data'} file"
        elif path.exists():
            return [source.path]
        elif glob.has_magic(source.path):
            files, problem = _matching(path), f"no file matches {path}"
        else:
            neighbours = os.listdir(path.parent) if path.parent.is_dir() else []
            files, problem = (
                [],
                f"the file {path} does not exist{did_you_mean(path.name, neighbours)}",
            )
    except OSError as error:
        raise SourceError(f"{path} cannot be read: {error.strerror}") from error
    if not files:
        raise SourceError(problem, code="source.not_found")
    return sorted(files)


def format_of(source: FileSource, first_file: str) -> str:
    try:
        with open(first_file, "rb") as file:
            is_parquet = file.read(4) == b"PAR1"
    except OSError as error:
        raise SourceError(f"{first_file} cannot be read: {error.strerror}") from error
    is_named_parquet = Path(first_file).suffix.lower() in _SUFFIXES["parquet"]
    return source.format or ("parquet" if is_parquet or is_named_parquet else "csv")
