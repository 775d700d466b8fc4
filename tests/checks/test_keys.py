"""`unique`, groups, `dedupe`, joins and `duplicates` agree on when two keys are the same."""

import os
from collections import Counter
from decimal import Decimal
from random import Random

import pytest

from incql import col, group_row_count, references, unique
from incql.functions import count

SEEDS = range(int(os.environ.get("INCQL_SEEDS", 6)))
POOLS = {
    "long integers": [f"123456789012345678{last}" for last in "123"] + ["NaN", "7", "+7"],
    "around 2^53": ["9007199254740992", "9007199254740993", "9007199254740994", "1e3", "1000"],
    "decimals": ["1.5", "1.50", "+1.5", "0", "-0.0", "2", "2.0", "NaN"],
    "long fractions": ["0.1", "0.10000000000000001", "0.100000000000000011", "1e-1", "3"],
    "past 38 digits": ["1" * 45 + end for end in (".5", ".50", ".6")] + ["5", "5.0"],
}


def meaning(cell):
    """What a cell of a column of numbers stands for, by Python's exact decimals."""
    return cell if cell in ("NaN", "oops", "OOPS") else Decimal(cell)


@pytest.mark.parametrize("pool", POOLS)
@pytest.mark.parametrize("seed", SEEDS)
def test_every_use_of_a_key_gives_one_answer(pool, seed, session, tmp_path):
    random = Random(f"{pool} {seed}")
    cells = random.choices(POOLS[pool], k=random.choice([4, 7])) + [f"{n}.25" for n in range(20)]
    cells += random.choices(["oops", "OOPS"], k=random.choice([0, 2]))
    random.shuffle(cells)
    (tmp_path / "t.csv").write_text("id\n" + "\n".join(cells) + "\n")
    sizes = Counter(map(meaning, cells))
    repeated = [row for row, cell in enumerate(cells) if sizes[meaning(cell)] > 1]
    frame = session.read_csv(tmp_path / "t.csv")

    def rows(relation):
        return session.collect(relation).num_rows

    checks = [unique("id"), group_row_count(["id"], 2), references("id", frame.limit(9), "id")]
    keys, groups, lookup = session.observe_quality(frame, checks, max_reports=99)
    known = set(map(meaning, cells[:9]))
    assert [each.row for each in keys.violations] == repeated
    assert groups.metric("group_count") == len(sizes)
    assert [each.row for each in lookup.violations] == [
        row for row, cell in enumerate(cells) if meaning(cell) not in known
    ]
    assert session.duplicates(frame, ["id"]).n_duplicate_rows == len(cells) - len(sizes)
    assert rows(frame.dedupe("id").select(col("id").is_null().alias("x"))) == len(sizes)
    counted = session.collect(frame.group_by("id").agg(count().alias("n")).select("n"))
    assert sorted(counted["n"].to_pylist()) == sorted(sizes.values())
    joined = frame.join(frame, "id").select(col("id").is_null().alias("x"))
    assert rows(joined) == sum(size * size for size in sizes.values())
