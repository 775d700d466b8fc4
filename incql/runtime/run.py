"""One run: its engine and clock, the tables that it has loaded, and its queries."""

from __future__ import annotations

import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import ExitStack, contextmanager
from datetime import UTC, date, datetime, timedelta
from datetime import time as time_of_day
from functools import cached_property, partial
from numbers import Number
from typing import TYPE_CHECKING, Any, TypeVar
from zoneinfo import ZoneInfo

from attrs import evolve

from incql.checks.observations import RunRecord
from incql.engines.protocol import Database, Engine, ReadContext, Rows
from incql.frame.column import kind_of
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import ExecutionObservation
from incql.ir.errors import IncqlError, PlanError
from incql.ir.expressions import Expr
from incql.ir.identity import digest
from incql.ir.limits import ROOM_FOR_NESTING
from incql.ir.locations import Location, without_partition_values
from incql.ir.relations import Relation, Scan
from incql.ir.sources import NamedRelation, Source
from incql.ir.tables import LoadedTable
from incql.plan.bind.precision import explained
from incql.plan.bind.relations import RelationBinder
from incql.plan.bind.times import Clock
from incql.plan.federation import Federation, Site, sites_of, unplaced
from incql.plan.needs import Needs
from incql.plan.passes.base import Pass
from incql.plan.passes.optimizer import Optimizer
from incql.plan.pruning import prune
from incql.readers.stamps import Stamp
from incql.runtime.answering import Answering, has_questions
from incql.runtime.deadline import Deadline
from incql.runtime.moves import Moves
from incql.runtime.options import Options
from incql.runtime.redaction import WITHHELD_SQL, HiddenNames, redact_error
from incql.runtime.remembering import History, Increments, StateStore
from incql.runtime.sites import OpenSites, Sites
from incql.runtime.transport import Intake, Shipper
from incql.sql.dialect import DUCKDB
from incql.sql.render import render

if TYPE_CHECKING:
    import pyarrow as pa

    from incql.engines.moving import MovingDescription
    from incql.runtime.statements import Statements

Result = TypeVar("Result")
OpenHistory = Callable[["Run", Needs], History]
OpenStates = Callable[[str, date], StateStore]
# For each place where a source is read, the conditions that every row there meets.
Uses = frozenset[tuple[Expr, ...]]


def clock_of(options: Options) -> Clock:
    now = options.now or datetime.now(UTC)
    zoned = now if now.tzinfo else now.replace(tzinfo=ZoneInfo(options.timezone))
    return Clock(zoned.astimezone(UTC), options.timezone)


def _shown_parameter(name: str, value: object) -> str:
    """Its name may say that it is a secret, as in `token=…`."""
    items = value if isinstance(value, list | tuple) else [value]
    plain = str | Number | date | timedelta | time_of_day | None
    text = ",".join(str(each) if isinstance(each, plain) else kind_of(each) for each in items)
    hidden = Location(f"{name}={text}").shown.removeprefix(f"{name}=")
    return Location(hidden).shown


def _period(options: Options, clock: Clock) -> date:
    period, zone = options.period, ZoneInfo(options.timezone)
    if isinstance(period, datetime):
        return period.astimezone(zone) if period.tzinfo else period.replace(tzinfo=zone)
    return period or clock.now.astimezone(zone).date()


