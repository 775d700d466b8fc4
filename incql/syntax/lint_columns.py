"""The faults of checks that show once their relations' columns are known."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager
from decimal import Decimal
from itertools import islice, product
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

# Opens a run that lasts for one step.
Planning = Callable[[], AbstractContextManager[Run]]
_VALUES_SAMPLED = 100
# Few enough that what waits for a step to end is answered in time.
_CHECKS_IN_A_STEP = 16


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


def find_in_steps(
    planning: Planning, jobs: Sequence[Job], memory: LintMemory, keep: Callable[[Finding], None]
) -> Iterator[int]:
    """Like `findings`, but it plans only the checks that have not met these columns before.

    It pauses before each step that takes time, with the number of checks that are waiting. By the
    first such number above 0, `keep` has all that was known already.
    """
    waiting: list[tuple[Job, object, dict[Hashable, list[QualityAssertion]]]] = []
    for job in jobs:
        with planning() as run:
            is_new = any(memory.results.get(run.resolved(f).plan) is None for f in job.frames)
        if is_new:
            yield 0
        with planning() as run:
            columns = _columns_key(run, job, memory)
            if isinstance(columns, IncqlError):
                keep(Finding(job, job.assertions[0], columns, False))
                continue
            new: dict[Hashable, list[QualityAssertion]] = {}
            for check in job.assertions:
                key = _check_key(run, columns, check, memory)
                if (errors := memory.results.get(key)) is None:
                    new.setdefault(key, []).append(check)
                for error in errors or ():
                    keep(Finding(job, check, error, True))
        waiting.append((job, columns, new))
    left = sum(len(new) for _, _, new in waiting)
    for job, columns, new in waiting:
        keys = iter(new)
        while found := {key: list[IncqlError]() for key in islice(keys, _CHECKS_IN_A_STEP)}:
            yield left
            left -= len(found)
            with planning() as run:
                step = Job(job.frames, tuple(new[key][0] for key in found))
                for task, finding in _planned(run, [step]):
                    found[_check_key(run, columns, task.declared, memory)].append(finding.error)
            for key, errors in found.items():
                for check, error in product(new[key], memory.results.put(key, errors)):
                    keep(Finding(job, check, error, True))


def _columns_key(run: Run, job: Job, memory: LintMemory) -> object:
    """A stand-in for the job's columns that is quick to hash, or why it has none."""
    schemas = []
    for frame in job.frames:
        if isinstance(relation := bound_relation(run, frame, memory), IncqlError):
            return relation
        schemas.append(relation.schema)
    return memory.results.made((*schemas, *sources_in(f.plan for f in job.frames)), object)


def _check_key(run: Run, columns: object, check: QualityAssertion, memory: LintMemory) -> Hashable:
    identity = check.assertion_id
    others = memory.results.made(("others", identity), lambda: tuple(other_relations(check)))
    return columns, identity, others and tuple(run.resolved(each).plan for each in others)


class _ColumnLint:
    """The faults that planning leaves unsaid."""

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
