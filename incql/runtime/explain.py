"""The plan of a run and its SQL, without running a check."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from attrs import frozen

from incql.ir.errors import IncqlError
from incql.ir.printing import shortened
from incql.ir.relations import Relation
from incql.plan.bind.relations import BoundRelation
from incql.plan.explanation import plan_lines
from incql.plan.output import output_query
from incql.plan.pruning import prune
from incql.runtime.run import Run
from incql.runtime.tasks import Job, fused_queries, plan_tasks


@frozen
class Explanation:
    text: str
    # Whether every selected check could be planned.
    is_complete: bool


def _section(run: Run, title: str, query: Relation) -> str:
    plan = textwrap.indent("\n".join(plan_lines(prune(query))), "  ")
    return f"{title}\n{plan}\n\n{textwrap.indent(run.sql(query, pretty=True), '  ')}\n"


def explain_relation(run: Run, relation: BoundRelation) -> str:
    return _section(run, "Query", output_query(relation, list(relation.columns.by_name)))


def explain_jobs(run: Run, jobs: Sequence[Job]) -> Explanation:
    tasks = plan_tasks(run, jobs)
    sections, problems = [], [(task.assertion.name, task.error) for task in tasks if task.error]
    for number, fused in enumerate(fused_queries(run, tasks), 1):
        served = [tasks[index] for index in fused.wants]
        names = shortened(", ".join(task.assertion.name for task in served), 400)
        try:
            sections.append(
                _section(run, f"Query {number}, on {served[0].job.label}, for {names}", fused.query)
            )
        except IncqlError as error:
            problems.append((names, error))
    sections += [f"Cannot run {name}: {run.scrubbed(error)}" for name, error in problems]
    sections.append("Addresses are fetched afterwards, for the checks that fail.")
    return Explanation("\n".join(sections), not problems)
