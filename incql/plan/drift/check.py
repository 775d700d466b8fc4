"""The check on drift, whose addresses say which values gained or lost rows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from incql.checks.drift import DriftRule
from incql.checks.observation import QualityMetric, Violation, plain_digits
from incql.frame.column import output_name
from incql.ir.build import NO_POSITION, NO_TEXT, TRUE, all_of, call, count_where, total, when
from incql.ir.diagnostics import warning
from incql.ir.errors import PlanError
from incql.ir.expressions import Expr, Literal, SortKey
from incql.ir.printing import quote, shortened
from incql.ir.relations import Filter, Relation, filtered, first_rows
from incql.ir.types import Kind
from incql.plan.bind.precision import refusing_rows
from incql.plan.drift.comparison import Comparison, ratio
from incql.plan.drift.samples import Sample, is_baseline, reference_sample
from incql.plan.lower.base import (
    Listing,
    LoweredCheck,
    Measure,
    Planning,
    Values,
    Verdict,
    counts,
    is_tolerated,
    only_nulls,
    only_warns,
    unusable_cells,
)
from incql.plan.lower.inputs import AggregateInputs
from incql.plan.lower.joining import KeySet
from incql.plan.lower.outcome import scope_of

_SHOWN_FIGURES = ("distance", "limit", "null_distance", "null_limit")
# Of each group, the categories or bins that are named.
_MOST_MOVED = 5


def _share(value: float) -> str:
    return plain_digits(float(f"{value:.4g}"))


def _trimmed(number: str | None) -> str | None:
    """Without the zeros that the scale of the other side's decimals adds."""
    return number.rstrip("0").removesuffix(".") if number and "." in number else number


