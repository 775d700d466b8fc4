"""Keeps track of every check that a script makes, so that none is dropped in silence."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from attrs import frozen

from incql.checks.assertion import QualityAssertion
from incql.frame.column import ColumnExpr
from incql.frame.lazy import LazyFrame
from incql.ir.expressions import is_condition
from incql.ir.lists import plain_type
from incql.syntax.text import Script
from incql.syntax.trees import Node


class Block(list[QualityAssertion]):
    """A quality block's assertions. `sources` are the relations of its FROM, if it has one."""

    def __init__(
        self, assertions: Iterable[QualityAssertion], sources: tuple[LazyFrame, ...] = ()
    ) -> None:
        super().__init__(assertions)
        self.sources = sources


@frozen(eq=False)
class Entry:
    value: Block | QualityAssertion | ColumnExpr
    script: Script
    node: Node


@frozen(eq=False)
class Pending:
    """What a call gives that the run carries out later. In an import, it never will."""

    is_imported: bool


@frozen(eq=False)
class PendingSplit(Pending):
    accepted: LazyFrame
    quarantined: LazyFrame


def contents(value: object) -> Iterator[object]:
    """The values in nested lists and maps. A block is one value, and so is a long plain list."""
    if isinstance(value, list | tuple) and plain_type(value):
        yield value
    elif isinstance(value, list | tuple | dict) and not isinstance(value, Block):
        for item in value.values() if isinstance(value, dict) else value:
            yield from contents(item)
    else:
        yield value


class Ledger:
    """A value stays open until something that is itself tracked or run is made from it."""

    def __init__(self) -> None:
        self._open: dict[int, Entry] = {}

    def record(self, made: object, used: object, script: Script, node: Node) -> None:
        if not (isinstance(made, Pending) and made.is_imported):
            self.settle(used)
        for value in contents(made):
            if isinstance(value, Block | QualityAssertion) or (
                isinstance(value, ColumnExpr) and is_condition(value.node) is True
            ):
                self._open[id(value)] = Entry(value, script, node)

    def settle(self, used: object) -> None:
        for value in contents(used):
            self._open.pop(id(value), None)

    @property
    def open_entries(self) -> list[Entry]:
        return list(self._open.values())
