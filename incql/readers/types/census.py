"""Counting what every cell of a text column looks like, without bringing the cells to Python.

Most cells of a typed column are plain: the very text that their value prints as. One cast and
one comparison prove that. Only the odd cells are matched against patterns, and they come back
as one example for each shape.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any

from attrs import evolve, field, frozen

from incql.ir import types
from incql.ir.build import NULL, call, is_null, is_present, negated, total, when
from incql.ir.conversions import matches
from incql.ir.expressions import Cast, Column, Expr, Literal
from incql.ir.file_sets import FileTable
from incql.ir.relations import Aggregate, Append, Filter, Project, Relation
from incql.ir.types import DataType, Kind
from incql.plan.metrics import ONE_ROW

Fetch = Callable[[Relation], Sequence[Sequence[Any]]]

_MOMENT_EXAMPLES = {Kind.DATE: "2000-01-01", Kind.TIMESTAMP: "2000-01-01 00:00:00"}
_PLAIN_CELL = re.compile(
    r"(?P<number>-?(?:0|[1-9][0-9]{0,17})(?:\.(?P<scale>[0-9]{1,9}))?)"
    r"|[0-9]{4}-[0-9]{2}-[0-9]{2}(?P<time> [0-9]{2}:[0-9]{2}:[0-9]{2})?"
)
_FAST_DECIMAL_DIGITS = 18
# With three decimals a point may part thousands, which only the shapes can tell.
_DOUBTFUL_SCALE = 3
_COLUMNS_PER_QUERY = 250
_REPEATS = 5
# The place of a row's file among all the files, where there are several.
FILE = Column("file", types.INTEGER)
_CELL, _TIMES = Column("incql_cell", types.TEXT), Column("incql_times", types.INTEGER)


@frozen
class Proven:
    """The rows in which a scan found a column's cell plain, or sure to be text, and let it go."""

    # All the other rows.
    others: Relation
    rows: int
    # A plain cell of the column that is as long as any of these. It speaks for them.
    example: str


@frozen
class Cells:
    """A column of text. In each row at most one of `odd` and `plain` is not null."""

    odd: Expr
    plain: Expr = NULL
    plain_type: DataType | None = None
    # The source says that these are strings, so they are no numbers and no booleans.
    are_strings: bool = False
    # Text whose few values repeat so often that a query of its own, by value, is quicker.
    is_repetitive: bool = False
    proven: Proven | None = None

    def joined(self, odd: Expr) -> Expr:
        """The text, with `odd` in the place of the odd cells."""
        if self.plain_type is None:
            return odd
        printed = Cast(self.plain, types.TEXT)
        return printed if odd == NULL else call("coalesce", odd, printed)


@frozen
class Tally:
    filled: int = 0
    # One of the odd cells of each shape that may be a value, and the number of its like.
    shapes: Mapping[str, int] = field(factory=dict)
    plain: int = 0
    # A cell in the shape of the longest plain one.
    plain_example: str = ""


def likely_type(sample: Iterable[str | None]) -> DataType | None:
    """The type in which most of a sample is plain. A wrong guess costs time and nothing else."""
    votes: Counter[DataType | None] = Counter()
    for cell, times in Counter(filter(None, sample)).items():
        match = _PLAIN_CELL.fullmatch(cell)
        if match is None or len(match["scale"] or "") == _DOUBTFUL_SCALE:
            votes[None] += times
        elif match["scale"]:
            votes[types.decimal(_FAST_DECIMAL_DIGITS, len(match["scale"]))] += times
        elif match["number"]:
            votes[types.INTEGER] += times
        else:
            votes[types.TIMESTAMP if match["time"] else types.DATE] += times
    return votes.most_common(1)[0][0] if votes else None


def looks_repetitive(sample: Sequence[str | None]) -> bool:
    """A wrong guess costs time and nothing else."""
    return len(set(sample)) * _REPEATS <= len(sample)


def lax_value(text: Expr, of: DataType) -> Expr:
    """The engine's own cast, which `odd_cell` then holds to account."""
    value = Cast(text, of, or_null=True)
    if not of.is_temporal:
        return value
    # `infinity` and years before 1 or after 9999 print back unchanged too.
    return when(call("eq", call("length", text), len(_MOMENT_EXAMPLES[of.kind])), value)


def odd_cell(text: Expr, value: Expr) -> Expr:
    return call("nullif", text, Cast(value, types.TEXT))


def split_cells(text: Expr, of: DataType | None) -> Cells:
    if of is None:
        return Cells(text)
    value = lax_value(text, of)
    odd = odd_cell(text, value)
    return Cells(odd, when(is_null(odd), value), of)


def distinct_cells(table: Relation, text: Expr, condition: Expr) -> tuple[Relation, Expr, Expr]:
    """A relation of each cell that meets the condition, once; the cell; and its count."""
    if isinstance(table, FileTable):
        # As they are, since what is counted of them then merges, and no cell needs to be saved.
        return Filter(table, condition), text, Literal(1)
    keys, counts = ((_CELL.name, text),), ((_TIMES.name, call("count")),)
    return Aggregate(Filter(table, condition), keys, counts), _CELL, _TIMES


def _shapes(table: Relation, odd: Expr, pattern: str, fetch: Fetch) -> dict[str, int]:
    distinct, cell, times = distinct_cells(table, odd, matches(odd, pattern))
    keys = (
        ("incql_shape", call("translate", cell, "012345678", "999999999")),
        ("incql_zero", call("eq", call("regexp_extract", cell, "[0-9]"), "0")),
    )
    outputs = (("incql_example", call("min", cell)), ("incql_count", total(times)))
    rows = fetch(Aggregate(distinct, keys, outputs))
    return dict(sorted((example, int(count)) for _, _, example, count in rows))


