"""`assert_quality`, for any test runner."""

from __future__ import annotations

import os
from contextlib import nullcontext
from typing import Any, TypeGuard, Unpack

from incql.checks.gate import GateResult, QualityGateError, gate
from incql.report.observations import Observations
from incql.report.terminal import terminal_report
from incql.session.checking import Checks, RunOptions
from incql.session.scripts import parse_quality, run_script
from incql.session.session import Session


class QualityAssertionError(QualityGateError, AssertionError):
    """A gate that did not pass, as a test runner counts a failure."""

    def __init__(self, result: GateResult, observations: Observations) -> None:
        super().__init__(result)
        self.message += "\n" + terminal_report(observations, result).rstrip()
        self.observations = observations


def assert_quality(
    data: Any,
    checks: Checks | str | os.PathLike[str],
    *,
    fail_on: str = "error",
    session: Session | None = None,
    **options: Unpack[RunOptions],
) -> Observations:
    """Fail, with the addresses, unless the gate passes. Otherwise give the observations.

    `checks` are assertions, the text of a block, or the path of a script.
    """
    __tracebackhide__ = True
    with Session() if session is None else nullcontext(session) as used:
        if _is_path(checks):
            observations = run_script(checks, data, session=used, **options)
        else:
            assertions: Any = parse_quality(checks) if isinstance(checks, str) else checks
            observations = used.observe_quality(data, assertions, **options)
    result = gate(observations, fail_on)
    if not result:
        raise QualityAssertionError(result, observations)
    return observations


def _is_path(checks: object) -> TypeGuard[str | os.PathLike[str]]:
    is_name = isinstance(checks, str) and checks.endswith(".incql") and "\n" not in checks
    return is_name or isinstance(checks, os.PathLike)
