"""The line of a check, such as `missing_count(id) = 0`, as checks of ours."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import timedelta

from attrs import evolve

from incql.checks.arguments import relation
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.keys import references
from incql.checks.catalogue.order import fresh
from incql.frame import constants
from incql.frame.column import call_function, col, combine, lit
from incql.importers.entries import Entry, no_counterpart
from incql.importers.rule_file import ChecksByPart
from incql.importers.soda.check import (
    NAME,
    ONE_PLACE,
    Check,
    column,
    expression,
    names_in,
    unquoted,
)
from incql.importers.soda.metrics import ROW_COUNT, metric_of
from incql.importers.soda.schema import schema_checks
from incql.importers.soda.thresholds import Metric, by_level
from incql.ir.errors import PlanError, UnsupportedError
from incql.ir.printing import shortened

_NAMES = rf"\((?:{NAME})(?:, ?{NAME})*\)|{NAME}"
_METRIC = rf"(?P<name>[\w$]+)(?:\((?P<arguments>(?:{NAME}(?:, ?{NAME})*)?)\))? ?(?P<threshold>.*)"
_CHANGE = "change (?P<window>.*?) ?(?P<percent>percent )?for "
_LAST_RUNS = re.compile(r"(avg|min|max) last ([0-9]+)")
_SPANS = {"": None, "same day last week": "7 days ago"}
# The settings that change no verdict.
HARMLESS = (
    *("identity", "samples limit", "samples columns", "collect failed rows"),
    *("failed rows query", "failed rows sql_file"),
)


def split_item(item: object, line: int | None) -> tuple[str, Entry]:
    """A check's line and its settings."""
    if isinstance(item, str):
        return item, Entry({}, line)
    stated = Entry(item, line, "a check")
    if not (keys := list(stated)):
        return "", stated
    if len(keys) == 1:
        return keys[0], stated.child(keys[0])
    raise UnsupportedError(
        f"`{keys[1]}` stands beside its check, not under it", hint="indent it by two more spaces"
    )


def checks_of(check: Check, line: str) -> tuple[str, ChecksByPart]:
    """With their construct."""
    line = " ".join(line.split())
    for construct, (pattern, checks) in KINDS.items():
        if found := re.fullmatch(pattern, line):
            return construct, checks(check, found)
    if line.startswith(("anomaly score for ", "anomaly detection for ")):
        raise no_counterpart("Soda's model of anomalies", "write no_anomaly() in a script")
    if line == "group evolution" or not (found := re.fullmatch(f"(?:{_CHANGE})?{_METRIC}", line)):
        raise no_counterpart(f"the check `{shortened(line)}`")
    construct, metric = metric_of(check, found["name"], names_in(found["arguments"] or ""))
    if found["window"] is not None:
        construct, metric = "change", _changed(metric, found)
    return construct, metric.checks(check.passing(found["threshold"]))


def _changed(metric: Metric, found: re.Match[str]) -> Metric:
    if last := _LAST_RUNS.fullmatch(found["window"]):
        span: str | None = f"{last[1].replace('avg', 'mean')} of {last[2]}"
    elif found["window"] in _SPANS:
        span = _SPANS[found["window"]]
    else:
        raise no_counterpart(f"a change over `{found['window']}`")
    if metric.value is None or metric.value.equals(col("metric")):
        raise no_counterpart(f"a change of `{found['name']}`, whose value the history lacks,")
    before = metric.value.last_run(span)
    change = metric.value - before
    if found["percent"]:
        change = (change == 0).if_else(0, change * 100 / before)
    return Metric(change, metric.judged)


def _failed_rows(check: Check, _: re.Match[str]) -> ChecksByPart:
    condition, query = check.sql("fail condition"), check.own_query("fail")
    if condition is not None:
        try:
            fails = expression(condition)
        except PlanError:  # The engine may know what we cannot translate, such as a subquery.
            query = f"SELECT * FROM {check.rows(condition)}"
        else:
            metric = Metric(fails.count_if(), check.holds, check.holds(~fails))
            return metric.checks(check.passing(None, "= 0"))
    if not query:
        raise UnsupportedError("`failed rows` needs a `fail condition` or a `fail query`")
    metric = Metric(ROW_COUNT, lambda holds: check.query(query, holds), check.query(query))
    return metric.checks(check.passing(None, "= 0"))


def _age(text: str, signs: str) -> timedelta:
    if (found := re.fullmatch(rf"[{signs}]=? ?((?:\d{{1,6}}[dhm]){{1,3}})", text)) is None:
        raise no_counterpart(f"the threshold `{shortened(text)}` of a freshness")
    units = {"d": "days", "h": "hours", "m": "minutes"}
    parts = re.findall(r"(\d+)(.)", found[1])
    return sum((timedelta(**{units[unit]: int(amount)}) for amount, unit in parts), timedelta())


