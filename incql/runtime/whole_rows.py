"""Fetching the other cells of each failing row along with its address."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from attrs import evolve

from incql.checks.observation import Violation
from incql.ir import types
from incql.ir.build import call
from incql.ir.expressions import Cast
from incql.ir.names import folded
from incql.ir.printing import shortened
from incql.ir.relations import Project, numbered
from incql.plan.lower.base import Listing

_MOST_COLUMNS = 60
_CELL_LENGTH = 200


def with_whole_rows(listing: Listing, checked: Sequence[str]) -> Listing:
    """A wide row keeps the columns that were `checked`, and as many of the first as fit."""
    query, columns = listing.query, listing.columns
    if columns is None or not isinstance(query, Project):
        return listing
    own = set(map(folded, checked))
    kept = set(sorted(columns.by_name, key=lambda name: folded(name) not in own)[:_MOST_COLUMNS])
    texts = {
        name: call("substring", Cast(column.text(), types.TEXT), 1, _CELL_LENGTH + 1)
        for name, column in columns.by_name.items()
        if name in kept and not column.is_denied
    }

    def read(row: Sequence[Any]) -> Violation:
        address, cells = row[: -len(texts)], row[-len(texts) :]
        shown = (cell and shortened(cell, _CELL_LENGTH) for cell in cells)
        return evolve(listing.read(address), whole_row=dict(zip(texts, shown, strict=True)))

    outputs = numbered([*(value for _, value in query.outputs), *texts.values()])
    return evolve(listing, query=evolve(query, outputs=outputs), read=read)
