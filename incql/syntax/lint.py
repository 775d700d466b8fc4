"""The faults of a suite that show without running a check."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from attrs import evolve, frozen

from incql.checks.assertion import QualityAssertion
from incql.checks.enums import QualityAssertionMode
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import Severity, SourceLocation
from incql.ir.errors import IncqlError, ScriptError
from incql.plan.bind.times import Clock
from incql.runtime.run import Run
from incql.syntax.interpreter import read_import
from incql.syntax.ledger import Block, Pending, contents
from incql.syntax.lenient import LenientInterpreter, unknown_relation
from incql.syntax.lint_columns import Finding, Planning, find_in_steps, findings
from incql.syntax.memory import LintMemory
from incql.syntax.program import DATA, Inputs, Program
from incql.syntax.text import Script
from incql.syntax.trees import defined_name

_NO_DATABASE = ("connection.unknown", "engine.connection", "storage.missing_variable")


def _gist(assertion: QualityAssertion) -> str:
    """Equal for checks that test the same, however they are named and acted on."""
    labels: dict[str, Any] = {"is_named": False, "advice": None, "tags": (), "metadata_json": "{}"}
    plain = evolve(assertion, mode=QualityAssertionMode.Observe, severity=Severity.Error, **labels)
    return plain.assertion_id


@frozen
class Fault:
    """`text` is all that the command prints of it.

    `relations` are those whose columns it was found with. `earlier` is the check that it repeats.
    """

    text: str
    message: str
    code: str
    location: SourceLocation | None = None
    relations: tuple[LazyFrame, ...] = ()
    # Whether the relation itself is at fault, and the check at `location` only met that.
    is_of_relation: bool = False
    earlier: SourceLocation | None = None
    assertion: QualityAssertion | None = None


class Lint:
    """`unchecked` says what could not be examined for want of data or a parameter.

    With a `memory`, it does not tell which inputs are unused.
    """

    def __init__(
        self,
        relations: Mapping[str, LazyFrame],
        params: Mapping[str, object],
        clock: Clock,
        memory: LintMemory | None = None,
    ) -> None:
        self._remembers, self.memory = memory is not None, memory or LintMemory()
        self.memory.start()
        self.program = Program()
        self.unchecked: dict[str, None] = {}
        self.relations = {n: f if n == DATA else evolve(f, name=n) for n, f in relations.items()}
        self._faults: dict[str, Fault] = {}
        self._causes: set[tuple[str, str]] = set()
        self._inputs = Inputs(self.relations, params, clock=clock)
        self._interpreters: dict[str, tuple[Script, LenientInterpreter]] = {}

    @property
    def faults(self) -> list[Fault]:
        """Each once, by place."""

        def place(fault: Fault) -> tuple[str, int, int]:
            at = fault.location
            return (at.file, at.line, at.column) if at else ("", 0, 0)

        return sorted(self._faults.values(), key=place)

    def interpreter_of(self, script: Script) -> LenientInterpreter:
        return self._interpreters[os.path.realpath(script.name)][1]

    def read_scripts(
        self,
        session: object,
        scripts: Sequence[Script],
        imported: Callable[[str], Script] = read_import,
    ) -> None:
        """`imported` gives the script at the path of an import."""
        for script in scripts:
            # With no DATA, each script may be meant for a relation of its own.
            stand_in = {DATA: unknown_relation(f"DATA of {script.name}")}
            inputs = evolve(self._inputs, relations=stand_in | self.relations)
            interpreter = LenientInterpreter(session, inputs, self.program, self.memory, imported)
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
        self._faults |= {
            text: Fault(text, text, "declaration.invalid") for text in map(str, faults)
        }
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
        for finding in findings(run, self.program.jobs):
            self._add_finding(finding)

    def bind_in_steps(self, planning: Planning) -> Iterator[int]:
        """The same, with the memory and with the pauses of `find_in_steps`."""
        return find_in_steps(planning, self.program.jobs, self.memory, self._add_finding)

    def _add_finding(self, finding: Finding) -> None:
        job, assertion, error, is_bound = finding
        # A relation that cannot be read is one fault, however many checks it stops.
        cause = (job.label, str(error))
        if error.code == "relation.unknown":
            unbound = f"the columns of {job.label}: no data was given"
            self.unchecked[f"{assertion.name}: {error}" if is_bound else unbound] = None
        elif error.code in _NO_DATABASE:
            self.unchecked[f"the columns of {job.label}: {error}"] = None
        elif is_bound or cause not in self._causes:
            self._causes.add(cause)
            facts = {"relations": job.frames, "is_of_relation": not is_bound}
            self._add_at(assertion, str(error), error.code, **facts)

    def _add(self, fault: ScriptError) -> None:
        if fault.code == "input.missing":
            self.unchecked[f"{fault.location}: {fault.message}"] = None
        else:
            self._faults[str(fault)] = Fault(str(fault), fault.message, fault.code, fault.location)

    def _add_at(self, assertion: QualityAssertion, message: str, code: str, **facts: Any) -> None:
        place = assertion.location
        if place is not None and (script := self.program.scripts.get(place.file)):
            text = str(script.error_at(place.line, place.column, message))
        else:
            text = (
                f"{place.file}:{place.line}: " if place else ""
            ) + f"{assertion.name}: {message}"
        self._faults[text] = Fault(text, message, code, place, assertion=assertion, **facts)

    def _refuse_unused_inputs(self) -> None:
        if self._remembers:
            return
        self._inputs.used_relations |= self.program.named_relations()
        try:
            # A line that was left out may be the one that uses it.
            if not self._faults and not self.unchecked:
                self._inputs.refuse_unused()
        except IncqlError as error:
            self._faults[str(error)] = Fault(str(error), str(error), error.code)

    def _libraries(self) -> set[str]:
        """The scripts that another imports, and those that can serve only so."""
        found = {str(path) for _, each in self._interpreters.values() for path in each.imports}
        for path, (script, interpreter) in self._interpreters.items():
            if path not in found and interpreter.only_defines(has_data=DATA in self.relations):
                found.add(path)
                self.unchecked[f"who uses the names of {script.name}, which runs no check"] = None
        return found

    def _unused_names(self, libraries: set[str]) -> Iterator[ScriptError]:
        for path, (script, interpreter) in self._interpreters.items():
            # A library's names are for its importers, and not all of those need be here.
            if path in libraries:
                continue
            parsed = self.memory.parsed(script)
            used = parsed.mentions | interpreter.doubtful
            for name in filter(None, map(defined_name, parsed.tree.children)):
                values = contents(interpreter.names.get(name))
                # A block runs without being used, and a check that never runs has its own fault.
                runs = any(isinstance(v, Block | Pending | QualityAssertion) for v in values)
                if name not in used and not runs:
                    yield script.error(name, f"`{name}` is never used", code="name.unused")

    def _gist(self, check: QualityAssertion) -> str:
        return str(self.memory.results.made(check.assertion_id, partial(_gist, check)))

    def _refuse_repeats(self) -> None:
        for job in self.program.jobs:
            first: dict[str, QualityAssertion] = {}
            given: set[str] = set()
            for check in job.assertions:
                earlier = first.setdefault(self._gist(check), check)
                if earlier is not check:
                    where = (
                        f"at {earlier.location}" if earlier.location else f"named {earlier.name}"
                    )
                    fault = f"this repeats the check of {job.label} {where}"
                    self._add_at(check, fault, "check.repeated", earlier=earlier.location)
                if check.is_named and check.name in given:
                    fault = f"the name `{check.name}` is given twice on one relation"
                    self._add_at(check, fault, "name.repeated")
                given.update([check.name] if check.is_named else [])
