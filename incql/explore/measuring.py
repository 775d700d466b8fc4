"""What the analyses share: measuring aggregates, and reading their arguments."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from incql.checks.arguments import Normalizer
from incql.frame.column import ColumnExpr, output_name
from incql.ir.build import call, is_present
from incql.ir.errors import DeclarationError, PlanError, in_context
from incql.ir.expressions import Expr, Literal, SortKey
from incql.ir.relations import Aggregate, Filter, Relation, numbered
from incql.plan.bind.bound import Bound
from incql.plan.bind.relations import BoundRelation, NewColumns
from incql.runtime.run import Run

Name = TypeVar("Name", bound=Hashable)


def measure(run: Run, node: Relation, wanted: Mapping[Name, Expr]) -> dict[Name, Any]:
    """Aggregates of a relation, in as few queries as the engine's select list allows."""
    answers: dict[Expr, Any] = {v: v.value for v in wanted.values() if isinstance(v, Literal)}
    asked = [value for value in dict.fromkeys(wanted.values()) if value not in answers]
    width = run.max_columns or max(len(asked), 1)
    for start in range(0, len(asked), width):
        batch = asked[start : start + width]
        [row] = run.fetch(Aggregate(node, (), numbered(batch)))
        answers.update(zip(batch, row, strict=True))
    return {name: answers[value] for name, value in wanted.items()}


def measure_each(
    run: Run, node: Relation, wanted: Sequence[Mapping[str, Expr]]
) -> list[dict[str, Any]]:
    """The same, for several columns at once."""
    flat = {(i, name): value for i, each in enumerate(wanted) for name, value in each.items()}
    found = measure(run, node, flat)
    return [{name: found[i, name] for name in each} for i, each in enumerate(wanted)]


class ValueGroups:
    """Each value but null once, with its `size`: its number of rows, or else that aggregate."""

    def __init__(self, run: Run, node: Relation, value: Expr, size: Expr | None = None) -> None:
        keys, outputs = NewColumns(run.binder), NewColumns(run.binder)
        self.value, self.size = keys.add(value), outputs.add(size or call("count"))
        self.node = Filter(Aggregate(node, keys.outputs, outputs.outputs), is_present(self.value))
        self.by_size = (SortKey(self.size, descending=True), SortKey(self.value))


def argument(name: str, normalize: Normalizer, value: object) -> Any:
    try:
        return normalize(value)
    except DeclarationError as error:
        raise in_context(error, f"`{name}`: ") from None


@contextmanager
def known_columns() -> Iterator[None]:
    """Give a column that the table lacks its status."""
    try:
        yield
    except PlanError as error:
        if error.code == "column.unknown":
            error.status = 406
        raise


def bind_fields(
    run: Run, relation: BoundRelation, fields: Sequence[ColumnExpr]
) -> dict[str, Bound]:
    """The fields by the name that a report shows."""
    rows, bound = run.binder.rows(relation), {}
    for field in fields:
        with known_columns():
            value = rows.bind(field.node)
        name = value.column or output_name(field)
        if name in bound:
            raise DeclarationError(f"`{name}` is named twice", status=442)
        bound[name] = value
    return bound
