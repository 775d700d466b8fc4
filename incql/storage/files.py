"""Stores that hold one set in a file: on disk, in a Databricks workspace, or in a volume."""

from __future__ import annotations

import io
import os
import posixpath
import sys
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

from incql.importers.documents import content_of
from incql.importers.faults import EmptyRuleSetError, InvalidCheckError
from incql.ir.errors import IncqlError
from incql.ir.extras import import_extra
from incql.ir.limits import MAX_SCRIPT_BYTES
from incql.outputs.files import replacing
from incql.storage.configs import (
    FileChecksStorageConfig,
    OneSetConfig,
    VolumeFileChecksStorageConfig,
    WorkspaceFileChecksStorageConfig,
)
from incql.storage.errors import (
    CheckDownloadError,
    ChecksFileExistsError,
    ChecksFileNotFoundError,
    NotFound,
    OperationalError,
)
from incql.storage.formats import parse_rules, print_rules
from incql.storage.handler import Store, is_meant, no_such_set
from incql.storage.rule_sets import RuleSet

Config = TypeVar("Config", bound=OneSetConfig)


def read_file(path: str) -> bytes:
    try:
        return content_of(path)
    except (FileNotFoundError, NotADirectoryError):
        raise ChecksFileNotFoundError(f"the file {path} does not exist") from None
    except OSError as error:
        raise CheckDownloadError(f"{path} cannot be read: {error.strerror}") from None


class _FileStore(Store[Config]):
    @abstractmethod
    def _fetch(self, path: str) -> bytes: ...

    @abstractmethod
    def _put(self, path: str, content: bytes, *, may_replace: bool) -> None:
        """Raises `ChecksFileExistsError` where there is a file that it may not replace."""

    def _read(self, config: Config) -> RuleSet:
        rules = parse_rules(self._fetch(config.location), config.location)
        wanted = config.rule_set_fingerprint
        if wanted is not None and not is_meant(rules.fingerprints.whole, wanted):
            raise no_such_set(config.location, wanted)
        return rules

    def _write(self, rules: RuleSet, config: Config) -> None:
        path, may_replace = config.location, config.mode == "overwrite"
        try:
            if parse_rules(self._fetch(path), path).assertions == rules.assertions:
                return  # The file keeps its comments and layout.
        except EmptyRuleSetError:
            may_replace = True
        except (NotFound, InvalidCheckError):
            pass
        self._put(path, print_rules(rules, path), may_replace=may_replace)


def _taken(path: str) -> ChecksFileExistsError:
    return ChecksFileExistsError(
        f"{path} has other content, and a file holds one rule set; "
        'to replace it, give mode="overwrite" or --mode overwrite'
    )


@contextmanager
def _turn_in(folder: str) -> Iterator[None]:
    """Writers take turns where the system locks a folder, which leaves no file behind."""
    with ExitStack() as held:
        with suppress(OSError):
            os.makedirs(folder, exist_ok=True)
            if sys.platform != "win32":
                import fcntl

                descriptor = os.open(folder, os.O_RDONLY)
                held.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


class FileChecksStorageHandler(_FileStore[FileChecksStorageConfig]):
    """A local `.yml`, `.yaml`, `.json` or `.incql` file, which is replaced atomically."""

    def _fetch(self, path: str) -> bytes:
        return read_file(path)

    def _write(self, rules: RuleSet, config: FileChecksStorageConfig) -> None:
        with _turn_in(os.path.dirname(os.path.realpath(config.location))):
            super()._write(rules, config)

    def _put(self, path: str, content: bytes, *, may_replace: bool) -> None:
        if not may_replace and os.path.exists(path):
            raise _taken(path)
        with replacing([path]) as [draft]:
            draft.write_bytes(content)


def workspace_client(given: Any) -> Any:
    if given is not None:
        return given
    return import_extra("databricks.sdk", "databricks", "a Databricks store").WorkspaceClient()


@contextmanager
def calling_databricks(what: str, failure: type[IncqlError]) -> Iterator[None]:
    errors = import_extra("databricks.sdk.errors", "databricks", "a Databricks store")
    try:
        yield
    except IncqlError:
        raise
    except errors.NotFound as error:
        raise NotFound(f"{what} does not exist: {error}") from None
    except (errors.AlreadyExists, errors.ResourceAlreadyExists):
        raise _taken(what) from None
    except (OSError, ValueError) as error:  # The SDK's own errors are OSErrors.
        raise failure(f"Databricks did not serve {what}: {error}") from None


class _DatabricksStore(_FileStore[Config]):
    def __init__(self, ws: Any = None) -> None:
        """`ws` is a `WorkspaceClient`; without one, the SDK finds its own settings."""
        self._ws = ws

    def _client(self) -> Any:
        self._ws = workspace_client(self._ws)
        return self._ws

    def _write(self, rules: RuleSet, config: Config) -> None:
        try:
            super()._write(rules, config)
        except ChecksFileExistsError:
            # A writer that came between may have saved these very rules.
            super()._write(rules, config)


class WorkspaceFileChecksStorageHandler(_DatabricksStore[WorkspaceFileChecksStorageConfig]):
    """A file in a Databricks workspace."""

    def _fetch(self, path: str) -> bytes:
        with calling_databricks(path, CheckDownloadError):
            from databricks.sdk.service.workspace import ExportFormat

            with self._client().workspace.download(path, format=ExportFormat.AUTO) as stream:
                return bytes(stream.read(MAX_SCRIPT_BYTES + 1))

    def _put(self, path: str, content: bytes, *, may_replace: bool) -> None:
        with calling_databricks(path, OperationalError):
            from databricks.sdk.service.workspace import ImportFormat

            workspace = self._client().workspace
            workspace.mkdirs(posixpath.dirname(path))
            workspace.upload(path, content, format=ImportFormat.AUTO, overwrite=may_replace)


class VolumeFileChecksStorageHandler(_DatabricksStore[VolumeFileChecksStorageConfig]):
    """A file in a Unity Catalog volume."""

    def _fetch(self, path: str) -> bytes:
        with (
            calling_databricks(path, CheckDownloadError),
            self._client().files.download(path).contents as stream,
        ):
            return bytes(stream.read(MAX_SCRIPT_BYTES + 1))

    def _put(self, path: str, content: bytes, *, may_replace: bool) -> None:
        with calling_databricks(path, OperationalError):
            self._client().files.upload(path, io.BytesIO(content), overwrite=may_replace)
