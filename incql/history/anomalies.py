"""Every period of a metric over a table's own time column."""

from __future__ import annotations

import warnings

from attrs import evolve

from incql.checks.arguments import Pairs
from incql.checks.assertion import QualityAssertion
from incql.checks.trends import Period
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import Severity
from incql.ir.errors import DeclarationError, QualityWarning
from incql.runtime.run import Run
from incql.runtime.stages import Request, run_stages
from incql.runtime.tasks import Job

_ALL_PERIODS = 10**9


def find_anomalies(run: Run, frame: LazyFrame, check: QualityAssertion) -> list[Period]:
    given = dict(check.arguments)
    if given["by"] is None:
        raise DeclarationError("anomalies() needs by, a column of dates or times")
    if run.options.max_rows is not None:
        raise DeclarationError("anomalies() needs every row, so it cannot go with max_rows")
    of_all = evolve(check, arguments=Pairs((given | {"last": _ALL_PERIODS}).items()))
    [task, *_] = run_stages(run, Request([Job((frame,), (of_all,))], is_recorded=False)).tasks
    if task.error is not None:
        raise task.error
    assert task.verdict is not None
    for said in task.verdict.diagnostics:
        if said.severity is Severity.Error or said.code == "anomaly.no_time":
            warnings.warn(said.message, QualityWarning, stacklevel=3)
    return [period for trend in task.verdict.trends for period in trend.periods]
