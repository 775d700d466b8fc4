"""Binding the expressions that read other rows: aggregates of a group, and rows in an order."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from attrs import evolve, frozen

from incql.ir import types
from incql.ir.build import TRUE, all_of, call, is_true, negated
from incql.ir.expressions import Call, Column, Expr, Frame, Literal, SortKey, calls, rewriter
from incql.ir.functions import Trait
from incql.ir.windows import OrderedCall, has_window, with_groups_stated
from incql.plan.bind.aggregates import MOST_CAUSES, AggregateBinder, left_out
from incql.plan.bind.bound import Bound, Taint, merged, tainted, unknowns
from incql.plan.bind.coercion import with_order
from incql.plan.bind.elements import RowBinder, with_repick
from incql.plan.bind.expressions import Columns, ExpressionBinder
from incql.plan.bind.keys import key_of
from incql.plan.bind.layers import Groups, Layers, Sorting
from incql.plan.bind.order import no_order, sort_keys

# The calls that take an aggregate over some of the rows of an order.
FRAMES = {"so_far": Frame.SO_FAR, "before": Frame.BEFORE, "through_peers": Frame.THROUGH_PEERS}
NEIGHBOURS = {"previous": "lag", "following": "lead"}


@frozen(eq=False, kw_only=True)
class OtherRows:
    """The rows that an expression may read beside its own."""

    groups: tuple[Expr, ...] = ()
    inside: Expr = TRUE
    # A check's aggregates leave out NaN and strays, whose own rows violate it. Those of a step
    # become unknown, as in `agg`.
    is_check: bool = False
    nan_allowed: bool = False
    blank_is_null: bool = False


def _read_by(function: str, value: Bound) -> Bound:
    """Its NaNs and strays are cells of other rows, so an address must not blame the row's own."""

    def relabelled(taints: tuple[Taint, ...]) -> tuple[Taint, ...]:
        return tuple(evolve(t, column=t.column and f"{function}({t.column})") for t in taints)

    return evolve(value, column=None, nans=relabelled(value.nans), strays=relabelled(value.strays))


