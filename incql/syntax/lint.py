"""The faults of a suite that show without running a check."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from attrs import evolve

from incql.checks.assertion import QualityAssertion
from incql.checks.enums import QualityAssertionMode
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import Severity, SourceLocation
from incql.ir.errors import IncqlError, ScriptError
from incql.plan.bind.times import Clock
from incql.runtime.run import Run
from incql.runtime.stages import Request, run_stages
from incql.syntax.ledger import Block, Pending, contents
from incql.syntax.lenient import WORD, LenientInterpreter, names_in, unknown_relation
from incql.syntax.lint_columns import ColumnLint
from incql.syntax.parser import parse
from incql.syntax.program import DATA, Inputs, Program
from incql.syntax.text import Node, Script

_NO_DATABASE = ("connection.unknown", "engine.connection", "storage.missing_variable")


def _gist(assertion: QualityAssertion) -> str:
    """Equal for checks that test the same, however they are named and acted on."""
    labels: dict[str, Any] = {"is_named": False, "advice": None, "tags": (), "metadata_json": "{}"}
    plain = evolve(assertion, mode=QualityAssertionMode.Observe, severity=Severity.Error, **labels)
    return plain.assertion_id


def _mentions(tree: Node) -> set[str]:
    """Strings count, since one can name a relation or hold `${param.name}`."""
    strings = (str(node.children[0]) for node in tree.iter_subtrees() if node.data == "string")
    words = (text[1:-1] if "${" not in text else " ".join(WORD.findall(text)) for text in strings)
    return names_in(tree) | {word for each in words for word in each.split(" ")}


class Lint:
    """`unchecked` says what could not be examined for want of data or a parameter."""

    def __init__(
        self, relations: Mapping[str, LazyFrame], params: Mapping[str, object], clock: Clock
    ) -> None:
        self.program = Program()
        self.unchecked: dict[str, None] = {}
        self.relations = {n: f if n == DATA else evolve(f, name=n) for n, f in relations.items()}
        self._faults: dict[str, SourceLocation | None] = {}
        self._inputs = Inputs(self.relations, params, clock=clock)
        self._interpreters: dict[str, tuple[Script, LenientInterpreter]] = {}

    @property
    def faults(self) -> list[str]:
        """Each once, by place."""

        def place(fault: str) -> tuple[str, int, int]:
            at = self._faults[fault]
            return (at.file, at.line, at.column) if at else ("", 0, 0)

        return sorted(self._faults, key=place)

    def read_scripts(self, session: object, scripts: Sequence[Script]) -> None:
        for script in scripts:
            # With no DATA, each script may be meant for a relation of its own.
            stand_in = {DATA: unknown_relation(f"DATA of {script.name}")}
            inputs = evolve(self._inputs, relations=stand_in | self.relations)
            interpreter = LenientInterpreter(session, inputs, self.program)
            interpreter.read(script)
            self._interpreters[os.path.realpath(script.name)] = (script, interpreter)
        libraries = self._libraries()
        for path, (_, interpreter) in self._interpreters.items():
            interpreter.add_checks(is_library=path in libraries, ran=self._interpreters)
            for fault in interpreter.faults:
                self._add(fault)
        self._refuse_unused_inputs()
        for fault in self._unused_names(libraries):
            self._add(fault)
        self._refuse_repeats()

    def read_rules(self, assertions: list[QualityAssertion], faults: Sequence[object]) -> None:
        """A stored rule set: its sound rules, and the faults of the others."""
        self._faults |= dict.fromkeys(map(str, faults))
        if assertions:
            self.program.add((self.relations.get(DATA, unknown_relation(DATA)),), assertions)
        self._inputs.used_relations.add(DATA)
        self._refuse_unused_inputs()
        self._refuse_repeats()

    def read_with(self, add: Callable[[Inputs, Program], None]) -> None:
        """Checks from elsewhere, which `add` puts in the program."""
        add(self._inputs, self.program)
        self._inputs.used_parameters |= self._inputs.parameters.keys()
        self._refuse_unused_inputs()

    def relations_by_name(self) -> dict[str, LazyFrame]:
        """Those of the relations that checks know only by name which are given."""
        known = self.relations | self.program.relations
        return {name: known[name] for name in self.program.named_relations() if name in known}

    def bind(self, run: Run) -> None:
        """Find the unknown columns and wrong types."""
        said: set[tuple[str, str]] = set()
        columns = ColumnLint(run)
        for task in run_stages(run, Request(self.program.jobs, plans_only=True)).tasks:
            for error in map(run.scrubbed, filter(None, [task.error, *columns.faults_of(task)])):
                # A relation that cannot be read is one fault, however many checks it stops.
                cause = (task.job.label, str(error))
                if error.code == "relation.unknown":
                    unbound = f"the columns of {task.job.label}: no data was given"
                    what = f"{task.assertion.name}: {error}" if task.relations else unbound
                    self.unchecked[what] = None
                elif error.code in _NO_DATABASE:
                    self.unchecked[f"the columns of {task.job.label}: {error}"] = None
                elif task.relations or cause not in said:
                    said.add(cause)
                    self._add_at(task.assertion, str(error))

    def _add(self, fault: ScriptError) -> None:
        if fault.code == "input.missing":
            self.unchecked[f"{fault.location}: {fault.message}"] = None
        else:
            self._faults[str(fault)] = fault.location

    def _add_at(self, assertion: QualityAssertion, message: str) -> None:
        place = assertion.location
        if place is not None and (script := self.program.scripts.get(place.file)):
            text = str(script.error_at(place.line, place.column, message))
        else:
            text = (
                f"{place.file}:{place.line}: " if place else ""
            ) + f"{assertion.name}: {message}"
        self._faults[text] = place

    def _refuse_unused_inputs(self) -> None:
        self._inputs.used_relations |= self.program.named_relations()
        try:
            # A line that was left out may be the one that uses it.
            if not self._faults and not self.unchecked:
                self._inputs.refuse_unused()
        except IncqlError as error:
            self._faults[str(error)] = None

    def _libraries(self) -> set[str]:
        """The scripts that another imports, and those that can serve only so."""
        found = {str(path) for _, each in self._interpreters.values() for path in each.imports}
        for path, (script, interpreter) in self._interpreters.items():
            if path not in found and interpreter.only_defines(has_data=DATA in self.relations):
                found.add(path)
                self.unchecked[f"who uses the names of {script.name}, which runs no check"] = None
        return found

    def _unused_names(self, libraries: set[str]) -> Iterator[ScriptError]:
        read = {path: each for path, (_, each) in self._interpreters.items() if each.is_read}
        names = {path: self._interpreters[path][0].name for path in read}
        trees = {path: parse(self.program.scripts[names[path]]) for path in read}
        mentions = {path: _mentions(trees[path]) | read[path].doubtful for path in read}
        for path, interpreter in read.items():
            # A library's names are for its importers, and not all of those need be here.
            if path in libraries:
                continue
            used = mentions[path]
            statements: list[Any] = trees[path].children
            for statement in (
                s for s in statements if s.data in ("assignment", "parameter", "rule")
            ):
                name = statement.children[statement.data != "assignment"]
                values = contents(interpreter.names.get(name))
                # A block runs without being used, and a check that never runs has its own fault.
                runs = any(isinstance(v, Block | Pending | QualityAssertion) for v in values)
                if name not in used and not runs:
                    script = self.program.scripts[names[path]]
                    yield script.error(name, f"`{name}` is never used", code="name.unused")

    def _refuse_repeats(self) -> None:
        for job in self.program.jobs:
            first: dict[str, QualityAssertion] = {}
            given: set[str] = set()
            for check in job.assertions:
                earlier = first.setdefault(_gist(check), check)
                if earlier is not check:
                    where = (
                        f"at {earlier.location}" if earlier.location else f"named {earlier.name}"
                    )
                    self._add_at(check, f"this repeats the check of {job.label} {where}")
                if check.is_named and check.name in given:
                    self._add_at(check, f"the name `{check.name}` is given twice on one relation")
                given.update([check.name] if check.is_named else [])
