"""A relation that an author wrote in SQL, with the relations and values that it is given."""

from __future__ import annotations

from collections.abc import Callable

from attrs import evolve, field, frozen

from incql.ir.catalog import connection_name
from incql.ir.expressions import Expr
from incql.ir.printing import shortened
from incql.ir.relations import Relation, Scan
from incql.ir.sources import Source

_LABEL_LENGTH = 60


@frozen(cache_hash=True)
class SqlQuery(Source):
    """An author's SELECT, as a source.

    `values` are what each `:name` stands for: one expression, or a list of them. `checked` names
    the relation whose `sql_check` it is.
    """

    sql: str
    relations: tuple[tuple[str, Relation], ...] = ()
    values: tuple[tuple[str, Expr | tuple[Expr, ...]], ...] = ()
    file: str | None = field(default=None, eq=False)
    connection: str | None = field(default=None, converter=connection_name)
    checked: str | None = None

    @property
    def text(self) -> str:
        return self.file or f"sql({shortened(' '.join(self.sql.split()), _LABEL_LENGTH)})"


@frozen(cache_hash=True)
class QueryScan(Scan):
    """The scan of a query. Its bound relations are its inputs, so a run loads them first."""

    source: SqlQuery

    @property
    def inputs(self) -> tuple[Relation, ...]:
        return tuple(plan for _, plan in self.source.relations)

    def with_inputs(self, change: Callable[[Relation], Relation]) -> Relation:
        relations = tuple((name, change(plan)) for name, plan in self.source.relations)
        return QueryScan(evolve(self.source, relations=relations))
