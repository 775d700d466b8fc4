"""The SQL of a kept plan's queries, which later runs of that plan need not render again."""

from __future__ import annotations

from collections.abc import Iterable

from incql.ir.relations import Relation, Table, nodes
from incql.sql.dialect import DUCKDB
from incql.sql.render import render


class Statements:
    def __init__(self, table: Relation, queries: Iterable[Relation]) -> None:
        self._table = table
        # For the plan's own queries, by their ids. Each is empty until it is rendered.
        self.of_queries = dict.fromkeys(map(id, queries), "")
        self._of_others: dict[Relation, str] = {}

    @property
    def characters(self) -> int:
        return sum(map(len, (*self.of_queries.values(), *self._of_others.values())))

    def rendered(self, plan: Relation) -> str:
        """Equal plans may differ in the types of their columns, but not on the same table."""
        if any(isinstance(node, Table) and node != self._table for node in nodes(plan)):
            return render(plan, DUCKDB)
        if plan not in self._of_others:
            self._of_others[plan] = render(plan, DUCKDB)
        return self._of_others[plan]
