"""What makes a violation the same as one that was recorded: its key, and its row's own cells."""

from __future__ import annotations

from collections.abc import Iterator, Set

from attrs import evolve

from incql.ir.expressions import Expr, is_last_run, walk
from incql.ir.identity import digest
from incql.ir.names import folded
from incql.ir.paths import elements_in, is_path
from incql.ir.printing import print_expression, shortened
from incql.ir.relations import Project, numbered
from incql.plan.lower.base import Listing, LoweredCheck
from incql.plan.lower.counting import RowCheck
from incql.plan.lower.wording import CELL_LENGTH
from incql.runtime.known.file import entry_of
from incql.runtime.run import Run

_BATCH_ROWS = 65_536


def _cells_read(check: RowCheck) -> dict[str, Expr]:
    """An address has the first fault of a row alone, behind which a second one could hide."""
    rows, cells = check.planning.binder.rows(check.planning.relation), {}
    read = walk(check.condition, stop=lambda node: is_path(node) or is_last_run(node))
    for path in filter(is_path, read):
        lists = elements_in(path)
        whole = lists[-1].operands[0] if lists else path
        value = rows.bind(whole)
        cells[value.column or print_expression(whole)] = value.text()
    return cells


def _brief(text: str | None) -> str | None:
    is_long = text is not None and len(text) > CELL_LENGTH
    return f"{shortened(text, 70)} {digest(text)}" if text and is_long else text


def entries_in(run: Run, check: LoweredCheck, listing: Listing, fields: Set[str]) -> Iterator[str]:
    """The entry of each row of the listing. `fields` are the checked columns, folded."""
    query, cells = listing.query, _cells_read(check) if isinstance(check, RowCheck) else {}
    assert isinstance(query, Project)
    own = [value for _, value in query.outputs]
    table = run.fetch_arrow(evolve(query, outputs=numbered([*own, *cells.values()])))
    for batch in table.to_batches(_BATCH_ROWS):
        for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
            violation = listing.read(row[1 : len(own)])
            # What is computed may read the clock or other rows, and so differ in each run.
            value = dict(zip(cells, map(_brief, row[len(own) :]), strict=True))
            if not cells:
                value = dict(violation.cells or {})
                if not value or folded(violation.column or "") in fields:
                    value[violation.column or ""] = violation.observed
            yield entry_of(violation.key or {}, value)
