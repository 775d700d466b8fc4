"""Thresholds such as `< 5%` and `between (1 and 9]`, and the checks that they make of a metric."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from attrs import frozen

from incql.checks.assertion import QualityAssertion
from incql.frame.column import ColumnExpr, combine
from incql.importers.entries import Entry, no_counterpart
from incql.importers.rule_file import ChecksByPart
from incql.ir.errors import UnsupportedError
from incql.ir.literals import scalar
from incql.ir.printing import shortened

_SIGNS = {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "=": "eq", "!=": "ne", "<>": "ne"}
_OPPOSITE = {"lt": "ge", "le": "gt", "gt": "le", "ge": "lt", "eq": "ne", "ne": "eq"}
_NUMBER = r"([-+]?(?:\d{1,38}(?:\.\d{0,38})?|\.\d{1,38})) ?%?"
_COMPARISON = re.compile(rf"([<>=!]{{1,2}}) ?{_NUMBER}")
_RANGE = re.compile(rf"(not )?between ([\[(]?){_NUMBER} and {_NUMBER}([\])]?)")
_JUST_BELOW = Decimal("1e-9")


@frozen
class Zone:
    """The numbers that meet all the terms, or with the `joint` "or" one of them."""

    terms: tuple[tuple[str, Any], ...]
    joint: str = "and"

    @classmethod
    def of(cls, text: str) -> Zone:
        if (found := _COMPARISON.fullmatch(text)) and found[1] in _SIGNS:
            return cls(((_SIGNS[found[1]], _number(found[2])),))
        if (found := _RANGE.fullmatch(text)) is None:
            raise no_counterpart(f"the threshold `{shortened(text)}`")
        low, high = _number(found[3]), _number(found[4])
        if low > high:
            raise UnsupportedError(f"the bounds of `{text}` are the wrong way round")
        ends = ("gt" if found[2] == "(" else "ge", low), ("lt" if found[5] == ")" else "le", high)
        return ~cls(ends) if found[1] else cls(ends)

    def __invert__(self) -> Zone:
        terms = tuple((_OPPOSITE[sign], bound) for sign, bound in self.terms)
        return Zone(terms, "or" if self.joint == "and" and len(terms) > 1 else "and")

    def holds(self, compared: Callable[[str, Any], ColumnExpr]) -> ColumnExpr:
        return combine(self.joint, *(compared(*term) for term in self.terms))

    def most(self, scale: int = 1) -> int | None:
        """If it is all the whole numbers from 0 to one, that one. Bounds are times `scale`."""
        match self.joint, self.terms:
            case "and", [(sign, bound)] | [("ge", 0), (sign, bound)]:
                limits = {"le": math.floor(bound * scale), "lt": math.ceil(bound * scale) - 1}
                limit = 0 if (sign, bound) == ("eq", 0) else limits.get(sign, -1)
                return limit if 0 <= limit < 2**63 else None
        return None


def _number(text: str) -> Any:
    return scalar(Decimal(text)) if "." in text.rstrip(".") else int(text.rstrip("."))


def alarms(stated: Entry, filled: Callable[[str], str]) -> dict[str, str]:
    """What follows `when`, for `fail` and for `warn`."""
    found = {}
    for level in ("fail", "warn"):
        if level in stated:
            text = " ".join(filled(stated.get(level, str)).split())
            if not text.startswith("when "):
                raise UnsupportedError(f"`{level}` must start with `when`, as in `when > 0`")
            found[level] = text.removeprefix("when ")
    return found


def by_level(checks: dict[str, QualityAssertion]) -> ChecksByPart:
    """The checks of `fail` and `warn`. The first has the rule's own name."""
    return {
        level if place else None: check.with_severity("warning") if level == "warn" else check
        for place, (level, check) in enumerate(checks.items())
    }


@frozen(eq=False)
class Metric:
    """`judged` makes a check of a condition on it. `rows` is one whose violations it counts."""

    value: ColumnExpr | None
    judged: Callable[[ColumnExpr], QualityAssertion]
    rows: QualityAssertion | None = None
    # "rows", "percent", or "groups" where `rows` stands only for a limit of 0.
    unit: str = "rows"
    # For a metric that has no `value`, but can be compared.
    comparison: Callable[[str, Any], ColumnExpr] | None = None

    def checks(self, passing: dict[str, Zone]) -> ChecksByPart:
        """Where the thresholds only tolerate so many rows, the check gives their addresses."""
        limits = {level: self._limit(zone) for level, zone in passing.items()}
        if len(limits) == 2 and None not in limits.values():
            check = self._tolerating(limits["fail"])
            is_lower = limits["warn"] < limits["fail"]
            return {None: check.warn_above(**{self.unit: limits["warn"]}) if is_lower else check}
        return by_level(
            {
                level: self.judged(zone.holds(self._compared))
                if limits[level] is None
                else self._tolerating(limits[level])
                for level, zone in passing.items()
            }
        )

    def _compared(self, sign: str, bound: Any) -> ColumnExpr:
        return self.comparison(sign, bound) if self.comparison else combine(sign, self.value, bound)

    def _tolerating(self, limit: Any) -> QualityAssertion:
        assert self.rows is not None
        return self.rows.tolerate(**{self.unit: limit}) if limit else self.rows

    def _limit(self, zone: Zone) -> Any:
        most = zone.most(100 if self.unit == "percent" else 1)
        if self.rows is None or most is None or (self.unit == "groups" and most):
            return None
        if self.unit != "percent":
            return most
        # Soda rounds a percentage to two places, as a float.
        half_above = (Decimal(most) + Decimal("0.5")) / 100
        is_rounded_down = round(float(half_above), 2) <= most / 100
        return min(half_above if is_rounded_down else half_above - _JUST_BELOW, 100)
