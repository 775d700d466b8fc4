"""The vocabulary of assertions and observations."""

from __future__ import annotations

from enum import StrEnum
from typing import Any


class QualityAssertionKind(StrEnum):
    """The kind of a check. Each registered kind is a member: `not_null` is `NotNull`."""

    RowCount = "row_count"
    NullRate = "null_rate"
    Unique = "unique"
    GroupRowCount = "group_row_count"
    CrossRelationRowCountEqual = "cross_relation_row_count_equal"

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        # The process that unpickles it may not have registered the kind yet.
        return kind_named, (self.value,)


def kind_named(name: str) -> QualityAssertionKind:
    """The member for a kind, added if it is new, so that a definition is all a kind needs."""
    kinds = QualityAssertionKind
    if name not in kinds._value2member_map_:
        member = str.__new__(kinds, name)
        member._value_ = name
        member._name_ = name.title().replace("_", "")
        if member._name_ in kinds._member_map_:
            member._name_ = name
        setattr(kinds, member._name_, member)
        kinds._member_map_[member._name_] = kinds._value2member_map_[name] = member
        kinds._member_names_.append(member._name_)
    return kinds(name)


class QualityAssertionScope(StrEnum):
    Relation = "relation"
    Field = "field"
    Group = "group"
    CrossRelation = "cross_relation"


class QualityAssertionMode(StrEnum):
    Observe = "observe"
    Require = "require"
    Quarantine = "quarantine"


class QualityObservationStatus(StrEnum):
    Passed = "passed"
    Failed = "failed"
    Errored = "errored"
    Skipped = "skipped"
    Unsupported = "unsupported"


class Shape(StrEnum):
    """How a check is planned, which decides the modifiers that fit it."""

    Row = "row"
    Aggregate = "aggregate"
    Keyed = "keyed"
    Schema = "schema"
