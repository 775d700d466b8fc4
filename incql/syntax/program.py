"""What interpreting scripts gives a run, and what the caller gives the scripts."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date, time, timedelta
from decimal import Decimal

from attrs import define, evolve, field

from incql.checks.assertion import QualityAssertion
from incql.checks.other_relations import other_relations
from incql.checks.suite import first_repeated_name, refuse_too_many
from incql.frame.column import kind_of
from incql.frame.lazy import LazyFrame
from incql.ir import literals, types
from incql.ir.diagnostics import ExecutionDiagnostic
from incql.ir.errors import DeclarationError
from incql.ir.expressions import UntypedText
from incql.ir.names import did_you_mean
from incql.ir.relations import Scan, nodes
from incql.ir.sources import FileSource, NamedRelation
from incql.plan.bind.times import Clock
from incql.runtime.options import Options
from incql.runtime.run import clock_of
from incql.runtime.tasks import Job
from incql.runtime.writing import Write
from incql.syntax.text import Script

DATA = "DATA"


@define
class Inputs:
    """Relations and parameters from outside. One that no script uses is an error."""

    relations: Mapping[str, LazyFrame] = field(factory=dict)
    parameters: Mapping[str, object] = field(factory=dict)
    used_relations: set[str] = field(factory=set)
    used_parameters: set[str] = field(factory=set)
    known_names: set[str] = field(factory=set)
    clock: Clock = field(factory=lambda: clock_of(Options()))

    def refuse_unused(self) -> None:
        for name in self.relations.keys() - self.used_relations:
            if name == DATA:
                raise DeclarationError(
                    "nothing uses DATA: every block has a FROM of its own; "
                    "to replace a relation, name it, as in --data NAME=PATH or a guard's name=",
                    code="input.unused",
                )
            hint = did_you_mean(name, self.known_names - {name})
            raise DeclarationError(
                f"nothing uses a relation named `{name}`", hint=hint, code="input.unused"
            )
        for name in self.parameters.keys() - self.used_parameters:
            hint = did_you_mean(name, self.known_names - {name})
            raise DeclarationError(
                f"nothing uses a parameter named `{name}`", hint=hint, code="input.unused"
            )


def replacing(declared: object, given: LazyFrame) -> LazyFrame:
    """A path that replaces a plain read of a file of its sort keeps that reader's options."""
    match declared, given.plan:
        case LazyFrame(Scan(FileSource() as old)), Scan(FileSource(path, None, ())):
            if old.path.rpartition(".")[2].lower() == path.rpartition(".")[2].lower():
                return evolve(given, plan=Scan(evolve(old, path=path)))
    return given


def parameter_value(name: str, given: object, default: object) -> object:
    """A parameter takes its default's type. With none, text is converted where it is used."""
    if not isinstance(given, str):
        is_plain = isinstance(given, float | Decimal | int | date | time | timedelta)
        return literals.scalar(given) if is_plain else given
    if default is None:
        return UntypedText(literals.scalar(given))
    if isinstance(default, list):
        like = default[0] if default else ""
        return [
            parameter_value(name, item.strip(), like) for item in given.split(",") if item.strip()
        ]
    if isinstance(default, str):
        return literals.scalar(given)
    if not isinstance(default, float | Decimal | int | date | time | timedelta):
        raise DeclarationError(
            f"the parameter `{name}` is {kind_of(default)}, which text cannot give"
        )
    wanted = types.of_value(default)
    value = literals.parse_as(given, wanted)
    if value is None or (type(default) in (int, date) and type(value) is not type(default)):
        raise DeclarationError(
            f"the parameter `{name}` is of type {wanted.name}, "
            f"like its default, and `{given}` is not"
        )
    return value


@define
class Program:
    """Checks of one relation gather in one job, so that they share its scans."""

    diagnostics: list[ExecutionDiagnostic] = field(factory=list)
    scripts: dict[str, Script] = field(factory=dict)
    # The relations that the scripts assigned, for checks that know one by its name alone.
    relations: dict[str, LazyFrame] = field(factory=dict)
    _checks: dict[tuple[tuple[LazyFrame, str], ...], list[QualityAssertion]] = field(factory=dict)
    # What `incql run` carries out once the gate has passed.
    writes: list[Write] = field(factory=list)
    _present: dict[object, set[object]] = field(factory=dict)
    _count: int = 0

    def add(self, frames: tuple[LazyFrame, ...], assertions: list[QualityAssertion]) -> None:
        about = tuple((frame, frame.label) for frame in frames)
        gathered = self._checks.setdefault(about, [])
        # One block that two calls receive is still one set of checks.
        present = self._present.setdefault(about, set())
        added = [each for each in assertions if (each.assertion_id, each.location) not in present]
        present.update((each.assertion_id, each.location) for each in added)
        gathered += added
        self._count += len(added)
        refuse_too_many(self._count)

    def refuse_repeated_names(self) -> None:
        for assertions in self._checks.values():
            repeated = first_repeated_name(assertions)
            if repeated is not None:
                message = f"the name `{repeated.name}` is given twice on one relation"
                if (place := repeated.location) is None:
                    raise DeclarationError(message)
                raise self.scripts[place.file].error_at(
                    place.line, place.column, message, code="name.repeated"
                )

    def frames(self) -> list[LazyFrame]:
        """The relations that are checked or written, and those that checks refer to."""
        checks = (check for checks in self._checks.values() for check in checks)
        others = (frame for check in checks for frame in other_relations(check))
        checked = (frame for frames in self._checks for frame, _ in frames)
        return [*checked, *others, *(write.frame for write in self.writes)]

    def job_to_split(self) -> Job:
        """The job that `--accepted` and `--quarantined` are about."""
        jobs = [job for job in self.jobs if len(job.frames) == 1]
        routing = [j for j in jobs if any(a.mode == "quarantine" for a in j.assertions)] or jobs
        if len(routing) != 1:
            which = " or ".join(job.label for job in routing)
            raise DeclarationError(
                "--accepted and --quarantined need one relation to split"
                + (f", and it could be {which}; " if which else "; ")
                + "call split_quality() and write its parts in the script",
                code="quarantine.ambiguous",
            )
        return routing[0]

    def named_relations(self) -> set[str]:
        """The relations that checks know by name alone."""
        scans = (n for frame in self.frames() for n in nodes(frame.plan) if isinstance(n, Scan))
        return {scan.source.name for scan in scans if isinstance(scan.source, NamedRelation)}

    @property
    def jobs(self) -> list[Job]:
        return [
            Job(tuple(frame for frame, _ in frames), tuple(checks))
            for frames, checks in self._checks.items()
        ]
