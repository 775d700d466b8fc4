"""An address labels what it shows, and every way to the failing rows gives the same ones."""

import csv
import os
import re
from pathlib import Path
from random import Random

import pyarrow as pa
import pytest

from incql.storage.script_text import script_block
from tests.support.asking import observed
from tests.support.random_suites import KINDS, random_suite
from tests.support.random_tables import random_table

SEEDS = range(int(os.environ.get("INCQL_SEEDS", 4)))
TABLE = pa.table({"n": [300], "mu": [876], "s": ["abc"]})


@pytest.mark.parametrize(
    ("item", "label", "value", "cells"),
    [
        (".n > 999", "n", "300", None),
        ("abs(.n - .mu) <= 9", "abs(.n - .mu)", "576", {"n": "300", "mu": "876"}),
        ("between(.n * 2, 0, 1)", ".n * 2", "600", {"n": "300"}),
        ("length(.s) > 5", "length(.s)", "3", {"s": "abc"}),
        (".n > .mu + 1", "n", "300", {"mu": "876"}),
    ],
)
def test_the_label_names_the_value_that_is_shown(item, label, value, cells):
    [address] = observed(TABLE, item).violations
    assert (address.column, address.observed, address.cells) == (label, value, cells)


def test_redaction_hides_the_cells_that_went_in():
    [address] = observed(TABLE, "abs(.n - .mu) <= 9", redact=True).violations
    assert (address.column, address.observed, address.cells) == ("abs(.n - .mu)", None, None)


@pytest.mark.parametrize(
    ("item", "status"),
    [
        ('has_columns(["a.city", "a.geo.lat"])', "passed"),
        ('has_columns(["a.town"])', "failed"),
        ('has_schema({"a.geo.lat": "number", "a.city": "string"})', "passed"),
        ('has_schema({"a.city": "integer"})', "failed"),
        ('has_columns(["a", "b"], exact=true)', "passed"),
        ('has_columns(["a.city", "b"], exact=true)', "failed"),
    ],
)
def test_schema_checks_know_nested_fields(item, status):
    table = pa.table({"a": [{"city": "X", "geo": {"lat": 1.5}}], "b": [1]})
    assert observed(table, item).status == status


@pytest.mark.parametrize("item", ['one_of(.s, ["a b"])', ".s == .t"])
def test_the_violations_file_tells_how_alike_texts_differ(item, incql_command):
    Path("t.csv").write_text("s,t\na\u00a0b,a b\n", encoding="utf-8")
    Path("s.incql").write_text(f"quality {{ {item} }}")
    incql_command("check", "s.incql", "t.csv", "--violations", "v.csv")
    assert "has U+00A0 NO-BREAK SPACE for U+0020 SPACE" in Path("v.csv").read_text("utf-8")


def unguarded(cell):
    """Less the quote that keeps a spreadsheet from taking it for a formula."""
    return re.sub("^'(?=[-=+])", "", cell)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_report_the_violations_file_and_the_split_agree(seed, incql_command, session):
    random = Random(seed)
    random_table(random, strays=True, size=16).write_csv("t.csv")
    kinds = {name: make for name, make in KINDS.items() if name not in ("references", "fresh")}
    suite = [each.named(f"c{i}") for i, each in enumerate(random_suite(random, kinds=kinds))]
    found = session.observe_quality("t.csv", suite, max_reports=99)
    # The address of a group or of a whole relation has no row.
    failed = [o for o in found if o.violations and all(v.row is not None for v in o.violations)]
    # The rows of a group that is within its tolerance are set aside, but are no failure.
    failed = [o for o in failed if not (o.assertion.group_by and o.assertion.tolerance)]
    # Where an aggregate fails a group, its other rows go with the one at fault.
    failed = [o for o in failed if not (o.assertion.group_by and o.assertion.shape == "aggregate")]
    assert len(failed) > 2

    Path("s.incql").write_text(script_block([each.assertion for each in failed]))
    incql_command("check", "s.incql", "t.csv", "--violations", "v.csv")
    with open("v.csv", newline="", encoding="utf-8") as file:
        listed = list(csv.DictReader(file))
    for each in failed:
        written = [
            (int(row["line"]), *(unguarded(row[n]) for n in ("column", "expected", "observed")))
            for row in listed
            if row["check"] == each.assertion.name
        ]
        shown = [(v.line, v.column or "", v.expected, v.observed or "") for v in each.violations]
        # The file keeps its rows' order, where a report leads with the odd rows of a group.
        assert written == sorted(shown), each.assertion
        if each.assertion.shape != "aggregate":
            split = session.split_quality("t.csv", [each.assertion.quarantine()])
            aside = session.collect(split.quarantined.select("k", "s", "u", "g")).to_pylist()
            whole = session.collect(session.read("t.csv").select("k", "s", "u", "g")).to_pylist()
            assert aside == [whole[row] for row in sorted(v.row for v in each.violations)], (
                each.assertion
            )
