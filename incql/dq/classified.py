"""The step of a lazy plan that gives each row its codes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from decimal import Decimal

from attrs import evolve, field, frozen

from incql.checks.templates import selectors_of
from incql.dq import signals as codes
from incql.dq.signals import BinSignal, BooleanSignal, Signal
from incql.ir import literals, types
from incql.ir.build import call, case, is_null, when
from incql.ir.errors import PlanError
from incql.ir.expressions import Expr, Literal
from incql.ir.relations import Relation
from incql.plan.bind.bound import Bound, constant
from incql.plan.bind.coercion import as_number
from incql.plan.bind.comparison import compare
from incql.plan.bind.relations import BoundRelation, RelationBinder, bind_node, setting_columns
from incql.plan.bind.times import Clock
from incql.plan.lower.counting import CountingCheck
from incql.runtime.routing import Routed, lowered_on, marked_by

_CODE = types.integer(3)
# An edge with more places cannot share a decimal type with a 64-bit integer.
_EXACT_PLACES = types.MAX_PRECISION - types.INT64_DIGITS - 1


@frozen(cache_hash=True)
class Classified(Relation):
    """The input's rows, with one more column for each signal, under the name beside it."""

    input: Relation
    signals: tuple[tuple[str, Signal], ...]
    # Each table may be read in a run of its own, and all must agree on now().
    clock: Clock = field(repr=False)

    @property
    def inputs(self) -> tuple[Relation, ...]:
        return self._as_checks().inputs

    def with_inputs(self, change: Callable[[Relation], Relation]) -> Relation:
        changed = self._as_checks().with_inputs(change)
        assert isinstance(changed, Routed)
        checks = dict(changed.checks)
        signals = tuple(
            (
                name,
                evolve(each, assertion=checks[name]) if isinstance(each, BooleanSignal) else each,
            )
            for name, each in self.signals
        )
        return evolve(self, input=changed.input, signals=signals)

    def _as_checks(self) -> Routed:
        """A step that knows which other relations the assertions read."""
        checks = (
            (n, each.assertion) for n, each in self.signals if isinstance(each, BooleanSignal)
        )
        return Routed(self.input, tuple(checks), "violating")


def _boolean_code(
    signal: BooleanSignal, source: BoundRelation, marked: BoundRelation, binder: RelationBinder
) -> tuple[BoundRelation, Expr]:
    """`marked` with what the signal's check needs beside each row, and the row's code."""
    assertion = signal.assertion
    if selectors_of(assertion):
        raise PlanError("a classifier gives one code for one check, so it cannot take columns()")
    check = lowered_on(source, assertion, binder)
    marked, violation = marked_by(check, marked)
    branches: list[tuple[Expr, Expr]] = []
    if isinstance(check, CountingCheck):
        if assertion.null_allowed and not signal.none_is_ok:
            branches.append((check.outcome.null, Literal(codes.NONE)))
        if not assertion.nan_allowed:
            branches.append((check.outcome.nan, Literal(codes.NAN)))
    return marked, case(*branches, (violation, Literal(codes.FAILED)), otherwise=Literal(codes.OK))


def _bin_code(signal: BinSignal, source: BoundRelation, binder: RelationBinder) -> Expr:
    column = binder.rows(source).bind(signal.column)
    number, scale = as_number(column), signal.scale

    def is_(test: str, edge: int | Decimal) -> Expr:
        limit = literals.scalar(edge)
        is_exact = types.of_value(limit).scale <= _EXACT_PLACES
        bound = constant(limit if is_exact else float(edge))
        return compare(test, number, bound, binder.clock.timezone).value

    def search(edges: Sequence[Decimal], first: int) -> Expr:
        if len(edges) == 1:
            return Literal(first)
        half = len(edges) // 2
        below, above = search(edges[:half], first), search(edges[half:], first + half)
        return when(is_("le", edges[half - 1]), below, above)

    return case(
        (column.missing(), Literal(codes.NONE)),
        # A cell that does not convert is not a number either.
        (is_null(number.comparable()), Literal(codes.NAN)),
        (is_("lt", scale.min_val), Literal(codes.UNDERFLOW)),
        (is_("gt", scale.max_val), Literal(codes.OVERFLOW)),
        *([(is_("le", scale.min_val), Literal(0))] if scale.has_bin_zero else []),
        otherwise=search(scale.upper_edges(), 1),
    )


@bind_node.register
def _classified(plan: Classified, binder: RelationBinder) -> BoundRelation:
    values = {}
    with binder.at(plan.clock):
        source = marked = binder.bind(plan.input)
        for name, signal in plan.signals:
            if isinstance(signal, BinSignal):
                code = _bin_code(signal, source, binder)
            else:
                assert isinstance(signal, BooleanSignal)
                marked, code = _boolean_code(signal, source, marked, binder)
            values[name] = Bound(call("to_byte", code), _CODE)
    return setting_columns(marked, values, binder)
