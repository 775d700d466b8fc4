"""A check that compares an aggregate of one relation with an aggregate of another."""

from __future__ import annotations

from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from incql.checks.observation import QualityMetric, Violation, plain_digits
from incql.checks.rules import PairRule
from incql.frame.column import ColumnExpr
from incql.ir import literals, types
from incql.ir.build import TRUE, any_of, count_where
from incql.ir.diagnostics import failure
from incql.ir.errors import PlanError
from incql.ir.expressions import Cast, Expr
from incql.ir.types import DataType
from incql.plan.bind.aggregates import AggregateBinder
from incql.plan.bind.bound import null_of
from incql.plan.bind.coercion import convert_text, unify
from incql.plan.bind.precision import LARGE, refusing_aggregates, refusing_rows
from incql.plan.lower.base import NO_ROWS, Listing, LoweredCheck, Measure, Planning, Values, Verdict
from incql.plan.lower.inputs import AggregateInputs, value_metric
from incql.plan.lower.outcome import scope_of
from incql.plan.lower.wording import is_count


class _Side:
    def __init__(self, name: str, planning: Planning, aggregate: ColumnExpr) -> None:
        self.name = name
        self._planning = planning
        self._scope = scope_of(planning)
        self._binder = AggregateBinder(planning.rows(), inside=self._scope.inside)
        self.value = self._binder.bind(aggregate.node)
        self._undecided = self.value.undecided
        self.is_shown = is_count(aggregate.node) or not planning.redact

    def compare_as(self, wanted: DataType, *, has_margin: bool) -> None:
        """Convert text, and refuse a rounded number where its lost digits could decide."""
        if self.value.type == types.TEXT and (wanted.is_number or wanted.is_temporal):
            self.value = convert_text(self.value, wanted, self._binder.clock.timezone)
        if wanted.is_uuid and self.value.type == types.TEXT:
            [self.value, _], _ = unify([self.value, null_of(wanted)], self._binder.clock.timezone)
        lost = self.value.unfit_for_sums() if has_margin else self.value.rounded
        self._undecided = any_of(self.value.undecided, lost)

    @cached_property
    def inputs(self) -> AggregateInputs:
        return AggregateInputs(self._planning, self._scope, self._binder.inputs)

    def measures(self) -> dict[str, Measure]:
        values: dict[str, Expr] = {
            "row_count": count_where(TRUE),
            "in_scope": count_where(self._scope.counted),
            "text": self.value.text(),
            **self.inputs.tallies,
            **refusing_rows(self._scope.undecided_by(*self._binder.undecided)),
            **refusing_aggregates(self._undecided),
        }
        if (exact := self.value.exact) is not None:
            values["numerator"] = Cast(exact.numerator.value, types.TEXT)
            if exact.denominator is not None:
                values["denominator"] = Cast(exact.denominator.value, types.TEXT)
        return {
            f"{self.name} {k}": Measure(self._planning.relation.node, v) for k, v in values.items()
        }

    def own(self, values: Values, name: str, default: Any = None) -> Any:
        return values.get(f"{self.name} {name}", default)

    def observed(self, values: Values) -> Any:
        """The aggregate in a form that Python compares exactly; None if it has no value."""
        text = self.own(values, "text")
        if text is None:
            return None
        if self.value.type.is_temporal:
            moment = literals.parse_moment(text)
            if type(moment) is date:
                moment = datetime(moment.year, moment.month, moment.day)
            if isinstance(moment, datetime) and moment.tzinfo is None:
                return moment.replace(tzinfo=ZoneInfo(self._planning.binder.clock.timezone))
            return moment or text
        if not self.value.type.is_number:
            return text
        top, bottom = self.own(values, "numerator"), self.own(values, "denominator", "1")
        if top is not None and bottom is not None:
            return Fraction(Decimal(top)) / Fraction(Decimal(bottom))
        number = Decimal(text)
        if self.value.type == types.FLOAT64 and number.is_finite() and abs(number) >= LARGE:
            return Fraction(float(number))  # Its shortest decimal is another integer.
        return Fraction(number) if number.is_finite() else None if number.is_nan() else text


class PairCheck(LoweredCheck):
    def __init__(self, left: Planning, right: Planning, rule: PairRule) -> None:
        super().__init__(left)
        self._rule = rule
        self._is_partial = bool(left.unseen_rows or right.unseen_rows)
        self._sides = (_Side("left", left, rule.left), _Side("right", right, rule.right))
        has_margin = bool(rule.absolute or rule.relative)
        typed = (
            side.value.type
            for side in self._sides
            if side.value.type != types.TEXT or side.value.type.is_uuid
        )
        wanted = next(typed, types.FLOAT64 if has_margin else types.TEXT)
        for side in self._sides:
            side.compare_as(wanted, has_margin=has_margin)
        a, b = (side.value.type for side in self._sides)
        if types.NULL_TYPE in (a, b):
            return
        if (a.is_number, a.is_temporal) != (b.is_number, b.is_temporal):
            raise PlanError(
                f"one aggregate is of type {a} and the other of type {b}", code="type.mismatch"
            )
        if has_margin and not a.is_number:
            raise PlanError(
                f"a margin needs numbers, and the aggregates are of type {a}", code="type.mismatch"
            )

    def measures(self) -> dict[str, Measure]:
        return self._sides[0].measures() | self._sides[1].measures()

    def _agree(self, left: Any, right: Any) -> bool:
        if isinstance(left, Fraction) and isinstance(right, Fraction):
            margin = max(self._rule.absolute, self._rule.relative * max(abs(left), abs(right)))
            return abs(left - right) <= margin
        return left is not None and bool(left == right)

    def judge(self, values: Values) -> Verdict:
        metrics = [
            QualityMetric.count(f"{s.name}_row_count", int(s.own(values, "row_count")))
            for s in self._sides
        ]
        shown, diagnostics = {}, []
        for side in self._sides:
            if side.observed(values) is None:
                diagnostics.append(
                    failure("aggregate.no_value", f"the {side.name} aggregate has no value")
                )
            elif side.is_shown:
                metrics.append(
                    value_metric(f"{side.name}_observed", side.value, side.own(values, "text"))
                )
                shown[side.name] = metrics[-1].value
        faults = sum(int(side.own(values, "faults")) for side in self._sides)
        if faults:
            metrics.append(QualityMetric.count("violation_count", faults))
        if self._is_partial:
            return Verdict(not faults, metrics, address_count=faults)
        own = []
        if not self._agree(*(side.observed(values) for side in self._sides)):
            expected = f"{self._margin_in_words()} {shown.get('left', 'the left aggregate')}"
            own.append(Violation(expected=expected, observed=shown.get("right")))
        elif not any(side.own(values, "in_scope") for side in self._sides):
            diagnostics.append(NO_ROWS)
        return Verdict(not own and not faults, metrics, diagnostics, own, len(own) + faults)

    def _margin_in_words(self) -> str:
        margins = {"": self._rule.absolute, "a share of ": self._rule.relative}
        stated = [f"{words}{plain_digits(size)}" for words, size in margins.items() if size]
        return f"within {' or '.join(stated)} of" if stated else "=="

    def listings(self, values: Values, limit: int) -> list[Listing]:
        return [
            each
            for side in self._sides
            for each in side.inputs.listings(int(side.own(values, "faults")), limit)
        ]
