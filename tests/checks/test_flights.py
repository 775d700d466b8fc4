"""The bundled example, on the real nycflights13 data. The answers were counted independently."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from incql import gate, references, run_script

EXAMPLE = Path(__file__).parents[2] / "examples" / "flights"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flights")
    subprocess.run([sys.executable, EXAMPLE / "fetch.py", folder], check=True)
    shutil.copy(EXAMPLE / "flights.incql", folder)
    return folder


def test_the_example(folder):
    observations = run_script(folder / "flights.incql")
    rows, departures, tails, key, carriers, delays = observations
    assert " ".join(o.status for o in observations) == "passed failed passed failed failed failed"
    assert rows.metric("row_count") == 336_776
    assert (departures.metric("null_count"), tails.metric("null_count")) == (8_255, 2_512)
    assert (key.metric("duplicate_group_count"), key.metric("violation_count")) == (24, 48)
    assert carriers.metric("failing_group_count") == 1
    assert [v.line for v in delays.violations] == [7074, 8241, 235780, 270378, 327045]
    assert gate(observations).exit_code == 1


def test_destinations_that_are_no_known_airport(session, folder):
    check = references("dest", session.read_csv(folder / "airports.csv"), "faa")
    [observation] = session.observe_quality(folder / "flights.csv", [check])
    assert (observation.metric("violation_count"), observation.violations[0].row) == (7_602, 3)
