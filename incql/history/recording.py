"""A run's dealings with its history: recalling before it plans, and recording at its end."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import evolve

from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.history import needs_history
from incql.checks.observation import QualityObservation, report_names
from incql.checks.rules import AggregateRule
from incql.checks.trends import Trend
from incql.history.changes import change_in_words
from incql.history.database import sqlite_path, transaction
from incql.history.keys import Keys
from incql.history.store import ONLY_WARNS_METRIC, Result, Store, StoredRun
from incql.ir.diagnostics import ExecutionDiagnostic, note, warning
from incql.ir.errors import IncqlError
from incql.ir.expressions import conjuncts, has_aggregate, last_runs
from incql.ir.locations import Location
from incql.ir.queries import SqlQuery
from incql.ir.relations import sources_in
from incql.ir.tables import LoadedTable
from incql.plan.history.naming import ROW_COUNT, metric_name, wanted_by
from incql.plan.lower.wording import subject_and_bound
from incql.plan.needs import Needs
from incql.plan.past import Past, Reading, Readings
from incql.runtime.run import Run
from incql.runtime.tasks import Task

_TYPED_ON_DEMAND = ("csv", "json", "excel")
_COLUMNS = "columns"


class RunHistory:
    """If the store fails, the checks that need it are errored, and the others are answered."""

    def __init__(self, run: Run, needs: Needs) -> None:
        assert run.options.history is not None
        self._run, self._location, self._needs = run, run.options.history, needs
        path = sqlite_path(self._location)
        self._keys = Keys(run, os.path.dirname(path) if path else os.getcwd())
        self._failure: IncqlError | None = None

    def recall(self, tasks: Sequence[Task]) -> None:
        """Give each check the past that it reads."""
        self._keys.tell_apart(task.job for task in tasks)
        wanting = [
            (task, task.check, wanted)
            for task in tasks
            if task.is_live
            and task.check
            and (wanted := wanted_by(task.assertion, task.check.rule))
        ]
        if not wanting:
            return
        period = self._run.record.period
        try:
            with transaction(self._location) as database:
                store = Store(database)
                for task, check, wanted in wanting:
                    keys = {name: self._keys.metric(task.job, name) for name in wanted}
                    readings = {n: store.readings(keys[n], period, wanted[n]) for n in wanted}
                    accepted = [alarm for key in keys.values() for alarm in store.accepted(key)]
                    task.check = evolve(check, past=Past(period, readings, accepted))
        except IncqlError as error:
            self._failure = error
            for task, check, _ in wanting:
                if needs_history(task.assertion, check.rule):
                    task.error = error

    def record(
        self, tasks: Sequence[Task], observations: Sequence[QualityObservation]
    ) -> list[ExecutionDiagnostic]:
        """Save the run, and say what changed with it."""
        try:
            if self._failure is not None:
                raise self._failure
            said = self._saved(tasks, observations)
        except IncqlError as error:
            return [evolve(error.diagnostic(), code="history.store")]
        where = f"{self._run.record.period.isoformat()} in {Location(self._location).shown}"
        return [note("history.recorded", f"recorded {where}"), *said]

    def _saved(
        self, tasks: Sequence[Task], seen: Sequence[QualityObservation]
    ) -> list[ExecutionDiagnostic]:
        record, keys = self._run.record, self._keys
        named = zip(keys.checks(tasks), report_names(seen), tasks, seen, strict=True)
        ran = [each for each in named if each[2].selected]
        sound = [
            (task, each)
            for _, _, task, each in ran
            if task.verdict and task.error is None and not each.work_truncated
        ]
        readings = {
            (keys.metric(task.job, name), name): found
            for source in (_incidental, _remembered)
            for task, each in sound
            for name, found in source(task, each)
        }
        for task in {id(task.job): task for task, _ in sound}.values():
            columns = Reading(json.dumps(_column_names(task)))
            readings[keys.metric(task.job, _COLUMNS), _COLUMNS] = {"": columns}
        relations = {each.target.relation or "": task for _, _, task, each in ran if task.relations}
        described = {each.target.relation or "": task for _, _, task, each in ran} | relations
        run = StoredRun(record, {name: self._described(task) for name, task in described.items()})
        with transaction(self._location, to_write=True) as database:
            store, results, changes = Store(database), [], list[str]()
            for place, (key, name, task, each) in enumerate(ran):
                memo = task.verdict.memo if task.verdict and each.status is Status.Failed else None
                alarms = memo.alarms if memo else ()
                metrics = {metric.name: metric.value for metric in each.metrics}
                result = Result(
                    *(key, record.period, record.id, place, each.target.relation or "", name),
                    each.status,
                    metrics | ({ONLY_WARNS_METRIC: "true"} if each.only_warns else {}),
                    self._news(store, key, task, each.trends),
                    [
                        alarm._replace(metric=keys.metric(task.job, alarm.metric))
                        for alarm in alarms
                    ],
                )
                results.append(result)
                changes += filter(
                    None, [change_in_words(store.last_outcome(key, record.period), result)]
                )
            doubts = dict.fromkeys(d for pair in sound for d in self._doubts(store, *pair))
            store.add(run, results, readings)
        return [*doubts, *(note("history.changed", each) for each in changes)]

    def _doubts(
        self, store: Store, task: Task, seen: QualityObservation
    ) -> Iterator[ExecutionDiagnostic]:
        """Two scripts may call two tables by one name, and data frames may have none."""
        if not (task.check and needs_history(task.assertion, task.check.rule)):
            return
        last = store.latest(self._keys.metric(task.job, _COLUMNS), self._run.record.period)
        before, now = set(json.loads(last or "[]")), set(_column_names(task))
        if 2 * len(before & now) < min(len(before), len(now)):
            yield warning(
                "history.other_table",
                f"the last run that was recorded for {seen.target.relation} had mostly other "
                "columns, so its past may be another table's",
                "give each table a name of its own, as `orders = read(…)` or .named() do",
            )

    def _news(self, store: Store, key: str, task: Task, trends: list[Trend]) -> list[Trend]:
        """The periods that this run judged; from a check's first run, those before them too."""
        if not trends or not store.has_result_before(key, self._run.record.period):
            return trends
        last = dict(task.assertion.arguments).get("last", 1)
        return [evolve(each, periods=each.periods[-last:]) for each in trends]

    def _described(self, task: Task) -> dict[str, Any]:
        """A column of a text file that no check reads has not been typed."""
        run = self._run
        sources = sources_in(run.resolved(frame).plan for frame in task.job.frames)
        tables = (run.tables.get(source) for source in sources)
        is_lazy = any(
            isinstance(table, LoadedTable) and table.detected.get("format") in _TYPED_ON_DEMAND
            for table in tables
        )
        fields = task.relations[0].schema if task.relations else ()
        return {
            "tables": [run.shown(each.label) for each in sources if not isinstance(each, SqlQuery)],
            "schema": {
                f.name: None if is_lazy and f.name not in self._needs else str(f.type)
                for f in fields
            },
        }


def _column_names(task: Task) -> list[str]:
    return [field.name for relation in task.relations[:1] for field in relation.schema]


def _remembered(task: Task, _: QualityObservation) -> Iterator[tuple[str, Readings]]:
    if task.verdict and task.verdict.memo:
        yield from task.verdict.memo.readings.items()


def _incidental(task: Task, seen: QualityObservation) -> Iterator[tuple[str, Readings]]:
    """What any check measures, so that one which is added later starts with a past."""
    if task.check is None or len(task.job.frames) > 1:
        return
    if (rows := seen.metric("row_count")) is not None:
        yield ROW_COUNT, {"": Reading(str(rows), rows)}
    rule, values = task.check.rule, task.values
    # What `covers` observes is the number of its terms that hold, and no value of the first.
    if not isinstance(rule, AggregateRule) or rule.wanted:
        return
    if "shown observed" in values and not values["faults"]:
        subject = subject_and_bound(conjuncts(rule.condition.node)[0])[0]
        scope = () if task.assertion.filter is None else (task.assertion.filter.node,)
        if has_aggregate(subject) and not last_runs(subject, *scope):
            reading = Reading(values["shown observed"], int(values["in_scope"]))
            yield metric_name(subject, task.assertion), {"": reading}
