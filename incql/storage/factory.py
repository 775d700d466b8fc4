"""Choosing the store for a config, a location or a run config."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from typing import Any

from attrs import evolve

from incql.frame.column import kind_of
from incql.ir.locations import Location
from incql.readers.files import is_delta_table
from incql.storage import configs
from incql.storage.configs import DEFAULT_RUN_CONFIG, BaseChecksStorageConfig, RunConfig
from incql.storage.databases import (
    SCHEMES,
    DatabaseChecksStorageHandler,
    LakebaseChecksStorageHandler,
)
from incql.storage.errors import InvalidConfigError, RunConfigNotFoundError
from incql.storage.files import (
    FileChecksStorageHandler,
    VolumeFileChecksStorageHandler,
    WorkspaceFileChecksStorageHandler,
)
from incql.storage.handler import ChecksStorageHandler, RuleSetVersion, Store
from incql.storage.installation import load_run_config
from incql.storage.locations import FILE_EXTENSIONS, is_table_location
from incql.storage.rule_sets import RuleSet
from incql.storage.tables import TableChecksStorageHandler

_OBJECT_STORES = ("file", "s3", "s3a", "gs", "az", "abfs", "abfss")
_LAKEBASE = re.compile(r"lakebase://(?:([^/:]+)@)?([^/:@]+)(?::([0-9]+))?/(.+)")


def _is_on_disk(location: str) -> bool:
    """macOS mounts its disks under /Volumes too. On a cluster, the SDK serves the mounted files."""
    is_cluster = "DATABRICKS_RUNTIME_VERSION" in os.environ
    return is_delta_table(location) or (os.path.isdir(os.path.dirname(location)) and not is_cluster)


class BaseChecksStorageHandlerFactory(ABC):
    @abstractmethod
    def create(self, config: BaseChecksStorageConfig) -> ChecksStorageHandler[Any]:
        """The handler for the type of this config."""

    @abstractmethod
    def create_for_location(
        self, location: str, run_config_name: str = DEFAULT_RUN_CONFIG
    ) -> tuple[ChecksStorageHandler[Any], BaseChecksStorageConfig]:
        """The handler and config that the text of a location means."""

    @abstractmethod
    def create_for_run_config(
        self, run_config: RunConfig
    ) -> tuple[ChecksStorageHandler[Any], BaseChecksStorageConfig]:
        """The handler and config for the rules of a run config."""


class ChecksStorageHandlerFactory(BaseChecksStorageHandlerFactory):
    """Only the stores that need a `WorkspaceClient` or a Spark session use them."""

    def __init__(self, workspace_client: Any = None, spark: Any = None) -> None:
        self._ws = workspace_client
        self._spark = spark

    def create(self, config: BaseChecksStorageConfig) -> Store[Any]:
        match config:
            case configs.FileChecksStorageConfig():
                return FileChecksStorageHandler()
            case configs.WorkspaceFileChecksStorageConfig():
                return WorkspaceFileChecksStorageHandler(self._ws)
            case configs.VolumeFileChecksStorageConfig():
                return VolumeFileChecksStorageHandler(self._ws)
            case configs.TableChecksStorageConfig():
                return TableChecksStorageHandler(self._ws, self._spark)
            case configs.DatabaseChecksStorageConfig():
                return DatabaseChecksStorageHandler()
            case configs.LakebaseChecksStorageConfig():
                return LakebaseChecksStorageHandler(self._ws)
            case configs.InstallationChecksStorageConfig():
                return InstallationChecksStorageHandler(self._ws, self._spark)
        raise InvalidConfigError(f"no store takes {kind_of(config)} as its config")

    def create_for_location(
        self, location: str | os.PathLike[str], run_config_name: str = DEFAULT_RUN_CONFIG
    ) -> tuple[Store[Any], Any]:
        config = self._config_for(configs.location_text(location), run_config_name)
        if isinstance(config, configs.OneSetConfig) and run_config_name != DEFAULT_RUN_CONFIG:
            raise RunConfigNotFoundError(
                f"{config.location} is a file, which holds one rule set, "
                f"so it has no run config `{run_config_name}`"
            )
        return self.create(config), config

    def create_for_run_config(self, run_config: RunConfig) -> tuple[Store[Any], Any]:
        if not isinstance(run_config, RunConfig):
            raise InvalidConfigError(
                f"expected a RunConfig, as `load_run_config` gives, not {kind_of(run_config)}"
            )
        config: BaseChecksStorageConfig
        if run_config.lakebase_instance_name:
            config = configs.LakebaseChecksStorageConfig(
                run_config.checks_location,
                run_config.name,
                instance_name=run_config.lakebase_instance_name,
                client_id=run_config.lakebase_client_id,
                port=run_config.lakebase_port or configs.POSTGRES_PORT,
            )
        else:
            config = self._config_for(run_config.checks_location, run_config.name)
        if isinstance(config, configs.InstallationChecksStorageConfig):
            raise InvalidConfigError(
                f"the run config `{run_config.name}` must name a store, not {config.location}"
            )
        return self.create(config), config

    def _config_for(self, location: str, name: str) -> BaseChecksStorageConfig:
        scheme, extension = Location(location).scheme, os.path.splitext(location)[1].lower()
        if scheme in SCHEMES:
            return configs.DatabaseChecksStorageConfig(location, name)
        if lakebase := _LAKEBASE.fullmatch(location):
            client_id, instance, port, table = lakebase.groups()
            return configs.LakebaseChecksStorageConfig(
                table,
                name,
                instance_name=instance,
                client_id=client_id,
                port=port or configs.POSTGRES_PORT,
            )
        if location.startswith("/Workspace/") and not _is_on_disk(location):
            return configs.WorkspaceFileChecksStorageConfig(location)
        if location.startswith("/Volumes/") and not _is_on_disk(location):
            return configs.VolumeFileChecksStorageConfig(location)
        if scheme is None and extension in FILE_EXTENSIONS:
            return configs.FileChecksStorageConfig(location)
        if scheme is None and extension == ".toml":
            return configs.InstallationChecksStorageConfig(location, name)
        # Any other extension is more likely a mistake than the name of a new Delta table.
        is_folder = (
            extension in ("", ".delta") or location.startswith("./") or Location(location).is_url
        )
        is_table = is_table_location(location) or (self._spark is not None and "/" not in location)
        is_reachable = scheme in _OBJECT_STORES or not Location(location).is_url
        is_delta = is_folder or is_table or is_delta_table(location)
        if is_delta and is_reachable and extension not in FILE_EXTENSIONS:
            return configs.TableChecksStorageConfig(location, name)
        if scheme is None and extension in (".db", ".sqlite", ".sqlite3"):
            raise InvalidConfigError(
                f"a SQLite store is named by a URL: write sqlite:///{location}"
            )
        raise InvalidConfigError(
            f"{Location(location).shown} is no location of rules: give a file "
            f"({', '.join(FILE_EXTENSIONS)}), a sqlite:///, postgresql:// or lakebase:// URL, "
            "the folder of a Delta table, catalog.schema.table, or an incql.toml"
        )


class InstallationChecksStorageHandler(Store[configs.InstallationChecksStorageConfig]):
    """The store that a run config of an `incql.toml` names."""

    def __init__(self, ws: Any = None, spark: Any = None) -> None:
        self._factory = ChecksStorageHandlerFactory(ws, spark)

    def _named(self, config: configs.InstallationChecksStorageConfig) -> tuple[Store[Any], Any]:
        path = os.path.join(config.install_folder or "", config.location)
        run_config = load_run_config(config.run_config_name, path)
        store, inner = self._factory.create_for_run_config(run_config)
        mode = config.mode or inner.mode
        return store, evolve(inner, mode=mode, rule_set_fingerprint=config.rule_set_fingerprint)

    def _read(self, config: configs.InstallationChecksStorageConfig) -> RuleSet:
        store, inner = self._named(config)
        return store._read(inner)

    def _read_previous(self, config: configs.InstallationChecksStorageConfig) -> RuleSet:
        store, inner = self._named(config)
        return store._read_previous(inner)

    def _write(self, rules: RuleSet, config: configs.InstallationChecksStorageConfig) -> None:
        store, inner = self._named(config)
        store._write(rules, inner)

    def _history(self, config: configs.InstallationChecksStorageConfig) -> list[RuleSetVersion]:
        store, inner = self._named(config)
        return store._history(inner)
