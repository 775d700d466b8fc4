"""Noticing that a local input has changed since it was checked."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from attrs import frozen

from incql.ir.errors import IncqlError, SourceError
from incql.ir.relations import Relation, Scan, nodes
from incql.ir.sources import FileSource
from incql.sources.files import files_of


@frozen
class Stamp:
    """The identity, size and times of each file of a source."""

    source: FileSource
    files: tuple[tuple[object, ...], ...]


def file_sources(plans: Iterable[Relation]) -> list[FileSource]:
    sources = (node.source for plan in plans for node in nodes(plan) if isinstance(node, Scan))
    return list(dict.fromkeys(source for source in sources if isinstance(source, FileSource)))


def is_local(source: object) -> bool:
    return isinstance(source, FileSource) and source.path != "-" and "://" not in source.path


def _files(source: FileSource) -> list[str]:
    log = Path(source.path, "_delta_log")
    if os.path.isdir(log):
        return sorted(glob.glob(f"{glob.escape(str(log))}/*.json"))
    return [file for file in files_of(source) if os.path.isfile(file)]


def _stamp(source: FileSource) -> Stamp:
    try:
        found = [(file, os.stat(file)) for file in _files(source)]
    except (IncqlError, OSError):  # Reading the source will say what is wrong with it.
        found = []
    return Stamp(
        source, tuple((f, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for f, s in found)
    )


def stamps_of(plans: Iterable[Relation]) -> tuple[Stamp, ...]:
    return tuple(map(_stamp, filter(is_local, file_sources(plans))))


def refuse_changed(stamps: Iterable[Stamp]) -> None:
    for stamp in stamps:
        if _stamp(stamp.source) != stamp:
            raise SourceError(
                f"{stamp.source.path} changed after the checks began, so they do not vouch for it",
                code="source.changed",
            )
