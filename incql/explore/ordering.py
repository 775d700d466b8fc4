"""Whether the finite values of a column strictly rise or fall, row after row."""

from __future__ import annotations

from collections.abc import Sequence

from incql.explore.census import Subject
from incql.explore.measuring import measure_each
from incql.ir.build import call, count_where, is_present
from incql.ir.expressions import Expr, Window
from incql.ir.relations import Filter, Limit, Relation
from incql.plan.bind.relations import BoundRelation, NewColumns
from incql.runtime.run import Run

# Any few rows out of order settle it, and spare most columns a sort of the whole table.
_GLANCE_ROWS = 1_000
_GLANCE_COLUMNS = 200


def directions(run: Run, relation: BoundRelation, subjects: Sequence[Subject]) -> dict[str, int]:
    """1, -1 or 0 for each column, which must have two values; none where rows have no order."""
    if not relation.order:
        return {}
    found = {}
    for start in range(0, len(subjects), _GLANCE_COLUMNS):
        batch = subjects[start : start + _GLANCE_COLUMNS]
        glance = _directions(run, relation, Limit(relation.node, _GLANCE_ROWS), batch)
        for subject, direction in zip(batch, glance, strict=True):
            if direction != 0:
                present = Filter(relation.node, is_present(subject.value))
                [direction] = _directions(run, relation, present, [subject])
            found[subject.name] = direction or 0
    return found


def _directions(
    run: Run, relation: BoundRelation, rows: Relation, subjects: Sequence[Subject]
) -> list[int | None]:
    """None where no two neighbouring rows have values."""
    new = NewColumns(run.binder)

    def steps(value: Expr) -> dict[str, Expr]:
        before = new.add(Window(call("lag", value), (), relation.order))
        return {test: count_where(call(test, value, before)) for test in ("gt", "lt", "eq")}

    wanted = [steps(subject.value) for subject in subjects]
    return [
        0 if n["eq"] or (n["gt"] and n["lt"]) else 1 if n["gt"] else -1 if n["lt"] else None
        for n in measure_each(run, new.beside(rows), wanted)
    ]
