"""Binding a user's plan to opened tables."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import singledispatch

from attrs import evolve, field, frozen

from incql.ir.build import (
    FALSE,
    NO_TEXT,
    NULL,
    all_of,
    any_of,
    call,
    case,
    count_where,
    is_null,
    is_present,
)
from incql.ir.diagnostics import ExecutionDiagnostic, Severity
from incql.ir.errors import IncqlError, SourceError
from incql.ir.expressions import Column, Expr, Literal, SortKey, column_names
from incql.ir.limits import MAX_COLUMNS
from incql.ir.printing import describe, print_expression, shortened
from incql.ir.relations import (
    Aggregate,
    Append,
    Filter,
    Limit,
    Outputs,
    Project,
    Relation,
    Scan,
    Sort,
)
from incql.ir.sources import Source
from incql.ir.tables import LoadedTable, Locator, TableColumn, locate_in
from incql.ir.types import INTEGER, TEXT, DataType, Field, Kind, Schema, widest
from incql.ir.windows import has_window, outer_windows
from incql.plan.bind.aggregates import AggregateBinder
from incql.plan.bind.bound import (
    Bound,
    Ratio,
    SourceColumn,
    Taint,
    Term,
    nan_taint,
    of_column,
    tainted,
)
from incql.plan.bind.elements import RowBinder
from incql.plan.bind.expressions import Columns
from incql.plan.bind.keys import Key, key_of
from incql.plan.bind.layers import Layers
from incql.plan.bind.order import sort_keys
from incql.plan.bind.precision import TOO_MANY_DIGITS
from incql.plan.bind.ties import TIE, NullIs, Ties, may_tie, tie_message
from incql.plan.bind.times import Clock
from incql.plan.bind.windows import OtherRows, WindowBinder

# Each source's table, or why it could not be loaded.
Tables = Mapping[Source, LoadedTable | IncqlError]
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
    # A cheaper look. Where that finds no row, neither would this.
    only_if: Guard | None = None


def exactness_guards(relation: BoundRelation, undecided: Expr, step: str) -> tuple[Guard, ...]:
    """What stops a step in whose rows lost digits could decide."""
    if undecided == FALSE:
        return ()
    message = f"in {step}, {TOO_MANY_DIGITS}"
    return (Guard(relation, undecided, NO_TEXT, Severity.Error, "number.too_many_digits", message),)


class KeptCell(Taint):
    """A cell that `on_error="keep"` left as it was, which makes its column one of text."""

    __slots__ = ()


def _stated_type(column: Bound) -> DataType:
    is_kept = column.written is not None and any(isinstance(t, KeptCell) for t in column.strays)
    return TEXT if is_kept else column.type


@frozen(eq=False)
class BoundRelation:
    """A bound plan with its users' columns, its order, and what must hold of it."""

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
    # What tells apart the rows that were made of one, and so share its key.
    copies: tuple[SortKey, ...] = ()

    @property
    def schema(self) -> Schema:
        columns = self.columns.by_name.items()
        return Schema(tuple(Field(name, _stated_type(column)) for name, column in columns))

    @property
    def settled_order(self) -> tuple[SortKey, ...]:
        """Rows with no order of their own go by their values, so that all queries agree."""
        if self.order:
            return self.order
        columns = self.columns.by_name
        by_value = tuple(
            SortKey(part)
            for name in self.key or columns
            if columns[name].type.kind not in (Kind.STRUCT, Kind.OTHER)
            for part in key_of(columns[name]).columns
            if not isinstance(part, Literal)
        )
        return (*by_value, *self.copies)

    def in_order(self) -> Relation:
        return self.node if self.presorted or not self.order else Sort(self.node, self.order)

    def with_columns_of(self, node: Relation) -> BoundRelation:
        """The same rows, from a node that adds to them. A join or a window gives any order."""
        return evolve(self, node=node, presorted=self.presorted and node is self.node)

    def prefix(self, rows: int) -> BoundRelation:
        return evolve(self, node=Limit(self.in_order(), rows))


