"""After any sequence of added, rewritten and removed files and edited rules."""

import gzip
import json
import os
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from incql import Session, parse_quality
from incql.plan.passes import base as passes
from incql.runtime.incremental import tallying
from tests.engines.hosts import comparable
from tests.support.random_suites import KINDS, random_suite
from tests.support.random_tables import NOW, random_table

SEEDS = range(int(os.environ.get("INCQL_SEEDS", 1)))
ALWAYS = parse_quality("""quality {
    unique(.n)
    .m > 0
    mean(.m) > 1 GROUP BY .g
}""")
_BY_WINDOWS = ("monotonic", "no_gaps", "disjoint_ranges", "no_outliers")
KINDS_WITH_STATES = {name: make for name, make in KINDS.items() if name not in _BY_WINDOWS}


def as_parquet(random, table, path):
    pq.write_table(table.arrow(), path)


def as_drifting_parquet(random, table, path):
    """Files differ in their columns' types, order and presence."""
    rows = table.arrow()
    if random.random() < 0.3:
        rows = rows.set_column(1, "n", rows["n"].cast(random.choice([pa.int32(), pa.float64()])))
    names = [name for name in rows.column_names if name != "u" or random.random() < 0.7]
    pq.write_table(rows.select(names[:: random.choice([1, -1])]), path)


def as_csv(random, table, path):
    text = table.write_csv(path).read_text("utf-8")
    path.write_bytes(gzip.compress(text.encode()) if random.random() < 0.2 else text.encode())


def as_json(random, table, path):
    rows = ({k: "NaN" if v != v else v for k, v in row.items()} for row in table.rows)
    path.write_text("".join(f"{json.dumps(row, default=str)}\n" for row in rows))


def as_arrow(random, table, path):
    feather.write_feather(table.arrow(), path)


LAYOUTS = {
    "parquet": (as_parquet, "{}.parquet"),
    "drifting": (as_drifting_parquet, "{}.parquet"),
    "partitions": (as_drifting_parquet, "part={}/rows.parquet"),
    "csv": (as_csv, "{}.csv"),
    "csv in partitions": (as_csv, "part={}/rows.csv"),
    "json": (as_json, "{}.jsonl"),
    "arrow": (as_arrow, "{}.arrow"),
}


def facts(observations):
    return [
        (
            str(each.assertion),
            each.status,
            {m.name: comparable(each.metric(m.name)) for m in each.metrics},
            each.violations,
            [(d.code, d.message) for d in each.diagnostics],
        )
        for each in observations
    ]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_equals_a_full_run(layout, seed, tmp_path, monkeypatch):
    random, (write, pattern) = Random(f"{layout} {seed}"), LAYOUTS[layout]
    if random.random() < 0.5:
        monkeypatch.setattr(tallying, "_LARGE_FILE_BYTES", 0)
        monkeypatch.setattr(passes, "MIN_ROWS", 0)

    def deliver(number):
        path = tmp_path / "in" / pattern.format(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        size = random.choice([1, 8, 16, 16] if write is as_json else [0, 1, 8, 16, 16])
        table = random_table(random, size=size, strays=write in (as_csv, as_json))
        # A file can share a key with a neighbour, and with no other.
        for row in (row for row in table.rows if isinstance(row["n"], int)):
            row["n"] += (number - 2) * 8
        write(random, table, path)
        return path

    def deliver_other():
        pq.write_table(random_table(random, size=8).arrow(), tmp_path / "other.parquet")

    def change(what):
        # A new file can come before the others, and so move them.
        number = random.choice([n for n in range(8) if (n in files) == (what != "add")])
        if what == "remove":
            files.pop(number).unlink()
        else:
            files[number] = deliver(number)

    def observe(**options):
        data = session.read(tmp_path / "in", hive_partitioning="=" in pattern or None)
        other = {"other": tmp_path / "other.parquet"}
        return session.observe_quality(data, [*ALWAYS, *suite], relations=other, **options)

    # The first seed is the suite's. The others take longer: more rounds, and checks of any kind.
    rounds, kinds = (2, KINDS) if seed else (1, KINDS_WITH_STATES)
    files, suite = {n: deliver(n) for n in (2, 3, 4)}, random_suite(random, 4, kinds)
    deliver_other()
    with Session(now=NOW, max_reports=4, threads=1) as session:
        saving = {"history": tmp_path / "h.db", "incremental": True}
        observe(**saving)
        # A removal comes alone, since a new file could make the others be read again.
        for changes in random.sample([("rewrite", "add"), ("remove",)] * rounds, 2 * rounds):
            for what in changes:
                change(what)
            if random.random() < 0.3:
                deliver_other()
            suite = [*random_suite(random, 1, kinds), *random.sample(suite, 3)]
            found = observe(**saving)
            for ours, theirs in zip(facts(found), facts(observe()), strict=True):
                assert ours == theirs
            assert "incremental.rows" in [each.code for each in found.diagnostics]
