"""DQX's rules, as assertions that mean the same.

A DQX file is a list in the form of a stored rule set, so `storage` reads its names, criticalities
and metadata, and asks here for the rest.
"""

from collections.abc import Mapping
from typing import Any

from incql.checks.assertion import QualityAssertion
from incql.importers.dqx import (  # noqa: F401  (they fill the table)
    aggregate_checks,
    moment_checks,
    row_checks,
    table_checks,
    text_checks,
)
from incql.importers.dqx.arguments import spark_expression
from incql.importers.dqx.functions import FUNCTIONS, Function
from incql.importers.dqx.query_checks import refuse_variables
from incql.ir.errors import IncqlError
from incql.ir.expressions import Literal

__all__ = ["FUNCTIONS", "Function", "arguments_and_filter", "spark_expression", "with_message"]

# Their checks are of a query's rows, so a filter must go into the query.
_QUERIES = ("sql_query", "aggr_matches_dataset", "has_no_aggr_outliers")


def arguments_and_filter(
    function: Function, call: Mapping[str, Any], filter_text: Any
) -> tuple[dict[str, Any], Any]:
    """A rule's `filter` takes the place of `row_filter`. What is left of it is a `WHERE`."""
    arguments = dict(call.get("arguments") or {})
    texts = {**arguments, "query": None}, call.get("for_each_column"), filter_text
    refuse_variables(str(texts))
    if function.name == "has_valid_schema":
        return arguments, None
    if not filter_text or "row_filter" not in function.normalizers:
        return arguments, filter_text
    if function.name in _QUERIES:
        return arguments | {"row_filter": filter_text}, None
    return arguments | {"row_filter": None}, filter_text


def with_message(assertion: QualityAssertion, message_expr: str) -> QualityAssertion:
    """One that is computed from the row is left out, which changes no verdict."""
    try:
        node = spark_expression(message_expr).node
    except IncqlError:
        return assertion
    return assertion.message(str(node.value)) if isinstance(node, Literal) else assertion
