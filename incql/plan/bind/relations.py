"""Binding a user's plan to opened tables."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import singledispatch

from attrs import evolve, field, frozen

from incql.ir.build import FALSE, all_of, call, case, is_null, is_present
from incql.ir.diagnostics import ExecutionDiagnostic, Severity
from incql.ir.errors import SourceError
from incql.ir.expressions import Column, Expr, Literal, SortKey
from incql.ir.limits import MAX_COLUMNS
from incql.ir.printing import describe, print_expression, shortened
from incql.ir.relations import Aggregate, Filter, Limit, Outputs, Project, Relation, Scan, Sort
from incql.ir.sources import Source
from incql.ir.tables import Locator, OpenTable, locate_in
from incql.ir.types import TEXT, DataType, Field, Schema
from incql.plan.bind.aggregates import AggregateBinder
from incql.plan.bind.bound import Bound, Taint, nan_taint, of_column, tainted
from incql.plan.bind.expressions import Columns, ExpressionBinder
from incql.plan.bind.scalars import Clock

_GENERATED = "incql_"
# Names that every engine keeps whole and apart, given that they differ in more than case.
_PORTABLE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_ ]{0,59}")


@frozen(eq=False)
class Guard:
    """Rows that a step could not handle, which a run looks for before it trusts the step.

    The first row where `trips` is true gives a warning, or with severity Error ends the work.
    `cell` is the text to show of it.
    """

    relation: BoundRelation
    trips: Expr
    cell: Expr
    severity: Severity
    code: str
    message: str


class KeptCell(Taint):
    """A cell that `on_error="keep"` left as it was, which makes its column one of text."""

    __slots__ = ()


def _stated_type(column: Bound) -> DataType:
    is_kept = column.written is not None and any(isinstance(t, KeptCell) for t in column.strays)
    return TEXT if is_kept else column.type


@frozen(eq=False)
class BoundRelation:
    node: Relation
    columns: Columns
    # None where rows do not come whole from a source that has an order.
    position: Expr | None = None
    locate: Locator = field(factory=locate_in)
    files: tuple[str, ...] = ()
    order: tuple[SortKey, ...] = ()
    # Whether the engine gives the rows in `order` without being asked.
    presorted: bool = True
    key: tuple[str, ...] = ()
    guards: tuple[Guard, ...] = ()
    diagnostics: tuple[ExecutionDiagnostic, ...] = ()
    # Every position is below this many times FILE_STRIDE.
    strides: int = 1

    @property
    def schema(self) -> Schema:
        columns = self.columns.by_name.items()
        return Schema(tuple(Field(name, _stated_type(column)) for name, column in columns))

    def in_order(self) -> Relation:
        return self.node if self.presorted or not self.order else Sort(self.node, self.order)

    def prefix(self, rows: int) -> BoundRelation:
        return evolve(self, node=Limit(self.in_order(), rows))


class NewColumns:
    """Gives each distinct expression a column, for one Project or Aggregate."""

    def __init__(self, binder: RelationBinder) -> None:
        self._binder = binder
        self._names: dict[Expr, str] = {}

    def add(self, value: Expr, name: str | None = None) -> Expr:
        if value not in self._names:
            self._names[value] = name or self._binder.fresh_name()
        return Column(self._names[value])

    def carry(self, value: Expr) -> Expr:
        """Like `add`, but a constant needs no column."""
        return value if isinstance(value, Literal) else self.add(value)

    def computed(self, value: Expr) -> Expr:
        """Like `carry`, for a Project that keeps its input, whose columns need none either."""
        return value if isinstance(value, Column) else self.carry(value)

    @property
    def outputs(self) -> Outputs:
        return tuple((name, value) for value, name in self._names.items())

    def beside(self, node: Relation) -> Relation:
        return Project(node, self.outputs, keep=True) if self._names else node


class RelationBinder:
    """Binds plans for one run. Equal plans bind to one relation, so their queries can fuse."""

    def __init__(self, open_source: Callable[[Source], OpenTable], clock: Clock) -> None:
        self.open_source = open_source
        self.clock = clock
        self._bound: dict[Relation, BoundRelation] = {}
        self._names = 0

    def bind(self, plan: Relation) -> BoundRelation:
        if plan not in self._bound:
            self._bound[plan] = bind_node(plan, self)
        return self._bound[plan]

    @contextmanager
    def at(self, clock: Clock | None) -> Iterator[None]:
        """Bind at an earlier run's now(), so that tables read in runs of their own agree."""
        own, self.clock = self.clock, clock or self.clock
        try:
            yield
        finally:
            self.clock = own

    def fresh_name(self) -> str:
        self._names += 1
        return f"{_GENERATED}{self._names}"

    def rows(self, relation: BoundRelation, *, blank_is_null: bool = False) -> ExpressionBinder:
        return ExpressionBinder(relation.columns, self.clock, blank_is_null=blank_is_null)


@singledispatch
def bind_node(plan: Relation, binder: RelationBinder) -> BoundRelation:
    """Each kind of node in a user's plan registers its rule here."""
    raise TypeError(f"{type(plan).__name__} is no node of a user's plan")


def named_column(bound: Bound, name: str) -> Bound:
    """A value as the column of a relation, whose own NaN now has an address."""
    is_new_float = bound.is_float and bound.column is None
    nans = (*bound.nans, nan_taint(bound.value, name)) if is_new_float else bound.nans
    return evolve(bound, column=name, nans=nans)