class WindowBinder(RowBinder):
    """Binds expressions that read other rows.

    What it binds reads the columns that it adds to `layers`. `order` is the relation's own, and
    `settled_order` tells apart any two rows that differ.
    """

    def __init__(
        self,
        rows: ExpressionBinder,
        order: tuple[SortKey, ...],
        settled_order: tuple[SortKey, ...],
        others: OtherRows,
        layers: Layers,
    ) -> None:
        columns = Columns(rows.columns.by_name, rows.columns.hidden)
        super().__init__(columns, rows.clock, rows.warnings, blank_is_null=others.blank_is_null)
        self._order, self._settled_order = order, settled_order
        self.others, self.layers = others, layers
        self._keys = rows
        # The cells that a check's aggregates left out, and the rows in which lost digits count.
        self.skipped_nans: list[Taint] = []
        self.skipped_strays: list[Taint] = []
        self.undecided: list[Expr] = []
        # The orders in which a tie could decide a value.
        self.open_orders: dict[Sorting, None] = {}

    def key(self, field: Expr) -> Bound:
        is_own = has_window(field) and field not in self.others.groups
        return (self if is_own else self._keys).bind(field)

    def groups(self, fields: Sequence[Bound]) -> Groups:
        key = key_of(*fields)
        self.undecided.append(key.undecided)
        return Groups(tuple(dict.fromkeys(key.columns)), self.others.inside)

    def sorting(self, order: Sequence[SortKey], fields: Sequence[Expr]) -> Sorting:
        """A row whose place is unknown is in a partition apart, as is one out of scope."""
        values = [with_order(self.key(each.value)) for each in order]
        if not order and not self._order:
            raise no_order()
        self.undecided += (value.undecided for value in values)
        has_place = negated(is_true(tainted(merged(*unknowns(values)))))
        groups = self.groups(list(map(self.key, fields)))
        keys = tuple(
            key
            for value, each in zip(values, order, strict=True)
            for key in sort_keys(value, descending=each.descending)
        )
        parts = (all_of(is_true(groups.inside), has_place), *groups.keys)
        partition = tuple(part for part in parts if not isinstance(part, Literal))
        return Sorting(partition, keys if order else self._order, self._settled_order)

    def _aggregate(self, node: Call) -> Bound:
        return self._window(node)

    def _window(self, node: Call) -> Bound:
        stated = with_groups_stated(node, self.others.groups)
        if stated != node:
            return self.bind(stated)
        inner, *fields = node.arguments
        assert isinstance(inner, Call)
        if calls(inner, Trait.AGGREGATE):
            keys = list(map(self.key, fields))
            groups = self.groups(keys)
            value = self._aggregated(
                inner, lambda part: self.layers.of_group(part, groups), skips=self.others.is_check
            )
        else:
            value = self._ordered(OrderedCall.of(inner), fields)
        # A key that was computed from a stray cell is of no known group.
        return value.unknown_where(strays=key_of(*map(self.key, fields)).strays)

    def _aggregated(
        self, node: Call, column: Callable[[Expr], Expr], frame: Frame | None = None, *, skips: bool
    ) -> Bound:
        """If it `skips` NaN and strays, only their own rows are unknown, and not all readers."""
        others = self.others
        label = "running_sum" if frame is not None and node.function == "sum" else node.function
        aggregates = AggregateBinder(self, propagate=not skips)

        def finished(result: Bound) -> Bound:
            value = result.mapped(column)
            self.undecided += aggregates.undecided
            if skips:
                nans, strays = left_out(aggregates.inputs)
                nans = () if others.nan_allowed else nans
                self.skipped_nans += nans
                self.skipped_strays += strays
                value = value.unknown_where(nans=nans, strays=strays)
            else:
                value = _read_by(label, value)
                if frame is not Frame.BEFORE:
                    # It reads the row's own cells too, which are the first to name.
                    nans, strays = map(self._of_own_cells, unknowns(aggregates.inputs))
                    nans, strays = merged(nans, value.nans), merged(strays, value.strays)
                    value = evolve(value, nans=nans, strays=strays)
            return with_repick(value, result, finished)

        return finished(aggregates.bind(node))

    def _of_own_cells(self, taints: tuple[Taint, ...]) -> tuple[Taint, ...]:
        """Without those of earlier windows, which each further one would double."""
        own = tuple(taint for taint in taints if taint.column in self.columns.by_name)
        return own[:MOST_CAUSES]

    def _ordered(self, asked: OrderedCall, fields: Sequence[Expr]) -> Bound:
        name, layers = asked.function, self.layers
        rows = self.sorting(asked.order, fields)
        if asked.order and name != "through_peers":
            self.open_orders[rows] = None
        if asked.value is None:
            value = Bound(layers.windowed(call("row_number"), rows), types.INTEGER)
        elif name in NEIGHBOURS:
            value = self._neighbour(asked, self.bind(asked.value), rows)
        else:
            aggregate = Call("sum", (asked.value,)) if name == "running_sum" else asked.value
            frame = FRAMES.get(name, Frame.SO_FAR)

            def windowed(part: Expr) -> Expr | None:
                if isinstance(part, Call) and calls(part, Trait.AGGREGATE):
                    return layers.windowed(part, rows, frame)
                return None

            # A sum that skipped a cell would be wrong for every later row.
            assert isinstance(aggregate, Call)
            skips = self.others.is_check and aggregate.function != "sum"
            value = self._aggregated(aggregate, rewriter(windowed), frame, skips=skips)
        nans, strays = unknowns([self.key(each.value) for each in asked.order])
        return value.unknown_where(nans=nans, strays=strays)

    def neighbouring(self, value: Expr, asked: OrderedCall, rows: Sorting) -> Expr:
        """The value in the row that `previous` or `following` reads."""
        distance = () if asked.rows == 1 else (asked.rows,)
        return self.layers.windowed(call(NEIGHBOURS[asked.function], value, *distance), rows)

    def _neighbour(self, asked: OrderedCall, value: Bound, rows: Sorting) -> Bound:
        if value.type.kind is types.Kind.NULL and not (value.nans or value.strays):
            return Bound(value.value, value.type)

        def column(part: Expr) -> Expr | None:
            return self.neighbouring(part, asked, rows) if isinstance(part, Column) else None

        def moved(part: Expr) -> Expr:
            if isinstance(value.value, Column):
                # A column's taints follow from its cells, so they need no window of their own.
                return rewriter(column)(part)
            is_text = (
                isinstance(part, Literal) and part is not value.value and part.type == types.TEXT
            )
            return part if is_text else self.neighbouring(part, asked, rows)

        return _read_by(asked.function, evolve(value, scanned=None).mapped(moved))
