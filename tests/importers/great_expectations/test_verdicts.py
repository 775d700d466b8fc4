"""IncQL agrees with the verdicts and counts that record.py got from Great Expectations."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from incql.importers.great_expectations import CONSTRUCTS
from tests.importers.great_expectations.cases import HERE, LINES, expectation
from tests.importers.running import checked_both_ways, observations
from tests.importers.seeded_tables import TABLES, arrow

KEPT = {major: json.loads((HERE / f"verdicts_{major}.json").read_text("utf-8")) for major in "01"}
OTHERS = ("--data", "other=other.parquet", "--data", "db_other=other.parquet")


def write_suite(table, major="1"):
    pq.write_table(arrow(table), "t.parquet")
    pq.write_table(arrow("ten"), "other.parquet")
    cases = [
        {
            "type" if major == "1" else "expectation_type": kind,
            "kwargs": kwargs,
            "description": str(place),
        }
        for place, (kind, kwargs) in enumerate(map(expectation, LINES))
    ]
    Path("suite.json").write_text(json.dumps({"name": "cases", "expectations": cases}))


def our_verdicts(found):
    """By case: one word for all its checks, and the violations of the first."""
    by_case = {}
    for each in found.values():
        by_case.setdefault(LINES[int(each["assertion"]["advice"])], []).append(each)
    return {line: _verdict(checks) for line, checks in by_case.items()}


def _verdict(checks):
    statuses = {each["status"] for each in checks}
    word = "pass" if statuses == {"passed"} else "fail" if statuses <= {"passed", "failed"} else "?"
    metrics = {each["name"]: each["value"] for each in checks[0]["metrics"]}
    return word, str(metrics.get("violation_count"))


@pytest.mark.parametrize(("major", "table"), [*(("1", table) for table in TABLES), ("0", "twenty")])
def test_the_verdicts_and_counts_are_those_of_the_tool(major, table):
    write_suite(table, major)
    # On one table, the imported script must give the same too.
    ask = checked_both_ways if (major, table) == ("1", "twenty") else lambda *a: observations(*a)[0]
    ours = our_verdicts(ask("suite.json", "t.parquet", *OTHERS, "--max-reports", "0"))
    assert [line for line, (word, _) in ours.items() if word == "?"] == []
    differing = []
    for line, said in KEPT[major].items():
        theirs = tuple(said.split(", ")[list(TABLES).index(table)].split())
        if theirs != ("error",) and ours[line][: len(theirs)] != theirs:
            differing.append(f"{line} gives {ours[line]}, not {theirs}")
    assert not differing, "\n".join(differing)


def test_every_construct_has_a_case_that_the_tool_judged():
    judged = {
        line
        for kept in KEPT.values()
        for line, said in kept.items()
        if set(said.split(", ")) != {"error"}
    }
    assert judged == set(LINES)
    assert {expectation(line)[0] for line in LINES} == set(CONSTRUCTS)
