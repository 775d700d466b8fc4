"""A plan whose tables are on several engines, as one that the embedded engine can run.

Each largest part that lies on one other engine runs there, and its needed columns move.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

import attrs
from attrs import evolve, frozen

from incql.ir import types
from incql.ir.build import FALSE, TRUE, all_of, any_of, call, is_null, is_present, total, when
from incql.ir.expressions import (
    Call,
    Cast,
    Column,
    Expr,
    Literal,
    SortKey,
    calls,
    column_names,
    conjuncts,
    rewriter,
    walk,
)
from incql.ir.functions import Trait
from incql.ir.relations import (
    Aggregate,
    Append,
    Filter,
    Join,
    Limit,
    Project,
    Relation,
    Sort,
    Table,
    unchanged,
)
from incql.ir.types import Kind
from incql.plan.metrics import ONE_ROW
from incql.plan.pruning import prune
from incql.plan.questions import Answers

# Up to so many keys travel in a query, to spare the rows that have others.
_FEW_KEYS = 2_000
# Their values are the same as constants on every engine.
_LISTABLE = (Kind.INTEGER, Kind.TEXT, Kind.DATE, Kind.BOOLEAN)
_ROWS = Column("incql_rows_alike", types.INTEGER)


# Which engine has a table. None is the one that the session runs its checks on.
Site = str | None


@frozen(cache_hash=True)
class At(Relation):
    """A loaded table of another engine than the session's. No engine sees this node."""

    input: Relation
    site: str


def placed_at(node: Relation, site: Site) -> Relation:
    return node if site is None else At(node, site)


def unplaced(plan: Relation) -> Relation:
    return plan.input if isinstance(plan, At) else plan.with_inputs(unplaced)


def sites_of(plan: Relation) -> set[Site]:
    sites: set[Site] = set()
    pending = [plan]
    while pending:
        if isinstance(node := pending.pop(), At):
            sites.add(node.site)
        elif isinstance(node, Answers):
            pending.append(node.question.rows)
        elif isinstance(node, Table) and node != ONE_ROW:
            sites.add(None)
        else:
            pending += node.inputs
    return sites


class Mover(Protocol):
    def moved(self, plan: Relation) -> Relation:
        """The rows of a plan that lies on one engine, as a table of the embedded one."""

    def fetch(self, plan: Relation) -> Sequence[Sequence[Any]]: ...


def _expressions(node: Relation) -> Iterable[Expr]:
    """Those of the step itself."""
    pending: list[Any] = list(attrs.astuple(node, recurse=False))
    while pending:
        if isinstance(value := pending.pop(), Expr):
            yield value
        elif isinstance(value, tuple | SortKey):
            pending += value if isinstance(value, tuple) else [value.value]


def _columns_of(node: Relation) -> list[str] | None:
    """None for a step whose columns are not known here."""
    match node:
        case Project(_, outputs, False):
            return [name for name, _ in outputs]
        case Aggregate(_, keys, outputs):
            return [name for name, _ in (*keys, *outputs)]
        case Append(left):
            return _columns_of(left)
        case Project() | Filter() | Sort() | Limit() | Join():
            below = list(map(_columns_of, node.inputs))
            added = [name for name, _ in node.outputs] if isinstance(node, Project) else []
            return None if None in below else [*(n for each in below for n in each or ()), *added]
    return None


def _read_from(side: Relation, values: Iterable[Expr]) -> list[Column]:
    own = set(_columns_of(side) or ())
    read = (node for node in walk(*values) if isinstance(node, Column) and node.name in own)
    return sorted(dict.fromkeys(read), key=lambda column: column.name)


def _can_group(columns: Sequence[Column]) -> bool:
    """Whether equal values are alike in every way, as the two zeros of a float are not."""
    kinds = (*_LISTABLE, Kind.DECIMAL, Kind.TIMESTAMP, Kind.INSTANT)
    return bool(columns) and all(each.type and each.type.kind in kinds for each in columns)


def _grouped(side: Relation, columns: Sequence[Column]) -> Relation:
    return Aggregate(side, tuple((c.name, c) for c in columns), ((_ROWS.name, call("count")),))


def _among(column: Column, values: Iterable[Any]) -> Expr:
    """True at least where the column has one of the values."""
    listed = set(values)
    known = sorted(listed - {None})
    if not (column.type and column.type.kind in _LISTABLE) or any("\0" in str(v) for v in known):
        return TRUE
    is_listed = call("in", column, *(Literal(v, is_data=True) for v in known)) if known else FALSE
    return any_of(is_listed, is_null(column) if None in listed else FALSE)


