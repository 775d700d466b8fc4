"""A session's methods that split, route and write rows."""

from __future__ import annotations

import os
from typing import Any, Literal, NamedTuple, Unpack

from attrs import evolve

from incql.checks.assertion import QualityAssertion
from incql.checks.suite import as_suite
from incql.frame.column import ColumnExpr
from incql.frame.inputs import as_frame
from incql.frame.lazy import LazyFrame
from incql.ir.errors import DeclarationError
from incql.report.observations import Observations
from incql.runtime.collect import warn_of_lost_rows
from incql.runtime.evidence import evidence_of
from incql.runtime.observe import answer
from incql.runtime.routing import Routed, parts_of, routed_nodes
from incql.runtime.splitting import QuarantineError, why_it_stops
from incql.runtime.tasks import plan_tasks
from incql.runtime.writing import Write, declared_write, refuse_unwritable, warnings_of, write_all
from incql.session.base import SessionBase
from incql.session.checking import Checks, RunOptions, checked_options, job_of, observations_of
from incql.sources.stamps import refuse_changed, stamps_of

PathLike = str | os.PathLike[str]


class QualitySplit(NamedTuple):
    """The two parts add up to the input. `quarantined` has one more column, `failed_checks`."""

    accepted: LazyFrame
    quarantined: LazyFrame
    observations: Observations


class Acting(SessionBase):
    """A writer replaces its target only once the new one is complete."""

    def split_quality(
        self, data: Any, assertions: Checks, **options: Unpack[RunOptions]
    ) -> QualitySplit:
        """Observe, and part the rows by whether they violate a check of mode `Quarantine`.

        It raises `QuarantineError` if such a check did not run, or failed and has no rows.
        """
        job = job_of([data], assertions)
        with self._run(**checked_options(options)) as run:
            whole = run.resolved(parts_of(job.frames[0], job.assertions)[0])
            stamps = stamps_of([whole.plan])
            tasks = plan_tasks(run, [job])
            answer(run, tasks)
            observations = observations_of(evidence_of(run, tasks))
            for reason in filter(None, map(why_it_stops, tasks, observations)):
                raise QuarantineError(reason, observations)
            parts = parts_of(job.frames[0], job.assertions, run.binder.clock, stamps)
            accepted, quarantined = map(run.resolved, parts)
        return QualitySplit(accepted, quarantined, observations)

    def violations(self, data: Any, assertion: QualityAssertion | ColumnExpr) -> LazyFrame:
        """All the rows that violate the check, whatever its mode and tolerance."""
        frame, (check, *more) = as_frame(data), as_suite(assertion)
        if more:
            raise DeclarationError("violations() takes one check; split_quality() takes several")
        return evolve(frame, plan=Routed(frame.plan, ((check.name, check),), "violating"))

    def write_csv(self, data: Any, path: PathLike) -> None:
        """Write a header and the rows. A cell from a text file stays as it was written."""
        self._write(declared_write(as_frame(data), path, "csv"))

    def write_parquet(self, data: Any, path: PathLike) -> None:
        """Write the rows with their types. A column with a stray cell goes out as text."""
        self._write(declared_write(as_frame(data), path, "parquet"))

    def write_json(self, data: Any, path: PathLike) -> None:
        """Write one JSON object a line."""
        self._write(declared_write(as_frame(data), path, "json"))

    def write_delta(
        self,
        data: Any,
        path: PathLike,
        *,
        mode: Literal["error", "append", "overwrite"] | None = None,
    ) -> None:
        """Write a Delta table. One that exists needs a `mode`."""
        self._write(declared_write(as_frame(data), path, "delta", mode))

    def _write(self, write: Write) -> None:
        refuse_unwritable([write])
        stamps = [stamp for node in routed_nodes(write.frame.plan) for stamp in node.stamps]
        refuse_changed(stamps)
        with self._run() as run:
            run.needs.add_everything()
            write_all(run, [write], stamps)
            warn_of_lost_rows(warnings_of(run, [write]))
