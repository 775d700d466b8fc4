"""Another tool's rule file, as checks of a session's relations."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from attrs import evolve

from incql.checks.arguments import relation
from incql.checks.assertion import QualityAssertion
from incql.engines.registry import engine_kind
from incql.frame.lazy import LazyFrame
from incql.importers.faults import UnsupportedRulesError
from incql.importers.formats import read_rule_file
from incql.importers.rule_file import ImportedRule, RuleFile, Table
from incql.ir.errors import DeclarationError
from incql.ir.relations import Scan
from incql.ir.sources import FileSource
from incql.readers.formats import data_suffix
from incql.session.scripts import Suite
from incql.session.session import Session, runner_of
from incql.syntax.program import DATA, Inputs, Program


def imported(path: str | os.PathLike[str], params: Mapping[str, object] | None) -> RuleFile:
    """A list of rules, ours or DQX's, is the rules of `DATA`."""
    name, parameters = os.fspath(path), params or {}
    if (file := read_rule_file(name, parameters)) is None:
        from incql.storage.by_location import load_checks

        Inputs(parameters=parameters).refuse_unused()
        file = RuleFile(name, parameters)
        try:
            checks = load_checks(name)
        except UnsupportedRulesError as error:
            checks = error.assertions
        for check in checks:
            line = check.location.line if check.location else None
            rule = ImportedRule(DATA, check.kind, str(check), check.name, name, line)
            file.rules.append(evolve(rule, checks=[check]))
    return file


def import_checks(
    path: str | os.PathLike[str], params: Mapping[str, object] | None = None
) -> dict[str, list[QualityAssertion]]:
    """The assertions of another tool's rule file, by relation. It reads no data.

    A file that names no table has the one key `DATA`. `params` gives the tool's variables.
    """
    return imported(path, params).checks_by_table()


def _declared(session: Session, table: Table) -> LazyFrame:
    """With no place to look, it is a name that nothing binds, and its checks say so."""
    if table.reader == "table":
        has_tables = (
            engine_kind(runner_of(session).options.engine).has_tables and table.name != DATA
        )
        return session.table(table.location or table.name) if has_tables else relation(table.name)
    if table.location is None:
        return relation(table.name)
    frame: LazyFrame = getattr(session, table.reader)(table.location, **table.options)
    return frame


def _given(session: Session, table: Table, frame: LazyFrame) -> LazyFrame:
    """A file that stands in for a table is still read as the rules say."""
    match frame.plan:
        case Scan(FileSource(path)) if table.reader != "table":
            options: dict[str, Any] = dict(table.options)
            if table.location and data_suffix(table.location) != data_suffix(path):
                options.pop("delimiter", None)
            return session.read(frame, **options)
    return frame


def add_rule_file(session: Session, file: RuleFile, inputs: Inputs, program: Program) -> None:
    """`DATA` stands for the table that has checks, where there is just one."""
    checks, frames = file.checks_by_table(), {}
    if DATA in inputs.relations and DATA not in checks and len(checks) > 1:
        raise DeclarationError(
            f"{file.path} has rules for {len(checks):,} tables, so DATA could be any of them",
            hint=f"name each, as in --data {next(iter(checks))}=PATH or relations=, "
            "or give an --engine",
            code="input.unused",
        )
    for table in file.tables_read():
        is_data = table.name in checks and table.name not in inputs.relations
        name = DATA if is_data else table.name
        if name in inputs.relations:
            inputs.used_relations.add(name)
            frame = _given(session, table, inputs.relations[name])
        else:
            frame = _declared(session, table)
        frames[table.name] = frame if table.name == DATA else frame.named(table.name)
    inputs.known_names |= frames.keys()
    program.relations |= frames
    for name, own in checks.items():
        program.add((frames[name],), own)


class ImportedSuite(Suite):
    def __init__(
        self, session: Session, file: RuleFile, data: object, params: Mapping[str, object]
    ) -> None:
        self._start(session, data)
        self._params = params
        add_rule_file(session, file, inputs := Inputs(self.relations), self.program)
        inputs.refuse_unused()
        self.relations |= self.program.relations
