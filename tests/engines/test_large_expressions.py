from decimal import ROUND_HALF_UP, Decimal

import pyarrow as pa
import pytest

from incql import Session, col, parse_quality
from incql.sql import render, sharing

TEXT = pa.table({"a": ["9", "1000", None, "x", "0"], "n": [1, 2, 2, 1, 0]})


def test_a_failing_chain_of_2000_terms_lists_its_addresses():
    chain = " or ".join(f".a == {n}" for n in range(2000))
    with Session(memory_limit="200MB") as session:
        observations = session.observe_quality(
            pa.table({"a": [5, -1, 1999, 2000]}), parse_quality(f"quality {{ {chain} }}")
        )
    assert [violation.row for violation in observations[0].violations] == [1, 3]


@pytest.mark.parametrize(
    "check",
    [
        'max(greatest(.a, "5")) - min(.a) <= 500',
        "max(.a) - min(.a) <= 500 GROUP BY .n",
        "if_else(.n == 0, 0, .a % .n + .a / .n) > .a",
    ],
)
def test_naming_repeats_keeps_the_answer(check, monkeypatch):
    def observed():
        with Session(optimize=False) as session:  # Else the second run has the first one's SQL.
            found = session.observe_quality(TEXT, parse_quality(f"quality {{ {check} }}"))
        names = sum(execution.sql.count("incql_part_") for execution in found.executions)
        return names, (found[0].status, found[0].metrics, found[0].violations)

    monkeypatch.setattr(sharing, "_LARGE", 0)
    names, found = observed()
    monkeypatch.setattr(render, "with_shared_values", lambda plan, _: plan)
    assert names > 0
    assert observed() == (0, found)
    assert found[0] == "failed"


def nested_rounds(depth):
    return "round(" * depth + ".x / 3" + ", 2) * 1.1" * depth


def test_sql_grows_with_the_expression_and_not_with_its_nesting(session, tmp_path):
    (tmp_path / "t.csv").write_text("x\n1\n-2\n")

    def size(depth):
        found = session.observe_quality(
            tmp_path / "t.csv", parse_quality(f"quality {{ {nested_rounds(depth)} >= 0 }}")
        )
        assert [each.line for each in found[0].violations] == [3]
        return sum(len(each.sql) for each in found.executions)

    assert size(12) < 4 * size(4)


@pytest.mark.parametrize("around", ["if_else({} > 0, .x, .y)", "coalesce({}, .y)"])
def test_deep_choices_among_floats_end(around, session):
    nested = ".x"
    for _ in range(16):
        nested = around.format(nested)
    table = pa.table({"x": [1, 200], "y": [1.5, 0.5]})
    [found] = session.observe_quality(table, parse_quality(f"quality {{ {nested} >= 100 }}"))
    assert [each.row for each in found.violations] == [0]


def test_nested_rounding_is_exact_on_every_engine(host):
    wanted = Decimal(100) / 3
    for _ in range(6):
        wanted = wanted.quantize(Decimal("0.01"), ROUND_HALF_UP) * Decimal("1.1")
    with host.session() as session:
        frame = host.load(pa.table({"x": [100, 101]}), session)
        check = parse_quality(f"quality {{ {nested_rounds(6)} == {wanted} }}")
        assert session.observe_quality(frame, check)[0].metric("violation_count") == 1


def test_steps_that_use_the_one_before_several_times(host):
    with host.session() as session:
        frame = host.load(pa.table({"x": [1, -2]}), session)
        for _ in range(24):
            frame = frame.with_column("x", (col("x") > 0).if_else(col("x") + 1, col("x") - 1))
        [found] = session.observe_quality(frame, [col("x") > 0])
    assert [each.observed for each in found.violations] == ["-26"]


def test_a_shared_value_does_not_overflow_in_a_branch_that_is_not_taken(session, monkeypatch):
    monkeypatch.setattr(sharing, "_LARGE", 0)
    cube = "(.a * .a * .a * .a * .a)"
    check = parse_quality(f"quality {{ if_else(.a < 100, {cube} + {cube}, 0) < 65 }}")
    [found] = session.observe_quality(pa.table({"a": [2, 3, 2**62]}), check)
    assert [each.row for each in found.violations] == [1]


@pytest.mark.parametrize(
    ("terms", "total"), [(" + .x", 2000), (" - .x", -1996), (" + .x * 2", 3998), (" + 1 - 1", 2)]
)
def test_a_flat_sum_of_a_thousand_terms(terms, total, session, tmp_path):
    (tmp_path / "t.csv").write_text("x\n2\n3\n")
    check = parse_quality(f"quality {{ .x{terms * 999} == {total} }}")
    [found] = session.observe_quality(tmp_path / "t.csv", check)
    assert [each.line for each in found.violations] == [3]


@pytest.mark.parametrize(
    ("step", "last"), [(".filter(.x >= 0)", 2), ('.with_column("x", .x + 1)', 492)]
)
def test_490_steps(step, last, incql_command, tmp_path):
    (tmp_path / "t.csv").write_text("x\n2\n3\n")
    steps = f"\n    {step}" * 490
    script = f'd = read_csv("t.csv"){steps}\nquality {{\nFROM d\n.x == {last}\n}}\n'
    (tmp_path / "s.incql").write_text(script)
    done = incql_command("check", "s.incql")
    assert (done.code, "1 of 2 rows" in done.out, "t.csv:3" in done.out) == (1, True, True)
