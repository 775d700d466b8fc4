"""Measuring the state of each metric, and judging the checks from those states."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from incql.ir.errors import DeadlineError, IncqlError
from incql.ir.expressions import Expr, Literal
from incql.ir.relations import Project, numbered
from incql.plan.bind.precision import explained
from incql.plan.breakdown import GROUPS, BreakdownQuery
from incql.plan.fusion import Query, halves
from incql.plan.metrics import ONE_ROW, Metric, State, known_value
from incql.plan.planner import Plan
from incql.runtime.run import Run
from incql.runtime.tasks import Task


def _isolating(
    tasks: Sequence[Task], chosen: Sequence[int], work: Callable[[Sequence[int]], None]
) -> None:
    """Do work for some tasks at once. If it fails, halve them until the one at fault is alone."""
    try:
        work(chosen)
    except IncqlError as error:
        if len(chosen) > 1 and not isinstance(error, DeadlineError):
            for half in halves(chosen):
                _isolating(tasks, half, work)
        else:
            for index in chosen:
                tasks[index].error = explained(error)


def measure(run: Run, plan: Plan, tasks: Sequence[Task]) -> dict[Metric, State]:
    """`tasks` are those of the plan's checks, in its order."""
    states: dict[Metric, State] = {}

    def fetch(query: Query | BreakdownQuery, chosen: Sequence[int]) -> None:
        part, ran = query.only(set(chosen)), len(run.executions)
        try:
            rows = run.fetch(part.frame.plan)
        except IncqlError as error:
            if len(chosen) > 1 and not isinstance(error, DeadlineError):
                ran = len(run.executions)  # Its halves will answer for it.
            raise
        finally:
            for index in chosen:
                tasks[index].execution_ids += [each.execution_id for each in run.executions[ran:]]
        if isinstance(part, Query):
            states.update(part.states.read(rows[0]))
        else:
            for index, groups in part.read(rows).items():
                tasks[index].values = {GROUPS: groups}

    for number, query in enumerate(plan.queries, 1):
        run.progress(f"checking, query {number} of {len(plan.queries)}")
        if live := [index for index in query.wants if tasks[index].is_live]:
            _isolating(tasks, live, partial(fetch, query))
    return states


def judge(run: Run, tasks: Sequence[Task], states: Mapping[Metric, State]) -> None:
    """Counts need no more than Python. Other values are computed by the rules of any expression."""
    known = {
        index: {
            name: known_value(m.source, m.value, states)
            for name, m in task.planned.measures.items()
        }
        for index, task in enumerate(tasks)
        if task.is_live and task.planned
    }
    computed: dict[Expr, Any] = {}

    def calculate(chosen: Sequence[int]) -> None:
        values = (value for index in chosen for value in known[index].values())
        if asked := list(dict.fromkeys(v for v in values if not isinstance(v, Literal))):
            computed.update(
                zip(asked, run.calculate(Project(ONE_ROW, numbered(asked))), strict=True)
            )

    _isolating(tasks, list(known), calculate)
    for index, values in known.items():
        if (task := tasks[index]).is_live and task.planned:
            task.values = {
                **task.values,
                **{
                    n: v.value if isinstance(v, Literal) else computed[v] for n, v in values.items()
                },
            }
            task.error = run.answering.disagreement(task.planned.lowered, task.values)
            if task.error is None:
                task.verdict = task.planned.lowered.judge(task.values)
