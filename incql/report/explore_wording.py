"""The figures of a profile in words, for the terminal and the page."""

from __future__ import annotations

from datetime import datetime
from decimal import Decimal

from incql.explore.records import ColumnProfile, TableProfile
from incql.ir.printing import counted, quote, shortened

_ORDERS = {1: "strictly increasing", -1: "strictly decreasing"}


def figure(value: object, length: int = 24) -> str:
    """A value for people: a float to six digits, text in quotes, and nothing for None."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if 1e5 <= abs(value) < 1e15:
            return f"{value:.1f}".removesuffix(".0")
        case float():
            return f"{value:.6g}"
        case Decimal():
            return f"{value:f}"
        case str():
            return quote(shortened(value, length))
        case datetime():
            return value.isoformat(" ").replace("+00:00", "Z")
    return str(value)


def share(part: int, whole: int) -> str:
    """A percentage that never rounds some to none, or most to all."""
    if not part or part == whole:
        return "100%" if part else "0%"
    percent = 100 * part / whole
    return "<0.1%" if percent < 0.1 else ">99.9%" if percent > 99.9 else f"{percent:.1f}%"


def distinct(column: ColumnProfile, profile: TableProfile) -> str:
    return f"{'~' if profile.approximate else ''}{column.n_distinct_finite:,}"


def summary(profile: TableProfile) -> str:
    parts = [counted(profile.n_rows, "row"), counted(len(profile.columns), "column")]
    parts += ["approximate"] if profile.approximate else []
    return ", ".join([*parts, *(["values withheld"] if profile.redacted else [])])


def findings(column: ColumnProfile) -> list[str]:
    """What a reader should look at first."""
    if column.n_rows and column.n_null == column.n_rows:
        return ["no values"]
    is_constant = column.n_distinct_finite == 1 and column.n_finite + column.n_null == column.n_rows
    counts = {"NaN": column.n_nan, "+inf": column.n_pos_inf, "-inf": column.n_neg_inf}
    notes = [
        "constant" if is_constant else "",
        _ORDERS.get(column.monotonic_direction or 0, ""),
        f"text that holds {column.main_type}s" if column.main_type != column.type else "",
        *(f"{count:,} {name}" for name, count in counts.items() if count),
        counted(column.n_blank, "blank") if column.n_blank else "",
        counted(column.n_stray, "stray cell") if column.n_stray else "",
    ]
    return [note for note in notes if note]


def bar_heights(column: ColumnProfile) -> list[int]:
    """The counts of a small plot: of its bins, or else of its most common values."""
    if column.histogram:
        return [each.count for each in column.histogram]
    counts = [each.count for each in column.most_common]
    # A few of many values that never repeat would draw an even spread.
    return [] if sum(counts) == len(counts) < column.n_finite else counts
