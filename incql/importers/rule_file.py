"""What the module of a format fills in: the tables of a rule file, its rules, and its faults."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

from attrs import define, evolve, field, frozen

from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.imported import unsupported
from incql.checks.other_relations import other_relations
from incql.checks.suite import refuse_too_many
from incql.importers.entries import MalformedError
from incql.importers.faults import CheckFault
from incql.ir.diagnostics import SourceLocation
from incql.ir.errors import IncqlError, UnsupportedError

# The checks of one rule, each with the part that its name gets.
Checks = Iterator[tuple[QualityAssertion, str | None]]
ChecksByPart = dict[str | None, QualityAssertion]
RuleSeverity = Literal["info", "warning", "error"]


@frozen
class Table:
    """A relation that rules name. `reader` is the session's method that opens `location`.

    A path is as the working folder sees it. `options` also hold for a file that replaces it.
    """

    name: str
    reader: str = "table"
    location: str | None = None
    options: Mapping[str, object] = field(factory=dict)


@define
class ImportedRule:
    """One rule of the other tool. Its fields but `checks` hold for all of its checks."""

    table: str
    # The tool's own word for this sort of rule, and what the file has for it.
    construct: str
    written: object
    name: str
    file: str
    line: int | None
    description: str | None = None
    tags: list[str] = field(factory=list)
    severity: RuleSeverity = "error"
    checks: list[QualityAssertion] = field(factory=list)

    def add(self, check: QualityAssertion, part: str | None = None) -> None:
        """`part` tells it from the rule's other checks, in its name."""
        self.checks.append(check.named(self.name if part is None else f"{self.name}:{part}"))

    def add_all(self, checks: ChecksByPart) -> None:
        for part, check in checks.items():
            self.add(check, part)

    @property
    def refusal(self) -> str | None:
        """Why it does not run."""
        reasons = (dict(each.arguments)["reason"] for each in self.checks if _is_stand_in(each))
        return next(reasons, None)


def _is_stand_in(check: QualityAssertion) -> bool:
    return check.kind == "unsupported"


class RuleFile:
    """The tables, rules and faults that have been read from one file."""

    def __init__(self, path: str, parameters: Mapping[str, object]) -> None:
        self.path = path
        self.tables: dict[str, Table] = {}
        self.rules: list[ImportedRule] = []
        self.faults: list[CheckFault] = []
        self.used_parameters: set[str] = set()
        self._parameters = parameters
        self._names: Counter[tuple[str, str]] = Counter()

    def declare(self, table: Table) -> None:
        self.tables[table.name] = table

    def has_parameter(self, name: str) -> bool:
        self.used_parameters.add(name)
        return name in self._parameters

    def parameter(self, name: str, default: object = None) -> object:
        """The value of one of the tool's variables, which `--param` sets."""
        self.used_parameters.add(name)
        if (value := self._parameters.get(name, default)) is None:
            raise UnsupportedError(
                f"the variable `{name}` has no value", hint=f"give it with --param {name}=VALUE"
            )
        return value

    @contextmanager
    def part(self) -> Iterator[None]:
        """A fault ends this part of the file, and the next is still read."""
        try:
            yield
        except MalformedError as error:
            self.faults.append(CheckFault(error.message, file=self.path, line=error.line))

    @contextmanager
    def included(self, path: str) -> Iterator[None]:
        """A part that is read from another file, whose lines its rules and faults then have."""
        own, self.path = self.path, path
        try:
            with self.part():
                yield
        finally:
            self.path = own

    @contextmanager
    def rule(
        self, table: str, construct: str, written: object, *, name: str, line: int | None
    ) -> Iterator[ImportedRule]:
        """Give the rule its checks inside. If that fails, one check stands in and says why."""
        rule = ImportedRule(table, construct, written, name, self.path, line)
        self.tables.setdefault(table, Table(table))
        with self.part():
            try:
                yield rule
                reason = None if rule.checks else f"`{construct}` states nothing to check"
            except MalformedError:
                raise
            except IncqlError as error:
                reason = str(error)
            if reason is not None:
                rule.checks.clear()
                rule.add(unsupported(reason))
            rule.checks = [self._finished(rule, check) for check in rule.checks]
            self.rules.append(rule)
            refuse_too_many(len(self._names))

    def _finished(self, rule: ImportedRule, check: QualityAssertion) -> QualityAssertion:
        """The other tools let rules share a name."""
        name, times = check.name, self._names
        while times[rule.table, check.name]:
            times[rule.table, name] += 1
            check = check.named(f"{name}#{times[rule.table, name]}")
        times[rule.table, check.name] = 1
        if rule.description and rule.description.strip() and check.advice is None:
            check = check.message(rule.description.strip())
        if tags := [tag for tag in rule.tags if tag.strip()]:
            check = check.tag(tags)
        if check.severity == "error":
            check = check.with_severity(rule.severity)
        return evolve(check, location=SourceLocation(rule.file, rule.line or 1, 1))

    def rules_by_table(self) -> dict[str, list[ImportedRule]]:
        found: dict[str, list[ImportedRule]] = {}
        for rule in self.rules:
            found.setdefault(rule.table, []).append(rule)
        return found

    def checks_by_table(self) -> dict[str, list[QualityAssertion]]:
        return {
            table: [check for rule in rules for check in rule.checks]
            for table, rules in self.rules_by_table().items()
        }

    def tables_read(self) -> list[Table]:
        """Those that have checks, and those that checks refer to by name."""
        names = dict.fromkeys(rule.table for rule in self.rules)
        for check in (check for rule in self.rules for check in rule.checks):
            names |= dict.fromkeys(frame.label for frame in other_relations(check))
        return [self.tables.get(name) or Table(name) for name in names]
