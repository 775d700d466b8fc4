"""The expectation suites of Great Expectations 0.x and 1.x, judged as its pandas engine would."""

from collections.abc import Mapping

from incql.checks.arguments import choice
from incql.importers.entries import Entry, no_counterpart
from incql.importers.great_expectations import aggregates, rows, several_columns, tables
from incql.importers.great_expectations.expectation import Expectation
from incql.importers.great_expectations.parameters import Parameters
from incql.importers.rule_file import ImportedRule, RuleFile, RuleSeverity
from incql.ir.names import did_you_mean
from incql.syntax.program import DATA

TITLE = "Great Expectations"
_MEANINGS = rows.MEANINGS | several_columns.MEANINGS | aggregates.MEANINGS | tables.MEANINGS
CONSTRUCTS = tuple(sorted(_MEANINGS))
_SEVERITIES: dict[str, RuleSeverity] = {"critical": "error", "warning": "warning", "info": "info"}
_HINTS = {
    # Releases disagree on which of the two it means, and neither 0.18 nor 1.x runs it.
    "expect_multicolumn_values_to_be_unique": "write `expect_compound_columns_to_be_unique` or "
    "`expect_select_column_values_to_be_unique_within_record`"
}
# Those of an expectation, and those among its kwargs, that change no verdict.
_NOTES = ("id", "ge_cloud_id", "meta", "notes", "expectation_context", "rendered_content")
_REPORTING = (
    *("result_format", "include_config", "catch_exceptions", "batch_id", "profiler_config"),
    *("output_strftime_format", "allow_cross_type_comparisons", "condition_parser", "meta"),
)


def recognizes(document: Mapping[str, object]) -> bool:
    return "expectations" in document


def read(document: Mapping[str, object], file: RuleFile) -> None:
    suite = Entry(document)
    stored = suite.child("evaluation_parameters").value, suite.child("suite_parameters").value
    parameters = Parameters(file, {**stored[0], **stored[1]})
    for item, line in suite.items("expectations"):
        with file.part():
            _add(Entry(item, line, "an expectation"), file, parameters)


def _add(stated: Entry, file: RuleFile, parameters: Parameters) -> None:
    is_old = "expectation_type" in stated
    kind = stated.require("expectation_type" if is_old else "type", str).lower()
    given = stated.child("kwargs")
    name = ":".join([kind, *filter(None, [_subject(given.value)])])
    with file.rule(DATA, kind, given.value, name=name, line=stated.line) as rule:
        _describe(rule, stated)
        if kind not in _MEANINGS:
            raise no_counterpart(f"`{kind}`", _HINTS.get(kind) or did_you_mean(kind, _MEANINGS))
        expectation = Expectation(file, parameters.filled(given), is_old)
        checks = _MEANINGS[kind](expectation)
        rule.add_all(checks if isinstance(checks, dict) else {None: checks})
        for switch in ("auto", "windows"):
            if expectation.given.get(switch):
                raise no_counterpart(f"`{switch}`, which takes the bounds from data,")
        expectation.given.refuse_unread(*_REPORTING)
        stated.refuse_unread(*_NOTES, "success_on_last_run")


def _subject(kwargs: Mapping[str, object]) -> str:
    listed = kwargs.get("column_list") if "column_A" not in kwargs else None
    names = listed if isinstance(listed, list) and len(listed) <= 4 else []
    named = [kwargs.get(key) for key in ("column", "column_A", "column_B")]
    return ",".join(name for name in (*named, *names) if isinstance(name, str))


def _describe(rule: ImportedRule, stated: Entry) -> None:
    level = stated.get("severity", lambda s: choice(*_SEVERITIES)(str(s).lower()), "critical")
    rule.severity = _SEVERITIES[level]
    meta = stated.get("meta")
    notes = stated.get("description") or stated.get("notes")
    notes = notes or (meta.get("notes") if isinstance(meta, Mapping) else None)
    notes = notes.get("content") if isinstance(notes, Mapping) else notes
    parts = notes if isinstance(notes, list) else [notes]
    rule.description = " ".join(part for part in parts if isinstance(part, str))
