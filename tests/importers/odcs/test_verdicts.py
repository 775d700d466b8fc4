"""We give the verdicts and the counts of datacontract-cli."""

import json
from pathlib import Path

import pytest

from tests.importers.odcs.cases import CONTRACTS, write_beyond_the_tool, write_contracts
from tests.importers.running import (
    assert_imported_alike,
    checked_both_ways,
    failed_lines,
    observations,
)

THEIRS = json.loads(Path(__file__).with_name("verdicts.json").read_text("utf-8"))
# There the tool's number is no count of the rows that we fault.
OTHER_COUNTS = ("repeated", "few_pairs", "primaryKey")


def verdict_of(found):
    is_warning = found["status"] == "failed" and found["assertion"]["severity"] == "warning"
    return "warning" if is_warning else found["status"]


@pytest.mark.parametrize("contract", CONTRACTS)
def test_every_verdict_and_count_is_the_tools(contract, tmp_path):
    write_contracts(tmp_path)
    assert_imported_alike(path := f"{contract}.odcs.yaml")
    found, _ = observations(path, "--max-reports", 0)
    ours, theirs = {f"{table} {name}": o for (table, name), o in found.items()}, THEIRS[contract]
    verdicts = {name: verdict_of(each) for name, each in ours.items()}
    assert {name: verdicts.get(name) for name in theirs} == {n: v for n, (v, _) in theirs.items()}
    # The tool compares no types in files. These files have the contract's.
    others = {name: verdict for name, verdict in verdicts.items() if name not in theirs}
    others = {name: v for name, v in others.items() if name.removesuffix(":values") not in theirs}
    assert others == {name: "passed" for name in others if " type:" in name}
    counts = {
        name: {m["name"]: m["value"] for m in ours[name]["metrics"]}.get("violation_count")
        for name, (_, rows) in theirs.items()
        if rows is not None
        and ours[name]["assertion"]["kind"] != "sql_check"
        and not name.split()[1].startswith(OTHER_COUNTS)
    }
    counts = {name: int(count) for name, count in counts.items() if count is not None}
    assert counts == {name: theirs[name][1] for name in counts}


def test_what_the_tool_passes_over_is_held_to_the_standard(tmp_path):
    found = checked_both_ways(write_beyond_the_tool(tmp_path))
    lines = failed_lines(found)
    del lines["late"]
    assert lines == {
        "multipleOf:packs": [2],
        "format:packs": [3],
        "multipleOf:price": [2],
        "format:mail": [2],
        "type:day": [3],
        "minimum:day": [2, 3],
        "timezone:zoned": [2],
        "timezone:local": [3],
        "dimensions:place": [2],
    }
    assert found["readings", "in_time"]["status"] == "passed"
