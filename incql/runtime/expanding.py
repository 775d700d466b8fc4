"""From assertions to checks, and the sources and columns that these need. It does no I/O."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import evolve

from incql.checks.assertion import QualityAssertion
from incql.checks.registry import condition_rule, rule_of
from incql.checks.rules import AggregateRule, LookupRule, RowRule, Rule, SqlRule
from incql.checks.suite import is_selected, refuse_too_many, refuse_unknown_labels
from incql.frame.column import ColumnExpr
from incql.frame.lazy import LazyFrame
from incql.ir.errors import IncqlError, PlanError
from incql.ir.expressions import column_names
from incql.ir.relations import sources_in
from incql.ir.sources import Source
from incql.plan.lowering import refuse_wrong_scope
from incql.plan.needs import Needs
from incql.plan.planner import Check
from incql.runtime.run import Run
from incql.runtime.tasks import Job, Task


def tasks_of(run: Run, jobs: Sequence[Job]) -> list[Task]:
    select, exclude = run.options.select, run.options.exclude
    tasks = [
        Task(job, each, is_selected(each, select, exclude), fields=each.target.fields)
        for job in jobs
        for each in job.assertions
    ]
    refuse_too_many(len(tasks))
    refuse_unknown_labels((task.assertion for task in tasks), (*select, *exclude))
    return tasks


def sources_of(run: Run, tasks: Sequence[Task], frames: Sequence[LazyFrame]) -> list[Source]:
    """Those of the frames, of the selected checks, and of the relations that these refer to."""
    read: dict[int, LazyFrame] = {}
    for task in (task for task in tasks if task.selected):
        given = (value for _, value in task.assertion.arguments if isinstance(value, LazyFrame))
        read |= {id(frame): frame for frame in (*task.job.frames, *given)}
    return sources_in(frame.plan for frame in (*map(run.resolved, read.values()), *frames))


def meaning_of(assertion: QualityAssertion, relations: int) -> Rule:
    """The assertion's rule, with a SQL condition parsed."""
    rule = rule_of(assertion)
    if isinstance(rule, SqlRule):
        from incql.sql.parse import expression_from_sql

        rule = condition_rule(ColumnExpr(expression_from_sql(rule.text, rule.dialect)))
        if isinstance(rule, AggregateRule) and assertion.tolerance and not assertion.group_by:
            raise PlanError("tolerate() does not fit an aggregate, which counts no violating rows")
    refuse_wrong_scope(rule, relations)
    return rule


def expand(
    run: Run,
    tasks: Sequence[Task],
    frames: Sequence[LazyFrame],
    fields: Sequence[ColumnExpr] | None,
) -> Needs:
    """Give each task its check. With `fields` of None, every column is needed."""
    needs = Needs()
    if fields is None:
        needs.add_everything()
    needs.add_fields((*run.options.key, *(fields or ())))
    jobs = {id(task.job): task.job for task in tasks}
    resolved = {key: tuple(map(run.resolved, job.frames)) for key, job in jobs.items()}
    for frame in (*frames, *(frame for each in resolved.values() for frame in each)):
        needs.add_frame(frame)
    for task in (task for task in tasks if task.selected):
        try:
            rule = meaning_of(task.assertion, len(task.job.frames))
        except IncqlError as error:
            task.error = error
            continue
        if isinstance(rule, LookupRule):
            rule = evolve(rule, other=run.resolved(rule.other))
        if not task.fields and isinstance(rule, RowRule | AggregateRule):
            condition = rule.predicate if isinstance(rule, RowRule) else rule.condition
            task.fields = column_names(condition.node)
        task.check = Check(task.assertion, rule, resolved[id(task.job)])
        needs.add_check(task.assertion, rule)
    return needs
