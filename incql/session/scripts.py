"""Scripts and blocks of text, from Python."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from attrs import evolve

from incql.checks.assertion import QualityAssertion
from incql.checks.gate import GateResult
from incql.checks.observations import Observations
from incql.checks.suite import Checks, as_suite
from incql.frame.column import kind_of
from incql.frame.in_memory import is_dict_of_columns
from incql.frame.lazy import LazyFrame, as_frame
from incql.ir.errors import DeclarationError, EngineError
from incql.ir.relations import Relation, Scan
from incql.readers.stamps import file_sources
from incql.runtime.observing import observations_of
from incql.runtime.options import RunOptions, call_options
from incql.runtime.routing import parts_of
from incql.runtime.run import Run, clock_of
from incql.runtime.stages import Request, run_stages
from incql.runtime.table_names import of_a_connection
from incql.runtime.tasks import Task
from incql.runtime.writing import Write, declared_write, format_named_by, refuse_unwritable
from incql.session.session import Session, runner_of
from incql.syntax.interpreter import declared_assertions, interpret
from incql.syntax.program import DATA, Inputs, Program
from incql.syntax.suites import scripts_at
from incql.syntax.text import Script

if TYPE_CHECKING:
    from incql.runtime.explain import Explanation


def _violation_writer(run: Run, target: str) -> Callable[[Sequence[Task], Observations], None]:
    """A target that cannot be written is refused here, before any work."""
    from incql.runtime.violation_file import (
        is_workbook,
        refuse_redacted_violations,
        refuse_violation_file,
        write_violations,
    )

    refuse_redacted_violations(run)
    if table := of_a_connection(target, run.options.connections):
        from incql.runtime.violation_table import append_violations, refuse_violation_table

        refuse_violation_table(run, table)
        return partial(append_violations, run, table=table)
    refuse_violation_file(target)
    if is_workbook(target):
        from incql.report.fix_list.workbook import write_fix_list

        return partial(write_fix_list, run, path=target)
    return partial(write_violations, run, path=target)


class Suite:
    """The checks that a script, or a folder of scripts, declares for a session."""

    def __init__(
        self,
        session: Session,
        scripts: Sequence[Script],
        data: Any,
        params: Mapping[str, object] | None,
        *,
        data_name: str | None = None,
    ) -> None:
        """The scripts may know `DATA` by `data_name` instead."""
        self._start(session, data)
        names_of_data = set() if data_name is None else {DATA, data_name}
        if data_name is not None:
            self.relations[data_name] = self.relations[DATA]
        self._params: Mapping[str, object] = params or {}
        inputs = Inputs(self.relations, self._params, clock=clock_of(runner_of(session).options))
        interpret(session, scripts, inputs, self.program)
        inputs.used_relations |= self.program.named_relations()
        if names_of_data & inputs.used_relations:
            inputs.used_relations |= names_of_data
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
        self._params = {}
        is_named = isinstance(data, Mapping) and not is_dict_of_columns(data)
        named = data if is_named else {} if data is None else {DATA: data}
        frames = {name: as_frame(each) for name, each in named.items()}
        self.relations: dict[str, LazyFrame] = {
            name: f if name == DATA else evolve(f, name=name) for name, f in frames.items()
        }
        self.program: Program = Program()
        # Those of its latest run, in the order of the observations.
        self.tasks: list[Task] = []

    @property
    def input_paths(self) -> list[str]:
        """The scripts, and the files, folders and globs of the relations that they name."""
        paths = (source.path for source in file_sources(self._plans()))
        return list(dict.fromkeys([*self.program.scripts, *paths]))

    def _plans(self) -> list[Relation]:
        return [frame.plan for frame in (*self.relations.values(), *self.program.frames())]

    def observe(
        self, options: RunOptions, violations: str | None = None, **gate: object
    ) -> Observations:
        """`violations` is the file for all the failing rows, which `gate` has a say in."""
        with self._run(options, **gate) as run:
            return self._answered(run, violations)[1]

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
        self, options: RunOptions, writes: Sequence[Write], violations: str | None, **gate: object
    ) -> tuple[Observations, GateResult]:
        """Observe, gate, and write if the gate passes. `gate` has the options of the gate."""
        from incql.runtime.splitting import Publication

        refuse_unwritable(writes)
        with self._run(options, **gate) as run:
            tasks, observations = self._answered(run, violations, writes)
            result = Publication(run, tasks, observations, writes).carry_out()
            known = len(observations.diagnostics)
        # A table takes its violations only once the run has ended.
        if late := tuple(each.message for each in observations.diagnostics[known:]):
            result = evolve(result, outcome="errored", reasons=late + result.reasons)
        return observations, result

    def _answered(
        self, run: Run, violations: str | None, writes: Sequence[Write] = ()
    ) -> tuple[list[Task], Observations]:
        run.note_parameters(self._params)
        list_violations = None if violations is None else _violation_writer(run, violations)
        # The bad lines of a file that is only written must meet the gate too.
        written = [LazyFrame(Scan(each)) for each in file_sources(w.frame.plan for w in writes)]
        fields = None if writes or violations is not None else ()
        outcome = run_stages(run, Request(self.program.jobs, written, fields))
        self.tasks, observations = outcome.tasks, observations_of(run, outcome)
        observations.diagnostics[:0] = self.program.diagnostics
        if list_violations is not None:
            from incql.runtime.violation_file import keeping_verdicts

            with keeping_verdicts(run, observations, EngineError):
                list_violations(outcome.tasks, observations)
        return outcome.tasks, observations

    def explain(self, options: RunOptions) -> Explanation:
        from incql.runtime.explain import explain_jobs

        with self._run(options) as run:
            return explain_jobs(run, self.program.jobs)

    def _run(self, options: RunOptions, **gate: object) -> AbstractContextManager[Run]:
        named = {
            n: self.relations[n] for n in self.program.named_relations() if n in self.relations
        }
        relations = {**named, **(options.get("relations") or {})}
        given: dict[str, object] = {**call_options(options), **gate, "relations": relations}
        return runner_of(self._session).run(**given)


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
    return declared_assertions(Session(), text, **bindings)