def plain_example(of: DataType, least: Any, most: Any) -> str:
    if of.is_temporal:
        return _MOMENT_EXAMPLES[of.kind]
    digits = max(len(str(abs(int(Decimal(bound))))) for bound in (least, most))
    return "9" * digits + ("." + "9" * of.scale if of.scale else "")


def _first_counts(
    table: Relation, columns: Sequence[Cells], pattern: str, fetch: Fetch
) -> list[dict[str, Any]]:
    inputs: list[tuple[str, Expr]] = []
    asks: dict[tuple[int, str], Expr] = {}
    for index, cells in enumerate(columns):
        odd, other = (
            Column(f"incql_odd_{index}", types.TEXT),
            Column(f"incql_other_{index}", cells.plain_type or types.TEXT),
        )
        asked = {"odd": call("count", odd), "first": call("min", odd), "last": call("max", odd)}
        if cells.plain_type is None:
            candidate = when(matches(cells.odd, pattern), cells.odd)
            inputs += (odd.name, candidate), (other.name, cells.odd)
            asked["filled"] = call("count", other)
        else:
            inputs += (odd.name, cells.odd), (other.name, cells.plain)
            asked["plain"] = call("count", other)
            if cells.plain_type.is_number:
                asked |= {"least": call("min", other), "most": call("max", other)}
        asks |= {(index, key): value for key, value in asked.items()}
    outputs = tuple((f"incql_{key}_of_{index}", value) for (index, key), value in asks.items())
    [row] = fetch(Aggregate(Project(table, tuple(inputs)), (), outputs))
    counts: list[dict[str, Any]] = [{} for _ in columns]
    for (index, key), value in zip(asks, row, strict=True):
        counts[index][key] = value
    return counts


def _first_counts_by_value(
    table: Relation, text: Expr, pattern: str, fetch: Fetch
) -> dict[str, Any]:
    distinct, cell, times = distinct_cells(table, text, is_present(text))
    fits = Column("incql_fits")
    candidate = when(fits, cell)
    asked = {
        "filled": total(times),
        "odd": total(when(fits, times)),
        "first": call("min", candidate),
        "last": call("max", candidate),
    }
    tested = Project(distinct, ((fits.name, matches(cell, pattern)),), keep=True)
    outputs = tuple((f"incql_{key}", value) for key, value in asked.items())
    [row] = fetch(Aggregate(tested, (), outputs))
    return dict(zip(asked, row, strict=True))


def take_census(
    table: Relation, columns: Mapping[str, Cells], pattern: str, fetch: Fetch
) -> dict[str, Tally]:
    """Tally all rows. `pattern` matches every cell that may be more than text."""
    by_table: dict[Relation, dict[str, Cells]] = {}
    for name, cells in columns.items():
        by_table.setdefault(cells.proven.others if cells.proven else table, {})[name] = cells
    found: dict[str, Tally] = {}
    for rows, chosen in by_table.items():
        found |= _tallies(rows, chosen, pattern, fetch)
    return {name: _with_proven(found[name], cells) for name, cells in columns.items()}


def _with_proven(tally: Tally, cells: Cells) -> Tally:
    if cells.proven is None or not (rows := cells.proven.rows):
        return tally
    if cells.plain_type is None:
        return evolve(tally, filled=tally.filled + rows)
    example = max(tally.plain_example, cells.proven.example, key=len)
    return Tally(tally.filled + rows, tally.shapes, tally.plain + rows, example)


def _tallies(
    table: Relation, columns: Mapping[str, Cells], pattern: str, fetch: Fetch
) -> dict[str, Tally]:
    counts = {
        name: _first_counts_by_value(table, cells.odd, pattern, fetch)
        for name, cells in columns.items()
        if cells.is_repetitive
    }
    others = [name for name in columns if name not in counts]
    for start in range(0, len(others), _COLUMNS_PER_QUERY):
        names = others[start : start + _COLUMNS_PER_QUERY]
        counted = _first_counts(table, [columns[name] for name in names], pattern, fetch)
        counts |= zip(names, counted, strict=True)
    tallies = {}
    for name, cells in columns.items():
        n = counts[name]
        if n["first"] == n["last"]:
            shapes = {n["first"]: n["odd"]} if n["odd"] else {}
        else:
            shapes = _shapes(table, cells.odd, pattern, fetch)
        plain, example = n.get("plain", 0), ""
        if plain and cells.plain_type is not None:
            example = plain_example(cells.plain_type, n.get("least"), n.get("most"))
        tallies[name] = Tally(n.get("filled", plain + n["odd"]), shapes, plain, example)
    return tallies


def count_converted(
    table: Relation, cells: Cells, readings: Sequence[Callable[[Expr], Expr]], fetch: Fetch
) -> tuple[list[int], int]:
    """The cells that each reading converts, and those on which the first and last disagree."""
    text, proven = cells.joined(cells.odd), cells.proven
    distinct, cell, times = distinct_cells(
        proven.others if proven else table, text, is_present(text)
    )
    if proven and proven.example:
        rest = ((_CELL.name, Literal(proven.example)), (_TIMES.name, Literal(proven.rows)))
        distinct = Append(distinct, Project(ONE_ROW, rest))
    values = tuple((f"incql_value_{i}", read(cell)) for i, read in enumerate(readings))
    named = [Column(name, value.type) for name, value in values]
    tests = [*map(is_present, named), negated(call("same", named[0], named[-1]))]
    outputs = tuple((f"incql_fits_{i}", total(when(test, times))) for i, test in enumerate(tests))
    [row] = fetch(Aggregate(Project(distinct, values, keep=True), (), outputs))
    *converted, disputed = map(int, row)
    return converted, disputed
