"""What a quality rule says of its number: `mustBe` and the others."""

from __future__ import annotations

import math
import operator
from decimal import Decimal
from typing import Any

from incql.checks.assertion import QualityAssertion
from incql.frame.column import ColumnExpr, combine
from incql.importers.entries import Entry
from incql.importers.scalars import as_list, as_number, as_text
from incql.ir.errors import DeclarationError, UnsupportedError
from incql.ir.literals import parse_number

_COMPARISONS = {
    "mustBe": operator.eq,
    "mustNotBe": operator.ne,
    "mustBeGreaterThan": operator.gt,
    "mustBeGreaterOrEqualTo": operator.ge,
    "mustBeLessThan": operator.lt,
    "mustBeLessOrEqualTo": operator.le,
}
_RANGES = ("mustBeBetween", "mustNotBeBetween")
# datacontract-cli rounds a percentage to six places before it compares.
_HALF_A_PLACE = Decimal("0.0000005")


def _any_value(written: object) -> Any:
    """A query may also give a truth value or a text."""
    is_number = parse_number(as_text(written)) is not None
    return as_number(written) if is_number else written


def _range(written: object) -> list[Any]:
    if len(ends := as_list(written)) != 2:
        raise DeclarationError("must be a list of two numbers")
    return list(map(as_number, ends))


class Operators:
    """All of a rule's operators hold. `usual` is what holds where it has none."""

    def __init__(self, rule: Entry, usual: int | None = None) -> None:
        readers = dict.fromkeys(_COMPARISONS, as_number) | dict.fromkeys(_RANGES, _range)
        if "query" in rule:
            readers |= dict.fromkeys(("mustBe", "mustNotBe"), _any_value)
        self._stated = {key: rule.get(key, read) for key, read in readers.items() if key in rule}
        if not self._stated and usual is None:
            raise UnsupportedError("the rule has no operator, such as `mustBe`")
        self._stated = self._stated or {"mustBe": usual}

    def condition(self, measured: ColumnExpr) -> ColumnExpr:
        terms = []
        for key, bound in self._stated.items():
            if key == "mustBeBetween":
                terms += [measured >= bound[0], measured <= bound[1]]
            elif key == "mustNotBeBetween":
                terms.append((measured < bound[0]) | (measured > bound[1]))
            else:
                terms.append(_COMPARISONS[key](measured, bound))
        return combine("and", *terms)

    def tolerating(
        self, check: QualityAssertion, *, in_percent: bool = False
    ) -> QualityAssertion | None:
        """The check with a limit on its violations, if the operators say no more than that."""
        match list(self._stated.items()):
            case [("mustBe", 0 as most)] | [("mustBeLessOrEqualTo", most)]:
                pass
            case [("mustBeBetween", [least, most])] if least <= 0:
                pass
            case [("mustBeLessThan", bound)] if isinstance(bound, int | Decimal):
                most = bound - _HALF_A_PLACE if in_percent else math.ceil(bound) - 1
            case _:
                return None
        if isinstance(most, bool | float) or not 0 <= most <= (100 if in_percent else 2**62):
            return None
        if in_percent:
            return check.tolerate(percent=most) if most else check
        return check.tolerate(rows=int(most)) if int(most) else check
