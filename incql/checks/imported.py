"""The rules of the checks that carry other tools' rules."""

from __future__ import annotations

from collections.abc import Mapping

from attrs import frozen

from incql.checks.enums import Shape
from incql.checks.rules import Rule
from incql.frame.lazy import LazyFrame


@frozen(eq=False)
class QueryRule(Rule):
    """A rule about the result of a SELECT, which reads the checked relation as `alias`."""

    shape = Shape.Row
    text: str
    alias: str
    others: Mapping[str, LazyFrame]
    of_result: Rule


@frozen(eq=False)
class UnsupportedRule(Rule):
    shape = Shape.Row
    reason: str
