"""The relation of `sql(…)`, from its text and bindings."""

from __future__ import annotations

from collections.abc import Mapping

from incql.frame.column import column_name, kind_of, value_list, value_node
from incql.frame.lazy import LazyFrame, as_frame, is_relation
from incql.ir.errors import DeclarationError, in_context
from incql.ir.expressions import Expr, column_names, has_aggregate
from incql.ir.queries import QueryScan, SqlQuery


def _value(name: str, given: object) -> Expr | tuple[Expr, ...]:
    is_list = isinstance(given, list | tuple | set | frozenset | range)
    try:
        nodes = tuple(map(value_node, value_list(given) if is_list else [given]))
    except DeclarationError as error:
        raise in_context(error, f"`{name}` of sql(): ") from None
    if not nodes or column_names(*nodes) or any(map(has_aggregate, nodes)):
        given = "an expression of rows" if nodes else "an empty list"
        raise DeclarationError(f"`{name}` of sql() must be a relation or a value, not {given}")
    return nodes if is_list else nodes[0]


def query_frame(
    text: object,
    bindings: Mapping[str, object],
    file: str | None = None,
    connection: str | None = None,
    checked: str | None = None,
) -> LazyFrame:
    if not isinstance(text, str):
        raise DeclarationError(f"sql() takes the text of a query, not {kind_of(text)}")
    given = sorted(bindings.items())
    relations = tuple((name, as_frame(each).plan) for name, each in given if is_relation(each))
    values = tuple((name, _value(name, each)) for name, each in given if not is_relation(each))
    query = SqlQuery(column_name(text), relations, values, file, connection, checked)
    return LazyFrame(QueryScan(query))
