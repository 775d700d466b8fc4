"""What the nearest `incql.toml` gives a script: its data, parameters and options."""

from __future__ import annotations

import os
from pathlib import Path

from attrs import evolve

from incql.frame.lazy import LazyFrame
from incql.ir.errors import IncqlError, PlanError
from incql.readers.formats import named_format
from incql.readers.options import FORMAT_OPTIONS
from incql.runtime.table_names import names_a_table, of_a_connection
from incql.session.session import Session
from incql.storage.configs import DEFAULT_RUN_CONFIG, RunConfig
from incql.storage.installation import nearest_installation, read_run_config, run_config_names
from incql.syntax.program import DATA

# In the place of each database, so that not even its driver is imported.
NOT_CONNECTED = PlanError("the editor opens no connection unasked", code="connection.unknown")


def installation_of(script: str) -> str | None:
    found = nearest_installation(Path(script).parent) if os.path.isabs(script) else None
    return found and os.path.abspath(found)


def run_config_for(script: str, *, connects: bool = False) -> RunConfig:
    """The first whose suite has the script, beginning with the default one.

    A script of no suite may be a library, or meant for other data, so it gets all but the data.
    """
    if (file := installation_of(script)) is None:
        return RunConfig()
    names = sorted(run_config_names(file), key=lambda name: name != DEFAULT_RUN_CONFIG)
    stand_in = None if connects else NOT_CONNECTED
    configs = [read_run_config(name, file, [], database=stand_in) for name in names]
    for config in configs:
        if Path(script).resolve().is_relative_to(Path(config.checks_location).resolve()):
            return config
    return evolve(configs[0], input=None) if configs else RunConfig()


def relations_of(session: Session, config: RunConfig) -> dict[str, LazyFrame]:
    def relation(location: str) -> LazyFrame:
        if table := of_a_connection(location, config.options.get("connections", ())):
            return session.table(table.name, connection=table.connection)
        if not os.path.isabs(location) and names_a_table(location, config.options.get("engine")):
            return session.table(location)
        usable = FORMAT_OPTIONS.get(named_format(location) or "", config.reader_options)
        return session.read(
            location, **{name: v for name, v in config.reader_options.items() if name in usable}
        )

    locations = {**config.relations, **({DATA: config.input} if config.input else {})}
    return {name: relation(location) for name, location in locations.items()}


class Project:
    """For reading a script while it is typed. A faulty `incql.toml` gives nothing but `error`."""

    def __init__(self, script: str) -> None:
        self._script, self._text = script, self._settings(script)
        self.error: IncqlError | None = None
        try:
            self.config = run_config_for(script)
            kept = ("engine", "connections", "timezone", "now")
            self.session = Session(**{k: v for k, v in self.config.options.items() if k in kept})
            self.relations = relations_of(self.session, self.config)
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
