"""We fault the lines that frictionless faults."""

import json
from pathlib import Path

import pytest

from tests.importers.frictionless.cases import BEYOND_THE_TOOL, FIELDS, RESOURCES, write_package
from tests.importers.running import (
    assert_imported_alike,
    checked_both_ways,
    failed_lines,
    observations,
)

THEIRS = json.loads(Path(__file__).with_name("verdicts.json").read_text("utf-8"))


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    """The lines of each failed rule, by resource. The checks of a rule count together."""
    package = write_package(tmp_path_factory.mktemp("package"))
    faults = {name: {} for name in RESOURCES}
    for (table, name), found in observations(package, "--max-reports", 100)[0].items():
        if found["status"] not in ("passed", "failed"):
            faults[table][name] = {found["diagnostics"][0]["message"]}
        elif found["status"] == "failed":
            for part in ("[]", ":seconds", ":json", ":present", ":partial"):
                name = name.removesuffix(part)
            lines = {violation["line"] for violation in found["violations"]} - {None}
            faults[table].setdefault(name, set()).update(lines)
    return faults


def assert_same_lines(ours, theirs, untyped=frozenset()):
    assert ours.keys() == theirs.keys()
    for name, lines in ours.items():
        expected = set(theirs[name])
        # A cell that is not of its type meets no constraint there, and may break one here.
        assert (name, expected - lines, lines - expected - untyped) == (name, set(), set())


@pytest.mark.parametrize("field", FIELDS)
def test_the_cells_of_a_field(ours, field):
    own, theirs = (
        {name: lines for name, lines in each["cells"].items() if name.endswith(f":{field}")}
        for each in (ours, THEIRS)
    )
    assert theirs
    assert_same_lines(own, theirs, set(theirs.get(f"type:{field}", ())))


@pytest.mark.parametrize("resource", [name for name in RESOURCES if name != "cells"])
def test_a_resource(ours, resource):
    assert_same_lines(ours[resource], THEIRS[resource])


def test_the_script_has_the_same_checks_and_reads_the_files_alike(tmp_path):
    assert_imported_alike(write_package(tmp_path))


def test_what_the_tool_passes_over_is_held_to_the_standard(tmp_path):
    """Categories are logical values, and a key with a null part is left out."""
    found = checked_both_ways(write_package(tmp_path, BEYOND_THE_TOOL))
    expected = {"categories:id": [4], "categories:size": [5], "uniqueKey:id,size": [2, 3]}
    assert failed_lines(found) == expected
