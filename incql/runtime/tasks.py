"""Planning a run's assertions, each of which may turn out not to run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from attrs import define, evolve, field, frozen

from incql.checks.assertion import QualityAssertion
from incql.checks.observation import Violation
from incql.checks.registry import condition_rule, rule_of
from incql.checks.rules import AggregateRule, LookupRule, Rule, SchemaRule, SqlRule
from incql.checks.suite import is_selected, refuse_too_many, refuse_unknown_labels
from incql.frame.column import ColumnExpr
from incql.frame.lazy import LazyFrame
from incql.ir.build import call
from incql.ir.diagnostics import ExecutionDiagnostic
from incql.ir.errors import IncqlError, PlanError
from incql.ir.expressions import column_names
from incql.ir.relations import Aggregate, Relation
from incql.plan.bind.relations import BoundRelation
from incql.plan.fusion import FusedQuery, constants, fuse
from incql.plan.lower.base import LoweredCheck, Planning, Verdict
from incql.plan.lowering import lower, refuse_wrong_scope
from incql.runtime.run import Run


@frozen
class Job:
    """Assertions about one relation, or about a pair."""

    frames: tuple[LazyFrame, ...]
    assertions: tuple[QualityAssertion, ...]

    @property
    def label(self) -> str:
        return ", ".join(frame.label for frame in self.frames)


@define(eq=False)
class Task:
    """One assertion on its way through a run. After an `error`, nothing more happens to it."""

    job: Job
    assertion: QualityAssertion
    selected: bool
    rule: Rule | None = None
    # The columns that a SQL condition reads, which its assertion cannot know.
    parsed_fields: tuple[str, ...] = ()
    relations: list[BoundRelation] = field(factory=list)
    check: LoweredCheck | None = None
    error: IncqlError | None = None
    # Under `max_rows`, the number of rows of each whole relation.
    sizes: list[int] = field(factory=list)
    values: dict[str, Any] = field(factory=dict)
    verdict: Verdict | None = None
    violations: list[Violation] = field(factory=list)
    diagnostics: list[ExecutionDiagnostic] = field(factory=list)
    execution_ids: list[str] = field(factory=list)

    @property
    def fields(self) -> tuple[str, ...]:
        return self.assertion.target.fields or self.parsed_fields

    @property
    def is_live(self) -> bool:
        return self.selected and self.error is None


def plan_tasks(run: Run, jobs: Sequence[Job]) -> list[Task]:
    options = run.options
    tasks = [
        Task(job, assertion, is_selected(assertion, options.select, options.exclude))
        for job in jobs
        for assertion in job.assertions
    ]
    refuse_too_many(len(tasks))
    refuse_unknown_labels((task.assertion for task in tasks), (*options.select, *options.exclude))
    run.needs.add_fields(options.key)
    for frame in (frame for job in jobs for frame in job.frames):
        run.needs.add_frame(frame)
    planner = _Planner(run)
    # Every need must be known before the first source is opened.
    for step in (planner.find_rule, planner.lower):
        for task in (task for task in tasks if task.is_live):
            try:
                step(task)
            except IncqlError as error:
                task.error = error
    return tasks


def fused_queries(run: Run, tasks: Sequence[Task]) -> list[FusedQuery]:
    """The queries for the tasks' measures. Each names its tasks by their index."""
    measured = [
        (i, task.check.measures()) for i, task in enumerate(tasks) if task.is_live and task.check
    ]
    for index, measures in measured:
        tasks[index].values |= constants(measures)
    return fuse(measured, run.engine.dialect.max_columns)


def _parsed(task: Task, rule: SqlRule) -> Rule:
    from incql.sql.parse import expression_from_sql

    condition = expression_from_sql(rule.text, rule.dialect)
    task.parsed_fields = column_names(condition)
    parsed, assertion = condition_rule(ColumnExpr(condition)), task.assertion
    if isinstance(parsed, AggregateRule) and assertion.tolerance and not assertion.group_by:
        raise PlanError("tolerate() does not fit an aggregate, which counts no violating rows")
    return parsed


class _Planner:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._bound: dict[int, BoundRelation] = {}
        self._sizes: dict[Relation, int] = {}

    def find_rule(self, task: Task) -> None:
        task.rule = rule_of(task.assertion)
        if isinstance(task.rule, SqlRule):
            task.rule = _parsed(task, task.rule)
        refuse_wrong_scope(task.rule, len(task.job.frames))
        self._run.needs.add_check(task.assertion, task.rule)

    def lower(self, task: Task) -> None:
        run, rule = self._run, task.rule
        assert rule is not None
        run.deadline.refuse_if_passed()
        task.relations = [self._bind(frame) for frame in task.job.frames]
        if isinstance(rule, LookupRule):
            run.bind(rule.other)
            rule = evolve(rule, other=run.resolved(rule.other))
        budget = None if isinstance(rule, SchemaRule) else run.options.max_rows
        if budget is not None:
            task.sizes = [self._size(relation) for relation in task.relations]
        sides = []
        for index, relation in enumerate(task.relations):
            unseen = 0 if budget is None else max(task.sizes[index] - budget, 0)
            seen = relation.prefix(budget) if unseen and budget is not None else relation
            sides.append(
                Planning(
                    task.assertion, run.binder, seen, run.options.key, run.options.redact, unseen
                )
            )
        task.check = lower(rule, sides)

    def _bind(self, frame: LazyFrame) -> BoundRelation:
        if id(frame) not in self._bound:
            self._bound[id(frame)] = self._run.bind(frame)
        return self._bound[id(frame)]

    def _size(self, relation: BoundRelation) -> int:
        if relation.node not in self._sizes:
            [(size,)] = self._run.fetch(Aggregate(relation.node, (), (("rows", call("count")),)))
            self._sizes[relation.node] = size
        return self._sizes[relation.node]
