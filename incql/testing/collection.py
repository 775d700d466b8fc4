"""A suite as pytest's nodes: a test for each assertion, all answered by one run."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

import pytest

from incql.checks.assertion import QualityAssertion
from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.gate import gate, unproven
from incql.ir.diagnostics import ExecutionDiagnostic, Severity
from incql.ir.errors import DeclarationError, IncqlError, QualityWarning
from incql.report.outline import Entry, Outline, remark_lines
from incql.report.wording import inert_in_logs, printable
from incql.runtime.plugins import load_plugins, plugins_beside
from incql.session.scripts import Suite
from incql.session.session import Session
from incql.syntax.program import DATA
from incql.syntax.suites import scripts_at


def _pairs(given: list[str], unnamed: str | None) -> dict[str, str]:
    pairs = {}
    for text in given:
        name, sign, value = text.partition("=")
        if not (sign and name.isidentifier()):
            if unnamed is None:
                raise DeclarationError(f"--incql-param takes NAME=VALUE, not `{text}`")
            name, value = unnamed, text
        if name in pairs:
            raise DeclarationError(f"`{name}` is given twice")
        pairs[name] = value
    return pairs


def _load_plugins(root: Path, config: pytest.Config) -> None:
    """Those of the command line, of pytest's settings, and of the suite's `incql.toml`."""
    from incql.storage.installation import installed_plugins, nearest_installation

    load_plugins(config.getoption("incql_plugin"), config.invocation_params.dir)
    folder = str(config.inipath.parent if config.inipath else config.rootpath)
    load_plugins(plugins_beside(folder, config.getini("incql_plugins")), folder)
    file = nearest_installation(root)
    if file is not None and Path(os.path.abspath(file)).is_relative_to(config.rootpath):
        load_plugins(installed_plugins(file), os.path.dirname(file))


class CollectedSuite:
    """Collecting declares its checks. The first test that runs reads the data, for them all."""

    def __init__(self, root: Path, config: pytest.Config) -> None:
        self._root = root
        self._config = config
        self._session = Session(redact=config.getoption("incql_redact"))
        self._has_failed = False
        self._has_remarked = False

    @cached_property
    def _suite(self) -> Suite:
        _load_plugins(self._root, self._config)
        data = _pairs(self._config.getoption("incql_data"), DATA)
        params = _pairs(self._config.getoption("incql_param"), None)
        return Suite(self._session, scripts_at(self._root), data, params)

    @cached_property
    def _by_script(self) -> dict[Path, list[tuple[int, str, QualityAssertion]]]:
        names = map(os.path.abspath, self._suite.program.scripts)
        own = [path for path in map(Path, names) if path.is_relative_to(self._root)]
        by_script: dict[Path, list[tuple[int, str, QualityAssertion]]] = {path: [] for path in own}
        seen: Counter[tuple[str, str]] = Counter()
        checks = ((job, check) for job in self._suite.program.jobs for check in job.assertions)
        for index, (job, check) in enumerate(checks):
            seen[job.label, check.name] += 1
            number = seen[job.label, check.name]
            relation = job.label.removeprefix(f"{self._config.rootpath}{os.sep}")
            name = printable(f"{check.name}{f'#{number}' * (number > 1)}[{relation}]")
            written_in = Path(os.path.abspath(check.location.file if check.location else own[0]))
            # pytest never sees an import from outside the suite.
            by_script.get(written_in, by_script[own[0]]).append((index, name, check))
        return by_script

    def checks_in(self, script: Path) -> list[tuple[int, str, QualityAssertion]]:
        """The place in the run, the test's name and the assertion. A fault is raised once."""
        if self._has_failed:
            return []
        try:
            return self._by_script.get(script, [])
        except IncqlError:
            self._has_failed = True
            raise

    @cached_property
    def outcome(self) -> Outline | IncqlError:
        fail_on = self._config.getoption("incql_fail_on") or self._config.getini("incql_fail_on")
        strict = self._config.getoption("incql_strict") or self._config.getini("incql_strict")
        try:
            with self._session:
                observations = self._suite.observe({})
            return Outline(observations, gate(observations, fail_on, strict=strict))
        except IncqlError as error:
            return error

    def entries_of(self, index: int) -> list[Entry]:
        """Collecting reads no data, so the checks that one `columns(…)` makes are one test."""
        return self._by_declaration[index]

    @cached_property
    def _by_declaration(self) -> list[list[Entry]]:
        assert isinstance(self.outcome, Outline)
        answers = zip(self._suite.tasks, self.outcome.entries, strict=True)
        runs = groupby(answers, lambda answer: (id(answer[0].job), id(answer[0].declared)))
        return [[entry for _, entry in run] for _, run in runs]

    def unsaid_remarks(self) -> list[ExecutionDiagnostic]:
        """The warnings about a relation or the run, for the first test that asks."""
        assert isinstance(self.outcome, Outline)
        remarks = [] if self._has_remarked else self.outcome.observations.diagnostics
        self._has_remarked = True
        return [remark for remark in remarks if remark.severity is Severity.Warning]

    @cached_property
    def unchecked(self) -> dict[str, str]:
        """Why nothing was checked, for each relation whose checks passed on no rows."""
        assert isinstance(self.outcome, Outline)
        by_relation: dict[str, list[Entry]] = {}
        for entry in self.outcome.entries:
            if not entry.could_not_run:
                by_relation.setdefault(entry.relation, []).append(entry)
        gates = {
            relation: gate((entry.observation for entry in entries), "never")
            for relation, entries in by_relation.items()
        }
        return {relation: result.reasons[0] for relation, result in gates.items() if not result}


