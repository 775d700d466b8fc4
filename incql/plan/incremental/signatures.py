"""The keys of saved states: digests of what a plan computes, whatever it calls its columns.

A run names columns by their order among all its checks, so a name would not outlive an edit.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from functools import cache
from typing import NamedTuple

import attrs

from incql.ir.expressions import (
    Call,
    Cast,
    Column,
    Constants,
    Expr,
    Literal,
    OverElements,
    Variable,
    Window,
)
from incql.ir.file_sets import FileSet, FileTable
from incql.ir.identity import digest
from incql.ir.relations import Aggregate, Filter, Join, Outputs, Project, Relation, Unnest
from incql.plan.federation import At
from incql.plan.questions import Answers


class UnrepeatableError(Exception):
    """The plan reads what a later run could not know again. The text says what."""


class Signature(NamedTuple):
    text: str
    # Whether it holds only while the file keeps its place among the others.
    is_placed: bool = False
    reads_clock: bool = False


def combined(*parts: Signature | str) -> Signature:
    signed = [each for each in parts if isinstance(each, Signature)]
    return Signature(
        digest(repr([each if isinstance(each, str) else each.text for each in parts])),
        any(each.is_placed for each in signed),
        any(each.reads_clock for each in signed),
    )


class Signed(NamedTuple):
    """A relation: the signature of its rows, and a function for that of a value in them."""

    rows: Signature
    value: Callable[[Expr], Signature]
    # None for a table, which may have columns that it does not list.
    names: Collection[str] | None = None


class Signer:
    """Gives relations and values their signatures.

    `own` are the files that a state is of. `identity` tells any others as they are now.
    """

    def __init__(
        self, own: FileSet, identity: Callable[[FileTable], str], clock: Collection[Literal]
    ) -> None:
        self._own, self._identity, self._clock = own, identity, clock
        self.relation = cache(self._relation)

    def _relation(self, node: Relation) -> Signed:
        match node:
            case FileTable():
                return self._table(node)
            case At():
                return self.relation(node.input)
            case Filter(source, condition):
                below = self.relation(source)
                return below._replace(rows=combined("filter", below.rows, below.value(condition)))
            case Project(source, outputs, keep):
                below = self.relation(source)
                return self._with_columns(below.rows, below, outputs, keep=keep)
            case Aggregate(source, keys, outputs):
                below = self.relation(source)
                rows = combined("groups", below.rows, *(below.value(key) for _, key in keys))
                return self._with_columns(rows, below, (*keys, *outputs), keep=False)
            case Unnest(source, items, element, index):
                below = self.relation(source)
                rows = combined("elements", below.rows, below.value(items))
                added = {element: combined("element", rows), index: combined("index", rows)}
                values = self._values(lambda name: added.get(name) or below.value(Column(name)))
                return Signed(rows, values, below.names and {*below.names, *added})
            case Join():
                return self._join(node)
            case Answers():
                raise UnrepeatableError("it runs Python")
        raise UnrepeatableError("it reads another relation, which is no plain table of files")

    def _table(self, table: FileTable) -> Signed:
        is_own, meanings = table.files is self._own, table.files.meanings
        rows = combined("own" if is_own else self._identity(table))

        def column(name: str) -> Signature:
            found = combined(rows, meanings.get(name) or name)
            return found._replace(is_placed=is_own and name not in meanings)

        return Signed(rows, self._values(column))

    def _with_columns(
        self, rows: Signature, below: Signed, outputs: Outputs, *, keep: bool
    ) -> Signed:
        own: Mapping[str, Expr] = dict(outputs)
        values = self._values(lambda name: below.value(own.get(name) or Column(name)))
        return Signed(rows, values, (below.names and {*below.names, *own}) if keep else own.keys())

    def _join(self, join: Join) -> Signed:
        left, right = self.relation(join.left), self.relation(join.right)
        if (theirs := right.names) is None:
            raise UnrepeatableError("it joins a whole table")
        sides = self._values(
            lambda name: (
                combined("other", right.rows, right.value(Column(name)))
                if name in theirs
                else left.value(Column(name))
            )
        )
        rows = combined(join.how, left.rows, right.rows, sides(join.condition))
        # Which row a value of the other side comes from depends on the whole join.
        values = self._values(
            lambda n: combined(rows, sides(Column(n))) if n in theirs else sides(Column(n))
        )
        return Signed(rows, values, left.names and {*left.names, *theirs})

    def _values(self, column: Callable[[str], Signature]) -> Callable[[Expr], Signature]:
        @cache
        def signed(node: Expr) -> Signature:
            match node:
                case Column(name):
                    return column(name)
                case Literal(value):
                    return Signature(repr(value), reads_clock=node in self._clock)
                case Constants(values):
                    return combined("constants", repr(values))
                case Variable(name):
                    return Signature(f"variable {name}")
                case Call(function, arguments):
                    return combined(function, *map(signed, arguments))
                case Cast(operand, target, or_null):
                    return combined(f"cast {attrs.astuple(target)} {or_null}", signed(operand))
                case OverElements(aggregate, loops):
                    names = [(each.element, each.index) for each in loops]
                    return combined(f"over {aggregate.function} {names}", *map(signed, node.parts))
                case Window():
                    raise UnrepeatableError("the relation that it refers to reads other rows")
            raise TypeError(node)

        return signed
