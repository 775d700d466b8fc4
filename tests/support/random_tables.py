"""Small random tables, full of nulls, NaN, repeats and (as CSV) cells that do not convert."""

import csv
import datetime as dt
import math
from dataclasses import dataclass
from decimal import Decimal

import pyarrow as pa

NOW = dt.datetime(2026, 1, 12, tzinfo=dt.UTC)
WORDS = ["ab", "AB", "b", "abc", "it's", "é", "a b", " ", "x1"]
SPELLINGS = [
    "12",
    "-3",
    "2.5",
    "1e3",
    "0x10",
    "1_000",
    "true",
    "2026-01-31",
    "2026-02-30",
    "2026-01-31T08:00:00Z",
    "a@example.org",
    "a@@b",
    "10.0.0.1",
    "10.0.0.256",
    "::1",
    "1::2::3",
    "https://example.org/a",
    "123e4567-e89b-12d3-a456-426614174000",
]
# Floats are quarters, so that their sums and products are exact.
COLUMNS = {
    "k": (pa.int64(), lambda random: random.randint(0, 3)),
    "n": (pa.int64(), lambda random: random.randint(-3, 12)),
    "m": (pa.decimal128(9, 2), lambda random: Decimal(random.randint(-10, 30) * 10).scaleb(-2)),
    "x": (pa.float64(), lambda random: random.choice([math.nan, *(i / 4 for i in range(-2, 7))])),
    "s": (pa.string(), lambda random: random.choice(WORDS)),
    "u": (pa.string(), lambda random: random.choice(SPELLINGS)),
    "g": (pa.string(), lambda random: random.choice("pqr")),
    "d": (pa.date32(), lambda random: dt.date(2026, 1, random.randint(1, 12))),
}


@dataclass(frozen=True)
class Stray:
    """A cell that is not of its column's type."""

    text: str

    def __str__(self):
        return self.text


@dataclass
class RandomTable:
    rows: list  # Of dicts, with the keys of COLUMNS.

    def arrow(self):
        """Only for a table with no strays."""
        return pa.Table.from_pylist(self.rows, pa.schema([(n, t) for n, (t, _) in COLUMNS.items()]))

    def write_csv(self, path):
        with open(path, "w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(COLUMNS), lineterminator="\n")
            writer.writeheader()
            for row in self.rows:
                writer.writerow({name: "NaN" if v != v else v for name, v in row.items()})
        return path


def random_table(random, *, strays=False, size=None):
    size = random.choice([0, 1, 3, 8, 16, 16, 24, 24]) if size is None else size
    null_rates = {name: random.choice([0, 0.1, 0.1, 0.2, 0.2, 0.3, 0.5, 1]) for name in COLUMNS}
    rows = [
        {
            name: None if random.random() < null_rates[name] else draw(random)
            for name, (_, draw) in COLUMNS.items()
        }
        for _ in range(size)
    ]
    if size > 3:
        rows[-1] = dict(random.choice(rows))
    for name in "nmxd" if strays else ():
        # Few enough that the column keeps its type.
        filled = [row for row in rows if row[name] is not None and row[name] == row[name]]
        for row in random.sample(filled, min(len(filled) // 5, random.randint(0, 3))):
            row[name] = Stray(random.choice(["-", "oops"]))
    return RandomTable(rows)


def altered(random, table):
    """The table in another order, with a few rows lost, repeated or changed."""
    rows = [dict(row) for row in table.rows for _ in range(random.choice([*[1] * 18, 0, 2]))]
    for row in random.sample(rows, min(len(rows), random.randint(0, 2))):
        row["s"] = random.choice([None, *WORDS])
    random.shuffle(rows)
    return RandomTable(rows)
