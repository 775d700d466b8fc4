"""The faults of a planned check's columns that planning leaves unsaid."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from incql.checks.assertion import QualityAssertion
from incql.checks.other_relations import other_relations
from incql.frame.column import ColumnExpr
from incql.frame.lazy import LazyFrame
from incql.ir import types
from incql.ir.build import negated
from incql.ir.errors import IncqlError, PlanError
from incql.ir.expressions import Call, Column, Expr, column_names, constants_in, walk
from incql.ir.functions import COMPARISONS, FUNCTIONS, Takes
from incql.ir.literals import parse_number
from incql.ir.relations import Filter, first_rows, sources_in
from incql.plan.bind.bound import Bound
from incql.plan.bind.coercion import wrong_type
from incql.plan.bind.relations import BoundRelation
from incql.runtime.run import Run
from incql.runtime.stages import Request, relation_of, run_stages
from incql.runtime.tasks import Job, Task
from incql.syntax.memory import LintMemory

_VALUES_SAMPLED = 100


def _expressions(task: Task) -> list[Expr]:
    stated = (
        getattr(task.check and task.check.rule, name, None) for name in ("predicate", "condition")
    )
    every = (*stated, task.assertion.filter, *task.assertion.group_by)
    return [each.node for each in every if isinstance(each, ColumnExpr)]


def _as_numbers(call: Call) -> Iterator[Expr]:
    if call.function in (*COMPARISONS, "in"):
        values = constants_in(call.arguments)
        if any(type(value) in (int, float, Decimal) for value in values):
            yield from call.arguments
    else:
        pairs = zip(call.arguments, FUNCTIONS[call.function].parameters, strict=False)
        yield from (each for each, parameter in pairs if parameter.takes is Takes.NUMBER)


class Finding(NamedTuple):
    job: Job
    assertion: QualityAssertion
    error: IncqlError
    # False where the job's relations could not be read or bound.
    is_bound: bool


def _planned(run: Run, jobs: Sequence[Job]) -> Iterator[tuple[Task, Finding]]:
    columns = _ColumnLint(run)
    for task in run_stages(run, Request(jobs, plans_only=True)).tasks:
        for error in map(run.scrubbed, filter(None, [task.error, *columns.faults_of(task)])):
            yield task, Finding(task.job, task.assertion, error, bool(task.relations))


def findings(run: Run, jobs: Sequence[Job]) -> Iterator[Finding]:
    return (finding for _, finding in _planned(run, jobs))


def bound_relation(run: Run, frame: LazyFrame, memory: LintMemory) -> BoundRelation | IncqlError:
    def bound() -> BoundRelation | IncqlError:
        try:
            return relation_of(run, frame)
        except IncqlError as error:
            return error

    found: BoundRelation | IncqlError = memory.results.made(run.resolved(frame).plan, bound)
    return found


def findings_again(run: Run, jobs: Sequence[Job], memory: LintMemory) -> Iterator[Finding]:
    """The same, but it plans only the checks that have not met these columns before."""
    results = memory.results

    def key_of(columns: object, check: QualityAssertion) -> Hashable:
        identity = check.assertion_id
        if (others := results.get(("others", identity))) is None:
            others = results.put(("others", identity), tuple(other_relations(check)))
        return columns, identity, others and tuple(run.resolved(each).plan for each in others)

    for job in jobs:
        relations = [bound_relation(run, frame, memory) for frame in job.frames]
        if error := next((each for each in relations if isinstance(each, IncqlError)), None):
            yield Finding(job, job.assertions[0], error, False)
            continue
        schemas = (each.schema for each in relations if isinstance(each, BoundRelation))
        sources = sources_in(frame.plan for frame in job.frames)
        # A stand-in that is quick to hash.
        columns = results.made((*schemas, *sources), object)
        keyed = [(key_of(columns, each), each) for each in job.assertions]
        if new := {key: each for key, each in keyed if results.get(key) is None}:
            found: dict[Hashable, list[IncqlError]] = {key: [] for key in new}
            for task, finding in _planned(run, [Job(job.frames, tuple(new.values()))]):
                found[key_of(columns, task.declared)].append(finding.error)
            for key, errors in found.items():
                results.put(key, errors)
        for key, assertion in keyed:
            yield from (Finding(job, assertion, each, True) for each in results.get(key) or ())


class _ColumnLint:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._is_wordy: dict[tuple[int, str], bool] = {}

    def faults_of(self, task: Task) -> Iterator[IncqlError]:
        if len(task.relations) != 1:
            return
        if task.error is None:
            yield from self._no_numbers(task)
        elif task.error.code == "column.unknown":
            yield from self._unknown(task)

    def _unknown(self, task: Task) -> Iterator[IncqlError]:
        """Planning stops at the first."""
        fields = () if task.check and task.check.others else task.fields
        for name in (*fields, *(n for each in _expressions(task) for n in column_names(each))):
            try:
                self._run.binder.rows(task.relations[0]).bind(Column(name))
            except IncqlError as error:
                yield error

    def _no_numbers(self, task: Task) -> Iterator[IncqlError]:
        """The planner lets text, and a text file's dates, be used as numbers: a cell may be one."""
        relation = task.relations[0]
        calls = (node for node in walk(*_expressions(task)) if isinstance(node, Call))
        operands = (each for call in calls for each in _as_numbers(call))
        names = (relation.columns.names.find(o.name) for o in operands if isinstance(o, Column))
        for name in filter(None, names):
            column, key = relation.columns.by_name[name], (id(relation), name)
            if column.type.is_temporal:
                yield wrong_type(column, "a number")
            elif column.type == types.TEXT:
                if key not in self._is_wordy:
                    self._is_wordy[key] = self._starts_with_no_number(relation, column)
                if self._is_wordy[key]:
                    yield PlanError(
                        f"`{name}` is text that is used as a number, "
                        "and none of its first values is one",
                        code="type.mismatch",
                    )

    def _starts_with_no_number(self, relation: BoundRelation, column: Bound) -> bool:
        present = Filter(relation.node, negated(column.missing()))
        rows = self._run.fetch(first_rows(present, relation.order, _VALUES_SAMPLED, [column.value]))
        texts = [text.strip() for (text,) in rows if text.strip()]
        return bool(texts) and all(parse_number(text) is None for text in texts)
