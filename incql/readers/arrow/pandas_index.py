"""The index that pandas saves with a frame: no data if it has no name, and else a column."""

from __future__ import annotations

import json
import re

from attrs import frozen

_UNNAMED = re.compile(r"__index_level_[0-9]+__")


@frozen
class RangeIndex:
    """A named index of evenly spaced integers, of which pandas saves only the ends."""

    name: str
    start: int
    step: int


@frozen
class PandasIndex:
    # The stored columns that hold an index with no name.
    unnamed: frozenset[str] = frozenset()
    range: RangeIndex | None = None


def pandas_index(metadata: str | bytes | None, rows: int) -> PandasIndex:
    """From a file's `pandas` metadata. Other writers copy that along, so it may be stale."""
    try:
        stated = json.loads(metadata or "")
        # An index that has the name of a column is stored as if it had none.
        named = {
            each["field_name"]
            for each in stated["columns"]
            if each["name"] not in (None, each["field_name"])
        }
        levels = stated["index_columns"]
        stored = (each for each in levels if isinstance(each, str) and _UNNAMED.fullmatch(each))
        ranges = (
            RangeIndex(str(each["name"]), each["start"], each["step"])
            for each in levels
            if isinstance(each, dict) and each["name"] is not None
            if len(range(each["start"], each["stop"], each["step"])) == rows
        )
        return PandasIndex(frozenset(stored) - named, next(ranges, None))
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return PandasIndex()
