"""Limits on the values that names can grow: a chain of them can double one at each step."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

from incql.frame.lazy import LazyFrame
from incql.ir.errors import DeclarationError
from incql.ir.limits import MAX_ASSERTIONS, MAX_NESTING
from incql.ir.lists import plain_type
from incql.ir.relations import Relation

Value = TypeVar("Value")
_MAX_LIST_VALUES = 1_000_000
_MAX_STEPS = 10_000
_MAX_STEPS_IN_A_CHAIN = 500
_MAX_ITEMS = 10 * MAX_ASSERTIONS


class Sizes:
    """The depth and the size of each list, map and plan that a script and its imports made."""

    def __init__(self) -> None:
        # The value is kept, so that no other takes its id.
        self._known: dict[int, tuple[object, int, int]] = {}
        self._items = 0

    def count_item(self) -> None:
        """Rules and loops can multiply the work even where few checks come of it."""
        self._items += 1
        if self._items > _MAX_ITEMS:
            raise DeclarationError(
                f"a script may evaluate {_MAX_ITEMS:,} lines of blocks at most, "
                "counting each call of a rule and each turn of a FOR",
                code="limit.terms",
            )

    def _of(self, value: object) -> tuple[int, int]:
        if id(value) not in self._known:
            if not isinstance(value, Relation):
                return 0, min(len(value), MAX_ASSERTIONS) if isinstance(value, list) else 1
            self._measure(value, value.inputs)
        return self._known[id(value)][1:]

    def _measure(self, value: object, parts: Iterable[object]) -> tuple[int, int]:
        is_flat = isinstance(value, list) and plain_type(value)
        inner = [(0, len(value))] if is_flat else list(map(self._of, parts))  # type: ignore[arg-type]
        depth, size = 1 + max((d for d, _ in inner), default=0), 1 + sum(n for _, n in inner)
        self._known[id(value)] = (value, depth, size)
        return depth, size

    def checked(self, value: Value) -> Value:
        if isinstance(value, LazyFrame):
            depth, size = self._of(value.plan)
            if depth > _MAX_STEPS_IN_A_CHAIN or size > _MAX_STEPS:
                raise DeclarationError(
                    f"a relation may have {_MAX_STEPS:,} steps at most, "
                    f"and {_MAX_STEPS_IN_A_CHAIN} in one chain",
                    code="limit.terms",
                )
        elif isinstance(value, list | dict):
            depth, size = self._measure(value, value.values() if isinstance(value, dict) else value)
            if depth > MAX_NESTING:
                raise DeclarationError(
                    f"lists may nest {MAX_NESTING} levels deep at most", code="limit.nesting"
                )
            if size > _MAX_LIST_VALUES:
                raise DeclarationError(
                    f"a list may hold {_MAX_LIST_VALUES:,} values at most", code="limit.terms"
                )
        return value
