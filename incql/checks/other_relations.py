"""The relations that an assertion reads beside the one that it is about."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from attrs import evolve

from incql.checks.assertion import QualityAssertion
from incql.frame.lazy import LazyFrame


def _frames_in(value: object) -> list[LazyFrame]:
    if isinstance(value, tuple):
        return [frame for item in value for frame in _frames_in(item)]
    return [value] if isinstance(value, LazyFrame) else []


def other_relations(assertion: QualityAssertion) -> list[LazyFrame]:
    return _frames_in(assertion.arguments)


def with_other_relations(
    assertion: QualityAssertion, change: Callable[[LazyFrame], LazyFrame]
) -> QualityAssertion:
    def changed(value: Any) -> Any:
        if isinstance(value, tuple):
            return type(value)(map(changed, value))
        return change(value) if isinstance(value, LazyFrame) else value

    if not other_relations(assertion):
        return assertion
    return evolve(assertion, arguments=changed(assertion.arguments))
