"""Addresses for rows that come from either of two relations."""

from __future__ import annotations

from collections.abc import Sequence

from incql.ir.build import call
from incql.ir.expressions import Expr
from incql.ir.tables import FILE_STRIDE, Locator, Place
from incql.plan.bind.relations import BoundRelation


def position_after(left: BoundRelation, right: BoundRelation) -> Expr | None:
    """The position of a right row, moved past those of all left rows."""
    return right.position and call("add", right.position, left.strides * FILE_STRIDE)


def locate_in_both(left: BoundRelation, right: BoundRelation) -> Locator:
    """The locator of left positions and of those that `position_after` gives."""
    start = left.strides * FILE_STRIDE

    def locate(positions: Sequence[int]) -> list[Place]:
        lefts = [position for position in positions if position < start]
        rights = [position - start for position in positions if position >= start]
        left_places = iter(left.locate(lefts) if lefts else ())
        right_places = iter(right.locate(rights) if rights else ())
        return [next(left_places if p < start else right_places) for p in positions]

    return locate
