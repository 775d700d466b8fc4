"""IncQL agrees with the verdicts and counts that record.py got from Soda."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from incql import Session, import_checks
from incql.checks.observation import ONLY_WARNS
from incql.importers.formats import read_rule_file
from incql.importers.soda import CONSTRUCTS
from tests.importers.running import checked_both_ways, observations
from tests.importers.seeded_tables import TABLES, arrow
from tests.importers.soda.cases import HERE, LINES, NOW, TEXTS, checks_file, format_checks

KEPT = json.loads((HERE / "verdicts.json").read_text("utf-8"))
ARGUMENTS = ("--data", "t=t.parquet", "--data", "other=other.parquet", "--now", NOW)
WORST_FIRST = ("errored", "unsupported", "fail", "warn", "pass")
# The manual says why: Soda passes a maximum of NaN, and its SQL says that NaN is not below 0.
STRICTER_ON_NAN = ("max(x) <= 10", 'failed rows: {fail condition: "x < 0"}')


def write_files(table):
    rows = arrow(table)
    pq.write_table(rows.append_column("born", rows["at"].cast(pa.date32())), "t.parquet")
    pq.write_table(arrow("ten"), "other.parquet")
    Path("checks.yml").write_text(checks_file(LINES))


def our_verdicts(found):
    """By case: the worst word of its checks, and the violations if one check counts them all."""
    written, by_case = checks_file(LINES).splitlines(), {}
    first_filtered = written.index("checks for t [some]:") + 1
    for each in found.values():
        place = each["assertion"]["location"]["line"]
        line = "some " * (place > first_filtered) + written[place - 1].removeprefix("  - ")
        by_case.setdefault(line, []).append(each)
    return {
        line: (min(map(_word, checks), key=WORST_FIRST.index), _count(line, checks))
        for line, checks in by_case.items()
    }


def _word(each):
    if each["status"] == "failed":
        only_warns = any(said["code"] == ONLY_WARNS for said in each["diagnostics"])
        return "warn" if only_warns or each["assertion"]["severity"] == "warning" else "fail"
    return each["status"].replace("passed", "pass")


def _count(line, checks):
    metrics = {each["name"]: each["value"] for each in checks[0]["metrics"]}
    is_count = any(word in line for word in ("missing_c", "invalid_c", "failed rows", "must exist"))
    return metrics.get("violation_count") if is_count and len(checks) == 1 else None


@pytest.mark.parametrize("table", TABLES)
def test_the_verdicts_and_counts_are_those_of_soda(table):
    write_files(table)
    # On one table, the imported script must give the same too.
    ask = checked_both_ways if table == "twenty" else lambda *given: observations(*given)[0]
    ours = our_verdicts(ask("checks.yml", *ARGUMENTS, "--max-reports", "0"))
    assert {word for word, _ in ours.values()} == {"pass", "warn", "fail"}
    has_nan, differing = any(value != value for value in TABLES[table]["x"]), []
    for line, said in KEPT["verdicts"].items():
        word, _, count = said.split(", ")[list(TABLES).index(table)].partition(" ")
        if word == "error":
            continue
        if word == "none" or (has_nan and line in STRICTER_ON_NAN):
            # What Soda leaves unjudged, such as the mean of no rows, is no pass.
            word, count = "fail", ""
        if ours[line][0] != word or (count and ours[line][1] not in (None, count)):
            differing.append(f"{line} gives {ours[line]}, not {word} {count}")
    assert not differing, "\n".join(differing)


def test_each_format_takes_the_texts_that_soda_takes():
    Path("checks.yml").write_text(format_checks(KEPT["formats"]))
    checks = import_checks("checks.yml")["texts"]
    with Session() as session:
        found = session.observe_quality(pa.table({"s": TEXTS}), checks, max_reports=len(TEXTS))
    invalid = {each.assertion.name: {v.row + 1 for v in each.violations} for each in found}
    assert {
        name: " ".join(str(place) for place in range(1, len(TEXTS) + 1) if place not in rows)
        for name, rows in invalid.items()
    } == KEPT["formats"]


def test_every_construct_has_a_case_that_soda_judged():
    assert list(KEPT["verdicts"]) == LINES, "run record.py"
    assert all(
        "pass" in said or "fail" in said or "warn" in said for said in KEPT["verdicts"].values()
    )
    # Soda Core keeps no history of its own, so test_files.py has the changes.
    Path("checks.yml").write_text(checks_file(LINES))
    used = {rule.construct for rule in read_rule_file("checks.yml", {}).rules}
    assert used == set(CONSTRUCTS) - {"change"}
