"""The faults of a suite that show without running a check."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from attrs import evolve

from incql.checks.assertion import QualityAssertion
from incql.checks.enums import QualityAssertionMode
from incql.frame.column import ColumnExpr
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import Severity
from incql.ir.errors import IncqlError, ScriptError
from incql.ir.expressions import Call, Column, Expr, Literal, walk
from incql.ir.functions import COMPARISONS, FUNCTIONS, Takes
from incql.plan.bind.coercion import wrong_type
from incql.runtime.run import Run
from incql.runtime.tasks import Task, plan_tasks
from incql.syntax.ledger import Block, Pending, contents
from incql.syntax.lenient import WORD, LenientInterpreter, names_in, unknown_relation
from incql.syntax.parser import parse
from incql.syntax.program import DATA, Inputs, Program
from incql.syntax.text import Node, Script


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


def _as_numbers(call: Call) -> Iterator[Expr]:
    if call.function in (*COMPARISONS, "in"):
        values = (each.value for each in call.arguments if isinstance(each, Literal))
        if any(type(value) in (int, float, Decimal) for value in values):
            yield from call.arguments
    elif call.function in FUNCTIONS:
        pairs = zip(call.arguments, FUNCTIONS[call.function].parameters, strict=False)
        yield from (each for each, parameter in pairs if parameter.takes is Takes.NUMBER)


def _dates_as_numbers(task: Task) -> Iterator[IncqlError]:
    """The planner lets a text file's dates be used as numbers, though no cell could pass."""
    stated = (getattr(task.rule, name, None) for name in ("predicate", "condition"))
    roots = [each.node for each in (*stated, task.assertion.filter) if isinstance(each, ColumnExpr)]
    columns = task.relations[0].columns
    for call in (node for node in walk(*roots) if isinstance(node, Call)):
        for operand in _as_numbers(call):
            name = columns.names.find(operand.name) if isinstance(operand, Column) else None
            if name is not None and columns.by_name[name].type.is_temporal:
                yield wrong_type(columns.by_name[name], "a number")


class Lint:
    """`unchecked` says what could not be examined for want of data or a parameter."""

    def __init__(
        self,
        session: object,
        scripts: Sequence[Script],
        relations: Mapping[str, LazyFrame],
        params: Mapping[str, object],
    ) -> None:
        self.program = Program()
        self.unchecked: dict[str, None] = {}
        self._faults: list[IncqlError] = []
        self._inputs = Inputs(relations, params)
        self._interpreters: dict[str, tuple[Script, LenientInterpreter]] = {}
        for script in scripts:
            # With no DATA, each script may be meant for a relation of its own.
            stand_in = {DATA: unknown_relation(f"DATA of {script.name}")}
            inputs = evolve(self._inputs, relations={**stand_in, **relations})
            interpreter = LenientInterpreter(session, inputs, self.program)
            interpreter.read(script)
            self._interpreters[os.path.realpath(script.name)] = (script, interpreter)
        libraries = {str(p) for _, each in self._interpreters.values() for p in each.imports}
        for path, (_, interpreter) in self._interpreters.items():
            interpreter.add_checks(is_library=path in libraries, ran=self._interpreters)
            for fault in interpreter.faults:
                self._add(fault)
        self._refuse_unused_inputs()
        self._faults += [*self._unused_names(), *self._repeats()]

    @property
    def faults(self) -> list[IncqlError]:
        """Each once, by place."""

        def place(fault: IncqlError) -> tuple[str, int, int]:
            at = fault.location if isinstance(fault, ScriptError) else None
            return (at.file, at.line, at.column) if at else ("", 0, 0)

        return sorted({str(fault): fault for fault in self._faults}.values(), key=place)

    def bind(self, run: Run) -> None:
        """Find the unknown columns and wrong types, from the schemas of the relations."""
        said: set[tuple[str, str]] = set()
        for task in plan_tasks(run, self.program.jobs):
            task.error = task.error or next(_dates_as_numbers(task), None)
            if task.error is None:
                continue
            error = run.scrubbed(task.error)
            # A relation that cannot be read is one fault, however many checks it stops.
            cause = (task.job.label, str(error))
            if error.code == "relation.unknown":
                self.unchecked[f"the columns of {task.job.label}: no data was given"] = None
            elif task.relations or cause not in said:
                said.add(cause)
                self._faults.append(self._at(task.assertion, str(error), error.code))

    def _add(self, fault: ScriptError) -> None:
        if fault.code == "input.missing":
            self.unchecked[f"{fault.location}: {fault.message}"] = None
        else:
            self._faults.append(fault)

    def _at(self, assertion: QualityAssertion, message: str, code: str) -> IncqlError:
        if (place := assertion.location) is None:
            return IncqlError(f"{assertion.name}: {message}", code=code)
        script = self.program.scripts[place.file]
        return script.error_at(place.line, place.column, message, code=code)

    def _refuse_unused_inputs(self) -> None:
        self._inputs.used_relations |= self.program.named_relations()
        try:
            # A line that was left out may be the one that uses it.
            if not self._faults and not self.unchecked:
                self._inputs.refuse_unused()
        except IncqlError as error:
            self._faults.append(error)

    def _unused_names(self) -> Iterator[ScriptError]:
        read = {path: each for path, (_, each) in self._interpreters.items() if each.is_read}
        names = {path: self._interpreters[path][0].name for path in read}
        trees = {path: parse(self.program.scripts[names[path]]) for path in read}
        mentions = {path: _mentions(trees[path]) | read[path].doubtful for path in read}
        for path, interpreter in read.items():
            users = [p for p, each in read.items() if p == path or Path(path) in each.imports]
            used = set().union(*(mentions[user] for user in users))
            statements: list[Any] = trees[path].children
            for statement in (s for s in statements if s.data in ("assignment", "parameter")):
                name = statement.children[statement.data == "parameter"]
                values = contents(interpreter.names.get(name))
                # A block runs without being used, and a check that never runs has its own fault.
                runs = any(isinstance(v, Block | Pending | QualityAssertion) for v in values)
                if name not in used and not runs:
                    script = self.program.scripts[names[path]]
                    yield script.error(name, f"`{name}` is never used", code="name.unused")

    def _repeats(self) -> Iterator[IncqlError]:
        for job in self.program.jobs:
            first: dict[str, QualityAssertion] = {}
            given: set[str] = set()
            for check in job.assertions:
                earlier = first.setdefault(_gist(check), check)
                if earlier is not check:
                    message = f"this repeats the check of {job.label} at {earlier.location}"
                    yield self._at(check, message, "check.repeated")
                if check.is_named and check.name in given:
                    message = f"the name `{check.name}` is given twice on one relation"
                    yield self._at(check, message, "name.repeated")
                given.update([check.name] if check.is_named else [])
