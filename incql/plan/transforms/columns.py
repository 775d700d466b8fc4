"""Steps that name, remove and fill columns."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from attrs import evolve

from incql.ir import literals, steps, types
from incql.ir.build import FALSE, any_of, is_true, when
from incql.ir.errors import PlanError, in_context
from incql.plan.bind.bound import Bound, Taint, constant
from incql.plan.bind.coercion import as_written, text_of
from incql.plan.bind.expressions import Columns
from incql.plan.bind.relations import BoundRelation, RelationBinder, bind_node, setting_columns
from incql.plan.bind.scalars import bind_function
from incql.plan.bind.times import Clock


def collision(step: str, name: str, hint: str = "") -> PlanError:
    return PlanError(
        f"{step}() would make two columns named `{name}`", hint=hint, code="column.collision"
    )


def refuse_taken(
    source: BoundRelation, outputs: Iterable[str], replaceable: Collection[str | None], step: str
) -> None:
    for name in outputs:
        if name in source.columns.by_name and name not in replaceable:
            raise collision(step, name, "drop() the old one first")


def without_columns(source: BoundRelation, names: Collection[str]) -> BoundRelation:
    kept = {name: value for name, value in source.columns.by_name.items() if name not in names}
    if not kept:
        raise PlanError("drop() would leave no column")
    key = source.key if all(name in kept for name in source.key) else ()
    return evolve(source, columns=Columns(kept), key=key)


def renamed(column: Bound, name: str) -> Bound:
    """The column under another name, which the addresses of its own cells then show."""

    def moved(taints: tuple[Taint, ...]) -> tuple[Taint, ...]:
        return tuple(evolve(t, column=name) if t.column == column.column else t for t in taints)

    return evolve(column, column=name, nans=moved(column.nans), strays=moved(column.strays))


@bind_node.register
def _drop(plan: steps.Drop, binder: RelationBinder) -> BoundRelation:
    source = binder.bind(plan.input)
    return without_columns(source, {source.columns.names.require(f.name) for f in plan.fields})


@bind_node.register
def _rename(plan: steps.Rename, binder: RelationBinder) -> BoundRelation:
    source = binder.bind(plan.input)
    new_names: dict[str, str] = {}
    for field, new_name in plan.names:
        name = source.columns.names.require(field.name)
        if new_names.setdefault(name, new_name) != new_name:
            raise PlanError(f"rename() gives `{name}` two names")
    columns: dict[str, Bound] = {}
    for name, column in source.columns.by_name.items():
        new_name = new_names.get(name, name)
        if new_name in columns:
            raise collision("rename", new_name)
        columns[new_name] = renamed(column, new_name)
    key = tuple(new_names.get(name, name) for name in source.key)
    return evolve(source, columns=Columns(columns), key=key)


def _filled(column: Bound, default: Bound, cells: str, clock: Clock) -> Bound:
    if isinstance(default.constant, str) and column.type.kind is not types.Kind.NULL:
        typed = literals.parse_as(default.constant, column.type)
        if typed is not None:
            default = constant(typed)
        elif column.written is not None:
            column = as_written(column)
    if column.doubt is not None and column.written is not None:
        column = as_written(column)
    if column.type == types.TEXT:
        default = text_of(default)
    blank = is_true(bind_function("is_blank", [column], clock).value)
    applies = any_of(
        FALSE if cells == "empty" else column.missing(), FALSE if cells == "null" else blank
    )
    choice = [Bound(applies, types.BOOLEAN), default, column]
    filled = bind_function("if_else", choice, clock)
    if column.written is None or filled.type == types.TEXT:
        return filled
    return evolve(filled, written=when(applies, default.text(), column.written))


@bind_node.register
def _defaults(plan: steps.Defaults, binder: RelationBinder) -> BoundRelation:
    source = binder.bind(plan.input)
    default = binder.rows(source).bind(plan.value)
    values = {}
    for field in plan.fields:
        name = source.columns.names.require(field.name)
        try:
            values[name] = _filled(source.columns.by_name[name], default, plan.when, binder.clock)
        except PlanError as error:
            raise in_context(error, f"the value of defaults() does not fit `{name}`: ") from None
    return setting_columns(source, values, binder)
