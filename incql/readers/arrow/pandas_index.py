"""What pandas notes in a file. Its index is no data if it has no name, and else a column."""

from __future__ import annotations

import json
import re

from attrs import frozen

_UNNAMED = re.compile(r"__index_level_[0-9]+__")
# Any program can write the metadata, so it may have any shape.
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError)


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
            if max(abs(each["start"]), abs(each["start"] + each["step"] * rows)) < 2**63
        )
        return PandasIndex(frozenset(stored) - named, next(ranges, None))
    except _MALFORMED:
        return PandasIndex()


def ordered_categories(metadata: bytes | None) -> set[str]:
    """The columns that a file's `pandas` metadata calls ordered categories."""
    try:
        columns = json.loads(metadata or "")["columns"]
        return {c.get("field_name") for c in columns if (c.get("metadata") or {}).get("ordered")}
    except _MALFORMED:
        return set()
