"""The check that the columns are those of the schema that the history accepts."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from zoneinfo import ZoneInfo

from attrs import evolve

from incql.checks.rules import ColumnFacts, SchemaFault, SchemaRule
from incql.ir.diagnostics import warning
from incql.ir.types import Kind
from incql.plan.history.calendar import wall_time
from incql.plan.history.naming import SCHEMA
from incql.plan.lower.base import Planning, Values, Verdict
from incql.plan.lower.schema import SchemaCheck, facts_of
from incql.plan.past import Alarm, Memo, Past, Reading

# For each column and nested field: the name of its type, then the type in full where the source
# states it. A column of nulls has neither.
Types = dict[str, list[str]]


def _types(columns: Sequence[ColumnFacts]) -> Iterator[tuple[str, list[str]]]:
    for each in columns:
        stated = [] if each.from_text else [str(each.type)]
        yield each.name, [] if each.type.kind is Kind.NULL else [each.type.name, *stated]
        yield from _types(each.fields)


def _change(was: Sequence[str], now: Sequence[str]) -> tuple[str, str] | None:
    """A text file whose numbers all happen to be whole has not changed its type."""
    if list(now) == ["integer"] and was[:1] == ["number"]:
        return None
    return next(((a, b) for a, b in zip(was, now, strict=False) if a != b), None)


def _changes(accepted: Types, found: Types) -> Iterator[tuple[str, SchemaFault]]:
    places = {name: place for place, name in enumerate(found, 1)}
    for place, (name, was) in enumerate(accepted.items(), 1):
        if name not in found:
            yield "dropped", SchemaFault(name, "present", "dropped")
            continue
        if change := _change(was, found[name]):
            yield "retyped", SchemaFault(name, change[0], f"retyped to {change[1]}")
        if places[name] != place:
            yield "moved", SchemaFault(name, f"in place {place}", f"moved to {places[name]}")
    yield from (("added", SchemaFault(n, "absent", "added")) for n in found if n not in accepted)


def _accepted(past: Past, zone: ZoneInfo) -> Types | None:
    """The latest schema that passed, or that someone has accepted."""
    passed = [(period, each[""].value) for period, each in past.readings.get(SCHEMA, ())]
    known = [*passed, *((each.period, each.value) for each in past.accepted)]
    until = wall_time(past.period, zone)
    earlier = [(at, text) for period, text in known if (at := wall_time(period, zone)) <= until]
    text = max(reversed(earlier), key=lambda each: each[0], default=(None, None))[1]
    return None if text is None else dict(json.loads(text))


class SchemaChangeCheck(SchemaCheck):
    def __init__(self, planning: Planning, changes: Sequence[str]) -> None:
        clock = planning.binder.clock
        self._past = planning.past or Past(clock.now)
        self._accepted = accepted = _accepted(self._past, ZoneInfo(clock.timezone))

        def find_faults(columns: Sequence[ColumnFacts]) -> list[SchemaFault]:
            found = () if accepted is None else _changes(accepted, dict(_types(columns)))
            return [fault for change, fault in found if change in changes]

        super().__init__(planning, SchemaRule(find_faults, ()))

    def judge(self, values: Values) -> Verdict:
        verdict, accepted = super().judge(values), self._accepted or {}
        columns = [facts_of(*each) for each in self.planning.relation.columns.by_name.items()]
        # A day on which a column says less of its type does not make the history forget it.
        types = {
            name: was if (was := accepted.get(name)) and not _change(was, now) else now
            for name, now in _types(columns)
        }
        text = json.dumps(types)
        if not verdict.passed:
            return evolve(verdict, memo=Memo(alarms=[Alarm(SCHEMA, "", self._past.period, text)]))
        verdict = evolve(verdict, memo=Memo({SCHEMA: {"": Reading(text)}}))
        if self._accepted is None:
            said = warning("history.too_short", "no earlier run has a schema to compare with")
            return evolve(verdict, diagnostics=[said], is_skipped=True)
        return verdict
