"""The relations that an assertion reads beside the one that it is about."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from attrs import evolve

from incql.checks.assertion import QualityAssertion
from incql.frame.lazy import LazyFrame
from incql.ir.lists import leaves


def other_relations(assertion: QualityAssertion) -> list[LazyFrame]:
    return [each for each in leaves(assertion.arguments) if isinstance(each, LazyFrame)]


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
