"""The names under which the checks of a run keep their known violations."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from attrs import evolve

from incql.checks.assertion import QualityAssertion
from incql.checks.enums import QualityAssertionMode
from incql.ir.diagnostics import Severity
from incql.ir.identity import digest
from incql.ir.printing import shortened
from incql.runtime.known.file import Owner
from incql.runtime.tasks import Job, Task

_LONGEST_RULE = 100


def _rule_text(assertion: QualityAssertion) -> str:
    """What it asks of a row, without what only says how a failure is weighed or shown."""
    bare = evolve(
        assertion,
        mode=QualityAssertionMode.Observe,
        severity=Severity.Error,
        is_named=False,
        tolerance=None,
        warning_limit=None,
        no_rows_allowed=False,
        key=(),
        advice=None,
        tags=(),
        metadata_json="{}",
    )
    text = str(bare)
    return text if len(text) <= _LONGEST_RULE else f"{shortened(text, 70)} {digest(text)[:12]}"


def owners_of(tasks: Sequence[Task]) -> dict[Task, Owner]:
    """A name outlasts a changed bound. Where it says too little, the rule's text stands in."""
    jobs = {id(task.job): task.job for task in tasks}.values()
    unnamed = {frame.plan for job in jobs for frame in job.frames if frame.name is None}

    def relation(job: Job) -> str:
        # Tomorrow's delivery has another path.
        names = (f.name or ("DATA" if len(unnamed) == 1 else f.label) for f in job.frames)
        return ", ".join(names)

    named = {task: Owner(relation(task.job), task.assertion.name) for task in tasks}
    uses, seen = Counter(named.values()), Counter[Owner]()
    owners = {}
    for task, owner in named.items():
        assertion = task.assertion
        is_condition = "condition" in dict(assertion.arguments) and not assertion.is_named
        if is_condition or uses[owner] > 1:
            owner = owner._replace(check=_rule_text(assertion))
        seen[owner] += 1
        owners[task] = (
            owner._replace(check=f"{owner.check}#{n}") if (n := seen[owner]) > 1 else owner
        )
    return owners
