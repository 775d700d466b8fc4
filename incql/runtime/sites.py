"""The databases of a session, and which of them has each source."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Self

from incql.engines.ownership import owner_of, refuse_foreign
from incql.engines.protocol import Database, EngineChoice
from incql.engines.registry import choose_engine, engine_kind
from incql.ir.catalog import CatalogTable
from incql.ir.errors import IncqlError, PlanError, in_context
from incql.ir.names import did_you_mean
from incql.ir.sources import FileSource, Source
from incql.plan.federation import Site
from incql.runtime.options import Options

# The site of a connection is its name. This one is beside the engine that runs the checks: the
# embedded engine beside a server, or a database with no dialect of ours beside the embedded engine.
_BESIDE = ""


class Sites:
    """Each database starts when a run first needs it, and lasts as long as the session."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._limits = {"threads": options.threads, "memory_limit": options.memory_limit}
        self._kind = kind = engine_kind(options.engine)
        # Where the tables are that name no connection.
        self.main: Site = None if kind.runs_checks else _BESIDE
        self.embedded: Site = _BESIDE if kind.runs_checks and not kind.is_embedded else None
        self._choices = {
            self.embedded: choose_engine(None, **self._limits),
            self.main: choose_engine(options.engine, master=options.master, **self._limits),
        }
        self._started: dict[Site, Database] = {}

    def named(self, connection: str | None) -> Site:
        if connection is None:
            return self.main
        connections = self._options.connections
        if connection not in connections:
            advice = f"give it with --connection {connection}=URL, connections= or incql.toml"
            raise PlanError(
                f"no connection is named `{connection}`",
                code="connection.unknown",
                hint=did_you_mean(connection, connections) or advice,
            )
        # Two names of one database share its transaction, and no rows move between them.
        given = connections[connection]
        alike = (name for name, each in connections.items() if _is_same(each, given))
        return self.main if _is_same(given, self._options.engine) else next(alike)

    def of(self, source: Source) -> Site:
        if isinstance(source, CatalogTable) and source.connection is not None:
            return self.named(source.connection)
        refuse_foreign(source, self.choice(self.main).title)
        if owner_of(source) is not None or isinstance(source, CatalogTable):
            if not self._kind.has_tables:
                raise PlanError(
                    f"table() needs a database, and none was given for {source.label}",
                    code="connection.unknown",
                    hint="name one with --engine, engine= or connection=",
                )
            return self.main
        is_read_there = isinstance(source, FileSource) and self._kind.reads_files
        return self.main if is_read_there else self.embedded

    def runs_checks(self, site: Site) -> bool:
        if site is None or site == _BESIDE:
            return site != self.main or self._kind.runs_checks
        return engine_kind(self._options.connections[site]).runs_checks

    def has_tables(self, site: Site) -> bool:
        return site != self.embedded or (site == self.main and self._kind.has_tables)

    def choice(self, site: Site) -> EngineChoice:
        if site not in self._choices:
            assert site is not None
            try:
                self._choices[site] = choose_engine(self._options.connections[site], **self._limits)
            except IncqlError as error:
                raise in_context(error, f"the connection `{site}`: ") from None
        return self._choices[site]

    def started(self, site: Site) -> Database:
        if site in self._started and self._started[site].has_ended():
            self._started.pop(site).close()
        if site not in self._started:
            self._started[site] = self.choice(site).start()
        return self._started[site]

    def close(self) -> None:
        started, self._started = self._started, {}
        with ExitStack() as closing:
            for database in started.values():
                closing.callback(database.close)


def _is_same(first: object, second: object) -> bool:
    return first is second or (isinstance(first, str) and first == second)


class OpenSites:
    """The databases that one run has used. Each stays in its one transaction until the run ends."""

    def __init__(self, sites: Sites) -> None:
        self.sites = sites
        self.databases: dict[Site, Database] = {}
        self.lasting = ExitStack()
        self._scopes = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self.lasting:
            self.end_transactions()

    def end_transactions(self) -> None:
        self._scopes.close()

    def at(self, site: Site) -> Database:
        if site not in self.databases:
            database = self.sites.started(site)
            self._scopes.enter_context(database.run_scope())
            self.databases[site] = database
        return self.databases[site]

    def interrupt(self) -> None:
        for database in list(self.databases.values()):
            database.interrupt()
