"""The records of a history, and their rows."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Any

import attrs
from attrs import frozen

from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.observations import RunRecord
from incql.checks.trends import Period, Trend, period_from
from incql.history.database import Transaction
from incql.plan.history.naming import SCHEMA
from incql.plan.past import Alarm, Reading, Readings

_RESULT = "run_id, place, relation, name, status, metrics, trends, alarms"
_WHOLE_RESULT = f"check_key, period, {_RESULT}"
# Among the metrics of a check that failed above `warn_above` and within `tolerate`.
ONLY_WARNS_METRIC = "only_warns"


@frozen
class Result:
    """How one check came out in one period. An alarm's `metric` is that metric's key."""

    check: str
    period: date
    run_id: str
    place: int
    relation: str
    name: str
    status: Status
    metrics: Mapping[str, str]
    trends: Sequence[Trend]
    alarms: Sequence[Alarm]

    @property
    def only_warns(self) -> bool:
        return ONLY_WARNS_METRIC in self.metrics


@frozen
class StoredRun:
    """`relations` has, for each one by its label, its `tables` and its `schema`."""

    record: RunRecord
    relations: Mapping[str, Any]


def period_text(period: date) -> str:
    return (period.astimezone(UTC) if isinstance(period, datetime) else period).isoformat()


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=lambda moment: moment.isoformat())


def _text(name: str) -> str:
    """Neither database takes a lone surrogate, as a file's name may have, nor PostgreSQL a NUL."""
    return name.encode(errors="backslashreplace").decode().replace("\0", "\\0")


def _result(row: Sequence[Any]) -> Result:
    check, period, run_id, place, relation, name, status, metrics, trends, alarms = row
    return Result(
        *(check, period_from(period), run_id, place, relation, name),
        Status(status),
        json.loads(metrics),
        [
            Trend(group, [Period(period_from(start), *rest) for start, *rest in periods])
            for group, periods in json.loads(trends)
        ],
        [Alarm(key, group, period_from(at), value) for key, group, at, value in json.loads(alarms)],
    )


class Store:
    """A history, for the length of one transaction."""

    def __init__(self, database: Transaction) -> None:
        self._database = database

    def readings(self, metric: str, before: date, most: int) -> Sequence[tuple[date, Readings]]:
        """Those of the latest periods, oldest first."""
        rest = "WHERE metric_key = ? AND period < ? ORDER BY period DESC LIMIT ?"
        given = (metric, period_text(before), most)
        return [
            (period_from(period), {g: Reading(*each) for g, each in json.loads(text).items()})
            for period, text in self._database.select(
                "incql_metrics", "period, readings", rest, *given
            )
        ][::-1]

    def latest(self, metric: str, until: date) -> str | None:
        """The last value of a metric with no groups, one of this same period included."""
        rest = "WHERE metric_key = ? AND period <= ? ORDER BY period DESC LIMIT 1"
        rows = self._database.select("incql_metrics", "readings", rest, metric, period_text(until))
        return Reading(*json.loads(rows[0][0])[""]).value if rows else None

    def accepted(self, metric: str) -> list[Alarm]:
        columns, rest = "group_key, period, value", "WHERE metric_key = ? ORDER BY period"
        rows = self._database.select("incql_accepted", columns, rest, metric)
        return [Alarm(metric, group, period_from(period), value) for group, period, value in rows]

    def last_outcome(self, check: str, until: date) -> Result | None:
        """Of the latest run that did not skip the check, one of this same period included."""
        rest = "WHERE check_key = ? AND period <= ? AND status <> ? ORDER BY period DESC LIMIT 1"
        given = (check, period_text(until), Status.Skipped.value)
        rows = self._database.select("incql_results", _WHOLE_RESULT, rest, *given)
        return _result(rows[0]) if rows else None

    def has_result_before(self, check: str, period: date) -> bool:
        rest, given = "WHERE check_key = ? AND period < ? LIMIT 1", (check, period_text(period))
        return bool(self._database.select("incql_results", "1", rest, *given))

    def runs(self) -> list[StoredRun]:
        columns = "id, started, period, params, relations"
        return [
            StoredRun(
                RunRecord(
                    name, datetime.fromisoformat(at), period_from(period), json.loads(params)
                ),
                json.loads(relations),
            )
            for name, at, period, params, relations in self._database.select(
                "incql_runs", columns, "ORDER BY period, started"
            )
        ]

    def results(self) -> list[Result]:
        order = "ORDER BY period, place"
        return list(map(_result, self._database.select("incql_results", _WHOLE_RESULT, order)))

    def add(
        self,
        run: StoredRun,
        results: Sequence[Result],
        readings: Mapping[tuple[str, str], Readings],
    ) -> None:
        """In place of the period's results and readings. `readings` go by metric key and name."""
        record, put = run.record, self._database.put
        period = period_text(record.period)
        own = (record.started.isoformat(), period, _json(dict(record.params)), _json(run.relations))
        put("incql_runs", "id", "started, period, params, relations", [(record.id, *own)])
        rows = (
            (
                *(each.check, period, record.id, each.place, _text(each.relation)),
                *(_text(each.name), each.status.value, _json(each.metrics)),
                _json([attrs.astuple(trend) for trend in each.trends]),
                _json(each.alarms),
            )
            for each in results
        )
        put("incql_results", "check_key, period", _RESULT, rows)
        values = ((key, period, _text(name), _json(each)) for (key, name), each in readings.items())
        put("incql_metrics", "metric_key, period", "name, readings", values)
        self._database.execute(
            "DELETE FROM incql_runs WHERE period = ? "
            "AND id NOT IN (SELECT run_id FROM incql_results WHERE period = ?)",
            *(period, period),
        )

    def accept(self, alarms: Iterable[Alarm]) -> None:
        rows = ((each.metric, each.group, period_text(each.period), each.value) for each in alarms)
        self._database.put("incql_accepted", "metric_key, group_key, period", "value", rows)

    def prune(self, before: date) -> int:
        """Remove the earlier periods, and give their number of runs.

        The last schema that passed stays, or a later change would become the normal unseen.
        """
        execute, limit = self._database.execute, period_text(before)
        execute("DELETE FROM incql_results WHERE period < ?", limit)
        execute(
            "DELETE FROM incql_metrics WHERE period < ? AND (name <> ? OR EXISTS (SELECT 1 FROM "
            "incql_metrics AS later WHERE later.metric_key = incql_metrics.metric_key "
            "AND later.period > incql_metrics.period AND later.period < ?))",
            *(limit, SCHEMA, limit),
        )
        execute("DELETE FROM incql_sources WHERE period < ?", limit)
        execute(
            "DELETE FROM incql_states "
            "WHERE source_key NOT IN (SELECT source_key FROM incql_sources)"
        )
        return execute("DELETE FROM incql_runs WHERE period < ?", limit)