class NewColumns:
    """Gives each distinct expression a column, for one Project or Aggregate."""

    def __init__(self, binder: RelationBinder) -> None:
        self._binder = binder
        self._columns: dict[Expr, Column] = {}

    def add(self, value: Expr, name: str | None = None, of: DataType | None = None) -> Column:
        if value not in self._columns:
            self._columns[value] = Column(name or self._binder.fresh_name(), of or value.type)
        return self._columns[value]

    def carry(self, value: Expr) -> Expr:
        """Like `add`, but a constant needs no column."""
        return value if isinstance(value, Literal) else self.add(value)

    def computed(self, value: Expr) -> Expr:
        """Like `carry`, for a Project that keeps its input, whose columns need none either."""
        return value if isinstance(value, Column) else self.carry(value)

    @property
    def outputs(self) -> Outputs:
        return tuple((column.name, value) for value, column in self._columns.items())

    def beside(self, node: Relation) -> Relation:
        return Project(node, self.outputs, keep=True) if self._columns else node


class StackedColumns:
    """Gives a column to each distinct pair of a left and a right expression, for one Append."""

    def __init__(self, binder: RelationBinder) -> None:
        self._binder = binder
        self._columns: dict[tuple[Expr, Expr], Column] = {}

    def add(self, left: Expr, right: Expr) -> Column:
        if (left, right) not in self._columns:
            self._columns[left, right] = Column(
                self._binder.fresh_name(), widest([left.type, right.type])
            )
        return self._columns[left, right]

    def of(self, left: Relation, right: Relation) -> Relation:
        return Append(
            Project(left, tuple((c.name, pair[0]) for pair, c in self._columns.items())),
            Project(right, tuple((c.name, pair[1]) for pair, c in self._columns.items())),
        )


class RelationBinder:
    """Binds plans to loaded tables. Equal plans bind to one relation, so their queries can fuse."""

    def __init__(self, tables: Tables, clock: Clock, prefix: str = _GENERATED) -> None:
        self.tables = tables
        self.clock = clock
        # Those of the step or check that is being bound.
        self.warnings: list[ExecutionDiagnostic] = []
        self._bound: dict[Relation, BoundRelation] = {}
        self._prefix, self.names_given = prefix, 0

    def bind(self, plan: Relation) -> BoundRelation:
        if plan not in self._bound:
            with self.warning_apart() as warnings:
                relation = bind_node(plan, self)
            diagnostics = tuple(dict.fromkeys((*relation.diagnostics, *warnings)))
            self._bound[plan] = evolve(relation, diagnostics=diagnostics) if warnings else relation
        return self._bound[plan]

    @contextmanager
    def warning_apart(self) -> Iterator[list[ExecutionDiagnostic]]:
        """Gives the warnings of what is bound inside the block."""
        outer, self.warnings = self.warnings, []
        try:
            yield self.warnings
        finally:
            self.warnings = outer

    @contextmanager
    def at(self, clock: Clock | None) -> Iterator[None]:
        """Bind at an earlier run's now(), so that tables read in runs of their own agree."""
        own, self.clock = self.clock, clock or self.clock
        try:
            yield
        finally:
            self.clock = own

    def fresh_name(self) -> str:
        self.names_given += 1
        return f"{self._prefix}{self.names_given}"

    def rows(self, relation: BoundRelation, *, blank_is_null: bool = False) -> RowBinder:
        return RowBinder(relation.columns, self.clock, self.warnings, blank_is_null=blank_is_null)

    def windows(self, relation: BoundRelation, others: OtherRows) -> WindowBinder:
        return WindowBinder(
            self.rows(relation),
            relation.order,
            relation.settled_order,
            others,
            Layers(self.fresh_name),
        )


def tie_guard(
    source: BoundRelation,
    rows: WindowBinder,
    roots: Sequence[Expr],
    read: Sequence[Bound],
    null_is: NullIs = None,
) -> Guard:
    """What stops the work where a tie in `order_by` could change a root. See `Ties`."""
    decides = Ties(rows, read).decide(roots, null_is)
    relation = source.with_columns_of(rows.layers.on(source.node, source.node))
    return Guard(relation, decides, NO_TEXT, Severity.Error, TIE, tie_message(roots))


