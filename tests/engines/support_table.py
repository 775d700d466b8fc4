"""What each engine refuses. The tests and docs/engines.md both follow from this.

`python -m tests.engines.support_table` rewrites the page's table.
"""

from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

PAGE = Path(__file__).parents[2] / "docs" / "engines.md"
TITLES = {"duckdb": "DuckDB", "spark": "Spark", "postgresql": "PostgreSQL", "trino": "Trino"}
HEADING = "## What runs where\n"
SAMPLE = pa.table({"n": [1, 2], "x": [0.5, 1.5], "s": ["a", "é"]})


@dataclass(frozen=True)
class Feature:
    """`check` passes on `SAMPLE` wherever the feature runs. `gaps` has each refusal's reason."""

    title: str
    check: str
    gaps: dict = field(default_factory=dict)


FEATURES = [
    Feature("Row, aggregate, keyed and schema checks", "unique(.n)"),
    Feature("`monotonic` with `order_by`", "monotonic(.n, order_by=.x)"),
    Feature(
        "`monotonic` in a file's own order",
        "monotonic(.n)",
        dict.fromkeys(("postgresql", "trino"), "rows have no order of their own"),
    ),
    Feature("Patterns, letter case and time zones", 'is_match(upper(.s), "[A-ZÉ]")'),
    Feature("`normalize`", "normalize(.s) == .s", {"spark": "it has no Unicode normalization"}),
    Feature(
        "`extract` with a lazy repeat, or alternatives that may start alike",
        'extract(.s, "(.+?)") == .s',
        {"postgresql": "it takes the longest match"},
    ),
    Feature("`%` of integers and decimals", ".n % 1 == 0"),
    Feature("`%` of floats", ".x % 0.5 == 0", {"postgresql": "it has no remainder of floats"}),
    Feature(
        "Times of day",
        'if_else(.n > 0, time("08:00:00"), time("09:00:00")) < time("10:00:00")',
        {"spark": "it has no type for a time"},
    ),
]


def declared_gap(engine, observation):
    """The reason, if the engine refused the check in a way that the table declares."""
    if observation.status not in ("unsupported", "errored"):
        return None
    said = " ".join(diagnostic.message for diagnostic in observation.diagnostics)
    reasons = (feature.gaps[engine] for feature in FEATURES if engine in feature.gaps)
    return next((reason for reason in reasons if reason in said), None)


def table():
    def cell(feature, engine):
        reason = feature.gaps.get(engine)
        return f"no: {reason[0].lower()}{reason[1:]}" if reason else "yes"

    rows = [
        ["", *TITLES.values()],
        ["---"] * (len(TITLES) + 1),
        *([feature.title, *(cell(feature, engine) for engine in TITLES)] for feature in FEATURES),
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def page():
    return f"{PAGE.read_text(encoding='utf-8').partition(HEADING)[0]}{HEADING}\n{table()}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
