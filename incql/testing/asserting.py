"""`assert_quality`, for any test runner."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, TypeGuard, Unpack

from incql.checks.gate import FailOn, GateResult, QualityGateError, gate
from incql.checks.observations import Observations
from incql.checks.suite import Checks
from incql.ir.errors import DeclarationError
from incql.report.outline import Outline
from incql.report.terminal import text_report
from incql.runtime.options import RunOptions
from incql.session.scripts import parse_quality, run_script
from incql.session.session import Session

_RULE_FILES = (".yml", ".yaml", ".json")


class QualityAssertionError(QualityGateError, AssertionError):
    """A gate that did not pass, as a test runner counts a failure."""

    def __init__(self, result: GateResult, observations: Observations) -> None:
        super().__init__(result)
        self.message += "\n" + text_report(Outline(observations, result)).rstrip()
        self.observations = observations


def assert_quality(
    data: Any,
    checks: Checks | str | os.PathLike[str],
    *,
    params: Mapping[str, object] | None = None,
    fail_on: FailOn = "error",
    strict: bool = False,
    session: Session | None = None,
    **options: Unpack[RunOptions],
) -> Observations:
    """Fail, with the addresses, unless the gate passes. Otherwise give the observations.

    `checks` are assertions, the text of a block, or the path of a script, a folder of scripts or
    a file of rules. `params` sets the parameters of scripts.
    """
    __tracebackhide__ = True
    with Session() if session is None else nullcontext(session) as used:
        if _is_path(checks) and not os.fspath(checks).lower().endswith(_RULE_FILES):
            observations = run_script(checks, data, params, session=used, **options)
        else:
            observations = used.observe_quality(data, _assertions(checks, params or {}), **options)
    result = gate(observations, fail_on, strict=strict)
    if not result:
        raise QualityAssertionError(result, observations)
    return observations


def _assertions(checks: Any, params: Mapping[str, object]) -> Any:
    if isinstance(checks, str) and not _is_path(checks):
        return parse_quality(checks, **params)
    if params:
        raise DeclarationError("only a script has parameters, so nothing uses params=")
    if not _is_path(checks):
        return checks
    from incql.storage.by_location import load_checks

    return load_checks(checks)


def _is_path(checks: object) -> TypeGuard[str | os.PathLike[str]]:
    if isinstance(checks, str) and "\n" not in checks:
        return checks.lower().endswith((".incql", *_RULE_FILES)) or os.path.isdir(checks)
    return isinstance(checks, os.PathLike)
