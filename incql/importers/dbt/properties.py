"""The tests that a `schema.yml` states."""

from __future__ import annotations

from collections.abc import Mapping

from incql.checks.arguments import choice, text
from incql.importers.dbt.generic_tests import TESTS
from incql.importers.entries import Entry, MalformedError, no_counterpart
from incql.importers.queries import sql_expression
from incql.importers.rule_file import RuleFile

_SECTIONS = ("models", "seeds", "snapshots")


def recognizes(document: Mapping[str, object]) -> bool:
    return any(isinstance(document.get(section), list) for section in _SECTIONS)


def read(document: Mapping[str, object], file: RuleFile) -> None:
    for model in (each for section in _SECTIONS for each in Entry(document).children(section)):
        with file.part():
            name = model.require("name", text)
            _read_tests(file, name, model, None)
            for column in model.children("columns"):
                _read_tests(file, name, column, column.require("name", text))


def _read_tests(file: RuleFile, model: str, owner: Entry, column: str | None) -> None:
    for written, line in (*owner.items("tests"), *owner.items("data_tests")):
        with file.part():
            test = Entry({written: {}} if isinstance(written, str) else written, line, "a test")
            if len(test.value) != 1:
                raise MalformedError("a test has one key, its name", line)
            [kind] = test
            given = test.child(kind)
            name = given.get("name", text, "_".join(filter(None, (kind, model, column))))
            with file.rule(model, kind, written, name=name, line=line) as rule:
                if kind not in TESTS or column is None:
                    raise no_counterpart(f"the test `{kind}`")
                config, check = given.child("config"), TESTS[kind](column, given)
                if config.get("severity", choice("warn", "error")) == "warn":
                    rule.severity = "warning"
                if where := config.get("where", text):
                    check = check.where(sql_expression(where))
                given.refuse_unread()
                config.refuse_unread()
                rule.add(check)
