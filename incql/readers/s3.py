"""Finding the objects that an `s3://` path names, and fetching them."""

from __future__ import annotations

import glob
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from incql.ir.diagnostics import ExecutionDiagnostic
from incql.ir.errors import SourceError
from incql.ir.sources import FileSource
from incql.readers.files import data_files, is_remote, passed_over
from incql.readers.formats import CHUNK_BYTES, LocalFile, Scratch

_SCHEME = "s3://"


@contextmanager
def _reaching(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise SourceError(f"{path} cannot be read from S3", detail=str(error)) from error


def _matches(key: list[str], pattern: list[str]) -> bool:
    if not pattern or not key:
        return not pattern and not key
    if pattern[0] == "**":
        return any(_matches(key[skipped:], pattern[1:]) for skipped in range(len(key) + 1))
    return fnmatchcase(key[0], pattern[0]) and _matches(key[1:], pattern[1:])


class Bucket:
    """Credentials, the region and the endpoint come from AWS's usual variables and files."""

    def __init__(self, source: FileSource) -> None:
        from pyarrow import fs

        assert is_remote(source.path)
        self._source, self._fs = source, fs
        self.notes: list[ExecutionDiagnostic] = []
        self._key = source.path.removeprefix(_SCHEME).rstrip("/")
        if "@" in self._key.partition("/")[0]:
            raise SourceError("an s3:// path takes no credentials; set them as AWS variables")
        variable = os.environ.get
        with _reaching(source.path):
            self._store: Any = fs.S3FileSystem(
                endpoint_override=variable("AWS_ENDPOINT_URL_S3") or variable("AWS_ENDPOINT_URL"),
                region=variable("AWS_REGION") or variable("AWS_DEFAULT_REGION"),
            )

    def _below(self, folder: str) -> list[str]:
        selector = self._fs.FileSelector(folder, recursive=True, allow_not_found=True)
        return sorted(each.path for each in self._store.get_file_info(selector) if each.is_file)

    def is_delta(self) -> bool:
        with _reaching(self._source.path):
            found = self._store.get_file_info(f"{self._key}/_delta_log")
        return bool(found.type == self._fs.FileType.Directory)

    def _keys(self) -> list[str]:
        key = self._key
        if self._store.get_file_info(key).is_file:
            return [key]
        if not glob.has_magic(key.partition("/")[2]):
            names = [each[len(key) + 1 :] for each in self._below(key)]
            self.notes = passed_over(names, self._source)
            return [f"{key}/{name}" for name in data_files(names, self._source)]
        folder = re.split(r"[*?\[]", key)[0].rpartition("/")[0]
        return [k for k in self._below(folder) if _matches(k.split("/"), key.split("/"))]

    def fetched(self, scratch: Scratch) -> list[LocalFile]:
        """Copies in the private folder, so that all passes of a run see the same bytes."""
        files = []
        with _reaching(self._source.path):
            for key in self._keys():
                # Only the folders that name partitions are kept of a key.
                partitions = [part for part in key.split("/")[:-1] if "=" in part]
                copy = Path(scratch(), *partitions, "data")
                copy.parent.mkdir(parents=True)
                stream = self._store.open_input_stream(key, compression=None)
                with stream, open(copy, "wb") as target:
                    shutil.copyfileobj(stream, target, 8 * CHUNK_BYTES)
                files.append(LocalFile(_SCHEME + key, str(copy)))
        if not files:
            raise SourceError(f"no object matches {self._source.path}", code="source.not_found")
        return files
