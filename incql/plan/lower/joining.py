"""Marking the rows whose key is in a set of keys."""

from __future__ import annotations

from collections.abc import Sequence

from incql.ir.build import all_of, call, is_present
from incql.ir.expressions import Column, Expr, Literal
from incql.ir.relations import Join, Project, Relation
from incql.plan.bind.relations import RelationBinder


class KeySet:
    """`members` has each key once, as `member_parts`; `parts` are the same of a checked row."""

    def __init__(
        self,
        members: Relation,
        member_parts: Sequence[Expr],
        parts: Sequence[Expr],
        binder: RelationBinder,
        *,
        nulls_match: bool,
    ) -> None:
        names = [binder.fresh_name() for _ in parts]
        marker = binder.fresh_name()
        self._members = Project(
            members, (*zip(names, member_parts, strict=True), (marker, Literal(1)))
        )
        test = "same" if nulls_match else "eq"
        self._match = all_of(
            *(call(test, part, Column(n)) for part, n in zip(parts, names, strict=True))
        )
        self.contains = is_present(Column(marker))

    def joined_to(self, node: Relation) -> Relation:
        return Join(node, self._members, "left", self._match)
