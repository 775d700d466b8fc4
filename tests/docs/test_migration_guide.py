"""The guide is what the importers give, and its table for pandera agrees with pandera."""

import re
import runpy
import warnings
from pathlib import Path

import pandas as pd
import pandera.pandas as pandera
import pytest

from incql import gate, parse_quality

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "migrating.md").read_text("utf-8")
ROWS = re.findall(r"^\| `(.+?)`.* \| (`.+`) \|$", PAGE.partition("## pandera")[2], re.MULTILINE)
NUMBERS = [[1, 2], [0, 9], [1, 1], [-1, 3], [10, 3], [1, None], [None, None, 1], [1.5, 2.0]]
TEXTS = [["a", "aab"], ["ba", "a"], ["b", "b"], ["a", None], ["", "a"], ["aaaa", "a"]]


def frames():
    for numbers in NUMBERS:
        yield pd.DataFrame({"x": numbers, "y": 1, "s": "a"})
    for texts in TEXTS:
        yield pd.DataFrame({"x": [-1, 3], "y": 1, "s": texts})
    for columns in (["x", "y"], ["y", "x"]):
        yield pd.DataFrame(dict.fromkeys(columns, (1, 2)))


def schema_of(written, checks):
    """A check alone is that of a column which may have nulls."""
    if written.startswith("Check"):
        column = re.search(r"\.([xs])\b", checks)[1]
        others = '"s": Column(nullable=True), ' * ("groupby" in written)
        written = f'{{{others}"{column}": Column(checks={written}, nullable=True)}}'
    return eval(f"DataFrameSchema({written})", vars(pandera).copy())


def their_verdict(schema, frame):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        try:
            schema.validate(frame, lazy=True)
        except pandera.errors.SchemaErrors:
            return "fail"
    return "warn" if any(w.category is pandera.errors.SchemaWarning for w in said) else "pass"


def test_the_guide_is_what_the_importers_give():
    generated = runpy.run_path(str(ROOT / "scripts" / "write_migration.py"))["generated"]
    assert generated() == PAGE, "run `python scripts/write_migration.py`"


def test_no_row_of_panderas_table_is_overlooked():
    assert len(ROWS) == PAGE.partition("## pandera")[2].count("\n|") - 2


@pytest.mark.parametrize(("written", "cell"), ROWS)
def test_a_row_gives_panderas_verdicts(written, cell, session):
    checks = "\n".join(re.findall("`(.+?)`", cell))
    schema, assertions, seen = (
        schema_of(written, checks),
        parse_quality(f"quality {{{checks}}}"),
        set(),
    )
    for frame in frames():
        found = session.observe_quality(frame, assertions, max_reports=0)
        ours = "pass" if all(o.passed for o in found) else "warn" if gate(found) else "fail"
        assert ours == their_verdict(schema, frame), frame
        seen.add(ours)
    assert len(seen) > 1
