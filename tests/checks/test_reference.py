import datetime as dt
import re
import runpy
from pathlib import Path

import pyarrow as pa
import pytest

from incql import parse_quality

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["checks.md", "functions.md"])
def test_the_reference_is_what_its_examples_give(page):
    generated = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))["generated"]
    stored = (ROOT / "docs" / page).read_text(encoding="utf-8")
    assert stored == generated(page), "run `python scripts/write_reference.py`"


def test_every_translation_in_the_migration_guide_runs(session):
    page = (ROOT / "docs" / "migrating.md").read_text(encoding="utf-8")
    cells = [line.split(" | ")[-1] for line in page.splitlines() if line.startswith("| ")]
    items = [
        item for cell in cells for item in re.findall("`(.+?)`", cell) if " " in item or "(" in item
    ]
    table = pa.table({"x": [1], "y": [2], "s": ["a"], "at": [dt.date(2026, 1, 1)], "id": [1]})
    suite = parse_quality("quality {\n" + "\n".join(items) + "\n}", other=table)
    pairs = [assertion for assertion in suite if assertion.scope == "cross_relation"]
    observations = [
        *session.observe_quality(table, [a for a in suite if a not in pairs], max_reports=0),
        *session.observe_quality_pair(table, table, pairs),
    ]
    assert len(observations) > 80
    assert {observation.status for observation in observations} == {"passed", "failed"}
