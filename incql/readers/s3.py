"""Finding the objects that an `s3://` path names, and fetching them."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from incql.ir.diagnostics import ExecutionDiagnostic
from incql.ir.errors import SourceError
from incql.ir.locations import Location
from incql.ir.sources import FileSource
from incql.readers.files import DELTA_LOG, data_files, is_hidden, passed_over
from incql.readers.formats import CHUNK_BYTES, LocalFile, Scratch, named_format, reading
from incql.readers.parquet.ranges import REQUESTS_AT_ONCE, partial_copy

_SCHEME = "s3://"
# A smaller object is fetched whole, in one request.
_SMALL_BYTES = 1 << 16


@contextmanager
def _reaching(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise SourceError(f"{path} cannot be read from S3", detail=str(error)) from error


def _key_of(url: str) -> str:
    key = Location(url).s3_key
    assert key is not None
    return key


def _matches(key: list[str], pattern: list[str]) -> bool:
    """A wildcard finds no hidden name, unless the pattern starts as that does."""
    if not pattern or not key:
        return not pattern and not key
    if pattern[0] == "**":
        is_deeper = not is_hidden(key[0]) and _matches(key[1:], pattern)
        return is_deeper or _matches(key, pattern[1:])
    is_seen = is_hidden(pattern[0]) or not is_hidden(key[0])
    return is_seen and fnmatchcase(key[0], pattern[0]) and _matches(key[1:], pattern[1:])


def _endpoint() -> str | None:
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")


def delta_options() -> dict[str, str]:
    """deltalake takes the same endpoint, but refuses plain HTTP unless it is told."""
    if not (endpoint := _endpoint()):
        return {}
    is_plain = endpoint.lower().startswith("http://")
    return {"aws_endpoint_url": endpoint} | ({"aws_allow_http": "true"} if is_plain else {})


def _region() -> str | None:
    return os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")


def iceberg_properties() -> dict[str, str]:
    """With no region, pyiceberg would ask Amazon about a bucket that is somewhere else."""
    given = {"s3.endpoint": _endpoint(), "s3.region": _region() or (_endpoint() and "us-east-1")}
    return {name: value for name, value in given.items() if value}


class Bucket:
    """Credentials, the region and the endpoint come from AWS's usual variables and files."""

    def __init__(self, source: FileSource) -> None:
        from pyarrow import fs

        self._source, self._fs = source, fs
        self.notes: list[ExecutionDiagnostic] = []
        # What the store has said of each object, by its key.
        self._objects: dict[str, Any] = {}
        self._key = _key_of(source.path).rstrip("/")
        if "@" in self._key.partition("/")[0]:
            raise SourceError("an s3:// path takes no credentials; set them as AWS variables")
        with _reaching(source.path):
            self._store: Any = fs.S3FileSystem(endpoint_override=_endpoint(), region=_region())

    def _below(self, folder: str) -> list[str]:
        selector = self._fs.FileSelector(folder, recursive=True, allow_not_found=True)
        self._objects = {e.path: e for e in self._store.get_file_info(selector) if e.is_file}
        return sorted(self._objects)

    def names(self) -> list[str]:
        """Those of the objects in the folder, from the folder."""
        with _reaching(self._source.path):
            return [each[len(self._key) + 1 :] for each in self._below(self._key)]

    def is_delta(self) -> bool:
        with _reaching(self._source.path):
            found = self._store.get_file_info(f"{self._key}/{DELTA_LOG}")
        return bool(found.type == self._fs.FileType.Directory)

    def _keys(self) -> list[str]:
        key = self._key
        if (found := self._store.get_file_info(key)).is_file:
            self._objects[key] = found
            return [key]
        if not glob.has_magic(key.partition("/")[2]):
            names = self.names()
            self.notes = passed_over(names, self._source)
            return [f"{key}/{name}" for name in data_files(names, self._source)]
        folder = re.split(r"[*?\[]", key)[0].rpartition("/")[0]
        return [k for k in self._below(folder) if _matches(k.split("/"), key.split("/"))]

    def listed(self) -> list[str]:
        """The URL of each object."""
        with _reaching(self._source.path):
            keys = self._keys()
        if not keys:
            raise SourceError(f"no object matches {self._source.path}", code="source.not_found")
        return [_SCHEME + key for key in keys]

    @contextmanager
    def _opened(self, key: str) -> Iterator[Any]:
        """Ranges of two versions of an object would make a file that never was."""
        listed = self._objects[key]
        with _reaching(_SCHEME + key):
            with self._store.open_input_file(key) as remote:
                yield remote
            now = self._store.get_file_info(key)
        if now.size != listed.size or int(now.mtime.timestamp()) != int(listed.mtime.timestamp()):
            raise SourceError(f"{_SCHEME}{key} changed while it was read", code="source.changed")

    def _fetched(self, url: str, folder: Path) -> LocalFile:
        key = _key_of(url)
        # Only the folders that name partitions are kept of a key.
        copy = Path(folder, *(part for part in key.split("/")[:-1] if "=" in part), "data")
        with reading(url):
            copy.parent.mkdir(parents=True)
        may_be_parquet = (self._source.format or named_format(key)) in (None, "parquet")
        is_large = may_be_parquet and self._objects[key].size > _SMALL_BYTES
        if is_large and (found := partial_copy(url, copy, partial(self._opened, key))):
            return found
        with _reaching(url):
            local = self._fs.LocalFileSystem()
            self._fs.copy_files(key, str(copy), self._store, local, chunk_size=8 * CHUNK_BYTES)
        return LocalFile(url, str(copy))

    def fetched(self, urls: Sequence[str], scratch: Scratch) -> list[LocalFile]:
        """Copies in the private folder, so that all passes of a run see the same bytes."""
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            return list(pool.map(self._fetched, urls, [scratch() for _ in urls]))
