"""The plan of a run and its SQL, without running a check."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence

from attrs import frozen

from incql.ir.errors import IncqlError
from incql.ir.printing import shortened
from incql.ir.relations import Relation
from incql.plan.bind.relations import BoundRelation
from incql.plan.explanation import plan_lines
from incql.plan.output import output_query
from incql.runtime.run import Run
from incql.runtime.tasks import Job, fused_queries, plan_tasks


@frozen
class Explanation:
    text: str
    # Whether every selected check could be planned.
    is_complete: bool


def _section(run: Run, title: str, query: Relation) -> str:
    ran = len(run.executions)
    plan, passes = run.optimized(query)
    parts = [
        "\n".join(f"pass {each.name}: {each.precondition}" for each in passes),
        "\n".join(f"run first: {execution.sql}" for execution in run.executions[ran:]),
        "\n".join(plan_lines(plan)),
        _laid_out(run.sql(query)),
    ]
    return f"{title}\n" + textwrap.indent("\n\n".join(filter(None, parts)), "  ") + "\n"


def _laid_out(sql: str) -> str:
    """A line for each output and clause. Only white space outside quotes changes."""
    quoted = r"""('[^']*'|"[^"]*"|`[^`]*`)"""
    breaks = quoted + r"""|(?<=[0-9]["`],) | (?=(?:FROM|WHERE|GROUP BY|ORDER BY|JOIN) )"""
    return re.sub(breaks, lambda match: match[1] or "\n  ", sql)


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