def with_other_rows(
    source: BoundRelation,
    roots: Sequence[Expr],
    binder: RelationBinder,
    others: OtherRows | None = None,
    null_is: NullIs = None,
) -> tuple[BoundRelation, Layers]:
    """The relation, in which what the roots read of other rows binds like a column."""
    if not has_window(*roots):
        return source, Layers(binder.fresh_name)
    others = others or OtherRows()
    rows = binder.windows(source, others)
    computed = {node: rows.bind(node) for node in outer_windows(*roots)}
    is_tied = may_tie(rows)
    wider = source.with_columns_of(rows.layers.on(source.node, source.node))
    guards = source.guards + exactness_guards(wider, any_of(*rows.undecided), "a window")
    if rows.open_orders:
        read = list(source.columns.by_name.values())
        exact = tie_guard(source, binder.windows(source, others), roots, read, null_is)
        guards += (evolve(exact, only_if=evolve(exact, relation=wider, trips=is_tied)),)
    known = source.columns
    columns = Columns(known.by_name, known.hidden, {**known.computed, **computed})
    return evolve(wider, columns=columns, guards=guards), rows.layers


@singledispatch
def bind_node(plan: Relation, binder: RelationBinder) -> BoundRelation:
    """Each kind of node in a user's plan registers its rule here."""
    raise TypeError(f"{type(plan).__name__} is no node of a user's plan")


def named_column(bound: Bound, name: str) -> Bound:
    """A value as the column of a relation, whose own NaN now has an address."""
    is_new_float = bound.is_float and bound.column is None
    nans = (*bound.nans, nan_taint(bound.value, name)) if is_new_float else bound.nans
    return evolve(bound, column=name, nans=nans)


def _scanned(column: TableColumn, new: NewColumns, name: str | None = None) -> TableColumn:
    """The column with each of its expressions as a new one."""
    meaning = column.meaning
    return evolve(
        column,
        value=new.add(column.value, name, column.type),
        written=column.written and new.add(column.written, of=TEXT),
        exact=column.exact and (new.add(column.exact[0], of=column.exact[1]), column.exact[1]),
        meaning=meaning and evolve(meaning, column=_scanned(meaning.column, new)),
        is_error=column.is_error and new.add(column.is_error),
    )


