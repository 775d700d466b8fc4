"""What the nearest `incql.toml` gives a script: its data, parameters and options."""

from __future__ import annotations

import os
from pathlib import Path

from attrs import evolve

from incql.editor.folders import is_too_large
from incql.frame.lazy import LazyFrame
from incql.ir.errors import IncqlError, PlanError
from incql.session.locations import locations_in, table_at, usable_options
from incql.session.session import Session
from incql.storage.configs import DEFAULT_RUN_CONFIG, RunConfig
from incql.storage.installation import (
    installed_connections,
    installed_plugins,
    nearest_installation,
    read_run_config,
    run_config_names,
)

# In the place of each database, so that not even its driver is imported.
_NOT_CONNECTED = PlanError("the editor opens no connection unasked", code="connection.unknown")


def installation_of(script: str) -> str | None:
    found = nearest_installation(Path(script).parent) if os.path.isabs(script) else None
    return found and os.path.abspath(found)


def _is_in_suite(script: str, config: RunConfig) -> bool:
    return Path(os.path.realpath(script)).is_relative_to(os.path.realpath(config.checks_location))


def run_config_for(script: str, *, is_run: bool = False) -> RunConfig:
    """The first whose suite has the script, beginning with the default one.

    A script of no suite may be a library, or meant for other data, so it gets all but the data.
    Only for a run does it have its databases, and need all its variables.
    """
    if (file := installation_of(script)) is None:
        return RunConfig()
    names = sorted(run_config_names(file), key=lambda name: name != DEFAULT_RUN_CONFIG)
    if not names:
        connections = installed_connections(file) if is_run else {}
        return RunConfig(plugins=installed_plugins(file), options={"connections": connections})
    configs = [read_run_config(name, file, [], database=_NOT_CONNECTED) for name in names]
    own = next((each for each in configs if _is_in_suite(script, each)), None)
    config = own or configs[0]
    if is_run:
        config = read_run_config(config.name, file)
    return config if own else evolve(config, input=None)


def relations_of(session: Session, config: RunConfig, *, is_run: bool) -> dict[str, LazyFrame]:
    def relation(location: str) -> LazyFrame:
        if (table := table_at(session, location)) is not None:
            return table
        configured = config.reader_options if is_run or not is_too_large(location) else {}
        return session.read(location, **usable_options(configured, location))

    return {name: relation(location) for name, location in locations_in(config).items()}


class Project:
    """For reading a script while it is typed. A faulty `incql.toml` gives nothing but `error`."""

    def __init__(self, script: str) -> None:
        self._script, self._text = script, self._settings(script)
        self.error: IncqlError | None = None
        try:
            self.config = run_config_for(script)
            kept = ("engine", "connections", "timezone", "now")
            self.session = Session(**{k: v for k, v in self.config.options.items() if k in kept})
            self.relations = relations_of(self.session, self.config, is_run=False)
        except IncqlError as error:
            self.error, self.config = error, RunConfig()
            self.session, self.relations = Session(), {}

    @staticmethod
    def _settings(script: str) -> tuple[str, bytes] | None:
        try:
            return (file, Path(file).read_bytes()) if (file := installation_of(script)) else None
        except OSError:
            return None

    @property
    def is_stale(self) -> bool:
        return self._settings(self._script) != self._text
