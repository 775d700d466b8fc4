"""Numbers as people write them. Every pattern here takes one digit as it takes any other,
but for a zero in front, so one cell can speak for all the cells of its shape."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property

from attrs import frozen

from incql.ir import conversions, types
from incql.ir.build import call
from incql.ir.expressions import Expr
from incql.ir.types import DataType

SPACES = " \u00a0\u202f\u2009"
GROUP_MARKS = f",.'\u2019{SPACES}"
MINUS = "\u2212"
_CODE = re.compile("0[0-9]+")
_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])"
_ADDRESS = re.compile(rf"{_OCTET}(?:\.{_OCTET}){{3}}")
_PLAIN = re.compile(r"[+-]?([0-9]*)(?:\.([0-9]*))?")


@frozen(slots=False)
class NumberStyle:
    decimal: str
    # The characters that may stand between groups of digits.
    thousands: str

    @classmethod
    def of(cls, decimal: str, thousands: str | None) -> NumberStyle:
        return cls(decimal, GROUP_MARKS.replace(decimal, "") if thousands is None else thousands)

    @cached_property
    def whole_pattern(self) -> str:
        forms = ["[0-9]+"]
        if self.thousands:
            forms.append(f"[1-9][0-9]{{0,2}}(?:[{self.thousands}][0-9]{{3}})+")
        if "," in self.thousands:
            forms.append("[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}")  # Lakhs and crores.
        return f"(?:{'|'.join(forms)})"

    @cached_property
    def integer_pattern(self) -> str:
        return f"[{MINUS}+-]?{self.whole_pattern}"

    @cached_property
    def pattern(self) -> str:
        mark = f"[{self.decimal}]"
        digits = f"(?:{self.whole_pattern}(?:{mark}[0-9]*)?|{mark}[0-9]+)"
        return f"(?:[{MINUS}+-]?{digits}(?:[eE][+-]?[0-9]{{1,3}})?|{conversions.NOT_FINITE})"

    def fits(self, cell: str) -> bool:
        return re.fullmatch(self.pattern, cell) is not None

    def _changes(self, cells: Sequence[str]) -> list[tuple[str, str]]:
        changes = [*((mark, "") for mark in self.thousands), (self.decimal, "."), (MINUS, "-")]
        return [(old, new) for old, new in changes if old != new and any(old in c for c in cells)]

    def plain(self, cell: str) -> str:
        """The number with no groups, and with a point."""
        for old, new in self._changes([cell]):
            cell = cell.replace(old, new)
        return cell

    def plain_text(self, text: Expr, examples: Sequence[str]) -> Expr:
        """The same for a column, with only the changes that its cells need."""
        for old, new in self._changes(examples):
            text = call("replace", text, old, new)
        return text


def number_styles(decimal: str | None, thousands: str | None) -> list[NumberStyle]:
    """The styles that the options leave open, the point first."""
    marks = [decimal] if decimal else [mark for mark in ".," if mark != thousands]
    return [NumberStyle.of(mark, thousands) for mark in marks]


def is_code(cell: str) -> bool:
    return _CODE.fullmatch(cell) is not None


def is_ip_address(cell: str) -> bool:
    return _ADDRESS.fullmatch(cell) is not None


def number_type(plain_cells: Sequence[str]) -> tuple[DataType, DataType | None]:
    """The type that holds them all and, if that is a float, the type of the exact ones."""
    matches = [_PLAIN.fullmatch(cell) for cell in plain_cells]
    exact = [match for match in matches if match]
    whole = max((len(match[1]) for match in exact), default=1)
    scale = max((len(match[2] or "") for match in exact), default=0)
    if len(exact) < len(matches) or whole + scale > types.MAX_PRECISION:
        whole = min(whole, types.MAX_PRECISION)
        scale = min(scale, types.MAX_PRECISION - whole)
        return types.FLOAT64, types.decimal(whole + scale, scale) if exact else None
    if any(match[2] is not None for match in exact):
        return types.decimal(max(whole, 1) + scale, scale), None
    is_small = whole < types.INT64_DIGITS
    return types.INTEGER if is_small else types.integer(types.MAX_PRECISION), None
