"""How well one feature alone predicts the class of the target.

Everything follows from the number of rows with each value and class. So no row is drawn at
random, and the score is the same on every engine and in any order of the rows.
"""

from __future__ import annotations

from incql.ir import types
from incql.ir.build import NULL, call, is_null, is_present, total, when
from incql.ir.expressions import Cast, Expr, Literal, SortKey, Window
from incql.ir.relations import Aggregate, Filter, Relation
from incql.plan.bind.bound import Bound
from incql.plan.bind.relations import NewColumns, RelationBinder
from incql.plan.finite import finite_number, text_if_doubted
from incql.plan.leakage.pair import Named, ordered_text


def _value(column: Bound) -> Expr:
    if column.type.is_number:
        return finite_number(column)
    return column.value if column.type.is_quantity else ordered_text(column)


def class_counts(target: Bound) -> Named:
    """Aggregates that tell whether the target is a set of classes."""
    target = text_if_doubted(target)
    return {
        "labelled": call("count", _value(target)),
        "classes": call("count_distinct", _value(target)),
        "is_measured": Literal(target.type.is_quantity),
    }


def _count(value: Expr) -> Expr:
    return Cast(call("coalesce", value, 0), types.INTEGER)


def prediction(
    node: Relation, target: Bound, feature: Bound, binder: RelationBinder
) -> tuple[Relation, Named]:
    """A relation, and its aggregates: the rows whose class each way of guessing gets right."""
    feature = text_if_doubted(feature)
    keys, outputs = NewColumns(binder), NewColumns(binder)
    label = keys.add(_value(text_if_doubted(target)))
    value, rows = keys.add(_value(feature)), outputs.add(call("count"))
    node = Filter(Aggregate(node, keys.outputs, outputs.outputs), is_present(label))

    new = NewColumns(binder)
    size = new.add(Window(call("sum", rows), (value,)))
    rank = new.add(Window(call("row_number"), (value,), (SortKey(rows, descending=True),)))
    of_class = new.add(Window(call("sum", rows), (label,)))
    ways = (False, True) if feature.type.is_quantity else ()
    orders = [(SortKey(value, descending=down),) for down in ways]
    placed = call("sum", when(is_present(value), rows))
    sides = [new.add(Window(placed, (label,), order)) for order in orders]
    node, new = new.beside(node), NewColumns(binder)
    lone = new.add(Window(call("sum", when(call("eq", size, 1), rows)), (label,)))
    node = new.beside(node)

    keys, outputs = NewColumns(binder), NewColumns(binder)

    def most(count: Expr) -> Expr:
        return _count(outputs.add(call("max", count)))

    first, second = (most(when(call("eq", rank, place), rows)) for place in (1, 2))
    # A row that is held out takes the commonest class among the other rows of its value.
    right = when(call("gt", call("subtract", first, 1), second), first)
    found = {
        "by_majority": call("max", most(of_class)),
        # A value that no other row has tells only that it is rare, so those are one category.
        "by_categories": call("add", total(right), call("max", most(lone))),
        "by_threshold": Cast(NULL, types.INTEGER),
    }
    best = [most(side) for side in sides]
    value = keys.add(value)
    node = Aggregate(node, keys.outputs, outputs.outputs)
    if best:
        node, either_side = _cuts(node, value, *best, binder=binder)
        without_value = total(when(is_null(value), right))
        found["by_threshold"] = call("add", call("max", either_side), without_value)
    return node, found


def _cuts(
    values: Relation, value: Expr, up_to: Expr, onward: Expr, *, binder: RelationBinder
) -> tuple[Relation, Expr]:
    """For a cut just below each value, the rows in the commonest class of their side.

    `up_to` and `onward` count only the classes that occur at the value, so the best of all
    classes is their running maximum.
    """
    rising, falling = (SortKey(value),), (SortKey(value, descending=True),)
    new = NewColumns(binder)
    through, above = (
        new.add(Window(call("max", when(is_present(value), count)), (), order))
        for count, order in ((up_to, rising), (onward, falling))
    )
    values, new = new.beside(values), NewColumns(binder)
    below = new.add(Window(call("lag", through), (), rising))
    return new.beside(values), when(is_present(value), call("add", _count(below), above))
