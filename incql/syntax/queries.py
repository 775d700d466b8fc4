"""Evaluating `query { … }` into the LazyFrame that the methods would give."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from incql.frame.column import ColumnExpr, call_function, col, lit, output_name
from incql.frame.lazy import Direction, LazyFrame
from incql.ir.errors import DeclarationError
from incql.ir.expressions import Column, Expr, column_names, has_aggregate, rewriter
from incql.ir.names import folded
from incql.syntax.trees import Node
from incql.syntax.values import as_plain_number, word_or_string

Placing = Callable[[Node], AbstractContextManager[None]]


def evaluate_query(
    frame: LazyFrame, clauses: Sequence[Node], value: Callable[[Node], Any], at: Placing
) -> LazyFrame:
    """`value` evaluates a node, and `at` gives errors a node's place."""
    return _Query({str(clause.data): clause for clause in clauses}, value, at).applied_to(frame)


class _Query:
    def __init__(self, clauses: dict[str, Node], value: Callable[[Node], Any], at: Placing) -> None:
        self._value, self._at = value, at
        self._clauses = clauses
        self._selected = [self._selected_item(*item.children) for item in self._parts("select")]

    def applied_to(self, frame: LazyFrame) -> LazyFrame:
        at, clauses = self._at, self._clauses
        for condition in self._parts("where"):
            with at(condition):
                frame = frame.filter(self._value(condition))
        order = [self._field(item.children[0]) for item in self._parts("order_by")]
        if not self._selected:
            frame = self._sorted(frame, order)
        else:
            with at(clauses["select"]):
                is_summary = any(has_aggregate(each.node) for each in self._selected)
                shaped = self._summary if is_summary or "group_by" in clauses else self._rows
                frame = shaped(frame, order)
        if "limit" in clauses:
            count, _, offset = self._parts("limit")
            with at(clauses["limit"]):
                frame = frame.limit(self._count(count), self._count(offset) if offset else 0)
        return frame

    def _parts(self, clause: str) -> list[Any]:
        return self._clauses[clause].children[1:] if clause in self._clauses else []

    def _count(self, node: Node) -> Any:
        value = self._value(node)
        number = as_plain_number(value)
        return value if number is None else number

    def _field(self, node: Any) -> ColumnExpr:
        value = self._value(node)
        with self._at(node):
            if not isinstance(value, ColumnExpr | str):
                raise DeclarationError("expected a field or an expression, such as .total")
            return col(value) if isinstance(value, str) else value

    def _selected_item(self, node: Any, alias: Any) -> ColumnExpr:
        if alias is not None and node.data in ("number", "constant"):
            value = lit(self._value(node))
        else:
            value = self._field(node)
        return value if alias is None else value.alias(word_or_string(alias.children[1]))

    def _in_outputs(self, key: ColumnExpr) -> ColumnExpr:
        """The key, with each selected expression in it as the column that SELECT makes of it."""
        names = {folded(output_name(each)) for each in self._selected}
        made = {each.node: Column(output_name(each)) for each in reversed(self._selected)}

        def output(node: Expr) -> Expr | None:
            is_output = isinstance(node, Column) and folded(node.name) in names
            return node if is_output else made.get(node)

        return ColumnExpr(rewriter(output)(key.node))

    def _in_inputs(self, key: ColumnExpr) -> ColumnExpr:
        """The key, with each name that SELECT gives to a row's value as that value."""
        named = {
            folded(output_name(each)): each.node
            for each in self._selected
            if not has_aggregate(each.node)
        }
        return ColumnExpr(
            rewriter(lambda n: named.get(folded(n.name)) if type(n) is Column else None)(key.node)
        )

    def _reads_outputs_alone(self, key: ColumnExpr) -> bool:
        names = {folded(output_name(each)) for each in self._selected}
        return names.issuperset(map(folded, column_names(key.node)))

    def _rows(self, frame: LazyFrame, order: Sequence[ColumnExpr]) -> LazyFrame:
        of_outputs = list(map(self._in_outputs, order))
        if all(map(self._reads_outputs_alone, of_outputs)):
            return self._sorted(frame.select(*self._selected), of_outputs)
        return self._sorted(frame, list(map(self._in_inputs, order))).select(*self._selected)

    def _summary(self, frame: LazyFrame, order: Sequence[ColumnExpr]) -> LazyFrame:
        selected = {each.node: each for each in reversed(self._selected)}
        given = [self._field(key) for key in self._parts("group_by")]
        meant = [key if key.node in selected else self._in_inputs(key) for key in given]
        keys = [selected.get(key.node, key) for key in meant]
        others = [each for each in self._selected if not any(each is key for key in keys)]
        sort_keys = []
        for index, key in enumerate(order):
            of_outputs = self._in_outputs(key)
            if has_aggregate(of_outputs.node) or not self._reads_outputs_alone(of_outputs):
                # It is computed with the groups, and dropped once they are sorted.
                others.append(self._in_inputs(key).alias(f"order by {index}"))
                of_outputs = col(f"order by {index}")
            sort_keys.append(of_outputs)
        others = others or [call_function("count").alias("rows of the group")]
        groups = frame.group_by(*keys).agg(*others) if keys else frame.select(*others)
        frame = self._sorted(groups, sort_keys)
        names = [output_name(each) for each in self._selected]
        return frame if names == list(map(output_name, (*keys, *others))) else frame.select(*names)

    def _sorted(self, frame: LazyFrame, keys: Sequence[ColumnExpr]) -> LazyFrame:
        if not keys:
            return frame
        directions: list[Direction] = [
            "desc" if str(item.children[1]).lower() == "desc" else "asc"
            for item in self._parts("order_by")
        ]
        with self._at(self._clauses["order_by"]):
            return frame.sort(keys, directions)
