"""A session's methods that observe, explain and collect."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from incql.checks.assertion import QualityAssertion
from incql.checks.suite import as_suite
from incql.frame.column import ColumnExpr, FieldsLike
from incql.frame.inputs import as_frame
from incql.ir.errors import DeclarationError
from incql.ir.names import did_you_mean
from incql.ir.types import Schema
from incql.report.observations import Observations
from incql.runtime.collect import ObservedCollection, bind_whole, collect
from incql.runtime.evidence import Evidence
from incql.runtime.explain import explain_jobs, explain_relation
from incql.runtime.observe import observe
from incql.runtime.tasks import Job
from incql.session.base import SessionBase

if TYPE_CHECKING:
    import pyarrow as pa

Checks = QualityAssertion | ColumnExpr | Iterable["Checks"]


class RunOptions(TypedDict, total=False):
    """What one call may set. The first four override the session's options."""

    max_reports: int | None
    max_rows: int | None
    timeout: float | timedelta | str | None
    redact: bool | None
    key: FieldsLike | None
    select: str | Sequence[str] | None
    exclude: str | Sequence[str] | None
    relations: Mapping[str, Any] | None


def checked_options(options: RunOptions) -> RunOptions:
    for name in options.keys() - RunOptions.__annotations__.keys():
        raise DeclarationError(
            f"there is no option `{name}`{did_you_mean(name, RunOptions.__annotations__)}"
        )
    return options


def job_of(relations: Sequence[object], assertions: Checks) -> Job:
    return Job(tuple(map(as_frame, relations)), tuple(as_suite(assertions)))


def observations_of(evidence: Evidence) -> Observations:
    return Observations(
        evidence.observations, evidence.executions, evidence.diagnostics, evidence.sources
    )


class Checking(SessionBase):
    """`data` is a LazyFrame, a path, or an Arrow, pandas, Polars or DuckDB table."""

    def observe_quality(
        self, data: Any, assertions: Checks, **options: Unpack[RunOptions]
    ) -> Observations:
        """One observation for each assertion, in order. It never raises for a check."""
        return self._observe([job_of([data], assertions)], options)

    def observe_quality_pair(
        self, left: Any, right: Any, assertions: Checks, **options: Unpack[RunOptions]
    ) -> Observations:
        """The same, for the checks that compare two relations."""
        return self._observe([job_of([left, right], assertions)], options)

    def collect(self, data: Any) -> pa.Table:
        """The relation's rows. A column with a stray cell comes as its original text."""
        return self.collect_observed(data).data

    def collect_observed(self, data: Any) -> ObservedCollection:
        """The relation's rows as `data`, and the query that gave them as `observation`."""
        with self._run() as run:
            return collect(run, bind_whole(run, as_frame(data)))

    def schema(self, data: Any) -> Schema:
        """The relation's columns and their types. A text file is read to find them."""
        with self._run() as run:
            return bind_whole(run, as_frame(data)).schema

    def explain(
        self, data: Any, assertions: Checks | None = None, **options: Unpack[RunOptions]
    ) -> str:
        """The plan and SQL that would collect the relation, or observe the assertions on it."""
        with self._run(**checked_options(options)) as run:
            if assertions is None:
                return explain_relation(run, bind_whole(run, as_frame(data)))
            return explain_jobs(run, [job_of([data], assertions)]).text

    def _observe(self, jobs: Sequence[Job], options: RunOptions) -> Observations:
        with self._run(**checked_options(options)) as run:
            return observations_of(observe(run, jobs))
