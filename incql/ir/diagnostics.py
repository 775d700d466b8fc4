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
    """A span of a script. Lines and columns count from 1, and the end lies just past it.

    `text` is the line of a block as its author wrote it, where the span is one.
    """

    file: str
    line: int
    column: int
    end_line: int | None = field(default=None, eq=False, repr=False)
    end_column: int | None = field(default=None, eq=False, repr=False)
    text: str | None = field(default=None, eq=False, repr=False)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


@frozen
class SemanticTarget:
    """What an assertion is about. `relation` is known once it has been observed."""

    relation: str | None = None
    fields: tuple[str, ...] = ()


@frozen
class ExecutionDiagnostic:
    """A note, warning or error of a run.

    `code` is one of `ir.codes`. `message` is the whole text, and `hint` its advice alone.
    """

    severity: QualityAssertionSeverity
    code: str
    message: str
    target: SemanticTarget | None = None
    span: SourceLocation | None = None
    hint: str | None = None


@frozen
class ExecutionObservation:
    """One query that an engine ran. `rows` is None where it failed or returns none."""

    execution_id: str
    engine: str
    sql: str
    seconds: float = field(eq=False)
    rows: int | None


def note(code: str, message: str, hint: str | None = None) -> ExecutionDiagnostic:
    return ExecutionDiagnostic(Severity.Info, code, with_hint(message, hint), hint=hint)


def warning(code: str, message: str, hint: str | None = None) -> ExecutionDiagnostic:
    return ExecutionDiagnostic(Severity.Warning, code, with_hint(message, hint), hint=hint)


def failure(code: str, message: str, hint: str | None = None) -> ExecutionDiagnostic:
    return ExecutionDiagnostic(Severity.Error, code, with_hint(message, hint), hint=hint)


def with_hint(fault: str, hint: str | None) -> str:
    return f"{fault}; {hint}" if hint else fault
