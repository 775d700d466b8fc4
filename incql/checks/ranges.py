"""What `disjoint_ranges` means."""

from __future__ import annotations

from attrs import frozen

from incql.checks.enums import Shape
from incql.checks.rules import Rule
from incql.frame.column import ColumnExpr


@frozen(eq=False)
class RangeRule(Rule):
    """No two half-open ranges overlap. A null end is open."""

    shape = Shape.Keyed
    start: ColumnExpr
    end: ColumnExpr
    # Whether a range may start after all the earlier ones have ended.
    gaps: bool = True
