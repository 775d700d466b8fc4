"""What a run is asked to check, and each assertion on its way through the stages."""

from __future__ import annotations

from attrs import define, field, frozen

from incql.checks.assertion import QualityAssertion
from incql.checks.observation import Violation
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import ExecutionDiagnostic
from incql.ir.errors import IncqlError
from incql.plan.bind.relations import BoundRelation
from incql.plan.lower.base import Values, Verdict
from incql.plan.planner import Check, PlannedCheck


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
    """Each stage fills in its part. After an `error`, nothing more happens to it."""

    job: Job
    assertion: QualityAssertion
    selected: bool = True
    error: IncqlError | None = None
    # The columns that it reads, which for a SQL condition its assertion cannot know.
    fields: tuple[str, ...] = ()
    check: Check | None = None
    # Under `max_rows`, the number of rows of each whole relation.
    sizes: list[int] = field(factory=list)
    planned: PlannedCheck | None = None
    relations: list[BoundRelation] = field(factory=list)
    values: Values = field(factory=dict)
    verdict: Verdict | None = None
    violations: list[Violation] = field(factory=list)
    diagnostics: list[ExecutionDiagnostic] = field(factory=list)
    execution_ids: list[str] = field(factory=list)

    @property
    def is_live(self) -> bool:
        return self.selected and self.error is None