@bind_node.register
def _scan(plan: Scan, binder: RelationBinder) -> BoundRelation:
    table = binder.tables[plan.source]
    if isinstance(table, IncqlError):
        raise table.with_traceback(None)
    if len(table.columns) > MAX_COLUMNS:
        raise SourceError(
            f"{plan.source.label} has {len(table.columns):,} columns, "
            f"and the limit is {MAX_COLUMNS:,}",
            code="limit.columns",
            status=403,
        )
    new, taken = NewColumns(binder), set[str]()
    columns: dict[str, Bound] = {}
    hidden: dict[str, Bound] = {}
    for place, column in enumerate(table.columns):
        lowered = column.name.lower()
        keeps_name = _PORTABLE_NAME.fullmatch(column.name) and not lowered.startswith(_GENERATED)
        name = column.name if keeps_name and lowered not in taken else None
        taken.add(lowered)
        bound = of_column(_scanned(column, new, name))
        original = column.original and evolve(column.original, cell=new.add(column.original.cell))
        origin = SourceColumn(bound.value, column.name, place, table.schemas, original)
        bound = evolve(bound, scanned=origin)
        (hidden if column.is_hidden else columns)[column.name] = bound
    position = table.position and new.add(table.position, of=INTEGER)
    return BoundRelation(
        Project(table.node, new.outputs),
        Columns(columns, hidden),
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
    given = binder.bind(plan.input)
    source, _ = with_other_rows(given, [plan.condition], binder, null_is=False)
    condition = binder.rows(source).condition(plan.condition)
    dropped = all_of(is_null(condition.value), tainted(condition.strays))
    guards = (*source.guards, *exactness_guards(source, condition.undecided, "filter()"))
    if dropped != FALSE:
        message = (
            f"filter({shortened(print_expression(plan.condition))}) drops the rows that it "
            "cannot judge, because a cell does not convert"
        )
        cell = case(*((taint.when, taint.cell) for taint in condition.strays))
        guards += (Guard(source, dropped, cell, Severity.Warning, "filter.stray_cells", message),)
    node = Filter(source.node, condition.value)
    return evolve(source, node=node, columns=given.columns, guards=guards)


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
    columns = Columns({**source.columns.by_name, **changed.columns.by_name}, source.columns.hidden)
    return evolve(changed, columns=columns, key=source.key)


def _output_name(name: str, value: Expr, source: BoundRelation) -> str:
    """A column that is passed on keeps its own spelling, however it was asked for."""
    is_passed_on = isinstance(value, Column) and name == describe(value)
    return (source.columns.names.find(name) or name) if is_passed_on else name


@bind_node.register
def _project(plan: Project, binder: RelationBinder) -> BoundRelation:
    source, _ = with_other_rows(binder.bind(plan.input), [v for _, v in plan.outputs], binder)
    rows = binder.rows(source)
    values = {_output_name(n, v, source): rows.column(v) for n, v in plan.outputs}
    if not plan.keep:
        return with_columns(source, values.items(), binder)
    placed = {source.columns.names.find(name) or name: value for name, value in values.items()}
    return setting_columns(source, placed, binder)


@frozen(eq=False)
class Grouping:
    """Rows ready to be grouped by `parts`, which hold the columns of their `key`."""

    node: Relation
    parts: Outputs
    key: Key
    # The part that holds each of the key's columns.
    columns: list[Column]
    # What a group's expressions may read of its fields.
    keys: Mapping[Expr, Bound]

    @property
    def order(self) -> tuple[SortKey, ...]:
        ordered = (each for each in self.keys.values() if each.type.levels[1:])
        ranked = (key for each in ordered for key in sort_keys(each))
        ranks = {column_names(key.value)[0]: key for key in ranked}
        return tuple(ranks.get(name) or SortKey(part) for name, part in self.parts)


def grouping(node: Relation, fields: Mapping[Expr, Bound], binder: RelationBinder) -> Grouping:
    new, key = NewColumns(binder), key_of(*fields.values())

    def column(value: Expr) -> Column:
        return value if isinstance(value, Column) else new.add(value)

    columns = list(map(column, key.columns))
    keys = {
        source: _group_key(field, *map(column, part.columns))
        for (source, field), part in zip(fields.items(), key.parts, strict=True)
    }
    parts = {each.name: each for each in columns}
    return Grouping(new.beside(node), tuple(parts.items()), key, columns, keys)


def _in_group(value: Bound) -> Bound:
    """A value that is the same in all rows of a group."""
    unknown = is_null(call("min", value.value))
    strays = tuple(
        evolve(
            t, when=all_of(unknown, call("gt", count_where(t.when), 0)), cell=call("min", t.cell)
        )
        for t in value.strays
    )
    return Bound(
        call("min", value.value), value.type, (), strays, column=value.column, doubt=value.doubt
    )


def _group_key(field: Bound, value: Expr, detail: Expr = NULL) -> Bound:
    """What is no column of the key is the same number in the whole group, so any row's serves."""
    if field.doubt is not None and field.written is not None:
        return Bound(value, TEXT, column=field.column)
    is_stray = all_of(is_null(value), is_present(detail))
    strays = tuple(Taint(is_stray, field.column, detail, t.wanted) for t in field.faults()[:1])
    meant = field.meaning
    term, is_rounded = field.exact_term, call("gt", count_where(field.rounded), 0)
    return Bound(
        value,
        field.type,
        strays=strays,
        written=field.written and call("min", field.written),
        exact=None if term is None else Ratio(Term(call("min", term.value), term.type)),
        column=field.column,
        rounded=FALSE if field.rounded == FALSE else is_rounded,
        digits=field.digits and call("min", field.digits),
        meant=meant and evolve(meant, cell=value, value=_in_group(meant.value)),
    )


@bind_node.register
def _aggregate(plan: Aggregate, binder: RelationBinder) -> BoundRelation:
    keys = tuple(value for _, value in plan.keys)
    source, _ = with_other_rows(binder.bind(plan.input), keys, binder)
    read = [value for _, value in plan.outputs]
    source, _ = with_other_rows(source, read, binder, OtherRows(groups=keys))
    rows = binder.rows(source)
    groups = grouping(source.node, {value: rows.bind(value) for _, value in plan.keys}, binder)
    aggregates = AggregateBinder(rows, keys=groups.keys, propagate=True)
    new = NewColumns(binder)
    columns = {}
    for name, value in (*plan.keys, *plan.outputs):
        name = _output_name(name, value, source)
        columns[name] = named_column(aggregates.bind(value).mapped(new.carry), name)
    undecided = any_of(groups.key.undecided, *aggregates.undecided_keys)
    return BoundRelation(
        Aggregate(groups.node, groups.parts, new.outputs),
        Columns(columns),
        order=groups.order,
        presorted=False,
        key=tuple(columns)[: len(plan.keys)],
        guards=(*source.guards, *exactness_guards(source, undecided, "group_by()")),
        diagnostics=source.diagnostics,
    )
