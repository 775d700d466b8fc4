"""`join()`: pairing the rows of two relations by their keys."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from attrs import evolve, frozen

from incql.ir import conversions, steps, types
from incql.ir.build import TRUE, all_of, any_of, call, negated, when
from incql.ir.diagnostics import Severity
from incql.ir.errors import PlanError
from incql.ir.expressions import Expr, Literal, SortKey
from incql.ir.names import folded
from incql.ir.printing import describe
from incql.ir.relations import Join, Project
from incql.plan.bind.bound import Bound
from incql.plan.bind.columns import collision, renamed
from incql.plan.bind.comparison import key_parts
from incql.plan.bind.converting import converted
from incql.plan.bind.expressions import Columns
from incql.plan.bind.ordering import numbered_by_key
from incql.plan.bind.places import locate_in_both, position_after
from incql.plan.bind.relations import BoundRelation, Guard, NewColumns, RelationBinder, bind_node
from incql.plan.bind.texts import respelled


@frozen
class _Key:
    """One side of a join's condition. Keys match where all their `parts` are the same."""

    field: Expr
    given: Bound
    parts: list[Expr]


def _normalized(key: Bound, plan: steps.KeyJoin, timezone: str) -> Bound:
    def changed(key: Bound, change: Callable[[Expr], Expr]) -> Bound:
        is_text = key.type == types.TEXT or key.written is not None
        return respelled(key, change, timezone) if is_text else key

    if plan.trim_strings:
        key = changed(key, conversions.trimmed)
    if plan.key_type != "auto":
        key = converted(key, plan.key_type, timezone)
    # Last, because the `T` and `Z` of a time must keep their case until it is converted.
    return key if plan.case_sensitive else changed(key, lambda text: call("lower", text))


def _keys(
    plan: steps.KeyJoin, left: BoundRelation, right: BoundRelation, binder: RelationBinder
) -> tuple[list[_Key], list[_Key]]:
    timezone, lefts, rights = binder.clock.timezone, [], []
    for left_field, right_field in plan.keys:
        a, b = binder.rows(left).bind(left_field), binder.rows(right).bind(right_field)
        try:
            parts = key_parts(
                _normalized(a, plan, timezone), _normalized(b, plan, timezone), timezone
            )
        except PlanError as error:
            pair = f"`{describe(left_field)}` with `{describe(right_field)}`"
            raise PlanError(f"join() cannot match {pair}: {error}", code=error.code) from None
        lefts.append(_Key(left_field, a, parts[0]))
        rights.append(_Key(right_field, b, parts[1]))
    return lefts, rights


def _has_key(keys: Sequence[_Key], plan: steps.KeyJoin) -> Expr:
    return TRUE if plan.nulls_equal else negated(any_of(*(key.given.missing() for key in keys)))


def _unique_guard(
    side: BoundRelation,
    name: str,
    keys: Sequence[_Key],
    plan: steps.KeyJoin,
    binder: RelationBinder,
) -> Guard:
    parts = (part for key in keys for part in key.parts)
    node, number = numbered_by_key(side.node, parts, side.order, binder)
    texts = [p for k in keys for p in (Literal(", "), call("coalesce", k.given.text(), "null"))]
    fields = ", ".join(f"`{describe(key.field)}`" for key in keys)
    return Guard(
        evolve(side, node=node),
        all_of(call("gt", number, 1), _has_key(keys, plan)),
        call("concat", *texts[1:]),
        Severity.Error,
        "join.repeated_key",
        f'join(validate="{plan.validate}") met keys that repeat in {fields} of the {name} side',
    )


def _apart(
    side: BoundRelation, keys: Sequence[_Key], plan: steps.KeyJoin, binder: RelationBinder
) -> tuple[BoundRelation, list[Expr]]:
    """The side with all that it computes in columns of its own, and those of its key.

    So a relation can be joined to itself, and even a constant is null beside an unmatched row.
    """
    new = NewColumns(binder)
    columns = Columns({name: c.mapped(new.add) for name, c in side.columns.by_name.items()})
    position = side.position and new.add(side.position)
    order = tuple(SortKey(new.add(key.value), key.descending) for key in side.order)
    parts = [new.add(when(_has_key(keys, plan), TRUE))]
    parts += [new.add(part) for key in keys for part in key.parts]
    node = Project(side.node, new.outputs)
    return evolve(side, node=node, columns=columns, position=position, order=order), parts


def _columns(left: BoundRelation, right: BoundRelation, prefix: str) -> Columns:
    columns = dict(left.columns.by_name)
    taken = set(map(folded, columns))
    for name, column in right.columns.by_name.items():
        new_name = prefix + name if folded(name) in taken else name
        if new_name in columns or (new_name != name and new_name in right.columns.by_name):
            raise collision("join", new_name, "; give another right_prefix=")
        columns[new_name] = renamed(column, new_name)
    return Columns(columns)


def _condition(
    lefts: Sequence[Expr], rights: Sequence[Expr], keys: Sequence[_Key], plan: steps.KeyJoin
) -> Expr:
    (left_has_key, right_has_key), *pairs = zip(lefts, rights, strict=True)
    if not plan.nulls_equal and len(pairs) == len(keys):
        return all_of(*(call("eq", a, b) for a, b in pairs))
    same = (call("same", a, b) for a, b in pairs)
    return all_of(TRUE if plan.nulls_equal else call("eq", left_has_key, right_has_key), *same)


@bind_node.register
def _join(plan: steps.KeyJoin, binder: RelationBinder) -> BoundRelation:
    left, right = binder.bind(plan.left), binder.bind(plan.right)
    left_keys, right_keys = _keys(plan, left, right, binder)
    guards = (*left.guards, *right.guards)
    if plan.validate.startswith("one"):
        guards += (_unique_guard(left, "left", left_keys, plan, binder),)
    if plan.validate.endswith("one"):
        guards += (_unique_guard(right, "right", right_keys, plan, binder),)
    left, left_parts = _apart(left, left_keys, plan, binder)
    right, right_parts = _apart(right, right_keys, plan, binder)
    condition = _condition(left_parts, right_parts, left_keys, plan)
    joined = evolve(
        left,
        node=Join(left.node, right.node, plan.how, condition),
        columns=_columns(left, right, plan.right_prefix),
        order=(*left.order, *right.order) if left.order else (),
        presorted=False,
        guards=tuple(dict.fromkeys(guards)),
        diagnostics=tuple(dict.fromkeys((*left.diagnostics, *right.diagnostics))),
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
