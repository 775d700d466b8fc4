"""Giving a check its place in a script."""

from __future__ import annotations

from operator import attrgetter

from attrs import fields_dict

from incql.checks.assertion import QualityAssertion
from incql.ir.diagnostics import SourceLocation

# A new line moves every check below it, and these copy one several times as fast as `copy` does.
_VALUES = attrgetter(*fields_dict(QualityAssertion))
_SETTERS = [getattr(QualityAssertion, name).__set__ for name in fields_dict(QualityAssertion)]


def placed(assertion: QualityAssertion, location: SourceLocation | None) -> QualityAssertion:
    """Like `evolve`, without working out the id again, in which the place has no part."""
    if assertion.location is location:
        return assertion
    moved = object.__new__(QualityAssertion)
    for set_field, value in zip(_SETTERS, _VALUES(assertion), strict=True):
        set_field(moved, value)
    object.__setattr__(moved, "location", location)
    return moved


def moved_down(assertion: QualityAssertion, lines: int) -> QualityAssertion:
    at = assertion.location
    assert at is not None
    end_line = at.end_line and at.end_line + lines
    there = SourceLocation(at.file, at.line + lines, at.column, end_line, at.end_column, at.text)
    return placed(assertion, there)
