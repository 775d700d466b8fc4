"""The files that a path names."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from urllib.parse import unquote

from incql.ir.diagnostics import ExecutionDiagnostic, warning, with_hint
from incql.ir.errors import SourceError
from incql.ir.locations import Location
from incql.ir.names import did_you_mean, folded
from incql.ir.sources import FileSource
from incql.readers.formats import data_suffix, named_format, reading
from incql.readers.options import FORMAT_NAMES

DELTA_LOG = "_delta_log"
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# Writers keep their bookkeeping under names that start so.
_HIDDEN = (".", "_", "~$")
# What lies beside the data as often as not: a README, a manifest.
_SIDECARS = (".txt", ".json")
_NAMES_SHOWN = 5
ICEBERG_METADATA = ".metadata.json"
# An option that is added where partitions were left out: the types that all of them give.
PARTITION_TYPES = "partition_types"


class StoredPartitionError(Exception):
    """A file stores a column that is named like its folder, whose name then proves nothing."""


def is_delta_table(path: str) -> bool:
    return os.path.isdir(os.path.join(path, DELTA_LOG))


def iceberg_versions(path: str) -> list[str]:
    """The metadata files of a local folder, which has some if it is an Iceberg table."""
    return sorted(glob.glob(os.path.join(glob.escape(path), "metadata", f"*{ICEBERG_METADATA}")))


def not_plain_files(source: FileSource, file_format: str) -> SourceError:
    return SourceError(
        f"{source.label} is {FORMAT_NAMES[file_format]}, whose files also hold deleted rows; "
        f"use read_{file_format}()",
        code="source.wrong_format",
    )


def is_hidden(name: str) -> bool:
    return name.startswith(_HIDDEN)


def _visible(names: Iterable[str]) -> list[str]:
    return [name for name in names if not any(map(is_hidden, name.split(os.sep)))]


def some_of(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + f" and {more:,} more" * (more > 0)


def passed_over(names: Sequence[str], source: FileSource) -> list[ExecutionDiagnostic]:
    """A note on those of a folder's files that are neither hidden nor read."""
    left = sorted(set(_visible(names)) - set(data_files(names, source)))
    if not left:
        return []
    said = f"{source.label}: not read, as the name shows no data like the rest: {some_of(left)}"
    return [warning("source.skipped_files", said)]


def data_files(names: Iterable[str], source: FileSource, *, mixed: bool = False) -> list[str]:
    """Those of a folder's files, named from the folder, that hold its table.

    Files of several formats are refused, unless they may be `mixed`.
    """
    names = _visible(names)
    versions = (name for name in names if name.endswith(ICEBERG_METADATA))
    if not mixed and any(PurePath(name).parent.name == "metadata" for name in versions):
        raise not_plain_files(source, "iceberg")
    named = {name: named_format(name) for name in names}
    found = [name for name, of in named.items() if of and source.format in (None, of)]
    for sidecar in _SIDECARS:
        others = [name for name in found if data_suffix(name) != sidecar]
        if others and not (sidecar == ".json" and named[others[0]] == "json"):
            found = others
    formats = sorted({FORMAT_NAMES[named[name] or ""] for name in found})
    if len(formats) > 1 and not mixed:
        raise SourceError(
            f"the folder {source.path} holds {' and '.join(formats)}; choose with a glob, "
            f"such as {source.path.rstrip('/')}/*{PurePath(found[0]).suffix}",
            code="source.ambiguous",
        )
    return found


def names_in(folder: str) -> list[str]:
    def refuse(error: OSError) -> None:
        raise error

    names: list[str] = []
    visited = set()
    for parent, folders, listed in os.walk(folder, onerror=refuse, followlinks=True):
        # A link may lead to a folder a second time, or in a circle.
        is_new = (real := os.path.realpath(parent)) not in visited
        visited.add(real)
        folders[:] = sorted(name for name in folders if is_new and not is_hidden(name))
        below = os.path.relpath(parent, folder)
        names += (os.path.normpath(os.path.join(below, name)) for name in listed if is_new)
    return names


def _matching(pattern: Path) -> list[str]:
    """The folders that exist are taken as they are, even if their names look like patterns."""
    base = next(parent for parent in pattern.parents if parent.is_dir())
    found = glob.glob(str(pattern.relative_to(base)), root_dir=base, recursive=True)
    return [str(base / name) for name in found if (base / name).is_file()]


def files_of(source: FileSource) -> list[str]:
    """The local files of a path, folder or glob."""
    path, location = Path(source.path), Location(source.path)
    with reading(source.label):
        if path.is_dir():
            files = [str(path / name) for name in data_files(names_in(source.path), source)]
            problem = f"the folder {path} holds no {source.format or 'data'} file"
        elif path.exists():
            return [source.path]
        elif location.is_url:
            kind = f"{location.scheme}://" if location.scheme else "this URL"
            files, problem = [], f"files are read from local paths and s3://, not {kind}"
        elif location.passwords:
            files, problem = [], f"the file {source.label} does not exist"
        elif glob.has_magic(source.path):
            files, problem = _matching(path), f"no file matches {path}"
        else:
            neighbours = os.listdir(path.parent) if path.parent.is_dir() else []
            # A partition's name holds a value, which a run that redacts must not show.
            hint = did_you_mean(path.name, (name for name in neighbours if "=" not in name))
            files, problem = [], with_hint(f"the file {path} does not exist", hint)
    if not files:
        raise SourceError(problem, code="source.not_found")
    return sorted(files)


def hive_partitions(path: str) -> dict[str, str | None]:
    """The columns that folders such as `year=2026` give the files in them."""
    pairs = (part.partition("=") for part in PurePath(path).parts[:-1])
    return {
        unquote(name): None if value in ("", _HIVE_NULL) else unquote(value)
        for name, sign, value in pairs
        if name and sign
    }


def unstored_partitions(
    source: FileSource, path: str, stored: Iterable[str]
) -> dict[str, str | None]:
    """The columns that a file gets from its folders. One that it stores is its own."""
    if not source.option("hive_partitioning"):
        return {}
    found, taken = hive_partitions(path), set(map(folded, stored))
    own = {name: value for name, value in found.items() if folded(name) not in taken}
    if len(own) < len(found) and source.option(PARTITION_TYPES) is not None:
        raise StoredPartitionError
    return own
