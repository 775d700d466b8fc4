"""The plan that compares features with a target, for the report and for `no_leakage`.

Each pass over the rows needs what the one before found: the extremes, then the line through
them, then the residuals, then the worst row. All features share each pass.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

from incql.ir import types
from incql.ir.build import NULL, TRUE, call
from incql.ir.expressions import Cast, Expr, Literal
from incql.ir.relations import Aggregate, Join, Project, Relation, numbered
from incql.plan.bind.bound import Bound
from incql.plan.bind.relations import BoundRelation, NewColumns, RelationBinder
from incql.plan.leakage.pair import Named, Pair

_Step = Callable[[Pair], Named]

# No select list of the plan has more entries than this for one feature.
COLUMNS_PER_FEATURE = 40
# What a judgement reads. The line and the rows that fit it are there only for numbers.
_RESULTS = (
    *("rows", "compared", "equal", "target_varies", "feature_varies", "pearson", "worst"),
    *("slope", "intercept", "fits", "residual", "rises_clearly", "exact_fits"),
    *("tidy_slope", "tidy_intercept", "tidy_fits", "tidy_residual"),
)


class _Scan(ABC):
    """The passes. A subclass says how each learns what the earlier ones found."""

    def __init__(
        self,
        node: Relation,
        target: Bound,
        features: Sequence[Bound],
        binder: RelationBinder,
        position: Expr | None = None,
    ) -> None:
        self._binder = binder
        cells = NewColumns(binder)
        self._pairs = [Pair(each, target, binder.clock.timezone, cells.add) for each in features]
        place = position and cells.add(position)
        new = NewColumns(binder)
        for pair in self._pairs:
            pair.row = {name: new.add(value) for name, value in pair.row.items()}
        self._place = place and new.add(place)
        self._rows = Project(Project(node, cells.outputs), new.outputs)

    def _run(self) -> None:
        place = self._place
        self._pass(self._pairs, Pair.extremes, Pair.variation)
        if pairs := [pair for pair in self._pairs if pair.is_numeric and self._may_fit(pair)]:
            self._pass(pairs, Pair.anchors, Pair.slope, Pair.line, Pair.tidy_line)
            self._pass(pairs, Pair.residuals)
            if place is not None:
                self._pass(pairs, lambda pair: pair.worst(place))

    def _may_fit(self, pair: Pair) -> bool:
        return True

    @abstractmethod
    def _pass(self, pairs: Sequence[Pair], aggregates: _Step, *derived: _Step) -> None:
        """Aggregate the rows, then compute each of `derived` from that one row."""

    def _derived(self, node: Relation, pairs: Sequence[Pair], steps: Sequence[_Step]) -> Relation:
        for step in steps:
            new = NewColumns(self._binder)
            for pair in pairs:
                pair.known |= {name: new.add(value) for name, value in step(pair).items()}
            node = new.beside(node)
        return node


class JoinedScan(_Scan):
    """One query, for a check: each pass is joined to the one row of the last.

    `node` has one row, and `results` are each feature's aggregates of it.
    """

    def __init__(
        self, node: Relation, target: Bound, features: Sequence[Bound], binder: RelationBinder
    ) -> None:
        super().__init__(node, target, features, binder)
        self._run()
        self.results: list[Named] = [
            {name: call("min", pair.known[name]) for name in _RESULTS if name in pair.known}
            | {"is_numeric": Literal(pair.is_numeric)}
            for pair in self._pairs
        ]

    def _pass(self, pairs: Sequence[Pair], aggregates: _Step, *derived: _Step) -> None:
        is_first = not self._pairs[0].known
        source = self._rows if is_first else Join(self._rows, self.node, "inner", TRUE)
        found, new = {pair: aggregates(pair) for pair in pairs}, NewColumns(self._binder)
        for pair in self._pairs:
            kept = {name: call("min", value) for name, value in pair.known.items()}
            pair.known = {name: new.add(v) for name, v in (kept | found.get(pair, {})).items()}
        self.node: Relation = self._derived(Aggregate(source, (), new.outputs), pairs, derived)


class SteppedScan(_Scan):
    """A query for each pass, with what is known as constants: far cheaper to plan when wide.

    `found` has each feature's results. Where rows have a position, so has the worst of them.
    """

    def __init__(
        self,
        relation: BoundRelation,
        target: Bound,
        features: Sequence[Bound],
        binder: RelationBinder,
        fetch_row: Callable[[Relation], Sequence[Any]],
    ) -> None:
        super().__init__(relation.node, target, features, binder, relation.position)
        self._fetch_row = fetch_row
        self._found: dict[Pair, dict[str, Any]] = {
            pair: {"is_numeric": pair.is_numeric} for pair in self._pairs
        }
        self._run()
        self.found = list(self._found.values())

    def _may_fit(self, pair: Pair) -> bool:
        return bool(self._found[pair]["target_varies"] and self._found[pair]["feature_varies"])

    def _pass(self, pairs: Sequence[Pair], aggregates: _Step, *derived: _Step) -> None:
        new = NewColumns(self._binder)
        for pair in pairs:
            pair.known |= {name: new.add(value) for name, value in aggregates(pair).items()}
        node = self._derived(Aggregate(self._rows, (), new.outputs), pairs, derived)
        wanted = {
            (pair, name): value
            for pair in pairs
            for name, value in pair.known.items()
            if name not in self._found[pair] and (pair.is_numeric or name in _RESULTS)
        }
        row = self._fetch_row(Project(node, numbered(list(wanted.values()))))
        for (pair, name), value in zip(wanted, row, strict=True):
            self._found[pair][name] = value
            pair.known[name] = Cast(NULL, types.FLOAT64) if value is None else Literal(value)


def feature_batches(count: int, max_columns: int | None) -> list[slice]:
    """The features that share a plan."""
    size = max(count if max_columns is None else max_columns // COLUMNS_PER_FEATURE, 1)
    return [slice(start, start + size) for start in range(0, count, size)]