def _freshness(check: Check, found: re.Match[str]) -> ChecksByPart:
    value, variables = column(found["column"] or found["old"]), check.scan.variables
    clock = found["clock"] or found["old_clock"] or "NOW"
    is_now = clock == "NOW" and not variables.is_set(clock)
    ages = {level: _age(text, ">") for level, text in check.alarms().items()}
    if found["threshold"] and ages:
        raise UnsupportedError(ONE_PLACE)
    if not ages:
        ages["fail"] = _age(found["threshold"], "<")

    def no_older(age: timedelta) -> QualityAssertion:
        if is_now and age:
            return check.scoped(fresh(value, age, end_of_day=True))
        now = call_function("now") if is_now else lit(constants.datetime(variables.value(clock)))
        latest = call_function("measured_in", value, age).max()
        return check.holds(call_function("last_moment", latest) >= now - age)

    return by_level({level: no_older(ages[level]) for level in sorted(ages)})


def _reference(check: Check, found: re.Match[str]) -> ChecksByPart:
    ours, theirs = names_in(found["ours"]), names_in(found["theirs"])
    other, keys = check.scan.table(found["table"]), list(map(column, ours))
    if len(ours) != len(theirs):
        raise UnsupportedError("the two lists of columns must be of one length")
    if found["not"]:
        pairs = " AND ".join(f"ours.{a} = theirs.{b}" for a, b in zip(ours, theirs, strict=True))
        matched = f"SELECT 1 FROM {check.scan.rows(other)} AS theirs WHERE {pairs}"
        rows = f"SELECT * FROM (SELECT * FROM {check.rows()}) AS ours WHERE EXISTS ({matched})"
        return {None: check.query(rows)}
    checks: ChecksByPart = {
        None: check.scoped(references(keys, relation(other), list(map(column, theirs))))
    }
    if len(keys) > 1:  # A key that is null in part is in no table.
        whole = combine("and", *(key.is_not_null() for key in keys))
        checks["whole_key"] = check.holds(whole | combine("and", *(k.is_null() for k in keys)))
    return checks


def _same_row_count(check: Check, found: re.Match[str]) -> ChecksByPart:
    """A table of another data source is known as `SOURCE_TABLE`."""
    source = f"{found['source']}_" if found["source"] else ""
    other = check.scan.table(source + found["table"].replace(".", "_" if source else "."))
    theirs = check.scan.rows(other, check.scan.filter(other, found["filter"]))
    counts = f"(SELECT count(*) FROM {check.rows()}) AS row_count, (SELECT count(*) FROM {theirs})"
    return {None: check.query(f"SELECT {counts} AS other", col("row_count") == col("other"))}


def _group_by(check: Check, _: re.Match[str]) -> ChecksByPart:
    """Each of its checks is about a column of the query, whose rows are the groups."""
    query = (check.sql("query") or check.stated.require("query")).rstrip(";")
    keys = [col(str(name)) for name, _ in check.stated.items("fields")]
    check.stated.get("group_limit")

    def judged(holds: object) -> QualityAssertion:
        made = check.query(query, lit(holds)).allow_null(False)
        return made.keyed_by(keys) if keys else made

    checks: ChecksByPart = {}
    for item, place in check.stated.items("checks"):
        line, stated = split_item(item, place)
        line = " ".join(check.scan.variables.filled(line).split())
        if (found := re.fullmatch(_METRIC, line)) is None:
            raise no_counterpart(f"the check `{shortened(line)}`")
        passing = evolve(check, stated=stated).passing(found["threshold"])
        name = stated.get("name", str, line)
        for level, each in Metric(col(unquoted(found["name"])), judged).checks(passing).items():
            part = ":".join(filter(None, (name, level)))
            checks[part if part not in checks else f"{part}#{len(checks)}"] = each
        stated.refuse_unread(*HARMLESS, "attributes")
    return checks


KINDS: dict[str, tuple[str, Callable[[Check, re.Match[str]], ChecksByPart]]] = {
    "schema": ("schema", lambda check, _: schema_checks(check)),
    "failed rows": ("failed rows", _failed_rows),
    "freshness": (
        rf"freshness(?:\((?P<column>{NAME})(?:, ?(?P<clock>\w+))?\)"
        rf"| using (?P<old>{NAME})(?: with (?P<old_clock>\w+))?) ?(?P<threshold>.*)",
        _freshness,
    ),
    "values in": (
        rf"values in (?P<ours>{_NAMES}) must (?P<not>not )?exist in (?P<table>{NAME})"
        rf"(?: |(?=\())(?P<theirs>{_NAMES})",
        _reference,
    ),
    "row_count same as": (
        rf"row_count same as (?P<table>{NAME})(?: \[(?P<filter>[^\]]+)\])?(?: in (?P<source>\w+))?",
        _same_row_count,
    ),
    "group by": ("group by", _group_by),
}