class Federation:
    """What it has moved serves all the plans of a run."""

    def __init__(self, mover: Mover, embedded: Site) -> None:
        self._mover, self._embedded = mover, embedded
        self._moved: dict[Relation, Relation] = {}

    def localized(self, plan: Relation) -> Relation:
        return self._local(prune(plan), None)

    def _is_remote(self, plan: Relation) -> bool:
        sites = sites_of(plan)
        return len(sites) == 1 and self._embedded not in sites

    def _local(self, node: Relation, needed: set[str] | None) -> Relation:
        """`needed` has at least the columns that later steps read; None is all."""
        if sites_of(node) <= {self._embedded}:
            return node
        if self._is_remote(node) and (columns := _columns_of(node)) is not None:
            return self._move(node, [n for n in columns if needed is None or n in needed])
        node = self._counted_by_key(node) or self._of_offending_keys(node) or node
        lists = isinstance(node, Aggregate) or (isinstance(node, Project) and not node.keep)
        below = set() if lists else needed
        below = None if below is None else below | set(column_names(*_expressions(node)))
        if isinstance(node, Join):
            left = self._local(node.left, below)
            return evolve(node, left=left, right=self._local(self._matching(node, left), below))
        below = None if isinstance(node, Append) else below
        return node.with_inputs(lambda source: self._local(source, below))

    def _move(self, node: Relation, names: Sequence[str]) -> Relation:
        outputs = unchanged(names) or (("incql_row", TRUE),)
        # Both queries of a check may read the same groups, and one of them not their sizes.
        plan = node if isinstance(node, Aggregate) else prune(Project(node, outputs))
        if plan not in self._moved:
            self._moved[plan] = self._mover.moved(plan)
        return Project(self._moved[plan], unchanged(dict(outputs)))

    def _counted_by_key(self, node: Relation) -> Relation | None:
        """Counts over a lookup need each key once, with its number of rows."""
        match node:
            case Aggregate(Join(left, _, "left", on) as join, (), outputs) if self._is_remote(left):
                values = [value for _, value in outputs]
                columns = _read_from(left, [on, *values])
                aggregates = [each for each in walk(*values) if calls(each, Trait.AGGREGATE)]
                counts = all(isinstance(a, Call) and a.function == "count" for a in aggregates)
                if counts and _can_group(columns):
                    weighed = rewriter(_weighed)
                    sums = tuple((name, weighed(value)) for name, value in outputs)
                    return Aggregate(evolve(join, left=_grouped(left, columns)), (), sums)
        return None

    def _of_offending_keys(self, node: Relation) -> Relation | None:
        """The rows that a lookup leaves are found by their keys, if those are few."""
        match node:
            case Filter(Join(left, _, "left", on) as join, condition) if self._is_remote(left):
                columns = _read_from(left, [on, condition])
                if not _can_group(columns) or _ROWS.name in (_columns_of(left) or ()):
                    return None
                keys = Filter(evolve(join, left=_grouped(left, columns)), condition)
                names = {column.name for column in columns}
                if (found := self._few(self._local(keys, names), columns)) is not None:
                    kept = all_of(*map(_among, columns, found))
                    return Filter(evolve(join, left=Filter(left, kept)), condition)
        return None

    def _matching(self, join: Join, left: Relation) -> Relation:
        """The right side, less the rows that match none of a few keys on the left."""
        if join.how in ("left", "inner") and self._is_remote(join.right):
            ours = set(_columns_of(left) or ())
            for term in conjuncts(join.condition):
                match term:
                    case Call("eq" | "same", (Column() as a, Column() as b)) if a.name in ours:
                        is_alike = a.type and b.type and a.type.kind is b.type.kind
                        if is_alike and _can_group([a]) and (found := self._few(left, [a])):
                            return Filter(join.right, _among(b, found[0]))
        return join.right

    def _few(self, local: Relation, columns: Sequence[Column]) -> list[list[Any]] | None:
        """For each column its values in the distinct rows, unless there are many."""
        distinct = Aggregate(local, tuple((column.name, column) for column in columns), ())
        if not any(each.type and each.type.kind in _LISTABLE for each in columns):
            return None
        texts = (c if c.type and c.type.kind in _LISTABLE else Cast(c, types.TEXT) for c in columns)
        listed = Project(distinct, tuple((f"incql_key_{i}", t) for i, t in enumerate(texts)))
        rows = self._mover.fetch(Limit(listed, _FEW_KEYS + 1))
        if len(rows) > _FEW_KEYS:
            return None
        return [[row[index] for row in rows] for index in range(len(columns))]


def _weighed(node: Expr) -> Expr | None:
    if not isinstance(node, Call) or node.function != "count":
        return None
    rows = when(is_present(node.arguments[0]), _ROWS) if node.arguments else _ROWS
    return Cast(total(rows), types.INTEGER)
