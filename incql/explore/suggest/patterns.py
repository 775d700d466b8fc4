"""The pattern that nearly all of a column's codes share."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from fractions import Fraction
from itertools import groupby
from typing import TypeVar

from incql.explore.suggest.proposal import DIRT_SHARE, is_near
from incql.explore.suggest.spellings import Spellings

Part = TypeVar("Part", bound=Hashable)

_CLASSES = {"A": "A-Z", "a": "a-z", "9": "0-9"}
_PLAIN = set("Aa9-_/.:#+() ")
_MOST_RUNS = 12


def _runs(shape: str) -> list[tuple[str, int]]:
    return [(sort, len(list(run))) for sort, run in groupby(shape)]


def _sorts(shape: str) -> str:
    return "".join(sort for sort, _ in groupby(shape))


def _tally(shapes: Mapping[str, int], part: Callable[[str], Part]) -> Counter[Part]:
    counts: Counter[Part] = Counter()
    for shape, rows in shapes.items():
        counts[part(shape)] += rows
    return counts


def _atom(sort: str, length: int | None) -> str:
    atom = f"[{_CLASSES.get(sort, sort)}]" if sort in "Aa9.+()" else sort
    return atom + ("+" if length is None else "" if length == 1 else f"{{{length}}}")


def _of_runs(spellings: Spellings) -> str | None:
    """For codes such as ORD-0042, whose digits, letters and signs come in one order."""
    shapes, rows = spellings.shapes, spellings.rows
    [(sorts, fitting)] = _tally(shapes, _sorts).most_common(1)
    if not is_near(rows - fitting, rows, DIRT_SHARE) or len(sorts) > _MOST_RUNS:
        return None
    alike = {shape: n for shape, n in shapes.items() if _sorts(shape) == sorts}
    fixed: list[int | None] = []
    for place, sort in enumerate(sorts):
        lengths = _tally(alike, lambda shape: _runs(shape)[place][1])  # noqa: B023
        [(length, usual)] = lengths.most_common(1)
        # Of the numbers from 1 to 999, nine in ten have three digits.
        counts_up = sort == "9" and length > 1 and set(range(1, length)) <= lengths.keys()
        is_fixed = is_near(rows - usual, rows, DIRT_SHARE) and not counts_up
        fixed.append(length if is_fixed else None)
    is_code = "9" in sorts or (sorts == "A" and fixed != [None])
    return "".join(map(_atom, sorts, fixed)) if is_code and set(sorts) <= _PLAIN else None


def _of_alphabet(spellings: Spellings, few: Fraction) -> str | None:
    """For codes such as N14228 and N3ALAA, which share only their characters and length."""
    shapes = spellings.shapes
    used = [s for s in "Aa9" if sum(n for shape, n in shapes.items() if s in shape) > few]
    lengths = sorted(length for length, n in _tally(shapes, len).items() if n > few)
    if "9" not in used or len(used) == 1 or not lengths or lengths[-1] - lengths[0] > 1:
        return None
    fitting = sum(
        n for shape, n in shapes.items() if set(shape) <= {*used} and len(shape) in lengths
    )
    if not is_near(spellings.rows - fitting, spellings.rows, DIRT_SHARE):
        return None
    return f"[{''.join(_CLASSES[sort] for sort in used)}]{{{','.join(map(str, lengths))}}}"


def patterns_of(spellings: Spellings) -> Iterator[str]:
    """The stricter first. Neither takes in a character or length that only a few cells have."""
    strict = _of_runs(spellings)
    few = spellings.rows * (DIRT_SHARE if strict else DIRT_SHARE / 2)
    yield from filter(None, (strict, _of_alphabet(spellings, few)))
