"""Marking the rows whose key is in a set of keys."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import frozen

from incql.ir.build import FALSE, all_of, call, is_present
from incql.ir.expressions import Expr, Literal
from incql.ir.relations import Aggregate, Join, Project, Relation
from incql.plan.bind.relations import NewColumns, RelationBinder


@frozen(cache_hash=True)
class KeyGroups(Aggregate):
    """The rows that a check compares, by their key. It matters to no row that it leaves out."""


class KeySet:
    """A set of keys that rows are looked up in, by a join.

    `members` has each key once, as `member_parts`; `parts` are the same of a checked row. After the
    join, `contains` says whether a row's key is a member, and `flag` is the member's.
    """

    def __init__(
        self,
        members: Relation,
        member_parts: Sequence[Expr],
        parts: Sequence[Expr],
        binder: RelationBinder,
        *,
        nulls_match: bool,
        flag: Expr = FALSE,
    ) -> None:
        self._own, theirs = NewColumns(binder), NewColumns(binder)
        pairs = zip(map(self._own.computed, parts), map(theirs.add, member_parts), strict=True)
        self._match = all_of(*(call("same" if nulls_match else "eq", a, b) for a, b in pairs))
        self.contains = is_present(theirs.add(Literal(1)))
        self.flag = theirs.carry(flag)
        self._members = Project(members, theirs.outputs)

    def joined_to(self, node: Relation) -> Relation:
        return Join(self._own.beside(node), self._members, "left", self._match)
