"""One run: its engine and clock, the tables that it has loaded, and its queries."""

from __future__ import annotations

import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, date, datetime, timedelta
from datetime import time as time_of_day
from functools import cached_property
from numbers import Number
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from attrs import evolve

from incql.checks.observations import RunRecord
from incql.engines.protocol import Engine, Rows
from incql.engines.registry import choose_engine, start_embedded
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
from incql.plan.passes.base import Pass
from incql.plan.passes.optimizer import Optimizer
from incql.plan.pruning import prune
from incql.readers.stamps import Stamp
from incql.runtime.answering import Answering, has_questions
from incql.runtime.deadline import Deadline
from incql.runtime.moves import Moves
from incql.runtime.options import Options
from incql.runtime.redaction import WITHHELD_SQL, HiddenNames, redact_error
from incql.sql.dialect import DUCKDB
from incql.sql.render import render

Result = TypeVar("Result")
# For each place where a source is read, the conditions that every row there meets.
Uses = frozenset[tuple[Expr, ...]]


def _clock(options: Options) -> Clock:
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


class Run:
    """`runtime.stages` says what a run does. This is what its stages share."""

    def __init__(self, engine: Engine, options: Options, progress: Callable[[str], None]) -> None:
        self.engine = engine
        self.options = options
        self.progress = progress
        self.clock = _clock(options)
        today = self.clock.now.astimezone(ZoneInfo(options.timezone)).date()
        self.record = RunRecord(f"run-{uuid.uuid4().hex[:20]}", datetime.now(UTC), today)
        self.deadline = Deadline(options.timeout, engine.interrupt)
        # For the expressions and columns that a caller adds to a relation which is bound already.
        self.binder = RelationBinder({}, self.clock, "incql_added_")
        self.executions: list[ExecutionObservation] = []
        self.tables: dict[Source, LoadedTable | IncqlError] = {}
        # Each local source as it was before it was first read.
        self.stamps: dict[Source, Stamp] = {}
        # For a source of which only some partitions were read, the filters that chose those.
        self.filtered_by: dict[Source, Uses] = {}
        self.hidden_names = HiddenNames()
        self.cleanup = ExitStack()
        self.moves = Moves(sys.maxsize)
        self.answering = Answering()
        self._optimizer = Optimizer(engine.probe(self._run_plan, self.binder.fresh_name))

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

    def optimized(self, plan: Relation) -> tuple[Relation, list[Pass]]:
        """The plan as it will run, and the passes that changed it. A pass may run a query."""
        plan = self.answering.filled(plan, self)
        rewritten, fired = self._optimizer.optimized(plan) if self.options.optimize else (plan, [])
        return prune(rewritten), fired

    def expect_listings(self, listings: Iterable[tuple[Relation, int]]) -> None:
        """Let address queries share a pass. Each comes with its number of violations."""
        if self.options.optimize:
            self._optimizer.expect_listings(e for e in listings if not has_questions(e[0]))

    def fetch(self, plan: Relation) -> Rows:
        """The rows of a query whose size does not grow with the data."""
        return self.execute(plan, self.engine.fetch)

    def execute(self, plan: Relation, through: Callable[[str], Result]) -> Result:
        """Run a plan under the deadline. It is `executions[-1]` afterwards, even if it failed."""
        return self._rendered(self.optimized(plan)[0], "", through)

    def fetch_sql(self, sql: str) -> Rows:
        """For a reader, whose own SQL may quote the paths and cells that it has met."""
        return self._recorded(sql, WITHHELD_SQL if self.options.redact else sql, self.engine.fetch)

    def calculate(self, constants: Relation) -> tuple[Any, ...]:
        """The one row of a plan that reads no table. It is the same on every engine."""
        [row] = self._calculator.fetch(render(constants, DUCKDB))
        return row

    @cached_property
    def _calculator(self) -> Engine:
        if self.engine.dialect is DUCKDB:
            return self.engine
        return self.cleanup.enter_context(closing(start_embedded(threads=1)))

    def _run_plan(self, plan: Relation, start: str) -> Rows:
        return self._rendered(prune(plan), start, self.engine.fetch)

    def _rendered(self, plan: Relation, start: str, through: Callable[[str], Result]) -> Result:
        shown = sql = start + render(plan, self.engine.dialect)
        if self.options.redact:
            shown = start + render(plan, self.engine.dialect, redact=True)
        return self._recorded(sql, shown, through)

    def _recorded(self, sql: str, shown: str, through: Callable[[str], Result]) -> Result:
        self.deadline.refuse_if_passed()
        started, rows = time.perf_counter(), None
        try:
            with self.deadline.enforced():
                result = through(sql)
            rows = len(result) if isinstance(result, Sized) else None
        except IncqlError as error:
            raise explained(error) from error.__cause__
        finally:
            identity = f"execution-{digest(f'{(shown, self.labels, len(self.executions))}')}"
            seconds = time.perf_counter() - started
            self.executions.append(
                ExecutionObservation(identity, self.engine.name, shown, seconds, rows)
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
    """An engine that starts on first use, and makes one run at a time."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.choice = choose_engine(
            options.engine,
            master=options.master,
            threads=options.threads,
            memory_limit=options.memory_limit,
        )
        self.progress: Callable[[str], None] = lambda _: None
        self._engine: Engine | None = None
        self._lock = threading.RLock()

    @contextmanager
    def run(self, **overrides: Any) -> Iterator[Run]:
        """A run under the runner's options, and those of `overrides` that are not None."""
        options = evolve(self.options, **{k: v for k, v in overrides.items() if v is not None})
        with self._lock:
            if self._engine is not None and self._engine.has_ended():
                self.close()
            engine = self._engine = self._engine or self.choice.start()
            run = Run(engine, options, self.progress)
            try:
                with ROOM_FOR_NESTING, engine.run_scope(), run.cleanup:
                    yield run
            except IncqlError as error:
                run.scrubbed(error)
                raise
            except RecursionError:
                raise PlanError(
                    "the plan has too many steps in one chain", code="limit.nesting"
                ) from None

    def close(self) -> None:
        with self._lock:
            engine, self._engine = self._engine, None
            if engine is not None:
                engine.close()
