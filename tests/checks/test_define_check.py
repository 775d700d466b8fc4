import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from incql import DeclarationError, col, define_check, gate, parse_quality
from incql.checks.registry import KINDS

TABLE = pa.table({"x": [2.0, 3.0, None, float("nan")], "g": list("aabb")})


@pytest.fixture(autouse=True)
def own_kinds_are_forgotten():
    before = dict(KINDS)
    yield
    KINDS.clear()
    KINDS.update(before)


def test_a_row_kind_works_in_python_and_in_blocks_with_modifiers(session):
    @define_check
    def divisible(field, by=2):
        return field % by == 0

    suite = [divisible("x"), divisible("x", by=1).allow_nan(), divisible("x").tolerate(rows=2)]
    assert suite == parse_quality(
        "quality {\n divisible(.x)\n divisible(.x, 1).allow_nan()\n"
        "divisible(.x).tolerate(rows=2)\n}"
    )
    observations = session.observe_quality(TABLE, suite)
    assert [observation.status for observation in observations] == ["failed", "passed", "passed"]
    assert [violation.row for violation in observations[0].violations] == [1, 3]
    assert (suite[0].name, suite[0].kind) == ("divisible:x", "divisible")


def test_a_kind_with_an_aggregate_is_an_aggregate_check(session):
    @define_check
    def spread_below(field, limit):
        return field.max() - field.min() < limit

    suite = [spread_below("x", limit).allow_nan() for limit in (1, 2)]
    observations = session.observe_quality(TABLE, suite)
    assert [(o.status, o.metric("observed")) for o in observations] == [
        ("failed", 1),
        ("passed", 1),
    ]


def test_the_name_of_a_parameter_has_no_hidden_meaning(session):
    @define_check
    def long_enough(field, min_count, group_by=None, max_rate="any"):
        return field.length() >= min_count

    assertion = long_enough("g", 1, group_by=col("x"))
    assert (assertion.min_count, assertion.group_by, assertion.scope) == (None, (), "field")
    assert gate(session.observe_quality(TABLE[:0], [assertion])).outcome == "errored"


@pytest.mark.parametrize("name", ["unique", "lower", "where", "read_csv", "<lambda>"])
def test_a_name_that_is_taken_is_refused(name):
    def definition(field):
        return field > 0

    definition.__name__ = name
    with pytest.raises(DeclarationError, match="name"):
        define_check(definition)


@pytest.mark.parametrize("result", [lambda field: True, lambda field: field + 1])
def test_a_definition_must_give_a_condition(result):
    result.__name__ = "no_condition"
    with pytest.raises(DeclarationError, match="a condition"):
        define_check(result)("x")


def test_a_kind_that_this_process_lacks_is_errored(session):
    @define_check
    def positive(field):
        return field > 0

    assertion = positive("x")
    del KINDS["positive"]
    [observation] = session.observe_quality(TABLE, [assertion])
    assert observation.status == "errored" and "not defined" in observation.diagnostics[0].message


@pytest.mark.parametrize(
    "arguments", ["price_rules.py", "-m incql check prices.incql --plugin price_rules.py"]
)
def test_the_example_gates(arguments):
    root = Path(__file__).parents[2]
    done = subprocess.run(
        [sys.executable, "-B", *arguments.split()],
        cwd=root / "examples" / "custom_check",
        env=os.environ | {"PYTHONPATH": str(root)},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 1, done.stderr
    assert 'prices.csv:4  item="juice"' in done.stdout
    assert "2 passed, 1 failed" in done.stdout
