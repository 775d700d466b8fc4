"""How a column's cells are written: its commonest values, and the shapes of all of them."""

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from typing import TypeVar

from attrs import frozen

from incql.explore.measuring import ValueGroups
from incql.explore.records import ColumnProfile
from incql.ir.build import call, total
from incql.ir.relations import first_rows
from incql.plan.bind.relations import BoundRelation
from incql.plan.finite import text_if_doubted
from incql.runtime.run import Run

Part = TypeVar("Part", bound=Hashable)

_MOST_VALUES, _MOST_SHAPES = 2_000, 200
# No code, address or member of a set is longer.
LONGEST = 300
_CHARACTERS = string.digits + string.ascii_uppercase + string.ascii_lowercase
_SORTS = "9" * 10 + "A" * 26 + "a" * 26
_LEADING_LETTERS = "^[A-Za-z]*"
_TO_SHAPE = str.maketrans(_CHARACTERS, _SORTS)


@frozen
class Spellings:
    """The rows of each text, commonest first. `rows` includes those of texts too rare to list."""

    values: dict[str, int]
    shapes: dict[str, int]
    # The letters that the texts begin with, such as `ORD` of `ORD-0042`.
    starts: dict[str, int]
    rows: int


def shape_of(text: str) -> str:
    """`Ab-12` has the shape `Aa-99`."""
    return text.translate(_TO_SHAPE)


def _start_of(text: str) -> str:
    return str(re.findall(_LEADING_LETTERS, text)[0])


def tally(texts: Mapping[str, int], part: Callable[[str], Part]) -> Counter[Part]:
    counts: Counter[Part] = Counter()
    for text, rows in texts.items():
        counts[part(text)] += rows
    return counts


def _commonest(run: Run, groups: ValueGroups, limit: int) -> dict[str, int]:
    found = run.fetch(first_rows(groups.node, groups.by_size, limit, [groups.value, groups.size]))
    return {text: int(n) for text, n in sorted(found, key=lambda row: (-row[1], row[0]))}


def spellings_of(run: Run, relation: BoundRelation, column: ColumnProfile) -> Spellings:
    if column.type == "string" and len(column.most_common) == column.n_distinct_finite:
        values = {each.value: each.count for each in column.most_common}
    else:
        text = text_if_doubted(relation.columns.by_name[column.name]).text()
        cut = call("by_code_point", call("substring", text, 1, LONGEST + 1))
        groups = ValueGroups(run, relation.node, cut)
        values = _commonest(run, groups, _MOST_VALUES)
        if len(values) == _MOST_VALUES:
            parts = (
                call("translate", groups.value, _CHARACTERS, _SORTS),
                call("regexp_extract", groups.value, _LEADING_LETTERS),
            )
            shapes, starts = (
                _commonest(
                    run, ValueGroups(run, groups.node, part, total(groups.size)), _MOST_SHAPES
                )
                for part in parts
            )
            return Spellings(values, shapes, starts, column.n_rows - column.n_null)
    shapes, starts = (dict(tally(values, part).most_common()) for part in (shape_of, _start_of))
    return Spellings(values, shapes, starts, sum(values.values()))