@bind_node.register
def _scan(plan: Scan, binder: RelationBinder) -> BoundRelation:
    table = binder.open_source(plan.source)
    if len(table.columns) > MAX_COLUMNS:
        raise SourceError(
            f"{plan.source.label} has {len(table.columns):,} columns, "
            f"and the limit is {MAX_COLUMNS:,}",
            code="limit.columns",
            status=403,
        )
    new, taken, columns = NewColumns(binder), set[str](), {}
    for column in table.columns:
        lowered = column.name.lower()
        keeps_name = _PORTABLE_NAME.fullmatch(column.name) and not lowered.startswith(_GENERATED)
        name = column.name if keeps_name and lowered not in taken else None
        taken.add(lowered)
        scanned = evolve(
            column,
            value=new.add(column.value, name),
            written=column.written and new.add(column.written),
            exact=column.exact and (new.add(column.exact[0]), column.exact[1]),
        )
        columns[column.name] = of_column(scanned)
    position = table.position and new.add(table.position)
    return BoundRelation(
        Project(table.node, new.outputs),
        Columns(columns),
        position=position,
        locate=table.locate,
        files=table.files,
        order=() if position is None else (SortKey(position),),
        key=table.key,
        diagnostics=table.diagnostics,
        strides=len(table.files) or 1,
    )


@bind_node.register
def _filter(plan: Filter, binder: RelationBinder) -> BoundRelation:
    source = binder.bind(plan.input)
    condition = binder.rows(source).condition(plan.condition)
    dropped = all_of(is_null(condition.value), tainted(condition.strays))
    guards = source.guards
    if dropped != FALSE:
        message = (
            f"filter({shortened(print_expression(plan.condition))}) drops the rows that it "
            "cannot judge, because a cell does not convert"
        )
        cell = case(*((taint.when, taint.cell) for taint in condition.strays))
        guards += (Guard(source, dropped, cell, Severity.Warning, "filter.stray_cells", message),)
    return evolve(source, node=Filter(source.node, condition.value), guards=guards)


def with_columns(
    source: BoundRelation, values: Iterable[tuple[str, Bound]], binder: RelationBinder
) -> BoundRelation:
    """The same rows with just these columns. The engine keeps the others, for addresses."""
    new = NewColumns(binder)
    columns = {name: named_column(value.mapped(new.computed), name) for name, value in values}
    key = source.key if all(name in columns for name in source.key) else ()
    return evolve(source, node=new.beside(source.node), columns=Columns(columns), key=key)


def setting_columns(
    source: BoundRelation, values: Mapping[str, Bound], binder: RelationBinder
) -> BoundRelation:
    """The same rows with these columns, each in the place of the one of its name or at the end."""
    changed = with_columns(source, values.items(), binder)
    columns = Columns({**source.columns.by_name, **changed.columns.by_name})
    return evolve(changed, columns=columns, key=source.key)


def _output_name(name: str, value: Expr, source: BoundRelation) -> str:
    """A column that is passed on keeps its own spelling, however it was asked for."""
    is_passed_on = isinstance(value, Column) and name == describe(value)
    return (source.columns.names.find(name) or name) if is_passed_on else name


@bind_node.register
def _project(plan: Project, binder: RelationBinder) -> BoundRelation:
    source = binder.bind(plan.input)
    rows = binder.rows(source)
    values = {_output_name(n, v, source): rows.bind(v) for n, v in plan.outputs}
    if not plan.keep:
        return with_columns(source, values.items(), binder)
    placed = {source.columns.names.find(name) or name: value for name, value in values.items()}
    return setting_columns(source, placed, binder)


@frozen(eq=False)
class Grouping:
    """Rows ready to be grouped: `keys` are what a group's expressions may read of them."""

    node: Relation
    parts: Outputs
    keys: Mapping[Expr, Bound]
    identities: Mapping[Expr, list[Expr]]


def grouping(node: Relation, keys: Mapping[Expr, Bound], binder: RelationBinder) -> Grouping:
    """Group by each key's identity. A key's other expressions hold for its whole group."""
    new = NewColumns(binder)
    identities = {
        source: [part if isinstance(part, Column) else new.add(part) for part in key.identity()]
        for source, key in keys.items()
    }
    parts = {
        p.name: p for identity in identities.values() for p in identity if isinstance(p, Column)
    }
    grouped = {source: _group_key(key, identities[source]) for source, key in keys.items()}
    return Grouping(new.beside(node), tuple(parts.items()), grouped, identities)


def _group_key(key: Bound, identity: list[Expr]) -> Bound:
    if key.doubt is not None and key.written is not None:
        return Bound(identity[0], TEXT, column=key.column)
    strays: tuple[Taint, ...] = ()
    if len(identity) > 1:
        strays = (Taint(is_present(identity[1]), key.column, identity[1], key.faults()[0].wanted),)
    written = key.written and call("min", key.written)
    return Bound(identity[0], key.type, strays=strays, written=written, column=key.column)


@bind_node.register
def _aggregate(plan: Aggregate, binder: RelationBinder) -> BoundRelation:
    source = binder.bind(plan.input)
    rows = binder.rows(source)
    groups = grouping(source.node, {value: rows.bind(value) for _, value in plan.keys}, binder)
    aggregates = AggregateBinder(rows, keys=groups.keys, propagate=True)
    new = NewColumns(binder)
    columns = {}
    for name, value in (*plan.keys, *plan.outputs):
        name = _output_name(name, value, source)
        columns[name] = named_column(aggregates.bind(value).mapped(new.carry), name)
    return BoundRelation(
        Aggregate(groups.node, groups.parts, new.outputs),
        Columns(columns),
        order=tuple(SortKey(part) for _, part in groups.parts),
        presorted=False,
        key=tuple(columns)[: len(plan.keys)],
        guards=source.guards,
        diagnostics=source.diagnostics,
    )
