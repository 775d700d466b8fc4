"""Where a rule set lives, and which one is meant."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

from attrs import field, frozen

from incql.frame.column import kind_of
from incql.ir.locations import Location
from incql.storage.errors import InvalidConfigError
from incql.storage.locations import FILE_EXTENSIONS, INSTALLATION_FILE

DEFAULT_RUN_CONFIG = "default"
POSTGRES_PORT = "5432"
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def _text(value: Any, what: str) -> str:
    if not isinstance(value, str) or not value or _UNSTORABLE.search(value):
        fault = "empty or unreadable" if isinstance(value, str) else kind_of(value)
        raise InvalidConfigError(f"{what} must be text, and it is {fault}")
    return value


def location_text(value: Any) -> str:
    return _text(os.fspath(value) if isinstance(value, os.PathLike) else value, "a location")


def _run_config_name(value: Any) -> str:
    return _text(value, "a run config's name")


def _mode(value: Any) -> str:
    if value not in ("append", "overwrite"):
        raise InvalidConfigError(f'the mode must be "append" or "overwrite", not `{value}`')
    return str(value)


def _optional_mode(value: Any) -> str | None:
    return None if value is None else _mode(value)


def _fingerprint(value: Any) -> str | None:
    return None if value is None else _text(value, "a fingerprint").lower()


def _shown(location: str | None) -> str:
    return repr(location and Location(location).shown)


@frozen
class BaseChecksStorageConfig:
    location: str = field(converter=location_text, repr=_shown)


@frozen
class OneSetConfig(BaseChecksStorageConfig):
    """With the mode `append`, a file that holds other rules is not replaced."""

    mode: str = field(default="overwrite", converter=_mode)
    rule_set_fingerprint: str | None = field(default=None, converter=_fingerprint)

    def __attrs_post_init__(self) -> None:
        if not self.location.lower().endswith(FILE_EXTENSIONS):
            raise InvalidConfigError(
                f"{Location(self.location).shown} is no rule file: "
                f"its name must end in one of {', '.join(FILE_EXTENSIONS)}"
            )


@frozen
class FileChecksStorageConfig(OneSetConfig):
    """A local file."""


@frozen
class WorkspaceFileChecksStorageConfig(OneSetConfig):
    """A file in a Databricks workspace."""


@frozen
class VolumeFileChecksStorageConfig(OneSetConfig):
    """A file in a Unity Catalog volume."""

    def __attrs_post_init__(self) -> None:
        if not re.fullmatch("/Volumes(?:/[^/]+){4,}", self.location):
            raise InvalidConfigError(
                f"{self.location} must have the form /Volumes/catalog/schema/volume/file"
            )
        OneSetConfig.__attrs_post_init__(self)


@frozen
class VersionedConfig(BaseChecksStorageConfig):
    run_config_name: str = field(default=DEFAULT_RUN_CONFIG, converter=_run_config_name)
    mode: str = field(default="append", converter=_mode)
    rule_set_fingerprint: str | None = field(default=None, converter=_fingerprint)


@frozen
class TableChecksStorageConfig(VersionedConfig):
    """A Delta table: a path, or `catalog.schema.table`."""


@frozen
class DatabaseChecksStorageConfig(VersionedConfig):
    """A `sqlite:///` or `postgresql://` URL. `?table=NAME` chooses the table."""


@frozen
class LakebaseChecksStorageConfig(VersionedConfig):
    """`location` is `database.schema.table`. With no `client_id`, the user is the SDK's."""

    instance_name: str | None = field(default=None, kw_only=True)
    client_id: str | None = field(default=None, kw_only=True)
    port: str | int = field(default=POSTGRES_PORT, kw_only=True)

    def __attrs_post_init__(self) -> None:
        _text(self.instance_name, "a Lakebase instance's name")
        if (
            not re.fullmatch(r"[^.]+\.[^.]+\.[^.]+", self.location)
            or Location(self.location).is_url
        ):
            raise InvalidConfigError(
                "a Lakebase table is named database.schema.table, "
                f"not {Location(self.location).shown}"
            )
        if not re.fullmatch("[0-9]{1,5}", str(self.port)):
            raise InvalidConfigError(f"a port is a number, not `{self.port}`")


@frozen
class InstallationChecksStorageConfig(BaseChecksStorageConfig):
    """An `incql.toml`, whose run config names the store. With no `mode`, that store's default."""

    location: str = field(default=INSTALLATION_FILE, converter=location_text)
    run_config_name: str = field(default=DEFAULT_RUN_CONFIG, converter=_run_config_name)
    mode: str | None = field(default=None, converter=_optional_mode)
    rule_set_fingerprint: str | None = field(default=None, converter=_fingerprint)
    install_folder: str | os.PathLike[str] | None = None


@frozen(kw_only=True)
class RunConfig:
    """One run of an installation: its input, its rules, and where its rows go."""

    name: str = field(default=DEFAULT_RUN_CONFIG, converter=_run_config_name)
    checks_location: str = field(default="checks.yml", converter=location_text, repr=_shown)
    input: str | None = field(default=None, repr=_shown)
    accepted: str | None = field(default=None, repr=_shown)
    quarantined: str | None = field(default=None, repr=_shown)
    relations: Mapping[str, str] = field(factory=dict, repr=lambda named: repr(list(named)))
    lakebase_instance_name: str | None = None
    lakebase_client_id: str | None = None
    lakebase_port: str | int | None = None
    # The Python files and modules that define kinds of check. Only a command loads them.
    plugins: tuple[str, ...] = ()
    # The values of the scripts' parameters.
    params: Mapping[str, Any] = field(factory=dict, repr=lambda named: repr(list(named)))
    # The reports to write, what goes to standard output, and the file or table for failing rows.
    output: tuple[str, ...] = ()
    format: str | None = None
    violations: str | None = field(default=None, repr=_shown)
    # The run options that it sets, by name.
    options: Mapping[str, Any] = field(factory=dict, repr=lambda named: repr(list(named)))
    # How to read `input` and `relations`: `session.read(config.input, **config.reader_options)`.
    reader_options: Mapping[str, Any] = field(factory=dict, repr=lambda named: repr(list(named)))
