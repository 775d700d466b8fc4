"""What a real Jupyter kernel shows and completes."""

import os
import re
from html import unescape
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel

SETUP = """
import incql, pandas as pd
from incql import col, gate, unique
session = incql.Session()
frame = pd.DataFrame({"id": ["<b>$a$", "<b>$a$", "c", "d"], "n": [1, -2, 3, 4], "m": [1, -2, 3, 4]})
checks = [unique("id"), (col("n") > 0).quarantine().named("positive")]
found = session.observe_quality(frame, checks)
"""
SHOWN = {
    "found": ["Gate failed", "pandas DataFrame (4 × 3)", "unique:id", "<b>$a$"],
    "gate(found)": ["Gate failed", "positive", "observed -2", "exit code 1"],
    "gate(found, 'never')": ["Gate passed"],
    "session.split_quality(frame, checks)": ["1 row quarantined by 1 check", ".accepted"],
    "session.duplicates(frame, 'id')": ["<b>$a$"],
    "session.leakage(frame, 'n', ['m'])": ["m", "proven"],
    "session.read(frame).filter(col('n') > 0)": ["LazyFrame", ".n > 0", "id, n, m"],
    "session.read('absent.csv').sort('n')": ["absent.csv", "Nothing has run"],
}


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    own = {"PYTHONPATH": str(Path(__file__).parents[2]), "IPYTHONDIR": str(folder)}
    manager, client = start_new_kernel(cwd=folder, env=os.environ | own, startup_timeout=120)
    try:
        result_of(client, SETUP)
        yield client
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def result_of(kernel, cell):
    """A view that raises is printed and skipped, so any other output counts as a fault."""
    said = []
    kernel.execute_interactive(cell, output_hook=said.append, timeout=120)
    assert [each["content"] for each in said if each["msg_type"] in ("error", "stream")] == []
    return next((e["content"]["data"] for e in said if e["msg_type"] == "execute_result"), None)


@pytest.mark.parametrize("cell", SHOWN)
def test_a_record_shows_as_a_table_and_as_text(kernel, cell):
    shown = result_of(kernel, cell)
    assert "<b>$" not in shown["text/html"]
    for text in (unescape(re.sub("<[^>]*>", "", shown["text/html"])), shown["text/plain"]):
        assert [each for each in SHOWN[cell] if each.lower() not in text.lower()] == [], text
        assert len(text) < 1500


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("found['posi", "positive"), ("incql.between('x', clo", "closed="), ("x.low", "lower")],
)
def test_completion(kernel, typed, offered):
    result_of(kernel, "x = col('x')")
    matches = kernel.complete(typed, reply=True, timeout=120)["content"]["matches"]
    assert any(each.endswith(offered) for each in matches), matches
