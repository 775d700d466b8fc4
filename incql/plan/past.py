"""What a check is told of earlier runs, and what it leaves for later ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from attrs import field, frozen


class Reading(NamedTuple):
    """A metric of one group, as the engine's text, and the rows that it was taken from."""

    value: str | None
    rows: int | None = None
    # The group's cells. Redaction leaves none.
    cells: Sequence[str | None] | None = None


# The readings of one period, by a digest of each group's cells. Without groups, that is empty.
Readings = Mapping[str, Reading]


class Alarm(NamedTuple):
    """A value that failed, and that someone may accept as the new normal."""

    metric: str
    group: str
    period: date
    value: str


@frozen
class Past:
    """What the history knows of a relation.

    Each metric is known by the text that `plan.history.naming` gives it.
    """

    period: date
    # Of the periods before this one, oldest first.
    readings: Mapping[str, Sequence[tuple[date, Readings]]] = field(factory=dict)
    accepted: Sequence[Alarm] = ()


@frozen
class Memo:
    """What a verdict leaves in the history."""

    readings: Mapping[str, Readings] = field(factory=dict)
    alarms: Sequence[Alarm] = ()
