"""The columns that a run may read, so that a text file types no others."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import attrs

from incql.checks.assertion import QualityAssertion
from incql.checks.history import SchemaChangeRule
from incql.checks.rules import KeyRule, OrderRule, RangeRule, Rule, SameRowsRule, SchemaRule
from incql.frame.column import ColumnExpr
from incql.frame.lazy import LazyFrame
from incql.ir.expressions import Column, Expr, calls, column_names, walk
from incql.ir.functions import Trait
from incql.ir.lists import PlainList
from incql.ir.names import folded
from incql.ir.relations import Aggregate, Filter, Limit, Project, Relation, Scan, Sort, nodes
from incql.ir.tables import Wanted


def _parts(value: object) -> Iterator[Expr | Relation]:
    """The expressions and plans anywhere in a record."""
    if isinstance(value, Expr | Relation):
        yield value
    elif isinstance(value, ColumnExpr):
        yield value.node
    elif isinstance(value, tuple | list | dict) and not isinstance(value, PlainList):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item)
    elif attrs.has(type(value)):
        yield from _parts(attrs.astuple(value, recurse=False))  # type: ignore[arg-type]


def expressions_in(record: object) -> list[Expr]:
    return [part for part in _parts(record) if isinstance(part, Expr)]


def _ordered_names(value: Expr, *, is_ordered: bool) -> Iterator[str]:
    """The columns whose own values, and not what is computed from them, meet an ordering."""
    pending = [each for node in walk(value) if calls(node, Trait.ORDERS) for each in node.operands]
    pending += [value] if is_ordered else []
    while pending:
        if isinstance(node := pending.pop(), Column):
            yield node.name
        elif calls(node, Trait.PICKS):
            pending += node.operands


@attrs.frozen
class _Shown:
    needs: Needs

    @property
    def keeps_originals(self) -> bool:
        return self.needs.keeps_originals

    def __contains__(self, name: object) -> bool:
        return True

    def orders(self, name: str) -> bool:
        return self.needs.orders(name)

    def asks_type(self, name: str) -> bool:
        return self.needs.asks_type(name)


class Needs:
    """Gathers names, and errs on the side of too many. It never tells relations apart."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        # Those of which it matters only whether they are there.
        self._asked_for: set[str] = set()
        self._ordered: set[str] = set()
        self._typed: set[str] = set()
        self._everything = self._all_types = self._has_steps = self.keeps_originals = False

    def __contains__(self, name: object) -> bool:
        return self._everything or (isinstance(name, str) and folded(name) in self._names)

    def mentions(self, name: str) -> bool:
        """Whether the user wrote the name."""
        return folded(name) in self._names or folded(name) in self._asked_for

    def orders(self, name: str) -> bool:
        """Whether the run may ask which of the column's values is the less."""
        return self._everything or self._has_steps or folded(name) in self._ordered

    def asks_type(self, name: str) -> bool:
        return self._all_types or folded(name) in self._typed

    def with_the_rest(self) -> Wanted:
        """Every column, though the others are only shown."""
        return _Shown(self)

    def add_everything(self) -> None:
        self._everything = True

    def add_names(self, names: Iterable[str]) -> None:
        for name in map(folded, names):
            # `a.b.c` may be a field of a struct named `a` or `a.b`.
            self._names.update(
                name[:dot] for dot, character in enumerate(name + ".") if character == "."
            )

    def add_fields(self, fields: Iterable[ColumnExpr]) -> None:
        names = column_names(*(field.node for field in fields))
        self.add_names(names)
        self._ordered.update(map(folded, names))

    def add_frame(self, frame: LazyFrame) -> None:
        """What the frame's own steps read."""
        self._add_plan(frame.plan)

    def add_check(self, assertion: QualityAssertion, rule: Rule) -> None:
        if isinstance(rule, SameRowsRule) or (isinstance(rule, KeyRule) and rule.keys is None):
            self.add_everything()
        if isinstance(rule, SchemaChangeRule):
            self._everything = self._all_types = True
        if isinstance(rule, SchemaRule):
            self.add_names(rule.typed_columns)
            self._typed.update(map(folded, rule.typed_columns))
            self._asked_for.update(map(folded, rule.names))
        for part in _parts((rule, assertion.filter, assertion.group_by, assertion.key)):
            if isinstance(part, Relation):
                self._add_plan(part)
            else:
                self.add_names(column_names(part))
                is_ordered = isinstance(rule, OrderRule | RangeRule)
                self._ordered.update(map(folded, _ordered_names(part, is_ordered=is_ordered)))

    def _add_plan(self, plan: Relation) -> None:
        if type(plan) is Scan:
            return
        from incql.ir.steps import Dedupe, Step

        self._has_steps |= not isinstance(plan, Scan)
        for node in nodes(plan):
            own = _parts(attrs.astuple(node, recurse=False))
            self.add_names(column_names(*(part for part in own if isinstance(part, Expr))))
            spells_its_columns = isinstance(
                node, Scan | Filter | Project | Aggregate | Sort | Limit | Step
            )
            if not (spells_its_columns or (isinstance(node, Dedupe) and node.keys)):
                # Other steps may read a column under a name that no expression spells.
                self.add_everything()
