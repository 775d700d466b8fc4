"""What one lint keeps for the next, so that an edit costs little more than what it changed."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

from attrs import define, field

from incql.frame.column import ColumnExpr
from incql.frame.lazy import LazyFrame
from incql.ir.types import Scalar
from incql.syntax.ledger import Block
from incql.syntax.recovery import Parsed, parse_past_faults
from incql.syntax.scope import Parameter
from incql.syntax.text import Script

Value = TypeVar("Value")
# An entry outlives a few lints that do not use it, such as those of a line that is half typed.
_LINTS_KEPT = 50


class Recent(Generic[Value]):
    """A cache that forgets what has not been used lately."""

    def __init__(self) -> None:
        self._new: dict[Hashable, Value] = {}
        self._old: dict[Hashable, Value] = {}

    def get(self, key: Hashable) -> Value | None:
        if (value := self._new.get(key)) is None and (value := self._old.get(key)) is not None:
            self._new[key] = value
        return value

    def put(self, key: Hashable, value: Value) -> Value:
        self._new[key] = value
        return value

    def made(self, key: Hashable, make: Callable[[], Value]) -> Value:
        value = self.get(key)
        return self.put(key, make()) if value is None else value

    def age(self) -> None:
        self._old, self._new = self._new, {}


@define
class LintMemory:
    """It holds for as long as the data's columns stay the same."""

    _parsed: dict[str, Parsed] = field(factory=dict)
    # Whatever was worked out, by a key that has all it depends on.
    results: Recent[Any] = field(factory=Recent)
    _lints: int = 0

    def start(self) -> None:
        self._lints += 1
        if self._lints % _LINTS_KEPT == 0:
            self.results.age()

    def parsed(self, script: Script) -> Parsed:
        earlier = self._parsed.pop(script.name, None)
        if earlier is None or earlier.script.text != script.text:
            earlier = parse_past_faults(script, earlier)
        self._parsed[script.name] = earlier
        return earlier


def likeness(value: object) -> Hashable | None:
    """Equal for values that a script cannot tell apart. None for one that holds checks."""
    if isinstance(value, Parameter):
        inner = likeness(value.value)
        return inner and (Parameter, value.is_set, inner)
    if isinstance(value, list | tuple | dict) and not isinstance(value, Block):
        parts = tuple(map(likeness, value.items() if isinstance(value, dict) else value))
        return None if None in parts else (type(value), parts)
    if isinstance(value, ColumnExpr):
        return ColumnExpr, value.node, value.output_name
    if isinstance(value, LazyFrame):
        return LazyFrame, value.plan, value.label
    return (type(value).__name__, repr(value)) if isinstance(value, Scalar) else None
