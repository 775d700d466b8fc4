"""The expectations of which Great Expectations' verdicts are kept."""

import json
from pathlib import Path

HERE = Path(__file__).parent
LINES = [line for line in (HERE / "cases.txt").read_text("utf-8").splitlines() if line]


def expectation(line):
    """A line has the engine, if it is `sql`, then the type and its kwargs."""
    kind, kwargs = line.removeprefix("sql ").split(" ", 1)
    return kind if kind.startswith("unexpected") else f"expect_{kind}", json.loads(kwargs)
