"""A valid set of rules in both its forms, and its fingerprints."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from attrs import evolve, frozen

from incql.checks.assertion import QualityAssertion
from incql.checks.suite import flattened
from incql.frame.column import kind_of
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import SourceLocation
from incql.ir.errors import IncqlError
from incql.ir.limits import MAX_ASSERTIONS, room_for_nesting
from incql.storage.dictionaries import Check, Reading, dictionary_of
from incql.storage.errors import CheckFault, EmptyRuleSetError, InvalidCheckError

_OUTSIDE_FINGERPRINT = ("user_metadata", "format_version")
_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


class PlacedMap(dict[str, Any]):
    """A map from a file, which knows its own line and those of its keys."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.key_lines: dict[str, int] = {}


def _line_of(value: object, path: Sequence[str]) -> int | None:
    line = value.line if isinstance(value, PlacedMap) else None
    for key in path:
        if not isinstance(value, PlacedMap) or key not in value:
            break
        line, value = value.key_lines.get(key, value.line), value[key]
    return line


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _fingerprint(canonical: Check) -> str:
    return _sha256(
        _canonical_json({k: v for k, v in canonical.items() if k not in _OUTSIDE_FINGERPRINT})
    )


def _combined(fingerprints: Iterable[str]) -> str:
    return _sha256(_canonical_json(sorted(fingerprints)))


@frozen
class Fingerprints:
    rules: tuple[str, ...]
    whole: str

    @classmethod
    def of(cls, canonical: Iterable[Iterable[Check]]) -> Fingerprints:
        """From the canonical form of each rule: several dictionaries under `for_each_column`."""
        groups = [[_fingerprint(check) for check in group] for group in canonical]
        rules = (group[0] if len(group) == 1 else _combined(group) for group in groups)
        return cls(tuple(rules), _combined(each for group in groups for each in group))


class RuleSet:
    """`checks` are the dictionaries as written, and `assertions` what they declare."""

    def __init__(self, given: object, source: str | None = None) -> None:
        if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
            fault = f"a rule set must be a list of rules, not {kind_of(given)}"
            raise InvalidCheckError([CheckFault(fault, file=source, line=_line_of(given, ()))])
        self.checks: list[Check] = []
        self.assertions: list[QualityAssertion] = []
        self._source = source
        self._groups: list[list[QualityAssertion]] = []
        self._fingerprints: Fingerprints | None = None
        self._names: Counter[str] = Counter()
        faults: list[CheckFault] = []
        with room_for_nesting():
            for number, rule in enumerate(given, 1):
                faults += (
                    CheckFault(text, number, ".".join(path) or None, source, _line_of(rule, path))
                    for path, text in self._add(rule)
                )
                if max(number, len(self.assertions)) > MAX_ASSERTIONS:
                    limit = f"a rule set may have {MAX_ASSERTIONS:,} assertions at most"
                    raise InvalidCheckError([CheckFault(limit, file=source)])
        if faults:
            raise InvalidCheckError(faults)
        if not self.checks:
            raise EmptyRuleSetError(source)

    def _add(self, rule: object) -> list[tuple[tuple[str, ...], str]]:
        reading, line = Reading(rule), _line_of(rule, ())
        self.checks.append(reading.check)
        self._groups.append(reading.assertions)
        for assertion in reading.assertions:
            if assertion.is_named:
                self._names[assertion.name] += 1
                if (count := self._names[assertion.name]) > 1 and reading.is_dqx:
                    # DQX lets rules share a name.
                    assertion = assertion.named(f"{assertion.name}#{count}")
                elif count > 1:
                    reading.faults.append((("name",), f"`{assertion.name}` is given twice"))
            if line is not None and self._source is not None:
                assertion = evolve(assertion, location=SourceLocation(self._source, line, 1))
            self.assertions.append(assertion)
        return reading.faults

    @classmethod
    def of_assertions(cls, given: object, source: str | None = None) -> RuleSet:
        """Each assertion is read back, so that none is stored that would load as another."""
        items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else given
        if isinstance(items, list) and any(isinstance(item, Mapping) for item in items):
            return cls(items, source)
        assertions, checks, faults = list(flattened(items)), [], []

        def fault(number: int, message: str) -> CheckFault:
            place = assertions[number - 1].location
            return CheckFault(
                message, number, None, source, place.line if source and place else None
            )

        for number, assertion in enumerate(assertions, 1):
            try:
                checks.append(dictionary_of(assertion))
            except IncqlError as error:
                faults.append(fault(number, str(error)))
        if faults:
            raise InvalidCheckError(faults)
        rules = cls(checks, source)
        for number, (before, after) in enumerate(zip(assertions, rules.assertions, strict=True), 1):
            if not _is_same(before, after, checks[number - 1]):
                faults.append(fault(number, f"`{before.name}` would not load back as it is"))
            elif source and before.location:
                rules.assertions[number - 1] = evolve(after, location=before.location)
        if faults:
            raise InvalidCheckError(faults)
        rules._fingerprints = Fingerprints.of([check] for check in checks)
        return rules

    @property
    def fingerprints(self) -> Fingerprints:
        if self._fingerprints is None:
            self._fingerprints = Fingerprints.of(map(dictionary_of, each) for each in self._groups)
        return self._fingerprints


def _is_same(before: QualityAssertion, after: QualityAssertion, check: Check) -> bool:
    if before == after:
        return True
    # Another relation comes back as its name alone.
    has_relation = any(isinstance(value, LazyFrame) for _, value in before.arguments)
    return has_relation and dictionary_of(after) == check


def validate_checks(checks: Iterable[Mapping[str, Any]]) -> list[CheckFault]:
    """Every fault of a list of dictionaries, each with its place. A valid set has none."""
    try:
        RuleSet(checks)
    except InvalidCheckError as error:
        return list(error.faults)
    return []


def checks_to_dicts(assertions: Any) -> list[Check]:
    """The dictionary form of assertions, which holds only JSON values."""
    return RuleSet.of_assertions(assertions).checks


def checks_from_dicts(checks: Iterable[Mapping[str, Any]]) -> list[QualityAssertion]:
    """The assertions that dictionaries declare, in our form or in DQX's."""
    return RuleSet(checks).assertions


def rule_fingerprint(rule: Any) -> str:
    """The SHA-256 of the canonical form of one assertion or dictionary."""
    return RuleSet.of_assertions([rule]).fingerprints.rules[0]


def rule_set_fingerprint(rules: Any) -> str:
    """The fingerprint of assertions or dictionaries, whatever their order and metadata."""
    return RuleSet.of_assertions(rules).fingerprints.whole
