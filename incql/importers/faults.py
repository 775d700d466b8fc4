"""What is wrong with a file or list of rules, and where."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import frozen

from incql.checks.assertion import QualityAssertion
from incql.ir.errors import IncqlError


@frozen
class CheckFault:
    """One fault of a rule set. `rule` counts from 1; `key` is a path such as `check.function`."""

    message: str
    rule: int | None = None
    key: str | None = None
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        source = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        parts = (source, self.rule and f"rule {self.rule}", self.key, self.message)
        return ": ".join(part for part in parts if part)


class InvalidCheckError(IncqlError, ValueError):
    """Rules that cannot be parsed or make no sense. `faults` lists them all."""

    code = "storage.invalid_check"

    def __init__(self, faults: Sequence[CheckFault]) -> None:
        heading = [f"the rule set has {len(faults):,} faults"] if len(faults) > 1 else []
        super().__init__("\n  ".join([*heading, *map(str, faults)]))
        self.faults = tuple(faults)


class EmptyRuleSetError(InvalidCheckError):
    """A set with no rules, which would pass anything."""

    code = "storage.empty_set"

    def __init__(self, source: str | None = None) -> None:
        super().__init__([CheckFault("the rule set is empty", file=source)])


class UnsupportedRulesError(InvalidCheckError):
    """Valid rules, of which some cannot run. In `assertions`, each of those has a stand-in."""

    def __init__(self, faults: Sequence[CheckFault], assertions: list[QualityAssertion]) -> None:
        super().__init__(faults)
        self.assertions = assertions


def invalid(message: str, source: str, line: int | None = None) -> InvalidCheckError:
    return InvalidCheckError([CheckFault(message, file=source, line=line)])
