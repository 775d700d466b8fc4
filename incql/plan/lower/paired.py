"""A check that compares an aggregate of one relation with an aggregate of another."""

from __future__ import annotations

from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from incql.checks.margins import Margins
from incql.checks.observation import QualityMetric, Violation
from incql.checks.rules import PairRule
from incql.frame.column import ColumnExpr, col
from incql.ir import literals, types
from incql.ir.build import TRUE, any_of, count_where
from incql.ir.diagnostics import failure
from incql.ir.errors import PlanError
from incql.ir.expressions import Cast, Expr
from incql.ir.types import DataType
from incql.plan.bind.aggregates import AggregateBinder
from incql.plan.bind.bound import Bound, null_of
from incql.plan.bind.coercion import convert_text, unify
from incql.plan.bind.expressions import Columns, ExpressionBinder
from incql.plan.bind.precision import LARGE, refusing_aggregates, refusing_rows
from incql.plan.bind.times import Clock
from incql.plan.lower.base import NO_ROWS, Listing, LoweredCheck, Measure, Planning, Values, Verdict
from incql.plan.lower.inputs import AggregateInputs, value_metric
from incql.plan.lower.outcome import scope_of
from incql.plan.lower.wording import is_count


class Side:
    def __init__(self, name: str, planning: Planning, aggregate: ColumnExpr) -> None:
        self.name = name
        self.planning = planning
        self.scope = scope_of(planning)
        self.binder = AggregateBinder(planning.rows(), inside=self.scope.inside)
        self.value = self.binder.bind(aggregate.node)
        self.undecided = self.value.undecided
        self.is_shown = is_count(aggregate.node) or not planning.redact

    def compare_as(self, wanted: DataType, *, has_margin: bool) -> None:
        """Convert text, and refuse a rounded number where its lost digits could decide."""
        if self.value.type == types.TEXT and (wanted.is_number or wanted.is_temporal):
            self.value = convert_text(self.value, wanted, self.binder.clock.timezone)
        if wanted.is_uuid and self.value.type == types.TEXT:
            [self.value, _], _ = unify([self.value, null_of(wanted)], self.binder.clock.timezone)
        lost = self.value.unfit_for_sums() if has_margin else self.value.rounded
        self.undecided = any_of(self.value.undecided, lost)

    @cached_property
    def inputs(self) -> AggregateInputs:
        return AggregateInputs(self.planning, self.scope, self.binder.inputs)

    def measures(self) -> dict[str, Measure]:
        values: dict[str, Expr] = {
            "row_count": count_where(TRUE),
            "in_scope": count_where(self.scope.counted),
            "text": self.value.text(),
            **self.inputs.tallies,
            **refusing_rows(self.scope.undecided_by(*self.binder.undecided)),
            **refusing_aggregates(self.undecided),
        }
        if (exact := self.value.exact) is not None:
            values["numerator"] = Cast(exact.numerator.value, types.TEXT)
            if exact.denominator is not None:
                values["denominator"] = Cast(exact.denominator.value, types.TEXT)
        return {
            f"{self.name} {k}": Measure(self.planning.relation.node, v) for k, v in values.items()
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
                return moment.replace(tzinfo=ZoneInfo(self.planning.binder.clock.timezone))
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


def agreement(left: Bound, right: Bound, margins: Margins, clock: Clock) -> Bound:
    """Whether two values are equal, or within the margins if there are any."""
    a, b = col("left"), col("right")
    binder = ExpressionBinder(Columns({"left": left, "right": right}), clock, [])
    return binder.condition((margins.hold_between(a, b) if margins else a == b).node)


def comparable_sides(left: Planning, right: Planning, rule: PairRule) -> tuple[Side, Side]:
    """The two aggregates, in types that compare."""
    sides = (Side("left", left, rule.left), Side("right", right, rule.right))
    has_margin = bool(rule.margins)
    typed = (
        side.value.type
        for side in sides
        if side.value.type != types.TEXT or side.value.type.is_uuid
    )
    wanted = next(typed, types.FLOAT64 if has_margin else types.TEXT)
    for side in sides:
        side.compare_as(wanted, has_margin=has_margin)
    a, b = (side.value.type for side in sides)
    if types.NULL_TYPE in (a, b):
        return sides
    if (a.is_number, a.is_temporal) != (b.is_number, b.is_temporal):
        raise PlanError(
            f"one aggregate is of type {a} and the other of type {b}", code="type.mismatch"
        )
    if has_margin and not a.is_number:
        raise PlanError(
            f"a margin needs numbers, and the aggregates are of type {a}", code="type.mismatch"
        )
    return sides


class PairCheck(LoweredCheck):
    def __init__(self, left: Planning, right: Planning, rule: PairRule) -> None:
        super().__init__(left)
        self._rule = rule
        self._is_partial = bool(left.unseen_rows or right.unseen_rows)
        self._sides = comparable_sides(left, right, rule)

    def measures(self) -> dict[str, Measure]:
        return self._sides[0].measures() | self._sides[1].measures()

    def _agree(self, left: Any, right: Any) -> bool:
        if isinstance(left, Fraction) and isinstance(right, Fraction):
            return self._rule.margins.allow(left, right)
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
            expected = f"{self._rule.margins.comparison} {shown.get('left', 'the left aggregate')}"
            own.append(Violation(expected=expected, observed=shown.get("right")))
        elif not any(side.own(values, "in_scope") for side in self._sides):
            diagnostics.append(NO_ROWS)
        return Verdict(not own and not faults, metrics, diagnostics, own, len(own) + faults)

    def listings(self, values: Values, limit: int) -> list[Listing]:
        return [
            each
            for side in self._sides
            for each in side.inputs.listings(int(side.own(values, "faults")), limit)
        ]
