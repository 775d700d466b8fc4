"""What the stages ask of a history. The session supplies one, from the `history` package."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

from incql.checks.history import needs_history
from incql.checks.observation import QualityObservation
from incql.ir.diagnostics import ExecutionDiagnostic
from incql.ir.errors import PlanError
from incql.ir.file_sets import Memory
from incql.ir.relations import Relation
from incql.ir.sources import Source
from incql.plan.lower.base import Listing
from incql.runtime.tasks import Task


class History(Protocol):
    def recall(self, tasks: Sequence[Task]) -> None:
        """Give each check the past that it reads."""

    def record(
        self, tasks: Sequence[Task], observations: Sequence[QualityObservation]
    ) -> list[ExecutionDiagnostic]:
        """Save the run, and say what changed with it."""


class StateStore(Protocol):
    """The saved records of a source's files, by each file's key."""

    def records(self, source: str) -> Mapping[str, str]: ...

    def replace(self, source: str, records: Mapping[str, str], gone: Collection[str]) -> None: ...


class Increments(Protocol):
    """What the stages ask in an incremental run. `runtime.incremental` answers."""

    # For each source that had states, its rows that were read and those that were not.
    rows: dict[Source, tuple[int, int]]

    def memory(self, source: Source) -> Memory | None: ...

    def merged(self, plan: Relation) -> Relation:
        """With the states of files in the place of each aggregate that merges."""

    def readable(self, plan: Relation) -> Relation:
        """With the files themselves, wherever no state has taken their place."""

    def narrowed(self, listing: Listing) -> Listing:
        """The same addresses, from just the files that have them."""

    def what_runs_in_full(self, tasks: Sequence[Task]) -> list[ExecutionDiagnostic]: ...

    def close(self, tasks: Sequence[Task]) -> list[ExecutionDiagnostic]:
        """Save the states, and say what they saved."""


HISTORY_HINT = "pass --history FILE or Session(history=…), or set history in incql.toml"


def recall(history: History | None, tasks: Sequence[Task]) -> None:
    if history is not None:
        history.recall(tasks)
        return
    for task in tasks:
        if task.is_live and task.check and needs_history(task.assertion, task.check.rule):
            task.error = PlanError(
                "this check compares with earlier runs, and there is no history",
                code="history.missing",
                hint=HISTORY_HINT,
            )
