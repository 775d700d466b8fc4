"""The plan of a run and its SQL, without running a check."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

from attrs import frozen

from incql.frame.lazy import LazyFrame
from incql.ir.errors import IncqlError
from incql.ir.locations import without_partitions_in
from incql.ir.printing import shortened
from incql.ir.relations import Project, Relation
from incql.plan.explanation import plan_lines
from incql.plan.federation import unplaced
from incql.plan.output import delivered
from incql.plan.pruning import prune
from incql.runtime.answering import has_questions
from incql.runtime.collect import whole_relation
from incql.runtime.run import Run
from incql.runtime.stages import Request, run_stages
from incql.runtime.tasks import Job
from incql.sql.render import render
from incql.sql.sharing import with_shared_values


@frozen
class Explanation:
    text: str
    # Whether every selected check could be planned.
    is_complete: bool


def _section(run: Run, title: str, frame: LazyFrame) -> str:
    parts = filter(None, _parts(run, frame))
    return f"{title}\n" + textwrap.indent("\n\n".join(parts), "  ") + "\n"


def _steps(run: Run, plan: Relation) -> str:
    steps = "\n".join(plan_lines(plan))
    return without_partitions_in(steps, run.labels) if run.options.redact else steps


def _parts(run: Run, frame: LazyFrame) -> list[str]:
    site, *others = run.sites_of(frame.plan)
    if others:
        across = "It spans engines: each runs its part, and DuckDB the rest."
        return [across, _steps(run, prune(unplaced(frame.plan)))]
    ran, dialect = len(run.executions), run.engine_at(site).dialect
    # Explaining calls no Python check, and the passes would need its answers.
    is_asking = has_questions(frame.plan)
    plan, passes = (prune(unplaced(frame.plan)), []) if is_asking else run.optimized(frame.plan)
    return [
        "\n".join(f"pass {each.name}: {each.precondition}" for each in passes),
        "\n".join(f"run first: {execution.sql}" for execution in run.executions[ran:]),
        _steps(run, with_shared_values(plan, dialect)),
        render(plan, dialect, pretty=True, redact=run.options.redact),
    ]


def explain_relation(run: Run, frame: LazyFrame) -> str:
    relation = whole_relation(run, frame)
    columns = tuple((name, delivered(column)) for name, column in relation.columns.by_name.items())
    return _section(run, "Query", LazyFrame(Project(relation.in_order(), columns), frame.label))


def explain_jobs(run: Run, jobs: Sequence[Job]) -> Explanation:
    outcome, sections = run_stages(run, Request(jobs, plans_only=True)), []
    problems = [(task.assertion.name, task.error) for task in outcome.tasks if task.error]
    live = {index for index, task in enumerate(outcome.planned) if task.is_live}
    queries = (query.only(live) for query in outcome.plan.queries)
    for number, query in enumerate((query for query in queries if query.wants), 1):
        served = [outcome.planned[index] for index in query.wants]
        names = shortened(", ".join(task.assertion.name for task in served), 400)
        title = f"Query {number}, on {run.shown(served[0].job.label)}, for {names}"
        try:
            sections.append(_section(run, title, query.frame))
        except IncqlError as error:
            problems.append((names, error))
    sections += [f"Cannot run {name}: {run.scrubbed(error)}" for name, error in problems]
    if run.increments is not None:
        sections += (each.message for each in run.increments.what_runs_in_full(outcome.planned))
        sections.append("The other checks read only the files that are new or changed.")
    sections.append("Addresses are fetched afterwards, for the checks that fail.")
    return Explanation("\n".join(sections), not problems)
