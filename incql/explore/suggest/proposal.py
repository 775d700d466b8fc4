"""A rule that is a guess until the engine has tried it."""

from __future__ import annotations

from fractions import Fraction

from attrs import frozen

# A rule that more than this share of rows breaks is no rule, unless they are this few.
NEAR_SHARE, _NEAR_ROWS = Fraction(1, 50), 3
# A type, a pattern or a set of values is still plain to see through more dirt than that.
DIRT_SHARE = Fraction(1, 10)
ROWS_FOR_A_PATTERN = 20


@frozen
class Proposal:
    """One line of a block, and why. If up to `near_share` of the rows break it, it is a comment."""

    rule: str
    evidence: str
    near_share: Fraction = NEAR_SHARE

    @property
    def is_comment(self) -> bool:
        return self.rule.startswith("#")


def is_near(violations: int, rows: int, share: Fraction = NEAR_SHARE) -> bool:
    return violations <= rows * share or (violations <= _NEAR_ROWS and violations * 2 < rows)
