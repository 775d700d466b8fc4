"""Noticing that a local input has changed since it was checked."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable

from attrs import frozen

from incql.ir.errors import IncqlError, SourceError
from incql.ir.locations import Location
from incql.ir.relations import Relation, sources_in
from incql.ir.sources import FileSource
from incql.readers.files import DELTA_LOG, files_of, iceberg_versions, is_delta_table


@frozen
class Stamp:
    """The identity, size and times of each file of a source."""

    source: FileSource
    files: tuple[tuple[object, ...], ...]


def file_sources(plans: Iterable[Relation]) -> list[FileSource]:
    return [source for source in sources_in(plans) if isinstance(source, FileSource)]


def is_local(source: object) -> bool:
    return isinstance(source, FileSource) and Location(source.path).is_local


def _files(source: FileSource) -> list[str]:
    if is_delta_table(source.path):
        return sorted(glob.glob(f"{glob.escape(source.path)}/{DELTA_LOG}/*.json"))
    if versions := iceberg_versions(source.path):
        return versions
    return [file for file in files_of(source) if os.path.isfile(file)]


def file_stamp(status: os.stat_result) -> tuple[int, ...]:
    """A program can set a file's time of writing back, but not its time of change."""
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def stamp_of(source: FileSource) -> Stamp:
    try:
        found = [(file, os.stat(file)) for file in _files(source)]
    except (IncqlError, OSError):  # Reading the source will say what is wrong with it.
        found = []
    return Stamp(source, tuple((file, *file_stamp(status)) for file, status in found))


def refuse_changed(stamps: Iterable[Stamp]) -> None:
    for stamp in stamps:
        if stamp_of(stamp.source) != stamp:
            raise SourceError(
                f"{stamp.source.path} changed after the checks began, so they do not vouch for it",
                code="source.changed",
            )
