"""The windows of users' SQL, each as the window of ours that means the same."""

from __future__ import annotations

from typing import Any

from sqlglot import exp

from incql.frame.column import ColumnExpr, call_function
from incql.ir.expressions import Call, Expr, Literal, SortKey, calls, has_aggregate, rewriter
from incql.ir.functions import Trait
from incql.ir.windows import OrderedCall, over
from incql.sql.parse_functions import Translate, refusal

_FRAMES = {
    ("rows", "current row"): "so_far",
    ("rows", "1 preceding"): "before",
    ("range", "current row"): "through_peers",
    ("rows", "unbounded following"): None,
    ("range", "unbounded following"): None,
}


def _order(node: Any, value: Translate) -> tuple[SortKey, ...]:
    keys = []
    for each in node.args["order"].expressions if node.args.get("order") else ():
        key = value(each.this)
        if each.args.get("nulls_first"):
            keys.append(SortKey(key.is_not_null().node))
        keys.append(SortKey(key.node, bool(each.args.get("desc"))))
    return tuple(keys)


def _frame(node: Any) -> str | None:
    """The name of the call for the rows that an aggregate takes; None for all of its group."""
    spec = node.args.get("spec")
    if spec is None:
        return "through_peers" if node.args.get("order") else None

    def edge(name: str) -> str:
        return f"{spec.text(name)} {spec.text(name + '_side')}".strip().lower()

    frame = (spec.text("kind").lower(), edge("end") or "current row")
    if edge("start") != "unbounded preceding" or frame not in _FRAMES or spec.args.get("exclude"):
        raise refusal(f"the frame `{spec.sql()}`")
    return _FRAMES[frame] if node.args.get("order") or frame[0] == "rows" else None


def _neighbour(call: Any, order: tuple[SortKey, ...], value: Translate) -> ColumnExpr:
    offset = value(call.args["offset"]).node if call.args.get("offset") else Literal(1)
    if (
        not isinstance(offset, Literal)
        or type(offset.value) is not int
        or not 0 < offset.value < 2**31
    ):
        raise refusal("LAG or LEAD with anything but a constant offset above 0")
    name, rows = "previous" if isinstance(call, exp.Lag) else "following", offset.value

    def of(read: Expr) -> ColumnExpr:
        return ColumnExpr(OrderedCall(name, read, order, rows).node)

    other = of(value(call.this).node)
    if not call.args.get("default"):
        return other
    # The default stands for a row that is not there, and not for a null in one that is.
    return of(Literal(1)).is_null().if_else(value(call.args["default"]), other)


def translate(node: Any, value: Translate) -> ColumnExpr:
    call, order = node.this, _order(node, value)
    if node.args.get("alias"):
        raise refusal("a named window")
    fields = [value(each).node for each in node.args.get("partition_by") or ()]
    if isinstance(call, exp.RowNumber):
        return ColumnExpr(over(OrderedCall("row_number", None, order).node, fields))
    if isinstance(call, exp.Rank):
        count = call_function("count").node
        through = over(OrderedCall("through_peers", count, order).node, fields)
        peers = over(count, [*fields, *(key.value for key in order)])
        if not order:
            raise refusal("RANK without ORDER BY")
        return ColumnExpr(through) - ColumnExpr(peers) + 1
    if isinstance(call, exp.Lag | exp.Lead):
        return ColumnExpr(over(_neighbour(call, order, value).node, fields))
    aggregate, frame = value(call).node, _frame(node)
    if not has_aggregate(aggregate):
        raise refusal(f"`{call.sql()}` with OVER")

    def framed(part: Expr) -> Expr | None:
        if frame is None or not isinstance(part, Call) or not calls(part, Trait.AGGREGATE):
            return None
        if (part.function, frame) == ("sum", "so_far"):
            return OrderedCall("running_sum", part.arguments[0], order).node
        return OrderedCall(frame, part, order).node

    return ColumnExpr(over(rewriter(framed)(aggregate), fields))
