"""`assert_quality`, for any test runner."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, Unpack

from incql.checks.gate import FailOn, QualityGateError, gate
from incql.checks.observations import Observations
from incql.runtime.options import RunOptions
from incql.session.guards import (
    GivenChecks,
    assertions_in,
    imported_suite,
    names_scripts,
    rule_file_at,
    with_evidence,
)
from incql.session.scripts import run_script
from incql.session.session import Session


class QualityAssertionError(QualityGateError, AssertionError):
    """A gate that did not pass, as a test runner counts a failure."""


def assert_quality(
    data: Any,
    checks: GivenChecks,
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
        if names_scripts(checks):
            observations = run_script(checks, data, params, session=used, **options)
        elif file := rule_file_at(checks, params or {}):
            observations = imported_suite(used, file, data, params or {}).observe(options)
        else:
            observations = used.observe_quality(
                data, assertions_in(checks, params or {}), **options
            )
    result = gate(observations, fail_on, strict=strict)
    if not result:
        raise with_evidence(QualityAssertionError, result, observations)
    return observations
