"""A valid set of rules in both its forms, and its fingerprints."""

from __future__ import annotations

import hashlib
import itertools
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from attrs import evolve, frozen

from incql.checks.assertion import QualityAssertion
from incql.checks.suite import flattened
from incql.frame.column import ColumnExpr, kind_of
from incql.importers.faults import (
    CheckFault,
    EmptyRuleSetError,
    InvalidCheckError,
    UnsupportedRulesError,
)
from incql.importers.placed import PlacedMap
from incql.ir.diagnostics import SourceLocation
from incql.ir.limits import MAX_ASSERTIONS, ROOM_FOR_NESTING
from incql.storage.dictionaries import Check, StoredRule, dictionary_of

_OUTSIDE_FINGERPRINT = ("user_metadata", "format_version")
_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def _line_of(value: object, path: Sequence[str]) -> int | None:
    if isinstance(value, QualityAssertion):
        return None if value.location is None else value.location.line
    line = value.line if isinstance(value, PlacedMap) else None
    for key in path:
        if not isinstance(value, PlacedMap) or key not in value:
            break
        line, value = value.key_lines.get(key, value.line), value[key]
    return line


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _hashed_text(canonical: Check) -> str:
    return _canonical_json({k: v for k, v in canonical.items() if k not in _OUTSIDE_FINGERPRINT})


def _combined(fingerprints: Iterable[str]) -> str:
    return _sha256(_canonical_json(sorted(fingerprints)))


@frozen
class Fingerprints:
    rules: tuple[str, ...]
    whole: str

    @classmethod
    def of(cls, canonical: Iterable[Iterable[Check]]) -> Fingerprints:
        """From the canonical form of each rule: several dictionaries under `for_each_column`."""
        groups = [[_sha256(_hashed_text(check)) for check in group] for group in canonical]
        rules = (group[0] if len(group) == 1 else _combined(group) for group in groups)
        return cls(tuple(rules), _combined(each for group in groups for each in group))


class RuleSet:
    """`checks` are the dictionaries as written, and `assertions` what they declare."""

    def __init__(self, given: object, source: str | None = None) -> None:
        if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
            fault = f"a rule set must be a list of rules, not {kind_of(given)}"
            raise InvalidCheckError([CheckFault(fault, file=source, line=_line_of(given, ()))])
        rules, stored_rules, count = [], [], 0
        with ROOM_FOR_NESTING:
            for rule in given:
                rules.append(rule)
                stored_rules.append(stored := StoredRule(rule))
                if (count := count + (len(stored.assertions) or 1)) > MAX_ASSERTIONS:
                    limit = f"a rule set may have {MAX_ASSERTIONS:,} assertions at most"
                    raise InvalidCheckError([CheckFault(limit, file=source)])
                if source is not None and isinstance(rule, PlacedMap):
                    place = SourceLocation(source, rule.line, 1)
                    stored.assertions = [evolve(a, location=place) for a in stored.assertions]
            _settle_names(stored_rules)
        line_of = _line_of if source else lambda *_: None
        faults = [
            CheckFault(text, number, ".".join(path) or None, source, line_of(rule, path))
            for number, (rule, stored) in enumerate(zip(rules, stored_rules, strict=True), 1)
            for path, text in stored.faults
        ]
        if faults:
            runnable = _with_stand_ins(rules, stored_rules, source)
            raise UnsupportedRulesError(faults, runnable) if runnable else InvalidCheckError(faults)
        if not stored_rules:
            raise EmptyRuleSetError(source)
        self._stored_rules = stored_rules
        self.checks = [stored.check for stored in stored_rules]
        self.assertions = [each for stored in stored_rules for each in stored.assertions]

    @classmethod
    def of_assertions(cls, given: object, source: str | None = None) -> RuleSet:
        """Takes what `observe_quality` takes, and dictionaries among it."""
        is_one = isinstance(given, str | Mapping)
        items = list(given) if isinstance(given, Iterable) and not is_one else [given]
        if not any(isinstance(item, Mapping) for item in items):
            return cls(flattened(items), source)
        # Beside dictionaries, whatever is no rule is one more fault to list.
        groups = (flattened(i) if isinstance(i, list | ColumnExpr) else [i] for i in items)
        return cls(itertools.chain.from_iterable(groups), source)

    @cached_property
    def fingerprints(self) -> Fingerprints:
        return Fingerprints.of(stored.canonical for stored in self._stored_rules)


def _with_stand_ins(
    rules: Sequence[object], stored_rules: Sequence[StoredRule], source: str | None
) -> list[QualityAssertion]:
    """Those of a set of DQX's whose only faults are rules with no counterpart, or else none."""
    if not any(stored.is_dqx for stored in stored_rules):
        return []
    names = {each.name for stored in stored_rules for each in stored.assertions}
    assertions: list[QualityAssertion] = []
    for rule, stored in zip(rules, stored_rules, strict=True):
        assertions += [] if stored.faults else stored.assertions
        if stored.faults:
            if (check := stored.stand_in()) is None:
                return []
            numbered = (check.name if n == 1 else f"{check.name}#{n}" for n in itertools.count(1))
            names.add(name := next(each for each in numbered if each not in names))
            line = _line_of(rule, ())
            place = SourceLocation(source, line, 1) if source and line else None
            assertions.append(evolve(check.named(name), location=place))
    return assertions


def _settle_names(stored_rules: Sequence[StoredRule]) -> None:
    """DQX lets rules share a name. They are numbered by content, as no fingerprint sees order."""
    holders: dict[str, list[tuple[StoredRule, int]]] = {}
    for stored in stored_rules:
        for index, assertion in enumerate(stored.assertions):
            if assertion.is_named:
                holders.setdefault(assertion.name, []).append((stored, index))

    def precedence(holder: tuple[StoredRule, int]) -> str:
        stored, index = holder
        return _hashed_text(dictionary_of(stored.assertions[index])) if stored.is_dqx else ""

    for name, places in holders.items():
        if len(places) == 1:
            continue
        free = (f"{name}#{n}" for n in itertools.count(2) if f"{name}#{n}" not in holders)
        for stored, index in sorted(places, key=precedence)[1:]:
            if stored.is_dqx:
                stored.assertions[index] = stored.assertions[index].named(next(free))
            else:
                stored.faults.append((("name",), f"`{name}` is given twice"))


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


def rule_set_fingerprint(rules: Any) -> str:
    """The fingerprint of assertions or dictionaries, whatever their order and metadata."""
    return RuleSet.of_assertions(rules).fingerprints.whole
