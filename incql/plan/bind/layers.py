"""The columns that give each row what it reads of other rows.

A value in an order is a window function. An aggregate of a group is joined to the group's rows,
which needs no sort, and serves the aggregates that some engines have no window function for.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from attrs import field, frozen

from incql.ir.build import TRUE, all_of, call
from incql.ir.expressions import (
    Call,
    Column,
    Expr,
    Frame,
    Literal,
    SortKey,
    Window,
    column_names,
    rewriter,
)
from incql.ir.relations import Aggregate, Join, Project, Relation, filtered


@frozen
class Groups:
    """The rows for which `inside` is true, by their keys."""

    keys: tuple[Expr, ...]
    inside: Expr = TRUE


@frozen
class Sorting:
    """Rows that are sorted once, for all the windows that name them so."""

    partition: tuple[Expr, ...]
    order: tuple[SortKey, ...]
    # What puts tied rows in the same order in every query.
    ties: tuple[SortKey, ...] = field(default=(), eq=False)

    def window(self, function: Call, frame: Frame | None, *, is_settled: bool) -> Window:
        settles = is_settled and frame is not Frame.THROUGH_PEERS
        order = dict.fromkeys((*self.order, *(self.ties if settles else ())))
        return Window(function, self.partition, tuple(order), frame)


@frozen
class _Windowed:
    function: Call
    frame: Frame | None


@frozen(cache_hash=True)
class GroupValues(Aggregate):
    """What is joined to each row of a group, by keys that match where they are the same."""


class Layers:
    """The window and group columns that a relation gains, in layers.

    Each column is in the layer after those of the columns that it reads.
    """

    def __init__(self, fresh_name: Callable[[], str]) -> None:
        self._fresh_name = fresh_name
        self._columns: dict[tuple[Sorting | Groups, _Windowed | Expr], Column] = {}
        self._outputs: list[tuple[int, Sorting | Groups, _Windowed | Expr, str]] = []
        self._depths: dict[str, int] = {}

    @property
    def passes(self) -> set[Sorting | Groups]:
        """The sorts and groupings that it costs."""
        return {rows for _, rows, _, _ in self._outputs}

    def windowed(self, function: Call, rows: Sorting, frame: Frame | None = None) -> Column:
        read = (function, *rows.partition, *(key.value for key in rows.order))
        return self._add(rows, _Windowed(function, frame), function, read)

    def of_group(self, aggregates: Expr, rows: Groups) -> Expr:
        if isinstance(aggregates, Literal):
            return aggregates
        return self._add(rows, aggregates, aggregates, (aggregates, rows.inside, *rows.keys))

    def per_group(self, value: Expr) -> Expr:
        """The value, with each part that reads just one group's aggregates computed once for it."""
        sources = {
            name: (rows, what)
            for _, rows, what, name in self._outputs
            if isinstance(rows, Groups) and isinstance(what, Expr)
        }
        spelled = rewriter(lambda node: sources[node.name][1] if isinstance(node, Column) else None)

        def once(node: Expr) -> Expr | None:
            names = column_names(node)
            if not node.operands or not names or not all(name in sources for name in names):
                return None
            groups, *others = {sources[name][0] for name in names}
            return None if others else self.of_group(spelled(node), groups)

        return rewriter(once)(value)

    def _add(
        self, rows: Sorting | Groups, what: _Windowed | Expr, value: Expr, read: Iterable[Expr]
    ) -> Column:
        if (rows, what) not in self._columns:
            column = self._columns[rows, what] = Column(self._fresh_name(), value.type)
            depth = 1 + max((self._depths.get(name, 0) for name in column_names(*read)), default=0)
            self._depths[column.name] = depth
            self._outputs.append((depth, rows, what, column.name))
        return self._columns[rows, what]

    def along_with(self, others: Iterable[Layers]) -> Layers:
        """The columns of them all, with each sort and grouping made once."""
        together = Layers(self._fresh_name)
        together._outputs = [each for layers in (self, *others) for each in layers._outputs]
        return together

    def on(self, node: Relation, rows: Relation, *, is_settled: bool = True) -> Relation:
        """`node` with the columns. `rows` has the same rows, and may be cheaper to read again.

        Unless it `is_settled`, tied rows come in any order, which makes the sort cheaper.
        """
        for depth in sorted({depth for depth, *_ in self._outputs}):
            windows = []
            by_groups: defaultdict[Groups, list[tuple[str, Expr]]] = defaultdict(list)
            for _, over, what, name in (each for each in self._outputs if each[0] == depth):
                if isinstance(over, Sorting) and isinstance(what, _Windowed):
                    window = over.window(what.function, what.frame, is_settled=is_settled)
                    windows.append((name, window))
                elif isinstance(over, Groups) and isinstance(what, Expr):
                    by_groups[over].append((name, what))
            sides, source = [node, rows], rows
            if windows:
                sides = [Project(side, tuple(windows), keep=True) for side in sides]
            for groups, outputs in by_groups.items():
                sides = self._joined(sides, source, groups, outputs)
            node, rows = sides
        return node

    def _joined(
        self, sides: list[Relation], rows: Relation, groups: Groups, outputs: list[tuple[str, Expr]]
    ) -> list[Relation]:
        parts = [key for key in groups.keys if not isinstance(key, Literal)]
        keys = [Column(self._fresh_name(), part.type) for part in parts]
        own = [p if isinstance(p, Column) else Column(self._fresh_name(), p.type) for p in parts]
        computed = tuple((c.name, p) for c, p in zip(own, parts, strict=True) if c is not p)
        named = tuple((key.name, part) for key, part in zip(keys, parts, strict=True))
        # The count keeps it an aggregate, whatever is left of the outputs.
        table = GroupValues(
            filtered(rows, groups.inside), named, ((self._fresh_name(), call("count")), *outputs)
        )
        match = all_of(*(call("same", a, b) for a, b in zip(own, keys, strict=True)))
        return [
            Join(Project(side, computed, keep=True) if computed else side, table, "left", match)
            for side in sides
        ]
