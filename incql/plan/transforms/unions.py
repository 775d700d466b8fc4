"""`union()`: the rows of two relations, with each column in a type that holds both."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import evolve

from incql.ir import steps, types
from incql.ir.build import FALSE, NULL, case
from incql.ir.diagnostics import Severity
from incql.ir.errors import PlanError
from incql.ir.expressions import Cast, Expr, Literal, SortKey
from incql.ir.types import Kind
from incql.plan.bind.bound import Bound, Ratio, Taint, Term, tainted
from incql.plan.bind.coercion import as_float, as_string, unify
from incql.plan.bind.expressions import Columns
from incql.plan.bind.precision import nearest_float, rounds_number
from incql.plan.bind.relations import (
    BoundRelation,
    Guard,
    RelationBinder,
    StackedColumns,
    bind_node,
)
from incql.plan.transforms.places import locate_in_both, position_after


def _as_float(number: Bound) -> Bound:
    rough = as_float(number)
    if not number.type.is_exact:
        return rough
    return evolve(rough, value=nearest_float(number.value, number.type))


def _in_one_type(
    name: str, a: Bound, b: Bound, timezone: str
) -> tuple[list[Bound], types.DataType]:
    typed = [side.type for side in (a, b) if side.type.kind is not Kind.NULL]
    agree = (
        len(set(typed)) < 2 or all(t.is_number for t in typed) or all(t.is_temporal for t in typed)
    )
    are_text = all(s.written is not None or s.type.kind in (Kind.TEXT, Kind.NULL) for s in (a, b))
    if are_text and (not agree or a.doubt or b.doubt):
        return [as_string(a), as_string(b)], types.TEXT
    if not agree:
        raise PlanError(
            f"union() cannot stack `{name}`, which is {a.type} on one side and {b.type} on the "
            "other; convert() one of them",
            code="type.mismatch",
        )
    if a.type == b.type != types.TEXT:
        return [a.trusted(), b.trusted()], a.type
    if (a.is_float and b.type.is_exact) or (b.is_float and a.type.is_exact):
        return [_as_float(a), _as_float(b)], types.FLOAT64
    return unify([a, b], timezone)


def _stacked_taints(
    name: str, left: tuple[Taint, ...], right: tuple[Taint, ...], stack: StackedColumns
) -> tuple[Taint, ...]:
    if not left and not right:
        return ()
    cells = (Cast(case(*((t.when, t.cell) for t in side)), types.TEXT) for side in (left, right))
    when = stack.add(tainted(left), tainted(right))
    return (evolve((left or right)[0], when=when, column=name, cell=stack.add(*cells)),)


def _stacked_exact(a: Bound, b: Bound, stack: StackedColumns) -> Ratio | None:
    terms = [a.exact_term, b.exact_term]
    known = [term.type for term in terms if term]
    if not known or (common := types.common_decimal(known)) is None:
        return None
    return Ratio(Term(stack.add(*(Cast(t.value if t else NULL, common) for t in terms)), common))


def _stacked(name: str, left: Bound, right: Bound, stack: StackedColumns, timezone: str) -> Bound:
    (a, b), common = _in_one_type(name, left, right, timezone)
    values = (s.value if s.type == common else Cast(s.value, common) for s in (a, b))
    is_written = common != types.TEXT and (left.written is not None or right.written is not None)

    def flag(of_left: Expr, of_right: Expr) -> Expr:
        return FALSE if of_left == of_right == FALSE else stack.add(of_left, of_right)

    value, meant, upper, lower = stack.add(*values), None, a.meaning, b.meaning
    if upper and lower and upper.is_like(lower):
        first, second = (evolve(side.value, doubt=None) for side in (upper, lower))
        both = _stacked(name, first, second, stack, timezone)
        doubt = upper.value.doubt or lower.value.doubt
        meant = evolve(upper, cell=value, value=evolve(both, doubt=doubt))
    return Bound(
        value,
        common,
        nans=_stacked_taints(name, a.nans, b.nans, stack),
        strays=_stacked_taints(name, a.strays, b.strays, stack),
        written=stack.add(left.text(), right.text()) if is_written else None,
        exact=_stacked_exact(a, b, stack),
        column=name,
        rounded=flag(a.rounded, b.rounded),
        digits=stack.add(a.text(), b.text()) if a.digits or b.digits else None,
        undecided=flag(a.undecided, b.undecided),
        meant=meant,
    )


def _rounding_guards(side: BoundRelation, name: str, stacked: Bound) -> Iterator[Guard]:
    own = side.columns.by_name[name]
    trips = rounds_number(own.value, own.type) if stacked.is_float and own.type.is_exact else FALSE
    if trips != FALSE:
        message = (
            f"union() would round numbers of `{name}`, which is a float on the other side "
            '(convert both to "integer" or "string")'
        )
        yield Guard(side, trips, own.text(), Severity.Error, "union.inexact", message)


def _lone_column(side: str, name: str) -> PlanError:
    return PlanError(
        f"union() needs the same columns on both sides, and only the {side} has `{name}`",
        code="column.unknown",
    )


def _matched_names(left: BoundRelation, right: BoundRelation) -> dict[str, str]:
    """Each left column's name on the right."""
    matched, unclaimed = {}, dict(right.columns.by_name)
    for name in left.columns.by_name:
        other = right.columns.names.find(name)
        if other is None or unclaimed.pop(other, None) is None:
            raise _lone_column("first", name)
        matched[name] = other
    if unclaimed:
        raise _lone_column("second", next(iter(unclaimed)))
    return matched


def _order(
    left: BoundRelation, right: BoundRelation, position: Expr | None, stack: StackedColumns
) -> tuple[SortKey, ...]:
    if not (left.order and right.order):
        return ()
    if position and all(s.position and s.order == (SortKey(s.position),) for s in (left, right)):
        return (SortKey(position),)
    return (
        SortKey(stack.add(Literal(0), Literal(1))),
        *(evolve(key, value=stack.add(key.value, NULL)) for key in left.order),
        *(evolve(key, value=stack.add(NULL, key.value)) for key in right.order),
    )


@bind_node.register
def _union(plan: steps.Union, binder: RelationBinder) -> BoundRelation:
    left, right = binder.bind(plan.left), binder.bind(plan.right)
    stack, timezone = StackedColumns(binder), binder.clock.timezone
    columns, guards = {}, [*left.guards, *right.guards]
    for name, other in _matched_names(left, right).items():
        a, b = left.columns.by_name[name], right.columns.by_name[other]
        columns[name] = stacked = _stacked(name, a, b, stack, timezone)
        guards += (*_rounding_guards(left, name, stacked), *_rounding_guards(right, other, stacked))
    position = None
    if left.position or right.position:
        position = stack.add(left.position or NULL, position_after(left, right) or NULL)
    order = _order(left, right, position, stack)
    return BoundRelation(
        stack.of(left.node, right.node),
        Columns(columns),
        position=position,
        locate=locate_in_both(left, right),
        order=order,
        presorted=left.presorted and right.presorted,
        key=left.key if left.key == right.key else (),
        guards=tuple(dict.fromkeys(guards)),
        diagnostics=tuple(dict.fromkeys((*left.diagnostics, *right.diagnostics))),
        strides=left.strides + right.strides,
    )
