"""The outcome of a row check in which one column stands for each element of a list."""

from attrs import evolve

from incql import col
from incql.frame.column import ColumnExpr, call_function
from incql.ir.expressions import Column, column_names, conjuncts, has_aggregate, rewriter
from tests.support.oracle.answers import answer
from tests.support.oracle.values import aggregated_values, in_row, over_rows
from tests.support.random_tables import RandomTable


def of_each(expression, name):
    """The expression, with each element of the list `names` in the place of the column `name`."""
    node = rewriter({Column(name): col(f"{name}s").each().node}.get)(expression.node)
    if has_aggregate(node):
        return call_function(node.function, *map(ColumnExpr, node.arguments))
    return ColumnExpr(node)


def _as_rows(row, name):
    return [row | {name: element} for element in row[f"{name}s"] or ()]


def _violating(assertion, rows):
    return answer(assertion, RandomTable(rows))["rows"]


def first_violation(assertion, row, name):
    """None if the row passes the check on `name`, else the index to blame, or "row" for none."""
    if row[f"{name}s"] is None and not assertion.null_allowed:
        return "row"
    if found := _violating(assertion, _as_rows(row, name)):
        return found[0]
    # Even where there is no element, the terms that read none are checked.
    terms = conjuncts(assertion.expression.node) if assertion.kind == "satisfies" else ()
    alone = (
        evolve(assertion, arguments=(("condition", ColumnExpr(term)),))
        for term in terms
        if name not in column_names(term)
    )
    return "row" if any(_violating(each, [row]) for each in alone) else None


def aggregated(aggregate, row, name):
    """An aggregate of the row's elements: a number, None, or NaN if it read one."""
    node, rows = aggregate.node, _as_rows(row, name)
    values = (in_row(value, each) for value in aggregated_values(node) for each in rows)
    if any(value.known is None and value.read for value in values):
        return float("nan")
    known = over_rows(node, rows).known
    return 0 if known is None and node.function == "sum" and row[f"{name}s"] is not None else known
