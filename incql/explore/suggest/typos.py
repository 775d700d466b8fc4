"""Telling the values of a set from the slips in typing them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import median

from incql.explore.suggest.spellings import shape_of

# A value is rare beside one that has this many times its rows.
_RARE = 8
_LONGEST_CODE = 4
_FEW_VALUES = 5


def _folded(text: str) -> str:
    return " ".join(text.casefold().split())


def _is_one_slip(a: str, b: str) -> bool:
    """One character is added, dropped or changed, or two neighbours are swapped."""
    differing = (at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y)
    start = next(differing, min(len(a), len(b)))
    a, b = a[start:], b[start:]
    is_swap = a[:2] == b[1::-1] and a[2:] == b[2:]
    return a[1:] in (b, b[1:]) or a == b[1:] or is_swap


def _shortenings(text: str) -> Iterator[str]:
    yield text
    yield from (text[:at] + text[at + 1 :] for at in range(len(text)))


def _originals(counts: Mapping[str, int]) -> dict[str, str]:
    """For each value, the commonest one that is a slip away, if that is commoner."""
    # Texts that are one slip apart share a shortening, so not every pair is compared.
    sharing: defaultdict[str, list[str]] = defaultdict(list)
    originals = {}
    for value in sorted(counts, key=lambda each: -counts[each]):
        folded = _folded(value)
        keys = set(_shortenings(folded))
        others = {other for key in keys for other in sharing[key] if counts[other] > counts[value]}
        if near := [other for other in others if _is_one_slip(folded, _folded(other))]:
            originals[value] = max(near, key=lambda other: (counts[other], other))
        for key in keys if counts[value] > 1 else ():
            sharing[key].append(value)
    return originals


def _is_code(value: str, original: str) -> bool:
    is_short = len(value) == len(original) <= _LONGEST_CODE
    return is_short and set(shape_of(value + original)) <= set("A9")


def _is_renumbered(value: str, original: str) -> bool:
    """As `Gate 2` is beside `Gate 1`, and `Type B` beside `Type A`."""
    shape = shape_of(value)
    return shape == shape_of(original) and all(
        shape[at] == "9" or f" {shape} "[at : at + 3] == " A "
        for at in range(len(value))
        if value[at] != original[at]
    )


def typos_among(counts: Mapping[str, int]) -> set[str]:
    """The rare near-copies of common values."""
    originals = _originals(counts)
    rare = {value for value, of in originals.items() if counts[value] * _RARE <= counts[of]}
    # Where common codes are a slip apart, as AA and UA are, so may a rare one be.
    often = max(counts.values(), default=0) / _RARE**2
    is_crowded = any(
        _is_code(value, of)
        for value, of in originals.items()
        if value not in rare and counts[value] > often
    )
    siblings = {
        value
        for value, of in originals.items()
        if _is_renumbered(value, of) or (is_crowded and _is_code(value, of))
    }
    if len(rare) > max(len(counts) - len(rare), _FEW_VALUES):
        # Slips scatter over more values than the set has. A real value stands out among them.
        usual = median(counts[value] for value in rare)
        # A short code has few ways to be swapped, so that slip is as common as a real value.
        common = {"".join(sorted(value)) for value in counts.keys() - rare}
        swaps = {value for value in rare if "".join(sorted(value)) in common}
        siblings = {value for value in siblings - swaps if counts[value] > usual * _RARE}
    typos = rare - siblings
    # Where there are slips, a value that is rare itself has them too.
    return typos and typos | {value for value in originals if counts[value] == 1} - siblings