class ScriptFile(pytest.File):
    def __init__(self, *, suite: CollectedSuite, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._suite = suite

    def collect(self) -> Iterator[pytest.Item]:
        try:
            checks = self._suite.checks_in(self.path)
        except IncqlError as error:
            raise self.CollectError(str(error)) from None
        for index, name, assertion in checks:
            yield CheckItem.from_parent(
                self, name=name, suite=self._suite, index=index, assertion=assertion
            )


class CheckItem(pytest.Item):
    """What could not run is an error, and a failure that the gate lets through is an xfail."""

    def __init__(
        self, *, suite: CollectedSuite, index: int, assertion: QualityAssertion, **arguments: Any
    ) -> None:
        super().__init__(**arguments)
        self._suite = suite
        self._index = index
        # Some plug-ins, such as pytest-lsp, break on an item that has no fixtures' values.
        self.funcargs: dict[str, object] = {}
        self._line = assertion.location.line - 1 if assertion.location else 0
        self.add_marker("incql")
        self.extra_keyword_matches.update(assertion.tags)

    def setup(self) -> None:
        outcome = self._suite.outcome
        if isinstance(outcome, IncqlError):
            pytest.fail(str(outcome), pytrace=False)
        entries = self._entries = self._suite.entries_of(self._index)
        for remark in self._suite.unsaid_remarks():
            self.warn(QualityWarning("\n".join(remark_lines(remark))))
        if broken := [entry for entry in entries if entry.could_not_run]:
            pytest.fail("\n".join(map(_evidence, broken)), pytrace=False)
        for entry in entries:
            if entry.status is not Status.Failed and entry.relation in self._suite.unchecked:
                pytest.fail(printable(self._suite.unchecked[entry.relation]), pytrace=False)
        if outcome.gate.strict and not any(entry.fails_gate for entry in entries):
            run = outcome.observations.diagnostics
            for reason in unproven([entry.observation for entry in entries], run):
                pytest.fail(printable(reason), pytrace=False)

    def runtest(self) -> None:
        entries = self._entries
        if failing := [entry for entry in entries if entry.fails_gate]:
            pytest.fail("\n".join(map(_evidence, failing)), pytrace=False)
        if failed := [entry.finding for entry in entries if entry.status is Status.Failed]:
            pytest.xfail(printable("; ".join(failed)))
        if all(entry.status is Status.Skipped for entry in entries):
            pytest.skip(printable(entries[0].gist))
        for diagnostic in (note for entry in entries for note in entry.notes):
            if diagnostic.severity is Severity.Warning:
                self.warn(QualityWarning(printable(diagnostic.message)))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self._line, self.name


def _evidence(entry: Entry) -> str:
    head = "  ".join(filter(None, (entry.finding, entry.relation, entry.name, entry.rule)))
    return inert_in_logs("\n".join([printable(head), *entry.details()]))
