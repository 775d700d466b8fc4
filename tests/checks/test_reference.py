import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["api.md", "checks.md", "codes.md", "functions.md"])
def test_the_reference_is_what_its_examples_give(page):
    generated = runpy.run_path(str(ROOT / "scripts" / "write_reference.py"))["generated"]
    stored = (ROOT / "docs" / page).read_text(encoding="utf-8")
    assert stored == generated(page), "run `python scripts/write_reference.py`"
