"""The exceptions that users meet, split by what the caller does next."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable
from typing import Any, TypeVar

from attrs import evolve

from incql.ir.diagnostics import (
    ExecutionDiagnostic,
    SemanticTarget,
    Severity,
    SourceLocation,
    with_hint,
)


class IncqlError(Exception):
    """The root of every error that IncQL raises.

    `message` never quotes data. Whatever might goes in `detail`, which redaction drops.
    `hint` says what to do, and ends the message.
    """

    code = "incql.error"

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        status: int | None = None,
        detail: str | None = None,
        hint: str | None = None,
    ) -> None:
        self.hint = hint or None
        self.message = with_hint(message, hint)
        self.status = status
        self.detail = detail
        if code is not None:
            self.code = code
        super().__init__(self.message)

    def __str__(self) -> str:
        return f"{self.message}: {self.detail}" if self.detail else self.message

    def diagnostic(self, target: SemanticTarget | None = None) -> ExecutionDiagnostic:
        return ExecutionDiagnostic(Severity.Error, self.code, str(self), target, hint=self.hint)

    def __reduce__(self) -> tuple[Any, ...]:
        # Subclasses take other arguments than they hand to Exception.
        return type(self).__new__, (type(self), *self.args), self.__dict__


class DeclarationError(IncqlError, ValueError):
    """An argument, option or expression that makes no sense, whatever the data."""

    code = "declaration.invalid"


class TruthValueError(IncqlError, TypeError):
    """Python asked for the truth of an expression, which only the engine can tell."""

    code = "declaration.truth_value"


class ScriptError(IncqlError):
    """A fault in a script, with its place."""

    code = "script.invalid"
    location: SourceLocation

    def __init__(
        self,
        message: str,
        location: SourceLocation,
        line_text: str,
        *,
        code: str | None = None,
        status: int | None = None,
        hint: str | None = None,
    ) -> None:
        super().__init__(message, code=code, status=status, hint=hint)
        self.location = location
        self.line_text = line_text

    def __str__(self) -> str:
        start = max(0, self.location.column - 81)
        shown = self.line_text[start : start + 160].replace("\t", " ")
        caret = " " * (self.location.column - 1 - start) + "^"
        return f"{self.location}: {self.message}\n    {shown}\n    {caret}"

    def diagnostic(self, target: SemanticTarget | None = None) -> ExecutionDiagnostic:
        return evolve(super().diagnostic(target), span=self.location)


class PlanError(IncqlError):
    """An expression that does not fit the relation: a missing column, a wrong type."""

    code = "plan.invalid"


class UnsupportedError(IncqlError):
    """Something that cannot be done exactly here, and so is not done."""

    code = "plan.unsupported"


class SourceError(IncqlError):
    """Data that cannot be found, read or written."""

    code = "source.unreadable"


class EngineError(IncqlError):
    """A query that the engine refused or could not finish."""

    code = "engine.failed"


class DeadlineError(IncqlError):
    """The run was stopped at its timeout."""

    code = "budget.timeout"


class QualityWarning(UserWarning):
    """What a run warned of, where there is no report to say so."""


Error = TypeVar("Error", bound=IncqlError)


def in_context(error: Error, context: str) -> Error:
    """A copy of the error, with words before it that say where it arose."""
    wrapped = copy.copy(error)
    wrapped.message = context + error.message
    wrapped.args = (wrapped.message,)
    return wrapped


def reworded(error: Error, change: Callable[[str], str]) -> Error:
    """The error itself, with each of its texts changed."""
    error.message = change(error.message)
    error.hint, error.detail = (text and change(text) for text in (error.hint, error.detail))
    error.args = (error.message,)
    return error


def without_hint(error: IncqlError) -> str:
    return error.message.removesuffix(with_hint("", error.hint))


def described_exception(error: BaseException, file: str) -> str:
    """The kind of an exception in a user's code, and the last line of `file` that it passed."""
    import traceback

    own = [
        each for each in traceback.extract_tb(error.__traceback__) if each.filename.endswith(file)
    ]
    place = f" at {os.path.basename(own[-1].filename)}:{own[-1].lineno}" if own else ""
    return type(error).__name__ + place