class DriftCheck(LoweredCheck):
    def __init__(self, planning: Planning, rule: DriftRule) -> None:
        super().__init__(planning)
        if is_baseline(planning.relation):
            raise PlanError(
                "a baseline can only be the reference", code="drift.baseline", hint="swap the two"
            )
        binder, assertion, scope = planning.binder, planning.assertion, scope_of(planning)
        self._reference = rule.other.label
        self.other = other = binder.bind(rule.other.plan)
        groups, value = planning.labelled(assertion.group_by), planning.rows().bind(rule.value.node)
        self._group_names, self._column = list(groups), value.column or output_name(rule.value)
        current = Sample(filtered(planning.relation.node, scope.inside), value, [*groups.values()])
        rows = binder.rows(other, blank_is_null=assertion.empty_allowed)
        reference = reference_sample(other, rows, self._reference, rule.value, assertion.group_by)
        self.comparison = Comparison(current, reference, binder, rule.max_distance, rule.method)
        self._inputs = AggregateInputs(planning, scope, [self.comparison.compared])
        self._undecided = scope.undecided_by(self.comparison.undecided)
        self._most_moved = 1 if self.comparison.method == "ks" else _MOST_MOVED

    def measures(self) -> dict[str, Measure]:
        results, node = self.comparison.results, self.planning.relation.node
        figures = results.figures
        named = call("least", figures["moved_cells"], self._most_moved)
        of_groups = {
            **{name: call("max", figures[name]) for name in _SHOWN_FIGURES},
            "reference_row_count": call("sum", figures["reference_rows"]),
            "group_count": count_where(TRUE),
            "failing_group_count": count_where(results.fails),
            "skipped_group_count": count_where(results.is_too_small),
            "checked": call("sum", figures["rows"]),
            "missing": call("sum", figures["nulls"]),
            "drifted": call("sum", when(results.fails, figures["rows"])),
            "moved_nulls": count_where(results.nulls_moved),
            "moved_cells": total(when(results.values_moved, named, Literal(0))),
        }
        of_rows = {
            "row_count": count_where(TRUE),
            **self._inputs.tallies,
            **refusing_rows(self._undecided),
        }
        return {
            **{name: Measure(results.node, value) for name, value in of_groups.items()},
            **{name: Measure(node, value) for name, value in of_rows.items()},
        }

    def judge(self, values: Values) -> Verdict:
        faults, skipped = int(values["faults"]), int(values["skipped_group_count"])
        metrics = [
            *counts(values, "row_count", "null_count", "nan_count"),
            QualityMetric.count("reference_row_count", int(values["reference_row_count"] or 0)),
        ]
        # Each group has a limit of its own.
        shown = ("distance",) if self._group_names else _SHOWN_FIGURES
        metrics += [
            QualityMetric(name, plain_digits(values[name]), "float")
            for name in shown
            if values[name] is not None
        ]
        if self._group_names:
            metrics += counts(values, "group_count", "failing_group_count", "skipped_group_count")
        diagnostics = []
        if faults:
            metrics.append(QualityMetric.count("violation_count", faults))
            diagnostics.append(unusable_cells(faults, "comparison"))
        if self.planning.unseen_rows:
            return Verdict(not faults, metrics, diagnostics, address_count=faults)
        is_unjudged = skipped == values["group_count"]
        if skipped or is_unjudged:
            where = "" if is_unjudged else f" in {skipped:,} of the groups"
            said = (
                f"there are too few values{where}, here or in {self._reference}, "
                "to tell any drift from chance"
            )
            diagnostics.append(warning("drift.too_few_rows", said))
        elif values["missing"] == values["checked"] and not values["failing_group_count"]:
            diagnostics.append(only_nulls(or_nans=bool(values["nan_count"])))
        addresses = faults + int(values["moved_nulls"]) + int(values["moved_cells"])
        # As for any grouped aggregate, a tolerance is about the rows of the groups that fail.
        found = int(values["drifted"] or 0), int(values["checked"] or 0)
        return Verdict(
            not faults and is_tolerated(self.planning, *found),
            metrics,
            diagnostics,
            address_count=addresses,
            is_skipped=is_unjudged and not faults,
            only_warns=not faults and only_warns(self.planning, *found),
        )

    def listings(self, values: Values, limit: int) -> list[Listing]:
        moved = [] if self.planning.unseen_rows else ["moved_nulls", "moved_cells"]
        build = {"moved_nulls": self._of_nulls, "moved_cells": self._of_cells}
        return [
            *(build[name](limit) for name in moved if values[name]),
            *self._inputs.listings(int(values["faults"]), limit),
        ]

    def _of_nulls(self, limit: int) -> Listing:
        results = self.comparison.results
        figures = results.figures
        shares = [ratio(figures[f"{s}nulls"], figures[f"{s}rows"]) for s in ("", "reference_")]
        texts = [NO_TEXT, NO_TEXT, *(figures[f"group {i}"] for i in range(len(self._group_names)))]
        rows = Filter(results.node, results.nulls_moved)
        return self._listing(rows, figures["null_distance"], shares, texts, limit, of_nulls=True)

    def _of_cells(self, limit: int) -> Listing:
        comparison, results = self.comparison, self.comparison.results
        cells, place = comparison.ranked_cells()
        is_named = all_of(comparison.has_moved, call("le", place, self._most_moved))
        if comparison.groups:
            failing = KeySet(
                Filter(results.node, results.values_moved),
                results.groups,
                comparison.groups,
                self.planning.binder,
                nulls_match=True,
            )
            cells, is_named = failing.joined_to(cells), all_of(is_named, failing.contains)
        shares = list(map(ratio, comparison.parts, comparison.sizes))
        size = ratio(call("abs", comparison.gap), call("multiply", *comparison.sizes))
        texts = [comparison.low, comparison.high, *comparison.group_texts]
        return self._listing(Filter(cells, is_named), size, shares, texts, limit, of_nulls=False)

    def _listing(
        self,
        rows: Relation,
        size: Expr,
        shares: Sequence[Expr],
        texts: Sequence[Expr],
        limit: int,
        *,
        of_nulls: bool,
    ) -> Listing:
        order = [SortKey(size, descending=True), *(SortKey(t) for t in texts if t != NO_TEXT)]
        shown = [NO_TEXT, NO_TEXT] if self.planning.redact else texts
        query = first_rows(rows, order, limit, [NO_POSITION, *shares, *shown])
        return Listing(query, partial(self._address, of_nulls), self.planning.relation.locate)

    def _address(self, of_nulls: bool, row: Sequence[Any]) -> Violation:
        observed, expected, low, high, *group = row
        comparison, is_hidden = self.comparison, self.planning.redact
        if comparison.type.kind is Kind.DECIMAL:
            low, high = _trimmed(low), _trimmed(high)
        if of_nulls or (low is None and not is_hidden):
            values = "null"
        elif comparison.method == "ks":
            # Of the two sides of the widest gap, the one that gained rows is named.
            side = "up to"
            if observed < expected:
                side, observed, expected = "above", 1 - observed, 1 - expected
            values = f"{side} {'one value' if is_hidden else low}"
        elif is_hidden:
            values = "in one bin" if comparison.is_ordered else "in one category"
        elif comparison.is_ordered and low != high:
            values = f"from {low} to {high}"
        else:
            values = low if comparison.is_ordered else quote(shortened(low))
        return Violation(
            key=dict(zip(self._group_names, group, strict=False)) or None,
            column=self._column,
            expected=f"{values} in {_share(expected)} of the rows, as in {self._reference}",
            observed=_share(observed),
        )
