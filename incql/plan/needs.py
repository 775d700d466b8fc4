"""The columns that a run may read, so that a text file types no others."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import attrs

from incql.checks.assertion import QualityAssertion
from incql.checks.rules import KeyRule, Rule, SameRowsRule, SchemaRule
from incql.frame.column import ColumnExpr
from incql.frame.lazy import LazyFrame
from incql.ir.expressions import Expr, column_names
from incql.ir.names import folded
from incql.ir.relations import Aggregate, Filter, Limit, Project, Relation, Scan, Sort, nodes
from incql.ir.steps import Dedupe, Step


def _parts(value: object) -> Iterator[Expr | Relation]:
    """The expressions and plans anywhere in a record."""
    if isinstance(value, Expr | Relation):
        yield value
    elif isinstance(value, ColumnExpr):
        yield value.node
    elif isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item)
    elif attrs.has(type(value)):
        yield from _parts(attrs.astuple(value, recurse=False))  # type: ignore[arg-type]


class Needs:
    """Gathers names, and errs on the side of too many. It never tells relations apart."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._everything = False

    def __contains__(self, name: object) -> bool:
        return self._everything or (isinstance(name, str) and folded(name) in self._names)

    def add_everything(self) -> None:
        self._everything = True

    def add_names(self, names: Iterable[str]) -> None:
        for name in map(folded, names):
            # `a.b.c` may be a field of a struct named `a` or `a.b`.
            self._names.update(
                name[:dot] for dot, character in enumerate(name + ".") if character == "."
            )

    def add_fields(self, fields: Iterable[ColumnExpr]) -> None:
        self.add_names(column_names(*(field.node for field in fields)))

    def add_frame(self, frame: LazyFrame) -> None:
        """What the frame's own steps read."""
        self._add_plan(frame.plan)

    def add_check(self, assertion: QualityAssertion, rule: Rule) -> None:
        if isinstance(rule, SameRowsRule) or (isinstance(rule, KeyRule) and rule.keys is None):
            self.add_everything()
        if isinstance(rule, SchemaRule):
            self.add_names(rule.typed_columns)
        for part in _parts((rule, assertion.filter, assertion.group_by, assertion.key)):
            if isinstance(part, Relation):
                self._add_plan(part)
            else:
                self.add_names(column_names(part))

    def _add_plan(self, plan: Relation) -> None:
        for node in nodes(plan):
            spells_its_columns = isinstance(
                node, Filter | Project | Aggregate | Sort | Limit | Step
            )
            if spells_its_columns or (isinstance(node, Dedupe) and node.keys):
                own = _parts(attrs.astuple(node, recurse=False))
                self.add_names(column_names(*(part for part in own if isinstance(part, Expr))))
            elif not isinstance(node, Scan):
                # Other steps may read a column under a name that no expression spells.
                self.add_everything()
