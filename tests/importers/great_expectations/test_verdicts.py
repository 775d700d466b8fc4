"""IncQL agrees with the verdicts and counts that record.py got from Great Expectations."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from incql.importers.great_expectations import CONSTRUCTS
from tests.importers.great_expectations.cases import HERE, LINES, expectation
from tests.importers.running import checked_both_ways, observations
from tests.importers.seeded_tables import TABLES, arrow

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


@pytest.mark.parametrize(
    ("major", "table"), [*(("1", table) for table in TABLES), ("0", "twenty"), ("0", "one")]
)
def test_the_verdicts_and_counts_are_those_of_the_tool(major, table):
    write_suite(table, major)
    ours = our_verdicts(observations("suite.json", "t.parquet", *OTHERS)[0])
    differing = []
    for line, said in json.loads((HERE / f"verdicts_{major}.json").read_text()).items():
        theirs = tuple(said.split(", ")[list(TABLES).index(table)].split())
        if theirs != ("error",) and ours[line][: len(theirs)] != theirs:
            differing.append(f"{line} gives {ours[line]}, not {theirs}")
    assert not differing, "\n".join(differing)


def test_the_imported_script_gives_the_same():
    write_suite("twenty")
    found = checked_both_ways("suite.json", "t.parquet", *OTHERS)
    assert {each["status"] for each in found.values()} == {"passed", "failed"}


def test_every_construct_has_a_case():
    # The first release of Great Expectations to drop this name is older than the two asked.
    assert set(CONSTRUCTS) - {expectation(line)[0] for line in LINES} == {
        "expect_multicolumn_values_to_be_unique"
    }
