"""What mypy and pyright say of a user's program."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import incql
from incql import Session, col, not_null, parse_quality, satisfies

ROOT = Path(__file__).parents[2]
SOUND = """\
import datetime as dt
from typing import Any, assert_type

import incql
from incql import Session, between, col, gate, one_of, row_count, unique
from incql import functions as f

session = Session(timezone="Europe/Berlin", max_reports=3)
mixed = [unique("id"), col("price") > 0, (col("a") < 5).tolerate(percent=1).named("small")]
found = session.observe_quality("orders.csv", mixed, key="id")
assert_type(found["small"], incql.QualityObservation)
assert_type(col("x").between(0, 9, closed="upper") | col("s").is_in(["a"]), incql.ColumnExpr)
assert_type(row_count(), incql.ColumnExpr)
assert_type(row_count(1), incql.QualityAssertion)
assert_type(incql.validate({"a": [1]}, mixed, strict=True), dict[str, list[int]])
between("day", dt.date(2026, 1, 1), f.today()).with_severity("warning")
one_of("s", ["a", "b"], case_sensitive=False).quarantine()
session.read_csv("a.csv", delimiter=";").filter(f.mean("x") > 1).sort("x", "desc")
session.violations(session.read([{"a": 1}]), mixed)


@incql.checked(orders=mixed, returns="quality { unique(.id) }", strict=True)
async def load(orders: list[int], limit: int = 3) -> int:
    return limit


@incql.define_check
def multiple_of(field: incql.ColumnExpr, step: int) -> incql.ColumnExpr:
    return field % step == 0


multiple_of("cents", step=5).allow_nan()
"""
MISTAKES = [
    'between("x", lo=0)',
    'between("x", 0, 9, closed="left")',
    'col("x").between(0, 9, closed="left")',
    'col("x").lowr()',
    'col("x").round(digits=2)',
    'gate(found, fail_on="warn")',
    'incql.validate(found, mixed, fail_on="warn")',
    "incql.validate(found, mixed, max_report=3)",
    'incql.has_type("x", "int")',
    'incql.monotonic("x", "up")',
    'incql.uniq("x")',
    'unique("x").with_severity("fatal")',
    'unique("x").with_mode("quarantined")',
    '(col("x") > 0).tolerate(share=1)',
    'f.substring("x")',
    'Session(time_zone="UTC")',
    'session.observe_quality("a.csv", [unique("id"), 5])',
    'session.read_csv("a.csv", sep=";")',
    'session.read("a.csv").join("b.csv", "k", join_type="outer")',
    'session.read("a.csv").sort("x", "down")',
    'session.write_delta("a.csv", "b", mode="replace")',
    'incql.render_report(found, "xhtml")',
    'multiple_of("cents", "five")',
    '_ = load([1], limit="3")',
]


def mypy_lines(folder):
    command = ["mypy", "--strict", "--follow-imports=silent", "--output=json", "program.py"]
    said = output_of(command, folder, MYPYPATH=str(ROOT))
    found = map(json.loads, filter(None, said.splitlines()))
    return {each["line"]: each["message"] for each in found if each["severity"] == "error"}


def pyright_lines(folder):
    (folder / "pyrightconfig.json").write_text(json.dumps({"extraPaths": [str(ROOT)]}))
    command = ["pyright", "--outputjson", "--pythonpath", sys.executable, "program.py"]
    found = json.loads(output_of(command, folder))["generalDiagnostics"]
    return {
        e["range"]["start"]["line"] + 1: e["message"] for e in found if e["severity"] == "error"
    }


def output_of(command, folder, **variables):
    variables |= {"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1", "PYTHONPATH": ""}
    return subprocess.run(
        [sys.executable, "-m", *command],
        cwd=folder,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ).stdout


@pytest.mark.parametrize("checker", [mypy_lines, pyright_lines])
def test_each_mistake_is_caught_and_nothing_else(checker, tmp_path):
    readme = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    assert 'col("price") > 0]' in "".join(readme)
    lines = [*SOUND.splitlines(), *"".join(readme).splitlines(), *MISTAKES]
    (tmp_path / "program.py").write_text("\n".join(lines) + "\n", encoding="utf-8")
    marked = {lines[number - 1]: said for number, said in checker(tmp_path).items()}
    assert {line: said for line, said in marked.items() if line not in MISTAKES} == {}
    assert [line for line in MISTAKES if line not in marked] == []


def test_a_condition_takes_modifiers_and_between():
    assert (col("a") > 0).tolerate(rows=1) == satisfies(col("a") > 0).tolerate(rows=1)
    check = col("a").between(1, 3, closed="upper").named("range")
    assert [check] == parse_quality('quality { .a.between(1, 3, closed="upper") AS range }')
    [found] = Session().observe_quality({"a": [1, 2, 3, 4, None]}, check)
    assert [violation.row for violation in found.violations] == [0, 3]


def test_observations_by_name(session):
    found = session.observe_quality({"a": [1, -1]}, [not_null("a"), col("a") > 0, col("a") < 5])
    assert (found["not_null:a"], found["satisfies:a#2"]) == (found[0], found[2])
    assert "not_null:a" in found and "not_null:b" not in found
    with pytest.raises(KeyError, match="not_null:a") as raised:
        found["not_null:b"]
    assert isinstance(raised.value, incql.IncqlError)
