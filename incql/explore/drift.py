"""How far each column of a table has moved from a reference."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from typing import Literal

from attrs import field, frozen

from incql.checks import arguments
from incql.checks.catalogue.drift import no_drift
from incql.checks.drift import BASELINE_PREFIX, DriftMethod
from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.observation import QualityObservation, Violation
from incql.explore.axes import Axis, value_at
from incql.explore.census import Subject
from incql.explore.measuring import argument, bind_fields, measure
from incql.frame.column import col
from incql.frame.lazy import LazyFrame
from incql.ir.build import call, is_present, when
from incql.ir.diagnostics import ExecutionDiagnostic, Severity
from incql.ir.expressions import Expr, SortKey, Window
from incql.ir.relations import Filter, first_rows
from incql.plan.bind.bound import Bound
from incql.plan.bind.relations import NewColumns
from incql.plan.drift.check import DriftCheck
from incql.plan.drift.comparison import Comparison
from incql.plan.drift.samples import is_baseline
from incql.runtime.observing import observations_of
from incql.runtime.run import Run
from incql.runtime.stages import Request, relation_of, run_stages
from incql.runtime.tasks import Job

DriftVerdict = Literal["drifted", "steady", "too few rows", "added", "dropped", "not compared"]
_RANKS: tuple[DriftVerdict, ...] = (
    "drifted",
    "dropped",
    "added",
    "not compared",
    "steady",
    "too few rows",
)
_CATEGORIES_DRAWN = 8
# The share of rows at each end that a plot gathers in its outer bins, so that it shows the rest.
_TAIL = 0.01


@frozen
class DriftBin:
    """The values from `low` to `high`, or the category `low`, and their rows on each side."""

    low: object
    high: object
    rows: int
    reference_rows: int


@frozen(kw_only=True)
class ColumnDrift:
    name: str
    verdict: DriftVerdict
    method: DriftMethod | None = None
    distance: float | None = None
    limit: float | None = None
    # Under KS the share of nulls is judged apart.
    null_distance: float | None = None
    null_limit: float | None = None
    moved: list[Violation] = field(factory=list)
    # Why it was not compared, or what was in the way.
    note: str | None = None
    is_ordered: bool = False
    bins: list[DriftBin] = field(factory=list)


def _excess(column: ColumnDrift) -> float:
    """Its larger distance as a multiple of the limit, which compares across methods."""
    pairs = ((column.distance, column.limit), (column.null_distance, column.null_limit))
    return max((distance / limit for distance, limit in pairs if distance and limit), default=0)


@frozen(kw_only=True)
class DriftReport:
    """`columns` are ranked: those that moved most come first."""

    relation: str
    reference: str
    n_rows: int
    n_reference_rows: int
    columns: dict[str, ColumnDrift]
    redacted: bool
    diagnostics: list[ExecutionDiagnostic]

    @property
    def drifted(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.verdict == "drifted"]


def _category_bins(run: Run, comparison: Comparison) -> list[DriftBin]:
    """The categories that are commonest on either side."""
    ours, theirs = comparison.counts
    our_size, their_size = comparison.sizes
    weights = call("multiply", ours, their_size), call("multiply", theirs, our_size)
    order = [SortKey(call("greatest", *weights), descending=True), SortKey(comparison.low)]
    columns = [comparison.low, ours, theirs]
    rows = run.fetch(first_rows(comparison.cells, order, _CATEGORIES_DRAWN, columns))
    return [DriftBin(value, value, int(a), int(b)) for value, a, b in rows]


def _scale_bins(run: Run, comparison: Comparison) -> list[DriftBin]:
    subject = Subject("", Bound(comparison.exact_value, comparison.type))
    if not subject.is_on_axis:
        return []
    values, new = Filter(comparison.values, is_present(subject.value)), NewColumns(run.binder)
    number = new.add(subject.portable(subject.value))
    ends: dict[tuple[str, int], Expr] = {}
    for side, count in enumerate(comparison.value_counts):
        through = new.add(Window(call("sum", count), (), (SortKey(subject.value),)))
        size = new.add(Window(call("sum", count)))
        for end, share in (("low", _TAIL), ("high", 1 - _TAIL)):
            is_past = call("gt", through, call("multiply", size, share))
            ends[end, side] = call("min", when(is_past, number))
    node = new.beside(values)
    found = [each for each in measure(run, node, ends).values() if each is not None]
    if not found:
        return []
    axis = Axis(subject.type, min(found), max(found))
    edges = axis.edges()

    def below(edge: Fraction, count: Expr) -> Expr:
        is_last = edge is edges[-1]
        is_below = call("lt", axis.place(number), axis.place_of(edge))
        return call("sum", count if is_last else when(is_below, count))

    wanted = {
        (index, side): call("coalesce", below(edge, count), 0.0)
        for index, edge in enumerate(edges[1:], 1)
        for side, count in enumerate(comparison.value_counts)
    }
    rows = {(0, 0): 0, (0, 1): 0, **measure(run, node, wanted)}
    return [
        DriftBin(
            value_at(low, subject.type),
            value_at(high, subject.type),
            *(int(rows[index + 1, side] - rows[index, side]) for side in (0, 1)),
        )
        for index, (low, high) in enumerate(pairwise(edges))
    ]


def _column(run: Run, name: str, seen: QualityObservation, check: object) -> ColumnDrift:
    said = (each for each in seen.diagnostics if each.severity is Severity.Error)
    note = next((each.message for each in said), None)
    if not isinstance(check, DriftCheck) or seen.metric("row_count") is None:
        return ColumnDrift(name=name, verdict="not compared", note=note)
    comparison = check.comparison
    bins = (_scale_bins if comparison.is_ordered else _category_bins)(run, comparison)
    verdicts: dict[Status, DriftVerdict] = {Status.Failed: "drifted", Status.Passed: "steady"}
    return ColumnDrift(
        name=name,
        verdict=verdicts.get(seen.status, "too few rows"),
        method=comparison.method,
        **{n: seen.metric(n) for n in ("distance", "limit", "null_distance", "null_limit")},
        moved=seen.violations,
        note=note,
        is_ordered=comparison.is_ordered,
        bins=[DriftBin(None, None, b.rows, b.reference_rows) for b in bins]
        if run.options.redact
        else bins,
    )


def find_drift(
    run: Run,
    current: LazyFrame,
    reference: LazyFrame,
    columns: object,
    max_distance: float,
    method: DriftMethod | None,
) -> DriftReport:
    """Each column is judged by `no_drift`, in one run."""
    fields = None if columns is None else argument("columns", arguments.key_fields, columns)
    ours, theirs = (relation_of(run, frame) for frame in (current, reference))
    names = list(ours.columns.by_name if fields is None else bind_fields(run, ours, fields))
    shared = [name for name in names if theirs.columns.names.find(name)]

    def unmatched() -> Iterator[ColumnDrift]:
        yield from (ColumnDrift(name=n, verdict="added") for n in names if n not in shared)
        for name in theirs.columns.by_name if fields is None else ():
            if not (ours.columns.names.find(name) or name.startswith(BASELINE_PREFIX)):
                yield ColumnDrift(name=name, verdict="dropped")

    # NaN counts with the nulls, since a ranking has no place to fail for it.
    checks = (no_drift(col(n), reference, max_distance, method).allow_nan() for n in shared)
    outcome = run_stages(run, Request([Job((current,), tuple(checks))], is_recorded=False))
    observations = observations_of(run, outcome)
    found = list(unmatched())
    for name, task, seen in zip(shared, outcome.tasks, observations, strict=False):
        run.progress(f"drawing {name}")
        found.append(_column(run, name, seen, task.planned and task.planned.lowered))
    found.sort(key=lambda each: (_RANKS.index(each.verdict), -_excess(each)))
    sizes = [seen.metric("reference_row_count") or 0 for seen in observations]
    if not any(sizes) and not is_baseline(theirs):
        sizes = [measure(run, theirs.node, {"rows": call("count")})["rows"]]
    return DriftReport(
        relation=run.shown(current.label),
        reference=run.shown(reference.label),
        n_rows=measure(run, ours.node, {"rows": call("count")})["rows"],
        n_reference_rows=max(sizes, default=0),
        columns={each.name: each for each in found},
        redacted=run.options.redact,
        diagnostics=list(dict.fromkeys((*ours.diagnostics, *theirs.diagnostics))),
    )
