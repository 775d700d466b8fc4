"""The expectations about a table's columns, their types and its size, and those that are SQL."""

from __future__ import annotations

import re
from collections.abc import Callable

from incql.checks.arguments import text
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.counts import row_count
from incql.checks.catalogue.schema import has_columns, has_schema
from incql.frame.column import call_function, col
from incql.importers.entries import no_counterpart
from incql.importers.great_expectations.expectation import Expectation, Meaning
from incql.importers.queries import query_check, quoted_table, tables_renamed
from incql.importers.scalars import as_count, as_names
from incql.ir.stored_types import EITHER_TYPE
from incql.syntax.program import DATA

# By a pattern of the names in NumPy, pandas, Spark and SQLAlchemy, in lower case. The types of
# SQLAlchemy and Python have others below them, and so are kinds.
_TYPES = {
    r"(u?int(?:8|16|32|64))(?:dtype)?": r"\1",
    "bytetype": "int8",
    "shorttype": "int16",
    "integertype": "int32",
    "longtype": "int64",
    "int_?|long|(?:big|small|tiny|byte|medium)?int(?:eger)?": "integer",
    "(float(?:32|64))(?:dtype)?": r"\1",
    "floattype|float4": "float32",
    "doubletype|float8|double(?:_precision)?|float_": "float64",
    "float|real": "float32 or float64",
    "numeric|decimal(?:type)?|number": "number",
    r"str_?|string(?:type|dtype|_types)?|unicode|n?(?:var)?char|n?text|object_?|o": "string",
    "bool_?|boolean(?:type|dtype)?|bit": "boolean",
    "date(?:type)?": "date",
    r"datetime.*|timestamp.*": "datetime",
    r"timedelta.*|interval": "duration",
    "time": "time",
    "uuid": "uuid",
    "jsonb?": "json",
    "bytes|bytea|blob|(?:var)?binary(?:type)?": "binary",
    "list|array(?:type)?": "list",
    "dict|struct(?:type)?": "struct",
}
_BATCH = re.compile(r"\{(?:active_)?batch\}|\{\{|\}\}")


def _our_types(written: list[str]) -> list[str]:
    """A list may have names for other engines than ours, which fit nothing."""
    found = (
        match.expand(ours)
        for name in written
        for pattern, ours in _TYPES.items()
        if (match := re.fullmatch(pattern, name.lower()))
    )
    listed = list(dict.fromkeys(EITHER_TYPE.join(found).split(EITHER_TYPE)))
    return [name for name in listed if "integer" not in listed or not re.match(r"u?int\d", name)]


def _of_types(key: str) -> Callable[[Expectation], QualityAssertion]:
    def check(e: Expectation) -> QualityAssertion:
        written = e.given.get(key, as_names if key == "type_list" else lambda one: [text(one)])
        if written is None:
            return has_columns([e.name])
        if not (choice := EITHER_TYPE.join(_our_types(written))):
            raise no_counterpart(f"the type `{'`, `'.join(written)}`")
        return has_schema({e.name: choice})

    return check


def _columns_equal(e: Expectation) -> QualityAssertion:
    count = e.given.require("value", as_count)
    return has_columns([], min_count=count, max_count=count)


def _columns_between(e: Expectation) -> QualityAssertion:
    high = e.given.get("max_value", as_count)
    low = e.given.get("min_value", as_count, 0 if high is None else None)
    return has_columns([], min_count=low, max_count=high)


def _rows_equal(e: Expectation) -> QualityAssertion:
    count = e.given.require("value", as_count)
    return e.scoped(row_count(count, count))


def _listed_columns(key: str, **options: bool) -> Callable[[Expectation], QualityAssertion]:
    def check(e: Expectation) -> QualityAssertion:
        listed, is_exact = e.given.get(key, as_names), e.flag("exact_match", True)
        if listed is None:
            return has_columns([], min_count=0)
        listed = listed if options else list(dict.fromkeys(listed))
        return has_columns(listed, is_exact, case_sensitive=True, **options)

    return check


def _rows_between(e: Expectation) -> QualityAssertion:
    return e.scoped(e.within(call_function("row_count")) or row_count(0))


def _query(e: Expectation, key: str) -> str:
    """The text is a template of Python's `format`."""
    written = e.given.require(key, text).strip().rstrip(";")
    return _BATCH.sub(lambda found: found[0][0] if len(found[0]) == 2 else "data", written)


def _rows_as_other_table(e: Expectation) -> QualityAssertion:
    other = quoted_table(e.given.require("other_table_name", text))
    counts = f"(SELECT count(*) FROM data) AS row_count, (SELECT count(*) FROM {other}) AS other"
    return query_check(e.file, DATA, f"SELECT {counts}", col("row_count") == col("other"))


def _results_match(e: Expectation) -> QualityAssertion:
    """The share of the longer result that the other has too."""
    source = e.given.require("comparison_data_source_name", text)
    base, other = _query(e, "base_query"), _query(e, "comparison_query")
    other = tables_renamed(other, lambda parts: "_".join((source, *parts)))
    sides = [f"SELECT * FROM ({side}\n) AS side" for side in (base, other)]
    both, ours, theirs = (
        f"(SELECT count(*) FROM ({rows}) AS found)"
        for rows in (" INTERSECT ALL ".join(sides), *sides)
    )
    query = f"SELECT {both} AS matching, greatest({ours}, {theirs}) AS longer"
    return query_check(e.file, DATA, query, col("matching") >= col("longer") * e.mostly)


_OF_SCHEMAS: dict[str, Callable[[Expectation], QualityAssertion]] = {
    "expect_column_to_exist": lambda e: has_columns(
        [e.name], first_at=e.given.get("column_index", as_count), case_sensitive=True
    ),
    "expect_column_type_to_be": _of_types("type_"),
    "expect_column_values_to_be_in_type_list": _of_types("type_list"),
    "expect_column_values_to_be_of_type": _of_types("type_"),
    "expect_table_column_count_to_be_between": _columns_between,
    "expect_table_column_count_to_equal": _columns_equal,
    "expect_table_columns_to_match_ordered_list": _listed_columns("column_list", ordered=True),
    "expect_table_columns_to_match_set": _listed_columns("column_set"),
}


def _of_schema(check: Callable[[Expectation], QualityAssertion]) -> Meaning:
    return lambda e: e.of_schema(check(e))


MEANINGS: dict[str, Meaning] = {
    **{name: _of_schema(check) for name, check in _OF_SCHEMAS.items()},
    "expect_query_results_to_match_comparison": _results_match,
    "expect_table_row_count_to_be_between": _rows_between,
    "expect_table_row_count_to_equal": _rows_equal,
    "expect_table_row_count_to_equal_other_table": _rows_as_other_table,
    "unexpected_rows_expectation": lambda e: query_check(
        e.file, DATA, _query(e, "unexpected_rows_query")
    ),
}
