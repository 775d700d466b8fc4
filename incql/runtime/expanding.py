"""From assertions to checks, and the sources and columns that these need. It does no I/O."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from attrs import evolve

from incql.checks.assertion import QualityAssertion, is_about_groups, states_limit
from incql.checks.registry import condition_rule, rule_of
from incql.checks.rules import (
    AggregateRule,
    NoRowsRule,
    QueryRule,
    ReferringRule,
    RowRule,
    Rule,
    SqlRule,
    UnsupportedRule,
)
from incql.checks.suite import (
    RELATION_PREFIX,
    is_selected,
    labels_of,
    refuse_too_many,
    refuse_unknown_labels,
)
from incql.checks.templates import instances_of, selectors_of
from incql.frame.column import ColumnExpr, col
from incql.frame.lazy import LazyFrame
from incql.frame.queries import query_frame
from incql.ir.errors import IncqlError, PlanError, UnsupportedError
from incql.ir.expressions import column_names
from incql.ir.queries import SqlQuery
from incql.plan.bind.relations import RelationBinder, Tables
from incql.plan.lowering import refuse_wrong_scope
from incql.plan.needs import Needs
from incql.plan.planner import Check, bind_plan
from incql.runtime.loading import Described
from incql.runtime.run import Run
from incql.runtime.tasks import Job, Task


def tasks_of(run: Run, jobs: Sequence[Job]) -> list[Task]:
    """Which checks a template makes is not known yet, so it stays while one could be selected."""
    tasks = [_task(run, _job_of(each, job), each) for job in jobs for each in job.assertions]
    refuse_too_many(len(tasks))
    templates = [task for task in tasks if selectors_of(task.assertion)]
    if not all(each.startswith(RELATION_PREFIX) for each in run.options.select):
        for task in templates:
            task.selected = is_selected(_labels(task), (), run.options.exclude)
    if not templates:
        _refuse_unknown_labels(run, tasks)
    return tasks


def is_query_check(assertion: QualityAssertion) -> bool:
    return assertion.kind == "sql_check" and assertion.is_built_in


def _job_of(assertion: QualityAssertion, job: Job) -> Job:
    """A `sql_check` is about the result of its query, under the name of the checked relation."""
    if not is_query_check(assertion) or len(job.frames) != 1:
        return job
    rule = rule_of(assertion)
    assert isinstance(rule, QueryRule)
    result = query_frame(rule.text, {rule.alias: job.frames[0], **rule.others}, checked=rule.alias)
    return Job((evolve(result, name=job.label),), (assertion,))


def _task(
    run: Run, job: Job, assertion: QualityAssertion, template: QualityAssertion | None = None
) -> Task:
    task = Task(job, assertion, template=template, fields=assertion.target.fields)
    task.selected = is_selected(_labels(task), run.options.select, run.options.exclude)
    return task


def _labels(task: Task) -> set[str]:
    return labels_of((task.assertion, task.declared), (frame.label for frame in task.job.frames))


def _refuse_unknown_labels(run: Run, tasks: Sequence[Task]) -> None:
    if given := (*run.options.select, *run.options.exclude):
        refuse_unknown_labels(set().union(*map(_labels, tasks)), given)


def meaning_of(assertion: QualityAssertion, relations: int) -> Rule:
    """The assertion's rule, with a SQL condition parsed."""
    rule = rule_of(assertion)
    if isinstance(rule, UnsupportedRule):
        raise UnsupportedError(rule.reason)
    if isinstance(rule, QueryRule):
        rule = rule.of_result
    elif isinstance(rule, SqlRule):
        from incql.sql.parse import expression_from_sql

        rule = condition_rule(ColumnExpr(expression_from_sql(rule.text, rule.dialect)))
    if type(rule) is RowRule and is_about_groups(assertion, rule.predicate):
        rule = AggregateRule(rule.predicate)
    if isinstance(rule, AggregateRule) and states_limit(assertion) and not assertion.group_by:
        raise PlanError("tolerate() does not fit an aggregate, which counts no violating rows")
    refuse_wrong_scope(rule, relations)
    return rule


def expand(
    run: Run,
    tasks: Sequence[Task],
    frames: Sequence[LazyFrame],
    fields: Sequence[ColumnExpr] | None,
    described: Described,
) -> Needs:
    """Give each task its check. With `fields` of None, every column is needed."""
    needs = Needs()
    has_query = any(isinstance(source, SqlQuery) for source in described)
    if fields is None:
        needs.add_everything()
    needs.add_fields((*run.options.key, *(fields or ())))
    checks = _Checks(run, tasks)
    for frame in (*frames, *(frame for each in checks.frames.values() for frame in each)):
        needs.add_frame(frame)
    for key in checks.keys.values():
        needs.add_fields(key)
    for task in (task for task in tasks if task.selected):
        checks.give(task)
        if task.check is not None:
            needs.add_check(task.assertion, task.check.rule)
    if any(task.check and isinstance(task.check.rule, NoRowsRule) for task in tasks):
        needs.add_everything()
    for selector in {s for task in tasks if task.is_live for s in selectors_of(task.assertion)}:
        if has_query or not any(glob.strip("*") for glob in selector.globs):
            needs.add_everything()
        else:
            needs.add_fields(map(col, selector.named_among(_names_in(described))))
    return needs


def _names_in(described: Described) -> Iterator[str]:
    for found in described.values():
        if not isinstance(found, IncqlError):
            yield from (each if isinstance(each, str) else each.name for each in found.columns)


def instantiate(run: Run, tasks: Sequence[Task], tables: Tables) -> list[Task]:
    """Put in each template's place its checks. Only loading tells the types of a text file."""
    if not any(selectors_of(task.assertion) for task in tasks):
        return list(tasks)
    checks, binder = _Checks(run, tasks), RelationBinder(tables, run.clock)
    made: list[Task] = []
    for task in tasks:
        if not (task.is_live and selectors_of(task.assertion)):
            made.append(task)
            continue
        try:
            schema = bind_plan(checks.frames[id(task.job)][0].plan, binder).schema
            instances = instances_of(task.assertion, schema)
        except IncqlError as error:
            task.error = error
            made.append(task)
            continue
        for assertion in instances:
            made.append(_task(run, task.job, assertion, task.assertion))
            checks.give(made[-1])
        refuse_too_many(len(made))
    # A name that is not known may be that of a check which an error kept from being made.
    if not any(task.error for task in tasks if selectors_of(task.assertion)):
        _refuse_unknown_labels(run, made)
    return made


class _Checks:
    """What the tasks of one job share, by the job's id."""

    def __init__(self, run: Run, tasks: Sequence[Task]) -> None:
        self._run = run
        jobs = {id(task.job): task.job for task in tasks}
        self.frames = {key: tuple(map(run.resolved, job.frames)) for key, job in jobs.items()}
        self.keys = {key: job.primary_key for key, job in jobs.items()}

    def give(self, task: Task) -> None:
        """Give the task its check, or the error that keeps it from having one."""
        if not task.selected:
            return
        try:
            rule = meaning_of(task.assertion, len(task.job.frames))
        except IncqlError as error:
            task.error = error
            return
        if isinstance(rule, ReferringRule):
            rule = evolve(rule, other=self._run.resolved(rule.other))
        if not task.fields and isinstance(rule, RowRule | AggregateRule):
            condition = rule.predicate if isinstance(rule, RowRule) else rule.condition
            task.fields = column_names(condition.node)
        job = id(task.job)
        task.check = Check(task.assertion, rule, self.frames[job], self.keys[job])
