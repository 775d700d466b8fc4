"""The gate: one verdict and exit code from a run's observations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, get_args

from attrs import frozen

from incql.checks import arguments
from incql.checks.enums import QualityAssertionMode, QualityObservationStatus
from incql.checks.observation import EMPTY_SCOPE, QualityObservation, report_names
from incql.frame.column import kind_of
from incql.ir.codes import NOT_KEPT, ROWS_IN_DOUBT, SAW_NOTHING
from incql.ir.diagnostics import ExecutionDiagnostic, Severity
from incql.ir.display import Displayed
from incql.ir.errors import DeclarationError, IncqlError

Status = QualityObservationStatus
Outcome = Literal["passed", "failed", "errored"]
EXIT_CODES: dict[Outcome, int] = {"passed": 0, "failed": 1, "errored": 2}
FailOn = Literal["require", "error", "warning", "never"]
FAIL_ON: tuple[FailOn, ...] = get_args(FailOn)
_COUNTED_SEVERITIES = {"error": (Severity.Error,), "warning": (Severity.Error, Severity.Warning)}
_NAMES_LISTED = 5


@frozen
class GateResult(Displayed):
    """The verdict on a whole run.

    `failures` are the failed observations that count; `reasons` say why it did not pass.
    """

    outcome: Outcome
    fail_on: FailOn
    failures: tuple[QualityObservation, ...] = ()
    reasons: tuple[str, ...] = ()
    strict: bool = False

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.outcome]

    def __bool__(self) -> bool:
        # `assert gate(…)` must not pass just because an object is there.
        return self.outcome == "passed"

    def raise_if_failed(self) -> None:
        """Raise `QualityGateError` unless the outcome is `passed`."""
        if not self:
            raise QualityGateError(self)


class QualityGateError(IncqlError):
    """A gate that did not pass; `gate` is its result. A guard's has the `observations` too."""

    code = "gate.not_passed"
    observations: Sequence[QualityObservation] = ()

    def __init__(self, result: GateResult) -> None:
        super().__init__(f"the quality gate {result.outcome}: {'; '.join(result.reasons)}")
        self.gate = result


def gate(
    observations: Iterable[QualityObservation], fail_on: FailOn = "error", *, strict: bool = False
) -> GateResult:
    """Judge a run. `fail_on` chooses the failures that count: require, error, warning or never.

    With `strict`, a run is `errored` if a check saw no rows or only nulls, or if a warning says
    that rows were hidden, absent or read on a guess.
    """
    if fail_on not in FAIL_ON:
        raise DeclarationError(f"fail_on must be one of {', '.join(FAIL_ON)}, not `{fail_on}`")
    observed = list(observations) if isinstance(observations, Iterable) else [observations]
    for item in observed:
        if not isinstance(item, QualityObservation):
            raise DeclarationError(f"gate() takes observations, not {kind_of(item)}")
    failures = tuple(o for o in observed if o.status is Status.Failed and _counts(o, fail_on))
    names = _names(observed)
    failed = (f"{_listed(failures, names)} failed",) if failures else ()
    incomplete = tuple(_incomplete(observed, names))
    of_run = getattr(observations, "diagnostics", ())
    # Whoever reads the history or the violations would miss this run, and not know.
    incomplete += tuple(each.message for each in of_run if each.code in NOT_KEPT)
    if arguments.flag(strict):
        incomplete += tuple(unproven(observed, of_run))
    if incomplete:
        return GateResult("errored", fail_on, failures, incomplete + failed, strict)
    if failures:
        return GateResult("failed", fail_on, failures, failed, strict)
    unchecked = tuple(_unchecked(observed))
    return GateResult("errored" if unchecked else "passed", fail_on, (), unchecked, strict)


def _counts(observation: QualityObservation, fail_on: str) -> bool:
    if observation.assertion.mode is QualityAssertionMode.Require and not observation.only_warns:
        return fail_on != "never"
    return observation.severity in _COUNTED_SEVERITIES.get(fail_on, ())


def _names(observations: Sequence[QualityObservation]) -> dict[int, str]:
    return dict(zip(map(id, observations), report_names(observations), strict=True))


def _listed(observations: Sequence[QualityObservation], names: Mapping[int, str]) -> str:
    first = ", ".join(names[id(o)] for o in observations[:_NAMES_LISTED])
    more = len(observations) - _NAMES_LISTED
    return f"{first} and {more} more" if more > 0 else first


def _incomplete(
    observations: Sequence[QualityObservation], names: Mapping[int, str]
) -> Iterator[str]:
    broken = [o for o in observations if o.status in (Status.Errored, Status.Unsupported)]
    if broken:
        cause = next((d.message for d in broken[0].diagnostics if d.severity is Severity.Error), "")
        yield f"{_listed(broken, names)} could not run" + (f": {cause}" if cause else "")
    cut = [o for o in observations if o.work_truncated]
    if cut:
        yield f"a budget cut {_listed(cut, names)} short"


def unproven(
    observations: Sequence[QualityObservation], of_run: Iterable[ExecutionDiagnostic]
) -> Iterator[str]:
    """What a strict run does not let through."""
    names = _names(observations)
    by_cause: dict[str, list[QualityObservation]] = {}
    for observation in observations:
        for each in observation.diagnostics:
            if each.code in SAW_NOTHING and not observation.assertion.no_rows_allowed:
                by_cause.setdefault(each.message, []).append(observation)
    for cause, checks in by_cause.items():
        advice = "if that may be so, add .allow_no_rows()"
        yield f"in a strict run, {_listed(checks, names)} may not pass: {cause}; {advice}"
    said = (*(each for observation in observations for each in observation.diagnostics), *of_run)
    doubts = (
        each for each in said if each.code in ROWS_IN_DOUBT and each.severity is not Severity.Info
    )
    yield from dict.fromkeys(f"a strict run may not pass: {each.message}" for each in doubts)


def _saw_no_row(observation: QualityObservation) -> bool:
    return any(diagnostic.code == EMPTY_SCOPE for diagnostic in observation.diagnostics)


def _unchecked(observations: Sequence[QualityObservation]) -> Iterator[str]:
    by_relation: dict[str | None, list[QualityObservation]] = {}
    for observation in observations:
        if observation.status is not Status.Skipped:
            by_relation.setdefault(observation.target.relation, []).append(observation)
    if not by_relation:
        yield "nothing was checked" + (": every check was skipped" if observations else "")
    for relation, ran in by_relation.items():
        of_rows = [
            o
            for o in ran
            if o.metric("checked_count") is not None
            or (_saw_no_row(o) and not o.metric("row_count"))
        ]
        states_minimum = any(
            o.status is Status.Passed
            and o.assertion.min_count is not None
            and not o.assertion.group_by
            for o in ran
        )
        is_allowed = states_minimum or all(o.assertion.no_rows_allowed for o in of_rows)
        if all(map(_saw_no_row, of_rows)) and not is_allowed:
            yield (
                f"nothing was checked: no check of {relation} had a row in scope; "
                "if that may be so, state it with row_count(0)"
            )
