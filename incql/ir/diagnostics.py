"""What a run says about itself: places, targets, diagnostics and executions."""

from __future__ import annotations

from enum import StrEnum

from attrs import field, frozen


class QualityAssertionSeverity(StrEnum):
    Info = "info"
    Warning = "warning"
    Error = "error"


Severity = QualityAssertionSeverity


@frozen
class SourceLocation:
    """A place in a script. Lines and columns count from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@frozen
class SemanticTarget:
    """What an assertion is about. `relation` is known once it has been observed."""

    relation: str | None = None
    fields: tuple[str, ...] = ()


@frozen
class ExecutionDiagnostic:
    severity: QualityAssertionSeverity
    code: str
    message: str
    target: SemanticTarget | None = None


@frozen
class ExecutionObservation:
    """One query that an engine ran. `rows` is None where it failed or returns none."""

    execution_id: str
    engine: str
    sql: str
    seconds: float = field(eq=False)
    rows: int | None