class Run:
    """`runtime.stages` says what a run does. This is what its stages share."""

    def __init__(
        self, opened: OpenSites, options: Options, progress: Callable[[str], None]
    ) -> None:
        self.sites, self.database_at = opened.sites, opened.at
        # It runs each plan whose tables are not placed elsewhere.
        self.engine = self.engine_at(None)
        self._opened = opened
        self.options = options
        self.progress = progress
        self.clock = clock_of(options)
        period = _period(options, self.clock)
        self.record = RunRecord(f"run-{uuid.uuid4().hex[:20]}", datetime.now(UTC), period)
        self.open_history: OpenHistory | None = None
        self.open_states: OpenStates | None = None
        self.increments: Increments | None = None
        self.deadline = Deadline(options.timeout, opened.interrupt)
        # For the expressions and columns that a caller adds to a relation which is bound already.
        self.binder = RelationBinder({}, self.clock, "incql_added_")
        self.executions: list[ExecutionObservation] = []
        self.tables: dict[Source, LoadedTable | IncqlError] = {}
        # Those of which a later stage may need other rows or columns than the first did.
        self.moving: dict[Source, MovingDescription] = {}
        self.moves = Moves(options.max_fetch)
        # Each local source as it was before it was first read.
        self.stamps: dict[Source, Stamp] = {}
        # For a source of which only some partitions were read, the filters that chose those.
        self.filtered_by: dict[Source, Uses] = {}
        self.hidden_names = HiddenNames()
        self.cleanup = ExitStack()
        self.answering = Answering()
        # What a run that succeeds does once its transactions have ended, and what that needs.
        self.afterwards: list[Callable[[], None]] = []
        self.lasting = opened.lasting
        # Those of the kept plan that this run uses.
        self.statements: Statements | None = None
        self._optimizers: dict[Site, Optimizer] = {}

    def history(self, needs: Needs) -> History | None:
        is_kept = self.options.history is not None
        return self.open_history(self, needs) if is_kept and self.open_history else None

    def note_parameters(self, parameters: Mapping[str, object]) -> None:
        shown = {name: self.shown(_shown_parameter(name, v)) for name, v in parameters.items()}
        self.record = evolve(self.record, params=shown)

    def resolved(self, frame: LazyFrame) -> LazyFrame:
        """The frame with each relation that it knows only by name put in its place."""
        relations = self.options.relations

        def replaced(plan: Relation) -> Relation:
            if isinstance(plan, Scan) and isinstance(source := plan.source, NamedRelation):
                return relations[source.name].plan if source.name in relations else plan
            return plan.with_inputs(replaced)

        return LazyFrame(replaced(frame.plan) if relations else frame.plan, self.shown(frame.label))

    def engine_at(self, site: Site) -> Engine:
        engine = self.database_at(site)
        assert isinstance(engine, Engine)
        return engine

    @property
    def embedded(self) -> Engine:
        return self.engine_at(self.sites.embedded)

    @property
    def max_columns(self) -> int | None:
        """The most entries that each engine of this run takes in a select list."""
        engines = (each for each in self._opened.databases.values() if isinstance(each, Engine))
        return min(filter(None, (each.dialect.max_columns for each in engines)), default=None)

    def holder_of(self, site: Site) -> Site:
        """Where the tables of a database are queried once they are loaded."""
        return site if isinstance(self.database_at(site), Engine) else self.sites.embedded

    def context_at(self, site: Site) -> ReadContext:
        return ReadContext(
            self.clock.timezone,
            partial(self.fetch_sql, site=self.holder_of(site)),
            self.clock.now,
            receiver=Intake(self, self.database_at(site)),
        )

    def sites_of(self, plan: Relation) -> set[Site]:
        return (sites_of(plan) if len(self._opened.databases) > 1 else set()) or {None}

    def site_of(self, plan: Relation) -> Site:
        site, *others = self.sites_of(plan)
        return self.sites.embedded if others else site

    def placed(self, plan: Relation) -> tuple[Site, Relation]:
        """Where the plan runs, and the plan for there. It moves what lies on several engines."""
        plan = self.answering.filled(plan, self)
        plan = self.increments.readable(plan) if self.increments else plan
        if (sites := self.sites_of(plan)) == {None}:
            return None, plan
        if len(sites) == 1:
            return sites.pop(), unplaced(plan)
        return self.sites.embedded, unplaced(self.federation.localized(plan))

    @cached_property
    def federation(self) -> Federation:
        return Federation(Shipper(self, self.sites.embedded), self.sites.embedded)

    def _optimizer(self, site: Site) -> Optimizer:
        if site not in self._optimizers:
            probe = self.engine_at(site).probe(
                partial(self._run_plan, site), self.binder.fresh_name
            )
            self._optimizers[site] = Optimizer(probe)
        return self._optimizers[site]

    def optimized(self, plan: Relation) -> tuple[Relation, list[Pass]]:
        """The plan as it will run, and the passes that changed it. A pass may run a query."""
        return self._optimized_at(*self.placed(plan))

    def _optimized_at(self, site: Site, plan: Relation) -> tuple[Relation, list[Pass]]:
        if not self.options.optimize:
            return prune(plan), []
        rewritten, fired = self._optimizer(site).optimized(plan)
        return prune(rewritten), fired

    def expect_listings(
        self, listings: Iterable[tuple[Relation, int]]
    ) -> dict[Relation, tuple[Rows, ExecutionObservation]]:
        """Let address queries share a pass. Each comes with its number of violations.

        It gives the rows of those that were answered together, with the query that did so.
        """
        by_site: dict[Site, list[tuple[Relation, int]]] = {}
        placed: dict[Relation, tuple[Site, Relation]] = {}
        for query, violations in listings if self.options.optimize else ():
            if len(self.sites_of(query)) == 1 and not has_questions(query):
                site, there = placed[query] = self.placed(query)
                by_site.setdefault(site, []).append((there, violations))
        answers = {}
        for site, queries in by_site.items():
            for batch in self._optimizer(site).expect_listings(queries):
                for there, rows in batch.read(self._run_plan(site, batch.plan, "")).items():
                    answers[site, there] = rows, self.executions[-1]
        return {query: answers[at] for query, at in placed.items() if at in answers}

    def fetch(self, plan: Relation) -> Rows:
        """The rows of a query whose size does not grow with the data."""
        if self.statements and id(plan) in (known := self.statements.of_queries):
            return self.fetch_sql(known[id(plan)] or self._statement(plan, known))
        plan = self.increments.merged(plan) if self.increments else plan
        return self.on_its_engine(plan, lambda engine, sql: engine.fetch(sql))

    def _statement(self, plan: Relation, known: dict[int, str]) -> str:
        """What a pass made of this run's data or tables would be wrong in another run."""
        optimized, fired = self.optimized(plan)
        sql = render(optimized, self.engine.dialect)
        if not any(each.needs_probe for each in fired):
            known[id(plan)] = sql
        return sql

    def fetch_arrow(self, plan: Relation) -> pa.Table:
        return self.on_its_engine(plan, lambda engine, sql: engine.fetch_arrow(sql))

    def on_its_engine(self, plan: Relation, through: Callable[[Engine, str], Result]) -> Result:
        """Run a plan under the deadline. It is `executions[-1]` afterwards, even if it failed."""
        site, there = self.placed(plan)
        return self._rendered(site, self._optimized_at(site, there)[0], "", through)

    def fetch_sql(self, sql: str, site: Site = None) -> Rows:
        engine = self.engine_at(site)
        return self.read_with(engine, sql, lambda: engine.fetch(sql))

    def read_with(self, database: Database, sql: str, query: Callable[[], Result]) -> Result:
        """For a reader, whose own SQL may quote the paths and cells that it has met."""
        return self._recorded(database, WITHHELD_SQL if self.options.redact else sql, query)

    def calculate(self, constants: Relation) -> tuple[Any, ...]:
        """The one row of a plan that reads no table. It is the same on every engine."""
        [row] = self.embedded.fetch(render(constants, DUCKDB))
        return row

    def _run_plan(self, site: Site, plan: Relation, start: str) -> Rows:
        return self._rendered(site, prune(plan), start, lambda engine, sql: engine.fetch(sql))

    def _rendered(
        self, site: Site, plan: Relation, start: str, through: Callable[[Engine, str], Result]
    ) -> Result:
        engine = self.engine_at(site)
        kept = self.statements if engine is self.engine else None
        shown = sql = start + (kept.rendered(plan) if kept else render(plan, engine.dialect))
        if self.options.redact:
            shown = start + render(plan, engine.dialect, redact=True)
        return self._recorded(engine, shown, lambda: through(engine, sql))

    def _recorded(self, database: Database, shown: str, query: Callable[[], Result]) -> Result:
        self.deadline.refuse_if_passed()
        started, rows = time.perf_counter(), None
        try:
            with self.deadline.enforced():
                result = query()
            rows = len(result) if isinstance(result, Sized) else None
        except IncqlError as error:
            raise explained(error) from error.__cause__
        finally:
            identity = f"execution-{digest(f'{(shown, self.labels, len(self.executions))}')}"
            seconds = time.perf_counter() - started
            self.executions.append(
                ExecutionObservation(identity, database.name, shown, seconds, rows)
            )
        return result

    @property
    def labels(self) -> list[str]:
        return [source.label for source in self.tables]

    def shown(self, label: str) -> str:
        return without_partition_values(label) if self.options.redact else label

    def scrubbed(self, error: IncqlError) -> IncqlError:
        """The error, without what may quote data if the run redacts."""
        return redact_error(error, self.labels) if self.options.redact else error


