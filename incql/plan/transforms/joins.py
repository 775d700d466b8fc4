"""`join()`: pairing the rows of two relations by their keys."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from attrs import evolve

from incql.ir import conversions, steps, types
from incql.ir.build import TRUE, all_of, call, is_true, negated, when
from incql.ir.diagnostics import Severity
from incql.ir.errors import PlanError, in_context
from incql.ir.expressions import Expr, SortKey
from incql.ir.names import folded
from incql.ir.printing import describe
from incql.ir.relations import Aggregate, Join, Project, filtered
from incql.plan.bind.bound import Bound, listed_text
from incql.plan.bind.expressions import Columns
from incql.plan.bind.keys import Key, matched_keys
from incql.plan.bind.relations import (
    BoundRelation,
    Guard,
    NewColumns,
    RelationBinder,
    bind_node,
    exactness_guards,
)
from incql.plan.lower.joining import KeySet
from incql.plan.transforms.columns import collision, renamed
from incql.plan.transforms.converting import converted
from incql.plan.transforms.ordering import numbered_by_key
from incql.plan.transforms.places import locate_in_both, position_after
from incql.plan.transforms.texts import respelled


def _normalized(key: Bound, plan: steps.KeyJoin, timezone: str) -> Bound:
    def changed(key: Bound, change: Callable[[Expr], Expr]) -> Bound:
        is_text = key.type == types.TEXT or key.written is not None
        return respelled(key, change, timezone) if is_text and not key.type.is_uuid else key

    if plan.trim_strings:
        key = changed(key, conversions.trimmed)
    if plan.key_type != "auto":
        key = converted(key, plan.key_type, timezone)
    # Last, because the `T` and `Z` of a time must keep their case until it is converted.
    return key if plan.case_sensitive else changed(key, lambda text: call("lower", text))


def _keys(
    plan: steps.KeyJoin, left: BoundRelation, right: BoundRelation, binder: RelationBinder
) -> tuple[Key, Key]:
    timezone, sides = binder.clock.timezone, (binder.rows(left), binder.rows(right))
    pairs = []
    for fields in plan.keys:
        given = [rows.bind(each) for rows, each in zip(sides, fields, strict=True)]
        try:
            a, b = (_normalized(each, plan, timezone) for each in given)
            matched_keys([a], [b], timezone)
        except PlanError as error:
            pair = "`{}` with `{}`".format(*map(describe, fields))
            raise in_context(error, f"join() cannot match {pair}: ") from None
        pairs.append((a, b))
    return matched_keys([a for a, _ in pairs], [b for _, b in pairs], timezone)


def _guards(
    side: BoundRelation, index: int, key: Key, plan: steps.KeyJoin, binder: RelationBinder
) -> tuple[Guard, ...]:
    guards = (*side.guards, *exactness_guards(side, key.undecided, "join()"))
    if plan.validate.split("_to_")[index] != "one":
        return guards
    node, number = numbered_by_key(side.node, key.columns, side.order, binder)
    fields = [pair[index] for pair in plan.keys]
    names = ", ".join(f"`{describe(each)}`" for each in fields)
    repeats = Guard(
        evolve(side, node=node),
        all_of(call("gt", number, 1), key.is_known(nulls_equal=plan.nulls_equal)),
        listed_text(list(map(binder.rows(side).bind, fields))),
        Severity.Error,
        "join.repeated_key",
        f'join(validate="{plan.validate}") met keys that repeat in {names} '
        f"of the {('left', 'right')[index]} side",
    )
    return (*guards, repeats)


def _apart(
    side: BoundRelation, key: Key, plan: steps.KeyJoin, binder: RelationBinder
) -> tuple[BoundRelation, list[Expr]]:
    """The side with all that it computes in columns of its own, and those of its key.

    So a relation can be joined to itself, and even a constant is null beside an unmatched row.
    """
    new = NewColumns(binder)
    columns = Columns({name: c.mapped(new.add) for name, c in side.columns.by_name.items()})
    position = side.position and new.add(side.position)
    order = tuple(SortKey(new.add(each.value), each.descending) for each in side.order)
    is_known = when(key.is_known(nulls_equal=plan.nulls_equal), TRUE)
    parts: list[Expr] = [new.add(part) for part in (is_known, *key.columns)]
    node = Project(side.node, new.outputs)
    return evolve(side, node=node, columns=columns, position=position, order=order), parts


def _columns(left: BoundRelation, right: BoundRelation, prefix: str) -> Columns:
    columns = dict(left.columns.by_name)
    taken = set(map(folded, columns))
    for name, column in right.columns.by_name.items():
        new_name = prefix + name if folded(name) in taken else name
        if new_name in columns or (new_name != name and new_name in right.columns.by_name):
            raise collision("join", new_name, "give another right_prefix=")
        columns[new_name] = renamed(column, new_name)
    return Columns(columns)


def _condition(lefts: Sequence[Expr], rights: Sequence[Expr], *, nulls_match: bool) -> Expr:
    are_known, *pairs = zip(lefts, rights, strict=True)
    if not nulls_match:
        return all_of(*(call("eq", a, b) for a, b in pairs))
    return all_of(call("eq", *are_known), *(call("same", a, b) for a, b in pairs))


def _matching_rows(
    left: BoundRelation,
    right: BoundRelation,
    keys: tuple[Key, Key],
    plan: steps.KeyJoin,
    binder: RelationBinder,
) -> BoundRelation:
    """The left rows of a semi or an anti join."""
    (ours, theirs), new = keys, NewColumns(binder)
    parts = [new.add(column) for column in theirs.columns]
    known = filtered(right.node, theirs.is_known(nulls_equal=plan.nulls_equal))
    members = KeySet(
        Aggregate(known, new.outputs, ()),
        parts,
        ours.columns,
        binder,
        nulls_match=plan.nulls_equal or ours.has_details,
    )
    matches = is_true(all_of(ours.is_known(nulls_equal=plan.nulls_equal), members.contains))
    kept = matches if plan.how == "semi" else negated(matches)
    return left.with_columns_of(filtered(members.joined_to(left.node), kept))


@bind_node.register
def _join(plan: steps.KeyJoin, binder: RelationBinder) -> BoundRelation:
    left, right = binder.bind(plan.left), binder.bind(plan.right)
    left_key, right_key = _keys(plan, left, right, binder)
    guards = _guards(left, 0, left_key, plan, binder) + _guards(right, 1, right_key, plan, binder)
    diagnostics = tuple(dict.fromkeys((*left.diagnostics, *right.diagnostics)))
    if plan.how == "semi" or plan.how == "anti":
        rows = _matching_rows(left, right, (left_key, right_key), plan, binder)
        return evolve(rows, guards=tuple(dict.fromkeys(guards)), diagnostics=diagnostics)
    left, left_parts = _apart(left, left_key, plan, binder)
    right, right_parts = _apart(right, right_key, plan, binder)
    nulls_match = plan.nulls_equal or left_key.has_details
    condition = _condition(left_parts, right_parts, nulls_match=nulls_match)
    joined = evolve(
        left,
        node=Join(left.node, right.node, plan.how, condition),
        columns=_columns(left, right, plan.right_prefix),
        order=(*left.order, *right.order) if left.order else (),
        presorted=False,
        guards=tuple(dict.fromkeys(guards)),
        diagnostics=diagnostics,
    )
    of_right = position_after(left, right)
    if plan.how in ("inner", "left") or left.position is None or of_right is None:
        return joined
    return evolve(
        joined,
        position=call("coalesce", left.position, of_right),
        locate=locate_in_both(left, right),
        files=(),
        strides=left.strides + right.strides,
    )
