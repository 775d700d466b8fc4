"""Scripts and blocks of text, from Python."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Unpack

from attrs import evolve

from incql.checks.assertion import QualityAssertion
from incql.checks.gate import GateResult
from incql.checks.suite import as_suite
from incql.frame.column import kind_of
from incql.frame.inputs import as_frame, is_relation
from incql.ir.errors import DeclarationError, IncqlError
from incql.ir.relations import Relation, Scan
from incql.report.observations import Observations
from incql.runtime.evidence import Evidence, evidence_of
from incql.runtime.explain import Explanation, explain_jobs
from incql.runtime.observe import answer
from incql.runtime.routing import parts_of
from incql.runtime.run import Run
from incql.runtime.splitting import Publication
from incql.runtime.tasks import Task, plan_tasks
from incql.runtime.violation_file import refuse_violation_file, write_violations
from incql.runtime.writing import Write, declared_write, format_named_by, refuse_unwritable
from incql.session.checking import Checks, RunOptions, checked_options, observations_of
from incql.session.session import Session
from incql.sources.stamps import file_sources, stamps_of
from incql.syntax.interpreter import Interpreter, interpret
from incql.syntax.program import DATA, Inputs, Program
from incql.syntax.suites import scripts_at
from incql.syntax.text import Script


class Suite:
    """The checks that a script, or a folder of scripts, declares for a session."""

    def __init__(
        self,
        session: Session,
        scripts: Sequence[Script],
        data: Any,
        params: Mapping[str, object] | None,
    ) -> None:
        self._start(session, data)
        inputs = Inputs(self.relations, params or {})
        interpret(session, scripts, inputs, self.program)
        inputs.used_relations |= self.program.named_relations()
        inputs.refuse_unused()
        self.relations |= self.program.relations

    @classmethod
    def of_assertions(cls, session: Session, assertions: Checks, data: Any) -> Suite:
        """Ready-made checks of `DATA`. Other named data binds the relations that they refer to."""
        suite = cls.__new__(cls)
        suite._start(session, data)
        if DATA not in suite.relations:
            raise DeclarationError(
                "no DATA was given to check the rules against", code="input.missing"
            )
        suite.program.add((suite.relations[DATA],), as_suite(assertions))
        referred = suite.program.named_relations()
        Inputs(
            suite.relations, used_relations={DATA, *referred}, known_names=referred
        ).refuse_unused()
        return suite

    def _start(self, session: Session, data: Any) -> None:
        self._session = session
        named = data if isinstance(data, Mapping) else {} if data is None else {DATA: data}
        frames = {name: as_frame(each) for name, each in named.items()}
        self.relations = {
            name: f if name == DATA else evolve(f, name=name) for name, f in frames.items()
        }
        self.program = Program()

    @property
    def input_paths(self) -> list[str]:
        """The scripts, and the files, folders and globs of the relations that they name."""
        paths = (source.path for source in file_sources(self._plans()))
        return list(dict.fromkeys([*self.program.scripts, *paths]))

    def _plans(self) -> list[Relation]:
        return [frame.plan for frame in (*self.relations.values(), *self.program.frames())]

    def observe(self, options: RunOptions, violations: str | None = None) -> Observations:
        """`violations` is the file for all the failing rows."""
        with self._session._run(**checked_options(self.run_options(options))) as run:
            return observations_of(self._answered(run, violations)[1])

    def writes(self, accepted: str | None, quarantined: str | None) -> list[Write]:
        """The scripts' own writes, and those of the two parts of the suite's one split."""
        writes = list(self.program.writes)
        if accepted is not None or quarantined is not None:
            job = self.program.job_to_split()
            parts = parts_of(job.frames[0], job.assertions)
            for part, path in zip(parts, (accepted, quarantined), strict=True):
                if path is not None:
                    writes.append(declared_write(part, path, format_named_by(path)))
        return writes

    def run(
        self,
        options: RunOptions,
        writes: Sequence[Write],
        fail_on: str = "error",
        violations: str | None = None,
    ) -> tuple[Observations, GateResult]:
        """Observe, gate, and write if the gate passes."""
        refuse_unwritable(writes)
        stamps = stamps_of(self._plans())
        with self._session._run(**checked_options(self.run_options(options))) as run:
            if writes:
                run.needs.add_everything()
            tasks, evidence = self._answered(run, violations, writes)
            result = Publication(run, tasks, evidence, writes).carry_out(fail_on, stamps)
            return observations_of(evidence), result

    def _answered(
        self, run: Run, violations: str | None, writes: Sequence[Write] = ()
    ) -> tuple[list[Task], Evidence]:
        if violations is not None:
            refuse_violation_file(run, violations)
            run.needs.add_everything()
        tasks = plan_tasks(run, self.program.jobs)
        # The bad lines of a file that is only written must meet the gate too.
        for source in file_sources(write.frame.plan for write in writes):
            with suppress(IncqlError):  # Writing will raise it again.
                run.binder.bind(Scan(source))
        answer(run, tasks)
        evidence = evidence_of(run, tasks)
        evidence.diagnostics[:0] = self.program.diagnostics
        if violations is not None:
            write_violations(run, tasks, evidence, violations)
        return tasks, evidence

    def explain(self, options: RunOptions) -> Explanation:
        with self._session._run(**self.run_options(options)) as run:
            return explain_jobs(run, self.program.jobs)

    def run_options(self, options: RunOptions) -> RunOptions:
        named = {
            name: self.relations[name]
            for name in self.program.named_relations()
            if name in self.relations
        }
        return {**options, "relations": {**named, **(options.get("relations") or {})}}


def run_script(
    path: str | os.PathLike[str],
    data: Any = None,
    params: Mapping[str, object] | None = None,
    *,
    session: Session | None = None,
    **options: Unpack[RunOptions],
) -> Observations:
    """Run a script, or a folder of them, and return the observations. It writes nothing.

    `data` is the relation `DATA`, or a mapping that binds or replaces relations by name.
    """
    if session is not None:
        return Suite(session, scripts_at(path), data, params).observe(options)
    with Session() as own:
        return run_script(path, data, params, session=own, **options)


def parse_quality(text: str, /, **bindings: object) -> list[QualityAssertion]:
    """The assertions of a block or script. It reads no data.

    `bindings` give values to the names and parameters that the text uses.
    """
    if not isinstance(text, str):
        raise DeclarationError(f"parse_quality() takes the text of a block, not {kind_of(text)}")
    relations = {
        name: as_frame(value).named(name) for name, value in bindings.items() if is_relation(value)
    }
    others = {name: value for name, value in bindings.items() if name not in relations}
    program = Program()
    interpreter = Interpreter(Session(), Inputs(relations, others), program, declares_only=True)
    interpreter.read(Script.of_text(text), others)
    assertions = interpreter.assertions()
    for diagnostic in program.diagnostics:
        warnings.warn(diagnostic.message, stacklevel=2)
    return assertions
