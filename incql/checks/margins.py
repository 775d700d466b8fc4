"""How far two numbers may be apart."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction

from attrs import frozen

from incql.checks.observation import plain_digits
from incql.frame.column import ColumnExpr, combine


@frozen
class Margins:
    """How far two numbers may be apart.

    Either one suffices. `relative` is a share of the larger number. False if both are nil.
    """

    absolute: Decimal | None = None
    relative: Decimal | None = None

    def __bool__(self) -> bool:
        return bool(self.absolute or self.relative)

    def allow(self, left: Fraction, right: Fraction) -> bool:
        share = Fraction(self.relative or 0) * max(abs(left), abs(right))
        return abs(left - right) <= max(Fraction(self.absolute or 0), share)

    def hold_between(self, left: ColumnExpr, right: ColumnExpr) -> ColumnExpr:
        """`allow`, as a condition."""
        left, right = left.to_number(), right.to_number()
        gap = abs(left - right)
        near = [] if self.absolute is None else [gap <= self.absolute]
        if self.relative is not None:
            near += [gap <= abs(side) * self.relative for side in (left, right)]
        # Equal infinities are close, and an infinity is close to nothing else.
        return (left == right) | (gap.is_finite() & combine("or", *near))

    def in_words(self, spelled: Callable[[Decimal], str]) -> str:
        sizes = {"": self.absolute, "a share of ": self.relative}
        stated = (words + spelled(size) for words, size in sizes.items() if size is not None)
        return f"within {' or '.join(stated)} of"

    @property
    def comparison(self) -> str:
        """What one side is expected to be of the other."""
        stated = Margins(self.absolute or None, self.relative or None)
        return stated.in_words(lambda size: plain_digits(Fraction(size))) if self else "=="
