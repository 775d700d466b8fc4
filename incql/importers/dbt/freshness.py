"""A source's freshness, as `dbt source freshness` judges it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from incql.checks.arguments import choice, count
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.order import fresh
from incql.checks.catalogue.values import between
from incql.frame import constants
from incql.frame.column import call_function, col, lit
from incql.importers.dbt.generic_tests import resolved_entry
from incql.importers.dbt.jinja import typed
from incql.importers.dbt.project import Project, RuleOpener
from incql.importers.entries import Entry, no_counterpart
from incql.importers.queries import THIS
from incql.importers.rule_file import RuleSeverity
from incql.ir.errors import UnsupportedError
from incql.ir.names import did_you_mean

KEYS = ("freshness", "loaded_at_field", "loaded_at_query")
_LEVELS: dict[str, RuleSeverity] = {"error_after": "error", "warn_after": "warning"}
_PERIODS = {"minute": (1, "m"), "hour": (1, "h"), "day": (24, "h")}


def _is_stated(level: object) -> bool:
    return isinstance(level, Mapping) and None not in (level.get("count"), level.get("period"))


def add_freshness(
    project: Project, opened: RuleOpener, name: str, stated: Mapping[str, Any], line: int | None
) -> None:
    """`stated` has the `KEYS`, with what the table inherits from its source."""
    limits = Entry(stated.get("freshness") or {}, line, "`freshness`")
    levels = [level for level in _LEVELS if _is_stated(limits.get(level))]
    for key in limits.unread("filter"):
        with opened("freshness", {key: limits.value[key]}, f"source_freshness_{name}", line):
            raise no_counterpart(f"`{key}` of a freshness", did_you_mean(key, _LEVELS))
    if not levels:
        return
    written = {key: stated[key] for key in KEYS if stated.get(key)}
    with opened("freshness", written, f"source_freshness_{name}", line) as rule:
        given = resolved_entry(project, limits.value, line)
        for level in levels:
            check = _no_older(project, rule.table, stated, given, _age(given.child(level)))
            rule.add(check.with_severity(_LEVELS[level]), level)


def _age(level: Entry) -> str:
    times, unit = _PERIODS[level.require("period", choice(*_PERIODS))]
    return f"{level.require('count', lambda n: count(typed(n))) * times}{unit}"


def _no_older(
    project: Project, table: str, stated: Mapping[str, Any], limits: Entry, age: str
) -> QualityAssertion:
    earliest = call_function("now") - lit(constants.duration(age))
    if query := stated.get("loaded_at_query"):
        own = project.resolved(re.sub(r"\{\{\s*this\s*\}\}", THIS, str(query)))
        latest = project.query(table, f"SELECT ({own.strip().rstrip(';')}\n) AS loaded_at")
        if latest.table != table:
            raise UnsupportedError("the `loaded_at_query` does not read its own table")
        return latest.check(col("loaded_at") >= earliest).allow_null(False)
    if not (field := stated.get("loaded_at_field")):
        raise UnsupportedError(
            "freshness from the warehouse's own records has no counterpart in IncQL",
            hint="give the source a `loaded_at_field`",
        )
    loaded = project.column(project.resolved(field)).value
    check = between(loaded.max(), earliest) if age.startswith("0") else fresh(loaded, age)
    return check.where(project.sql(where).value) if (where := limits.get("filter")) else check
