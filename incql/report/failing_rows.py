"""A failed check's addresses as rows of the table, with the cells that are at fault."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping

from attrs import frozen

from incql.checks.observation import QualityObservation, Violation
from incql.ir.names import folded
from incql.plan.lower.dependency import OTHERS_DIFFER
from incql.report.wording import address_parts


def blamed_columns(label: str | None, read: Iterable[str], columns: Collection[str]) -> list[str]:
    """The columns that an address's `column` stands for.

    That is one column or a part of it, the parts of a key, or else an expression, for which
    the cells that the check `read` take the blame. A row that fails as a whole has no label.
    """
    if label is None:
        return []
    by_spelling = {folded(name): name for name in columns}

    def column_of(path: str) -> str | None:
        roots = (path[: step.start()] for step in re.finditer(r"[.\[]", path))
        found = (by_spelling.get(folded(each)) for each in (path, *roots))
        return path if path in columns else next(filter(None, found), None)

    for parts in ([label], label.split(", ")):
        if all(named := list(map(column_of, parts))):
            return list(dict.fromkeys(filter(None, named)))
    return list(dict.fromkeys(filter(None, map(column_of, read))))


@frozen
class FailingRow:
    """`label` is what was observed, where that is no cell of the row. Absent parts are empty."""

    place: str
    cells: Mapping[str, str | None]
    blamed: Collection[str]
    label: str
    expected: str
    observed: str


def _known_cells(observation: QualityObservation, violation: Violation) -> dict[str, str | None]:
    """The whole row, or what the address holds of it."""
    key = violation.key or {}
    if violation.whole_row is not None:
        return {name: text for name, text in key.items() if name not in violation.whole_row} | dict(
            violation.whole_row
        )
    cells = {**key, **(violation.cells or {})}
    is_of_a_row = violation.row is not None or bool(key)
    is_a_column = folded(violation.column or "") in map(folded, observation.target.fields)
    if violation.column and is_of_a_row and is_a_column and not observation.redacted:
        cells.setdefault(violation.column, violation.observed)
    return cells


def failing_row(observation: QualityObservation, violation: Violation) -> FailingRow:
    place, _, label, expected, _ = address_parts(observation, violation)
    cells = _known_cells(observation, violation)
    blamed = blamed_columns(violation.column, violation.cells or observation.target.fields, cells)
    is_in_the_row = bool(blamed) and label == ", ".join(blamed)
    is_withheld = observation.redacted and violation.observed is None
    is_said = is_in_the_row or is_withheld or (violation.observed is None and not label)
    return FailingRow(
        place,
        cells,
        () if (violation.expected or "").endswith(OTHERS_DIFFER) else blamed,
        "" if is_in_the_row else label,
        expected.partition(" ")[2],
        "" if is_said else "null" if violation.observed is None else violation.observed,
    )
