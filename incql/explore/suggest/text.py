"""Rules on how values are written: a set, a format or a pattern, each without the dirt."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from incql.checks.catalogue.text import FORMATS
from incql.explore.records import ColumnProfile
from incql.explore.suggest.patterns import patterns_of
from incql.explore.suggest.proposal import DIRT_SHARE, ROWS_FOR_A_PATTERN, Proposal, is_near
from incql.explore.suggest.spellings import LONGEST, Spellings
from incql.explore.suggest.typos import typos_among
from incql.ir.printing import counted, print_value, quote

_ROWS_FOR_EACH_VALUE = 3
_LONGEST_SET_MEMBER = 60
# A longer list is not worth keeping up, but it is worth showing where it points to typos.
_MOST_MEMBERS, _MOST_MEMBERS_BESIDE_TYPOS = 25, 250
_VALUES_FOR_A_FORMAT = 100


def is_closed(counts: Mapping[Any, int]) -> bool:
    """The share of values seen once estimates the chance that the next row brings a new one."""
    rows, seen_once = sum(counts.values()), sum(count == 1 for count in counts.values())
    return bool(counts) and rows >= _ROWS_FOR_EACH_VALUE * len(counts) and seen_once * 10 <= rows


def one_of(field: str, counts: Mapping[Any, int]) -> Proposal:
    listed, rarest = ", ".join(map(print_value, sorted(counts))), min(counts.values())
    evidence = f"{counted(len(counts), 'value')}, the rarest in {counted(rarest, 'row')}"
    return Proposal(f"one_of({field}, [{listed}])", evidence, DIRT_SHARE)


def _misfits(counts: Mapping[str, int], spellings: Spellings) -> set[str]:
    """The values that break the column's loosest pattern."""
    patterns = list(patterns_of(spellings)) if spellings.rows >= ROWS_FOR_A_PATTERN else []
    found = {value for value in counts if patterns and not re.fullmatch(patterns[-1], value)}
    # Among a few values, one that is common belongs, whatever it looks like.
    usual = spellings.rows / max(len(counts) - len(found), 1)
    return {value for value in found if counts[value] * 4 < usual}


def value_set(field: str, spellings: Spellings) -> Proposal | None:
    counts, rows = spellings.values, spellings.rows
    short = {value: n for value, n in counts.items() if len(value) <= _LONGEST_SET_MEMBER}
    if not is_near(rows - sum(short.values()), rows, DIRT_SHARE):
        return None
    typos = typos_among(short)
    dirt = typos | _misfits(short, spellings) | {value for value in short if not value.strip()}
    members = {value: count for value, count in counts.items() if value not in dirt}
    if not is_near(rows - sum(members.values()), rows, DIRT_SHARE):
        members, typos = counts, set()
    fits = len(members) <= (_MOST_MEMBERS_BESIDE_TYPOS if typos else _MOST_MEMBERS)
    if not fits or not is_closed(members) or not members.keys() <= short.keys():
        return None
    return one_of(field, members)


def formats(column: ColumnProfile, field: str, spellings: Spellings) -> Iterator[Proposal]:
    evidence = f"all {counted(column.n_finite, 'value')}"
    # Spread over the list, since dirt often sorts first.
    values = list(spellings.values)[:: len(spellings.values) // _VALUES_FOR_A_FORMAT + 1]
    for name, pattern in FORMATS.items() if column.main_type == "string" else ():
        fitting = sum(len(v) <= LONGEST and bool(re.fullmatch(pattern, v)) for v in values)
        if fitting * 2 > len(values):
            yield Proposal(f"has_format({field}, {quote(name)})", evidence, DIRT_SHARE)
            return
    if column.n_finite < ROWS_FOR_A_PATTERN:
        return
    patterns = list(patterns_of(spellings))
    if column.main_type == "integer":
        # That it is a number is said already. That it has five digits is not.
        patterns = [each for each in patterns if re.fullmatch(r"\[0-9\]\{\d+\}", each)]
    if patterns and all(re.fullmatch(patterns[0], value) for value in spellings.values):
        # A looser one is for where the first has to be a comment.
        patterns = patterns[:1]
    for pattern in patterns:
        yield Proposal(f"matches({field}, {quote(pattern)})", evidence, DIRT_SHARE)
    length = column.min_length
    if not patterns and column.main_type == "string" and length == column.max_length:
        yield Proposal(f"length_between({field}, {length}, {length})", evidence)
