"""Comparisons between two columns that hold in every row, and not by their ranges alone."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import islice
from typing import Any

from incql.explore.census import Subject
from incql.explore.records import ColumnProfile, TableProfile
from incql.explore.suggest.proposal import ROWS_FOR_A_PATTERN, Proposal
from incql.explore.suggest.roles import Role
from incql.explore.suggest.trial import Trial
from incql.ir.printing import print_field
from incql.ir.relations import first_rows
from incql.plan.bind.relations import BoundRelation
from incql.runtime.run import Run

# The first rows rule out nearly every pair, so that the engine tries only a few.
_GLANCE_ROWS, _GLANCE_COLUMNS = 300, 200
# Each column meets this many later ones of its kind, which keeps the work linear.
_NEIGHBOURS, _MOST_TRIED = 50, 4
# With the rows paired at random, this share and this number of them would break the rule.
_CHANCE_SHARE, _CHANCE_ROWS = 0.02, 8

Cells = Sequence[Any]
Comparison = tuple[str, str, str]


def _glance(run: Run, relation: BoundRelation, names: Sequence[str]) -> dict[str, Cells]:
    cells: dict[str, Cells] = {}
    for start in range(0, len(names), _GLANCE_COLUMNS):
        batch = names[start : start + _GLANCE_COLUMNS]
        subjects = [Subject(name, relation.columns.by_name[name]) for name in batch]
        values = [subject.portable(subject.value) for subject in subjects]
        rows = run.fetch(first_rows(relation.node, (), _GLANCE_ROWS, values))
        cells |= {name: [row[at] for row in rows] for at, name in enumerate(batch)}
    return cells


def _pairs(low: Cells, high: Cells) -> Iterator[tuple[Any, Any]]:
    return ((a, b) for a, b in zip(low, high, strict=False) if a is not None and b is not None)


def _is_at_most(low: Cells, high: Cells, rows: int, *, are_times: bool) -> bool:
    if not all(a <= b for a, b in _pairs(low, high)) or not (both := list(_pairs(low, high))):
        return False
    highs = sorted(b for _, b in both)
    chance = sum(bisect_left(highs, a) for a, _ in both) / len(both) ** 2
    by_design = chance >= _CHANCE_SHARE and chance * rows >= _CHANCE_ROWS
    # That one event comes before another means something, however far apart they are.
    return by_design or (are_times and len(both) >= ROWS_FOR_A_PATTERN)


def _candidates(
    column: ColumnProfile, later: Sequence[ColumnProfile], cells: dict[str, Cells]
) -> Iterator[list[Comparison]]:
    """For each other column that the first rows allow, the comparisons; the strongest first."""
    are_times = column.type in ("date", "datetime")
    for other in later:
        rows = min(column.n_finite, other.n_finite)
        found = [
            (a, "<=", b)
            for a, b in ((column.name, other.name), (other.name, column.name))
            if _is_at_most(cells[a], cells[b], rows, are_times=are_times)
        ]
        if found:
            yield [(column.name, "==", other.name)] * (len(found) == 2) + found


def _without_implied(held: Sequence[Comparison]) -> list[Comparison]:
    """With a <= b and b <= c, nobody wants a <= c too."""
    above: defaultdict[str, set[str]] = defaultdict(set)
    for a, _, b in held:
        above[a].add(b)
    return [(a, test, b) for a, test, b in held if not any(b in above.get(c, ()) for c in above[a])]


def _proposal(comparison: Comparison) -> Proposal:
    a, test, b = comparison
    rule = f"{print_field(a)} {test} {print_field(b)}"
    return Proposal(rule, "in every row that has both", Fraction(0))


def comparisons(
    run: Run,
    relation: BoundRelation,
    profile: TableProfile,
    roles: Mapping[str, Role],
    trial: Trial,
) -> list[Proposal]:
    kinds: defaultdict[object, list[ColumnProfile]] = defaultdict(list)
    for column in profile.columns.values():
        kind, role = column.type.replace("integer", "number"), roles[column.name]
        is_comparable = kind in ("number", "date", "datetime") and column.n_distinct_finite > 2
        if is_comparable and role in (Role.AMOUNT, Role.DATE):
            kinds[kind, role].append(column)
    groups = [group for group in kinds.values() if len(group) > 1]
    cells = _glance(run, relation, [column.name for group in groups for column in group])
    choices = [
        choice
        for group in groups
        for at, column in enumerate(group, 1)
        for choice in islice(_candidates(column, group[at : at + _NEIGHBOURS], cells), _MOST_TRIED)
    ]
    kept = trial.kept(_proposal(each) for choice in choices for each in choice)
    holding = {proposal for proposal, line in kept.items() if not line.is_comment}
    held = ([each for each in choice if _proposal(each) in holding] for choice in choices)
    return list(map(_proposal, _without_implied([found[0] for found in held if found])))
