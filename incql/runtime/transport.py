"""Moving rows into the embedded engine, within the run's limit and on its record."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import Any, Protocol, TypeVar

from incql.engines.moving import Shipment
from incql.engines.protocol import Database, Engine, Rows
from incql.ir.build import TRUE
from incql.ir.relations import Aggregate, Limit, Project, Relation, Table, nodes, numbered
from incql.plan.federation import Site, placed_at
from incql.runtime.moves import Moves

Result = TypeVar("Result")


class _Run(Protocol):
    moves: Moves
    progress: Callable[[str], None]

    @property
    def embedded(self) -> Engine: ...
    def fetch(self, plan: Relation) -> Rows: ...
    def on_its_engine(self, plan: Relation, through: Callable[[Engine, str], Result]) -> Result: ...
    def read_with(self, database: Database, sql: str, query: Callable[[], Result]) -> Result: ...
    def shown(self, label: str) -> str: ...


def _received(
    run: _Run, label: str, origin: Database, batches: Generator[Any, None, None]
) -> Table:
    from incql.engines.duckdb.engine import DuckDBEngine

    embedded = run.embedded
    assert isinstance(embedded, DuckDBEngine)
    run.progress(f"fetching the rows of {label}")
    with closing(batches):
        route = f"from {origin.title} to the embedded engine"
        return Table(embedded.receive(run.moves.counted(label, route, batches)), label)


class Intake:
    """For a database that runs no checks, and so sends its tables."""

    def __init__(self, run: _Run, database: Database) -> None:
        self._run, self._database = run, database

    def receive(self, shipment: Shipment) -> tuple[str, int]:
        run, room = self._run, self._run.moves.room

        def fetched() -> Table:
            if shipment.exceeds is not None and shipment.exceeds(room):
                raise run.moves.refusal(shipment.label)
            return _received(run, shipment.label, self._database, shipment.batches)

        table = self.timed(shipment.sql, fetched) if shipment.sql else fetched()
        return table.sql, room - run.moves.room

    def timed(self, sql: str, query: Callable[[], Result]) -> Result:
        return self._run.read_with(self._database, sql, query)


class Shipper:
    """For a plan that spans engines, of which each sends the result of its part."""

    def __init__(self, run: _Run, embedded: Site) -> None:
        self._run, self._embedded = run, embedded

    def moved(self, plan: Relation) -> Relation:
        run, steps = self._run, list(nodes(plan))
        label = ", ".join(dict.fromkeys(run.shown(s.label) for s in steps if isinstance(s, Table)))
        # Counting groups first would cost as much as making them.
        if not any(isinstance(step, Aggregate) for step in steps):
            past_the_limit = Limit(Project(plan, numbered([TRUE])), 1, run.moves.room)
            if run.fetch(past_the_limit):
                raise run.moves.refusal(label)

        def through(engine: Engine, sql: str) -> Table:
            return _received(run, label, engine, engine.batches(sql))

        return placed_at(run.on_its_engine(plan, through), self._embedded)

    def fetch(self, plan: Relation) -> Sequence[Sequence[Any]]:
        return self._run.fetch(plan)
