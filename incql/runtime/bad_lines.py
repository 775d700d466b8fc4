"""The failed check that lists the lines which `on_bad_line="report"` left out."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import frozen

from incql.checks.arguments import Pairs
from incql.checks.assertion import QualityAssertion
from incql.checks.enums import QualityAssertionScope, Shape, kind_named
from incql.checks.observation import QualityMetric, Violation
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import SemanticTarget
from incql.ir.relations import Scan
from incql.ir.tables import BadLines, OpenTable
from incql.plan.lower.base import LoweredCheck, Measure, Values, Verdict, violation_metrics
from incql.runtime.run import Run
from incql.runtime.tasks import Job, Task

_KIND = kind_named("readable_lines")


@frozen(eq=False)
class _ReadableLines(LoweredCheck):
    bad_lines: BadLines
    rows: int
    redact: bool

    def measures(self) -> dict[str, Measure]:
        return {}

    def judge(self, values: Values) -> Verdict:
        count = self.bad_lines.count
        metrics = [
            QualityMetric.count("row_count", self.rows),
            *violation_metrics(self.rows + count, count),
        ]
        violations = [
            Violation(
                file=bad.file,
                line=bad.line,
                expected=f"a row, but {bad.fault}",
                observed=None if self.redact else bad.text,
            )
            for bad in self.bad_lines.first
        ]
        return Verdict(False, metrics, violations=violations, address_count=count)


def bad_line_tasks(run: Run, tasks: Sequence[Task]) -> list[Task]:
    """One task for each opened source that has bad lines, under its relation's name."""
    added = []
    for source, table in run.opened.items():
        if not isinstance(table, OpenTable) or table.bad_lines is None:
            continue
        frames = (run.resolved(frame) for task in tasks for frame in task.job.frames)
        frame = next((f for f in frames if f.plan == Scan(source)), LazyFrame(Scan(source)))
        assertion = QualityAssertion(
            name=_KIND.value,
            kind=_KIND,
            shape=Shape.Row,
            target=SemanticTarget(),
            scope=QualityAssertionScope.Relation,
            arguments=Pairs(()),
        )
        task = Task(Job((frame,), (assertion,)), assertion, selected=True)
        task.relations = [run.bind(frame)]
        task.check = _ReadableLines(*table.bad_lines, run.options.redact)
        added.append(task)
    return added
