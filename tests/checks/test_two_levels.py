"""`warn_above`: what the gate and the reports make of it."""

import json

import pyarrow as pa
import pytest

from incql import DeclarationError, between, gate, render_report, row_count

LEVELS = between("x", 0).tolerate(percent=50).warn_above(percent=10)


def table(bad):
    return pa.table({"x": [-1] * bad + [1] * (10 - bad)})


@pytest.mark.parametrize("check", [LEVELS, LEVELS.require()], ids=["observe", "require"])
@pytest.mark.parametrize(
    ("bad", "failing"),
    [(1, []), (2, ["warning"]), (5, ["warning"]), (6, ["error", "warning"])],
)
def test_the_gate_weighs_the_level_that_was_reached(session, check, bad, failing):
    observations = session.observe_quality(table(bad), [check])
    assert [level for level in ("error", "warning") if not gate(observations, level)] == failing


def test_reports_say_that_it_only_warns(session):
    observations = session.observe_quality(table(2), [LEVELS])
    assert "(warning; does not fail the gate)" in render_report(observations, "text")
    [saved] = json.loads(render_report(observations, "json"))["observations"]
    assert saved["assertion"]["warning_limit"] == {"percent": "10.0", "rows": None}


def test_a_level_that_could_never_warn_is_refused():
    with pytest.raises(DeclarationError, match="could never warn"):
        between("x", 0).warn_above(rows=5).tolerate(rows=5)
    with pytest.raises(DeclarationError, match="counts no violating rows"):
        row_count(1).warn_above(rows=5)