class Runner:
    """Engines that start on first use, and make one run at a time."""

    def __init__(
        self,
        options: Options,
        open_history: OpenHistory | None = None,
        open_states: OpenStates | None = None,
    ) -> None:
        self._open_history, self._open_states = open_history, open_states
        self.options = options
        self.sites = Sites(options)
        self.choice = self.sites.choice(self.sites.main)
        self.progress: Callable[[str], None] = lambda _: None
        self._lock = threading.RLock()

    @contextmanager
    def run(self, **overrides: Any) -> Iterator[Run]:
        """A run under the runner's options, and those of `overrides` that are not None."""
        options = evolve(self.options, **{k: v for k, v in overrides.items() if v is not None})
        with self._lock, OpenSites(self.sites) as opened:
            run = Run(opened, options, self.progress)
            run.open_history, run.open_states = self._open_history, self._open_states
            try:
                with ROOM_FOR_NESTING, run.cleanup:
                    yield run
                opened.end_transactions()
                for step in run.afterwards:
                    step()
            except IncqlError as error:
                run.scrubbed(error)
                raise
            except RecursionError:
                raise PlanError(
                    "the plan has too many steps in one chain", code="limit.nesting"
                ) from None

    def close(self) -> None:
        with self._lock:
            self.sites.close()
