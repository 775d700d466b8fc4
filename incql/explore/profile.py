"""The profile of a relation."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from attrs import evolve

from incql.checks.observation import Violation
from incql.explore.axes import Axis
from incql.explore.census import Subject, main_type
from incql.explore.distribution import Distribution
from incql.explore.measuring import measure_each
from incql.explore.ordering import directions
from incql.explore.records import ColumnProfile, HistogramBin, TableProfile, ValueCount
from incql.ir.build import NO_POSITION, call
from incql.ir.diagnostics import ExecutionDiagnostic, SemanticTarget
from incql.ir.errors import PlanError
from incql.ir.expressions import Expr
from incql.ir.printing import shortened
from incql.ir.relations import Filter, first_rows
from incql.ir.tables import Place
from incql.plan.bind.relations import BoundRelation
from incql.runtime.run import Run

_COUNTS = ("n_stray", "n_pos_inf", "n_neg_inf", "n_zero", "n_negative", "n_blank")
_LENGTHS = ("min_length", "max_length", "mean_length")
_FROM_CELLS = ("min", "max", "mean", "stddev", "q1", "median", "q3")
_CELL_LENGTH = 1_000


def profile_of(
    run: Run, relation: BoundRelation, label: str, *, approximate: bool, bins: bool = True
) -> TableProfile:
    """Without `bins`, which are half of the work on a small table, a histogram has one bar."""
    subjects = [Subject(name, column) for name, column in relation.columns.by_name.items()]
    if not subjects:
        raise PlanError(f"{label} has no columns to profile", code="profile.no_columns", status=410)
    run.progress("counting the cells")
    first = measure_each(run, relation.node, [s.census(approximate=approximate) for s in subjects])
    columns = [_Column(*each) for each in zip(subjects, first, strict=True)]
    second = measure_each(run, relation.node, [column.second_pass() for column in columns])
    ordered = [c.subject for c in columns if c.subject.has_order and c.census["n_finite"] > 1]
    direction = directions(run, relation, ordered)
    profiles = {}
    for column, found in zip(columns, second, strict=True):
        name = column.subject.name
        run.progress(f"profiling {name}")
        profile = evolve(
            column.profile(run, relation, found, bins=bins), monotonic_direction=direction.get(name)
        )
        profiles[name] = _redacted(profile) if run.options.redact else profile
    return TableProfile(
        relation=label,
        n_rows=first[0]["n_rows"],
        columns=profiles,
        approximate=approximate,
        redacted=run.options.redact,
        diagnostics=[*relation.diagnostics, *_doubts(relation, label)],
    )


def _doubts(relation: BoundRelation, label: str) -> list[ExecutionDiagnostic]:
    """Why a column that looks typed was profiled as text."""
    return [
        evolve(column.doubt, target=SemanticTarget(label, (name,)))
        for name, column in relation.columns.by_name.items()
        if column.doubt is not None
    ]


class _Column:
    def __init__(self, subject: Subject, census: Mapping[str, Any]) -> None:
        self.subject, self.census = subject, census
        has_axis = subject.is_on_axis and census["n_finite"]
        self._axis = Axis(subject.type, census["min"], census["max"]) if has_axis else None

    def second_pass(self) -> dict[str, Expr]:
        """The aggregates that depend on what the first pass found."""
        subject, census = self.subject, self.census
        if self._axis is not None and subject.type.is_number:
            place = self._axis.place(subject.value)
            mean = {} if "sum" in census else {"mean": call("mean", place)}
            return {"stddev": call("stddev", place), **mean}
        is_typed_text = subject.is_text and census["may_convert"] * 2 > census["n_finite"]
        return subject.type_census() if is_typed_text else {}

    def profile(
        self, run: Run, relation: BoundRelation, second: dict[str, Any], *, bins: bool
    ) -> ColumnProfile:
        subject, census = self.subject, self.census
        rows, nulls, finite = census["n_rows"], census["n_null"], census["n_finite"]
        fields: dict[str, Any] = {name: census.get(name, 0) for name in _COUNTS}
        fields |= {name: census.get(name) for name in _LENGTHS}
        fields |= {end: subject.read(census.get(end)) for end in ("min", "max")}
        infinite = fields["n_pos_inf"] + fields["n_neg_inf"]
        fields["n_nan"] = rows - nulls - finite - infinite - fields["n_stray"]
        fields |= {"main_type": subject.type.name, "n_distinct_finite": 0}
        is_stray, cell = subject.is_stray, subject.column.stray_cell()
        if subject.type.is_number:
            fields["n_positive"] = finite - fields["n_zero"] - fields["n_negative"]
            fields |= self._moments(second)
        elif second:
            fields["main_type"], fields["n_stray"] = main_type(second, finite)
            if fields["n_stray"]:
                is_stray, cell = subject.strays_from(fields["main_type"]), subject.column.value
        if finite:
            fields |= Distribution(run, relation.node, subject, census, bins=bins).fields(
                self._axis
            )
        if fields["n_stray"] and run.options.max_reports:
            fields["strays"] = self._strays(run, relation, is_stray, cell, fields["main_type"])
        return ColumnProfile(
            name=subject.name,
            type=subject.type.name,
            n_rows=rows,
            n_null=nulls,
            null_fraction=nulls / rows if rows else None,
            n_finite=finite,
            **fields,
        )

    def _moments(self, second: Mapping[str, Any]) -> dict[str, float | None]:
        axis, census = self._axis, self.census
        if axis is None:
            return {}
        if "sum" in census:
            mean = Fraction(census["sum"]) / census["n_finite"]
        else:
            mean = axis.point_at(second["mean"])
        stddev = axis.length_of(second["stddev"]) if census["n_finite"] > 1 else None
        return {"mean": float(mean), "stddev": stddev}

    def _strays(
        self, run: Run, relation: BoundRelation, is_stray: Expr, cell: Expr, type_name: str
    ) -> list[Violation]:
        columns = [relation.position or NO_POSITION, cell]
        strays = Filter(relation.node, is_stray)
        rows = run.fetch(first_rows(strays, relation.order, run.options.max_reports, columns))
        places = relation.locate([at for at, _ in rows]) if relation.position else None
        return [
            Violation(
                row=place.row,
                file=place.file,
                line=place.line,
                column=self.subject.name,
                expected=f"{'an' if type_name == 'integer' else 'a'} {type_name}",
                observed=shortened(text, _CELL_LENGTH),
            )
            for (_, text), place in zip(rows, places or [Place()] * len(rows), strict=True)
        ]


def _redacted(column: ColumnProfile) -> ColumnProfile:
    """Counts and lengths stay. Whatever is a cell, or is computed from cells' values, goes."""
    return evolve(
        column,
        most_common=[ValueCount(None, each.count) for each in column.most_common],
        histogram=[HistogramBin(None, None, each.count) for each in column.histogram],
        strays=[evolve(stray, observed=None) for stray in column.strays],
        **dict.fromkeys(_FROM_CELLS),  # type: ignore[arg-type]
    )
