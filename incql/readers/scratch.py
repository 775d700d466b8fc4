"""Temporary files: removing them, and what to say when there is no room for them."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from incql.ir.errors import SourceError

NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_HINT = "set TMPDIR to a folder that has room"


def remove_path(path: Path) -> None:
    """A file or a folder, as far as that is possible."""
    if os.path.isdir(path):
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()


def disk_full(detail: str | None = None) -> SourceError:
    return SourceError(
        "the disk is full", code="disk.full", detail=detail, hint=f"free some space, or {_HINT}"
    )


@contextmanager
def temporary_space() -> Iterator[None]:
    """For work that writes temporary files, and whose readers report their own faults."""
    try:
        yield
    except OSError as error:
        if error.errno in NO_SPACE:
            raise disk_full(error.filename) from error
        raise SourceError(
            f"no temporary folder can be used: {error.strerror or error}",
            code="disk.no_temporary_folder",
            hint=_HINT,
        ) from error
