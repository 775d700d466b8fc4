"""The pattern that nearly all of a column's codes share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import groupby

from incql.explore.suggest.proposal import DIRT_SHARE, is_near
from incql.explore.suggest.spellings import Spellings, shape_of, tally

_CLASSES = {"A": "A-Z", "a": "a-z", "9": "0-9"}
_PLAIN = set("Aa9-_/.:#+() ")
_MOST_RUNS = 12
# A start or a shape that this share of the rows have is no slip.
_DELIBERATE = Fraction(1, 100)
# Below so many values the codes are a set, and with more shapes they have none in common.
_VALUES_FOR_SHAPES, _MOST_SHAPES = 100, 6

# Each run's sort of character, and its length if that is fixed.
Runs = Sequence[tuple[str, int | None]]


def _runs(shape: str) -> list[tuple[str, int]]:
    return [(sort, len(list(run))) for sort, run in groupby(shape)]


def _sorts(shape: str) -> str:
    return "".join(sort for sort, _ in groupby(shape))


def _atom(sort: str, length: int | None) -> str:
    atom = f"[{_CLASSES.get(sort, sort)}]" if sort in "Aa9.+()" else sort
    return atom + ("+" if length is None else "" if length == 1 else f"{{{length}}}")


def _prefix(spellings: Spellings) -> str:
    """The letters that nearly all codes begin with, unless others begin codes of another sort."""
    (start, fitting), *others = [*spellings.starts.items(), ("", 0)]
    has_rival = any(n > 1 and n > spellings.rows * _DELIBERATE for text, n in others if text)
    is_shared = is_near(spellings.rows - fitting, spellings.rows, DIRT_SHARE)
    return start if is_shared and not has_rival else ""


def _written(prefix: str, forms: Sequence[Runs]) -> str:
    """A pattern for any of the forms. The prefix stands for the runs that it fills."""
    own = _runs(shape_of(prefix))
    if not all(list(form[: len(own)]) == own and form[len(own) :] for form in forms):
        prefix, own = "", []
    rests = "|".join("".join(_atom(*run) for run in form[len(own) :]) for form in forms)
    return f"{prefix}({rests})" if prefix and forms[1:] else prefix + rests


def _of_runs(spellings: Spellings) -> str | None:
    """For codes such as ORD-0042, whose digits, letters and signs come in one order."""
    shapes, rows = spellings.shapes, spellings.rows
    [(sorts, fitting)] = tally(shapes, _sorts).most_common(1)
    if not is_near(rows - fitting, rows, DIRT_SHARE) or len(sorts) > _MOST_RUNS:
        return None
    alike = {shape: n for shape, n in shapes.items() if _sorts(shape) == sorts}
    fixed: list[int | None] = []
    for place, sort in enumerate(sorts):
        lengths = tally(alike, lambda shape: _runs(shape)[place][1])  # noqa: B023
        [(length, usual)] = lengths.most_common(1)
        # Of the numbers from 1 to 999, nine in ten have three digits.
        has_shorter = set(range(1, length)) <= lengths.keys() and lengths[length - 1] * 20 >= usual
        counts_up = sort == "9" and has_shorter
        is_fixed = is_near(rows - usual, rows, DIRT_SHARE) and not counts_up
        fixed.append(length if is_fixed else None)
    is_code = "9" in sorts or (sorts == "A" and fixed != [None])
    if not is_code or not set(sorts) <= _PLAIN:
        return None
    return _written(_prefix(spellings), [list(zip(sorts, fixed, strict=True))])


def _of_shapes(spellings: Spellings) -> str | None:
    """For codes that come in a few forms, such as N14228 and N619AA."""
    rows = spellings.rows
    common = {shape: n for shape, n in spellings.shapes.items() if n > 3 and n > rows * _DELIBERATE}
    are_codes = "9" in "".join(common) and all(
        set(shape) <= _PLAIN - {"a"} and len(_sorts(shape)) <= _MOST_RUNS for shape in common
    )
    are_few = len(spellings.values) >= _VALUES_FOR_SHAPES and len(common) <= _MOST_SHAPES
    if not (are_codes and are_few and is_near(rows - sum(common.values()), rows, DIRT_SHARE / 2)):
        return None
    return _written(_prefix(spellings), list(map(_runs, common)))


def _of_alphabet(spellings: Spellings, few: Fraction) -> str | None:
    """For codes such as N14228 and N3ALAA, which share only their characters and length."""
    shapes = spellings.shapes
    used = [s for s in "Aa9" if sum(n for shape, n in shapes.items() if s in shape) > few]
    lengths = sorted(length for length, n in tally(shapes, len).items() if n > few)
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
    yield from filter(None, (strict or _of_shapes(spellings), _of_alphabet(spellings, few)))
