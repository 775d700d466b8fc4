"""The expectations about each value of one column. All but two leave nulls out."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal

from incql.checks.arguments import choice, text
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.counts import no_rows
from incql.checks.catalogue.imported import sql_check
from incql.checks.catalogue.keys import unique
from incql.checks.catalogue.order import monotonic
from incql.checks.catalogue.presence import is_absent, not_null
from incql.checks.catalogue.schema import has_columns
from incql.checks.catalogue.text import does_not_match, has_format, matches
from incql.checks.catalogue.values import between, none_of, one_of
from incql.frame.column import ColumnExpr, call_function, col, combine
from incql.importers.entries import no_counterpart
from incql.importers.great_expectations.expectation import Expectation, Meaning
from incql.importers.great_expectations.json_schemas import query_of_schema
from incql.importers.layouts import written_in
from incql.importers.patterns import our_pattern
from incql.importers.scalars import as_names, as_number
from incql.ir.errors import UnsupportedError
from incql.sql.parse import like_pattern

_CLOCK = r"(?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d))?"


def _of_rows(check: Callable[[Expectation], QualityAssertion | None]) -> Meaning:
    """An expectation that states no set asks only that the column is there."""

    def meaning(e: Expectation) -> QualityAssertion:
        found = check(e)
        return e.of_schema(has_columns([e.name])) if found is None else e.of_rows(found)

    return meaning


def in_set(e: Expectation) -> QualityAssertion | None:
    if (members := e.members()) is None:
        return None
    return one_of(e.among(members), members) if members else no_rows().where(e.value.is_not_null())


def _not_in_set(e: Expectation) -> QualityAssertion | None:
    return none_of(e.among(members), members) if (members := e.members()) else None


def _ordered(direction: str) -> Callable[[Expectation], QualityAssertion]:
    def check(e: Expectation) -> QualityAssertion:
        return monotonic(e.parsed(e.value), direction, e.flag("strictly"))

    return check


def _bounded(e: Expectation, value: ColumnExpr) -> QualityAssertion:
    if (check := e.within(value)) is None:
        raise UnsupportedError("it needs a `min_value` or a `max_value`, or it could not fail")
    return check


def _is_between(e: Expectation) -> QualityAssertion:
    bounds = [e.given.get(key) for key in ("min_value", "max_value") if key in e.given]
    return _bounded(e, e.among(bounds))


def _length_is(e: Expectation) -> QualityAssertion:
    length = e.given.require("value", as_number)
    return between(e.text.to_text().length(), length, length)


def _matching(key: str, *, is_wanted: bool) -> Callable[[Expectation], QualityAssertion]:
    """A regex may match a part of the value, and a LIKE pattern must match the whole."""

    def check(e: Expectation) -> QualityAssertion:
        is_list, is_regex = key.endswith("_list"), key.startswith("regex")
        written = e.given.require(key, as_names if is_list else lambda one: [text(one)])
        if not written:
            raise no_counterpart(f"an empty `{key}`")
        found = [
            our_pattern(each) if is_regex else like_pattern(each, e.given.get("escape", text))
            for each in written
        ]
        needs_all = is_wanted and e.given.get("match_on", choice("any", "all")) == "all"
        if len(found) == 1:
            return (matches if is_wanted else does_not_match)(e.text, found[0], is_regex)
        value = e.text.to_text()
        tests = map(value.contains_match if is_regex else value.is_match, found)
        matched = combine("and" if needs_all else "or", *tests)
        return satisfies(matched if is_wanted else ~matched)

    return check


def _is_some_date(e: Expectation) -> QualityAssertion:
    """dateutil takes far more, such as `5` and `Monday`, which are violations here."""
    known = ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y")
    worded = ("%d %B %Y", "%d-%b-%Y", "%B %d, %Y", "%B %d %Y")
    # The time is taken off, since a layout that has none fits only a date.
    day = e.text.to_text().extract(f"^(.*?)(?:[T ]{_CLOCK})?$")
    fitting = (call_function("fits_layout", day, layout) for layout in (*known, *worded))
    return satisfies(combine("or", *fitting))


def _fits_json_schema(e: Expectation) -> QualityAssertion:
    return sql_check(query_of_schema(e.name, e.given.child("json_schema")), col("fits_json_schema"))


def _z_score_below(e: Expectation) -> QualityAssertion:
    value, threshold = e.value, e.given.require("threshold", as_number)
    score = (value - value.mean()) / value.stddev()
    is_near = abs(score) < abs(threshold) if e.flag("double_sided", True) else score < threshold
    if e.is_old:  # There a score that cannot be computed is unexpected.
        return satisfies(is_near).allow_null(False).where(value.is_not_null())
    return satisfies((value.stddev() == 0) | is_near)


def _no_outlier(e: Expectation) -> QualityAssertion:
    value, times = e.value, e.given.get("multiplier", as_number, Decimal("1.5"))
    if e.given.get("method", choice("iqr", "std"), "iqr") == "std":
        distance = abs(value - value.mean())
        return satisfies((distance < times * value.stddev()) | (distance == 0))
    low, high = value.quantile(0.25), value.quantile(0.75)
    return between(value, low - times * (high - low), high + times * (high - low))


_VALUES = "expect_column_values_to_"
_CHECKS: dict[str, Callable[[Expectation], QualityAssertion | None]] = {
    f"{_VALUES}be_between": _is_between,
    f"{_VALUES}be_dateutil_parseable": _is_some_date,
    f"{_VALUES}be_decreasing": _ordered("decreasing"),
    f"{_VALUES}be_in_set": in_set,
    f"{_VALUES}be_increasing": _ordered("increasing"),
    f"{_VALUES}be_json_parseable": lambda e: has_format(e.text, "json"),
    f"{_VALUES}be_null": lambda e: is_absent(e.value),
    f"{_VALUES}be_unique": lambda e: unique(e.value),
    f"{_VALUES}match_json_schema": _fits_json_schema,
    f"{_VALUES}match_strftime_format": lambda e: written_in(
        e.text, e.given.require("strftime_format", text)
    ),
    f"{_VALUES}not_be_in_set": _not_in_set,
    f"{_VALUES}not_be_null": lambda e: not_null(e.value),
    f"{_VALUES}not_be_outliers": _no_outlier,
    **{
        f"{_VALUES}{'' if is_wanted else 'not_'}match_{key}": _matching(key, is_wanted=is_wanted)
        for key in ("regex", "regex_list", "like_pattern", "like_pattern_list")
        for is_wanted in (True, False)
    },
    "expect_column_value_lengths_to_be_between": lambda e: _bounded(e, e.text.to_text().length()),
    "expect_column_value_lengths_to_equal": _length_is,
    "expect_column_value_z_scores_to_be_less_than": _z_score_below,
}
MEANINGS = {name: _of_rows(check) for name, check in _CHECKS.items()}
