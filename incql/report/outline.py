"""What every format says of a run, and in which order."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from attrs import frozen

from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.gate import GateResult
from incql.checks.observation import QualityObservation, Violation, report_names
from incql.checks.observations import Observations
from incql.ir.diagnostics import ExecutionDiagnostic, Severity
from incql.report.wording import (
    STATUS_ORDER,
    address_parts,
    aligned,
    diagnostic_text,
    headline,
    printable,
    status_counts,
)


@frozen(eq=False)
class Entry:
    """One observation. `notes` leave out what is said once for the whole run."""

    observation: QualityObservation
    name: str
    fails_gate: bool
    notes: tuple[ExecutionDiagnostic, ...]
    # The database's table that the relation is, where its name does not say so.
    table: str | None = None

    @property
    def status(self) -> Status:
        return self.observation.status

    @property
    def relation(self) -> str:
        return self.observation.target.relation or ""

    @property
    def relation_and_table(self) -> str:
        return f"{self.relation} ({self.table})" if self.table else self.relation

    @property
    def could_not_run(self) -> bool:
        return self.status in (Status.Errored, Status.Unsupported)

    @property
    def level(self) -> Severity:
        """How loudly to say it: an error is what stops the gate."""
        if self.fails_gate or self.could_not_run or self.observation.work_truncated:
            return Severity.Error
        is_meant = self.observation.assertion.severity is not Severity.Info
        return Severity.Warning if self.status is Status.Failed and is_meant else Severity.Info

    @property
    def rule(self) -> str:
        location = self.observation.assertion.location
        return f"{location.file}:{location.line}" if location else ""

    @property
    def finding(self) -> str:
        found = headline(self.observation)
        if self.status is Status.Failed and not self.fails_gate:
            codes = {diagnostic.code for diagnostic in self.observation.diagnostics}
            is_handled = "quarantine.set_aside" in codes
            why = "set aside" if is_handled else self.observation.severity
            found += f" ({why}; does not fail the gate)"
        return found.strip()

    @property
    def gist(self) -> str:
        """The finding, or why there is none."""
        if self.status is Status.Passed:
            return self.finding
        causes = () if self.status is Status.Failed else self.observation.diagnostics[:1]
        return (causes[0].message if causes else self.finding) or self.status.value

    @property
    def violations(self) -> list[Violation]:
        return self.observation.violations if self.status is Status.Failed else []

    @property
    def advice(self) -> str | None:
        return self.observation.assertion.advice if self.status is Status.Failed else None

    def details(self) -> Iterator[str]:
        """Notes, addresses and advice, as printable lines."""
        yield from (printable(diagnostic_text(note)) for note in self.notes)
        yield from aligned([address_parts(self.observation, v) for v in self.violations])
        if self.violations and self.observation.reports_truncated:
            yield "… and more"
        if self.advice:
            yield f"advice: {printable(self.advice)}"

    def findings(self) -> Iterator[tuple[Violation, str]]:
        """A printable sentence for each address, or one for the check if it has no address."""
        advice = f". {self.advice}" if self.advice else ""
        for violation in self.violations:
            place, *parts = address_parts(self.observation, violation)
            said = ", ".join(filter(None, ["" if violation.line else place, *parts]))
            gist = "" if said.endswith(self.gist) else f"; {self.gist}"
            yield violation, printable(f"{said or self.status}{gist}{advice}")
        if not self.violations:
            yield Violation(), printable(self.gist + advice)


def _tables_by_relation(observations: Observations) -> dict[str, str]:
    tables: dict[str, dict[str, None]] = {}
    for detected in observations.sources.values():
        table, names = str(detected.get("table")), detected.get("relations")
        for name in names if isinstance(names, list) else ():
            if not name.endswith(table):
                tables.setdefault(name, {})[table] = None
    return {name: ", ".join(found) for name, found in tables.items()}


@frozen(eq=False)
class Outline:
    """A run and its gate. `seconds` is how long it took, where that is known."""

    observations: Observations
    gate: GateResult
    seconds: float | None = None

    @cached_property
    def entries(self) -> list[Entry]:
        """In the order of the suite."""
        counting = set(map(id, self.gate.failures))
        said_once = set(self.observations.diagnostics)
        tables = _tables_by_relation(self.observations)
        return [
            Entry(
                o,
                name,
                id(o) in counting,
                tuple(d for d in o.diagnostics if d not in said_once),
                tables.get(o.target.relation or ""),
            )
            for o, name in zip(self.observations, report_names(self.observations), strict=True)
        ]

    @cached_property
    def worst_first(self) -> list[Entry]:
        return sorted(self.entries, key=lambda e: (STATUS_ORDER.index(e.status), not e.fails_gate))

    def by_cause(self) -> list[list[Entry]]:
        """The entries, worst first, with those together that one cause kept from running."""
        groups: dict[object, list[Entry]] = {}
        for entry in self.worst_first:
            ran = entry.status in (Status.Passed, Status.Failed)
            cause = (entry.status, *(note.message for note in entry.notes))
            groups.setdefault(entry if ran or not entry.notes else cause, []).append(entry)
        return list(groups.values())

    @property
    def remarks(self) -> list[ExecutionDiagnostic]:
        """What concerns no single check, with the gate's reason if nothing else gives it."""
        remarks = self.observations.diagnostics
        is_explained = any(entry.could_not_run for entry in self.entries) or any(
            remark.severity is Severity.Error for remark in remarks
        )
        if self.gate.outcome != "errored" or is_explained:
            return remarks
        reason = "; ".join(self.gate.reasons) or "the run did not finish"
        return [*remarks, ExecutionDiagnostic(Severity.Error, "gate.errored", reason)]

    @property
    def summary(self) -> str:
        counts = status_counts(self.observations).items()
        listed = ", ".join(f"{n:,} {s}" for s, n in counts if n or s in ("passed", "failed"))
        return listed + ("" if self.seconds is None else f" in {self.seconds:.1f} s")

    @property
    def verdict(self) -> str:
        return f"gate {self.gate.outcome} (exit code {self.gate.exit_code})"


def remark_lines(remark: ExecutionDiagnostic) -> list[str]:
    """Printable lines. Only a fault in a script has several: it shows the line and a caret."""
    relation = remark.target and remark.target.relation
    label = {Severity.Info: "note", Severity.Warning: "warning"}.get(remark.severity, "error")
    text = f"{label}: {remark.message}" + (f" ({relation})" if relation else "")
    return list(map(printable, text.split("\n") if remark.span else [text]))
