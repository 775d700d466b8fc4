"""The quality columns that classifiers make, and their codes."""

from __future__ import annotations

from collections.abc import Iterable

from attrs import field, frozen

from incql.checks.assertion import QualityAssertion
from incql.dq.scales import Scale
from incql.ir.expressions import Column

FAILED, OK = 0, 1
UNDERFLOW, OVERFLOW, NAN, NONE = 252, 253, 254, 255
SPECIAL_BINS = {"none": NONE, "nan": NAN, "underflow": UNDERFLOW, "overflow": OVERFLOW}


@frozen
class Signal:
    """One quality column. `parameters` is its classifier in words."""

    name: str
    tags: tuple[str, ...] = field(eq=False, repr=False)
    parameters: str = field(eq=False, repr=False)


@frozen
class BooleanSignal(Signal):
    assertion: QualityAssertion
    none_is_ok: bool = False


@frozen
class BinSignal(Signal):
    column: Column
    scale: Scale


def with_tags(signals: Iterable[Signal], tags: tuple[str, ...] | None) -> list[Signal]:
    """None selects every signal, and no tags those that have none."""
    if tags is None:
        return list(signals)
    return [s for s in signals if (set(s.tags) & set(tags) if tags else not s.tags)]
