"""What a run is asked to check, and each assertion on its way through the stages."""

from __future__ import annotations

from attrs import define, field, frozen

from incql.checks.assertion import QualityAssertion
from incql.checks.observation import Violation
from incql.frame.column import ColumnExpr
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

    @property
    def primary_key(self) -> tuple[ColumnExpr, ...]:
        """The key that its first `primary_key` check of all the rows states."""
        stated = (a for a in self.assertions if a.kind == "primary_key" and a.is_built_in)
        whole = (a for a in stated if a.filter is None and not a.group_by)
        return next((a.arguments[0][1] for a in whole), ()) if len(self.frames) == 1 else ()


@define(eq=False)
class Task:
    """Each stage fills in its part. After an `error`, nothing more happens to it."""

    job: Job
    assertion: QualityAssertion
    selected: bool = True
    # What it was made from, where `columns(…)` made it.
    template: QualityAssertion | None = None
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
    def declared(self) -> QualityAssertion:
        return self.template or self.assertion

    @property
    def is_live(self) -> bool:
        return self.selected and self.error is None
