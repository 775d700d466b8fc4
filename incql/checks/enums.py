"""The vocabulary of assertions and observations."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from enum import EnumType, StrEnum
from functools import cache
from typing import Any

# The kinds that definitions have added, by their names as members.
_ADDED: dict[str, Any] = {}


class _OpenEnum(EnumType):
    """Shows the added kinds as members, beside those in the class's body."""

    @property
    def __members__(cls) -> Mapping[str, Any]:  # type: ignore[override]
        return {**super().__members__, **_ADDED}

    def __getattr__(cls, name: str) -> Any:
        if name not in cls.__members__:
            raise AttributeError(name)
        return cls.__members__[name]

    def __getitem__(cls, name: str) -> Any:
        return cls.__members__[name]

    def __iter__(cls) -> Iterator[Any]:
        return iter(cls.__members__.values())

    def __reversed__(cls) -> Iterator[Any]:
        yield from reversed(list(cls))

    def __len__(cls) -> int:
        return len(cls.__members__)

    def __contains__(cls, value: object) -> bool:
        return value in cls.__members__.values()

    def __dir__(cls) -> list[str]:
        return [*super().__dir__(), *_ADDED]


class QualityAssertionKind(StrEnum, metaclass=_OpenEnum):
    """The kind of a check. Each registered kind is a member: `not_null` is `NotNull`."""

    RowCount = "row_count"
    NullRate = "null_rate"
    Unique = "unique"
    GroupRowCount = "group_row_count"
    CrossRelationRowCountEqual = "cross_relation_row_count_equal"

    @classmethod
    def _missing_(cls, value: object) -> Any:
        return next((kind for kind in _ADDED.values() if kind == value), None)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        # The process that unpickles it may not have registered the kind yet.
        return kind_named, (self.value,)


@cache
def kind_named(name: str) -> QualityAssertionKind:
    """The member for a kind, added if it is new, so that a definition is all a kind needs."""
    kinds = QualityAssertionKind
    if name not in kinds:
        member, title = str.__new__(kinds, name), name.title().replace("_", "")
        # The two attributes that `enum` documents for a member that is made by hand.
        member._name_, member._value_ = name if title in kinds.__members__ else title, name
        _ADDED[member.name] = member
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
