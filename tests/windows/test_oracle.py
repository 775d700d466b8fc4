"""Random checks that read other rows, against the oracle, on every engine."""

import math
import re
from collections import Counter
from random import Random

import pyarrow as pa
import pytest

from incql import col, parse_quality, satisfies
from incql.functions import count, row_number
from tests.engines.hosts import comparable
from tests.support.oracle.windows import step_values, violating_rows
from tests.support.random_suites import COMPARISONS
from tests.support.random_tables import random_table

ORDERS = [["id"], ["k", "id"], ["x", "id"], ["s", "id"], ["d"], ["n"], ["k"], ["m", "g"]]


def random_window(random, value, orders):
    order = random.choice(orders)
    how = {"order_by": order, "direction": random.choice(["asc", "desc"]) if order else "asc"}
    window = random.choice(
        [
            value.previous(**how),
            value.previous(**how),
            value.following(**how, rows=random.choice([1, 2])),
            value.running_sum(**how),
            row_number(**how),
            getattr(value, random.choice(["sum", "mean", "min", "max", "median"]))(),
            random.choice([value.quantile(0.25), value.mode(), value.variance().round(3)]),
            random.choice([count(), value.count(), value.count_distinct()]),
        ]
    )
    return (
        window.over(*random.sample("gk", random.randint(0, 2))) if random.random() < 0.3 else window
    )


def random_check(random, orders):
    # Tenths and floats stay apart, since together they would round.
    a, b = map(col, random.choices(random.choice(["nkm", "xnk"]), k=2))
    window, compare = random_window(random, a, orders), random.choice(COMPARISONS)
    condition = random.choice(
        [
            compare(b, window),
            compare(a, window + b),
            compare(b - 20, 2 * window),
            compare(b, window) | (col("k") == 1),
            compare(b, window) & (a <= random_window(random, b, orders)),
        ]
    )
    check = satisfies(condition)
    for modifier, argument in [
        ("where", col("k") != 2),
        ("grouped_by", "g"),
        ("allow_null", False),
        ("allow_nan", True),
    ]:
        check = getattr(check, modifier)(argument) if random.random() < 0.3 else check
    return check


def numbered_table(random, **options):
    table = random_table(random, **options)
    for number, row in enumerate(table.rows):
        row["id"] = number
    return table


def assert_agrees(random, observations, rows, *, has_order=True):
    """Whatever order tied rows have, a check that is answered has that many violations."""
    numbers = list(range(len(rows)))
    for each in observations:
        said = f"{each.assertion}\n{each.diagnostics}"
        if [d.code for d in each.diagnostics] == ["window.tie"]:
            assert re.search(r"order_by=(\.[dnk]\b|\[\.m)", said), said
            continue
        expected = violating_rows(each.assertion, rows, numbers)
        assert each.metric("violation_count") == len(expected), said
        if has_order:
            assert [v.row for v in each.violations] == expected, said
        for _ in range(4):
            shuffled = violating_rows(each.assertion, rows, random.sample(numbers, len(rows)))
            assert len(shuffled) == len(expected), said
    statuses = Counter(each.status for each in observations)
    assert statuses["errored"] < len(observations) / 2


@pytest.mark.parametrize("seed", range(3))
def test_a_typed_table(host, seed):
    if host.name in ("spark", "trino") and seed:
        pytest.skip("one seed is all that this engine has time for")
    random = Random(seed)
    table = numbered_table(random, size=10)
    orders = [*ORDERS, *[None] * 2 * host.has_order]
    suite = [
        random_check(random, orders) for _ in range(8 if host.name in ("spark", "trino") else 20)
    ]
    with host.session(max_reports=100) as session:
        frame = host.load(table.arrow().append_column("id", pa.array(range(10))), session)
        observations = session.observe_quality(frame, suite)
    assert_agrees(random, observations, table.rows, has_order=host.has_order)


@pytest.mark.parametrize("seed", range(4))
def test_a_file_with_strays(session, tmp_path, seed):
    random = Random(f"csv {seed}")
    table = random_table(random, size=14, strays=True)
    lines = table.write_csv(tmp_path / "t.csv").read_text("utf-8").splitlines()
    numbered = (
        f"{line},{number}\n" for line, number in zip(lines, ["id", *range(14)], strict=True)
    )
    (tmp_path / "t.csv").write_text("".join(numbered), "utf-8")
    rows = [row | {"id": number} for number, row in enumerate(table.rows)]
    suite = [random_check(random, [*ORDERS, None, None]) for _ in range(20)]
    observations = session.observe_quality(tmp_path / "t.csv", suite, max_reports=100)
    assert_agrees(random, observations, rows)
    assert all(v.line == v.row + 2 for each in observations for v in each.violations)


def test_windows_in_steps(host):
    random = Random("steps")
    table = numbered_table(random, size=12)
    windows = [
        random_window(random, col(random.choice("nmx")), ORDERS[:4]).over(*fields)
        for fields in [(), ("g",), ("g", "k")] * 3
    ]
    newest = row_number(order_by=["k", "id"], direction="desc").over("g")
    with host.session() as session:
        frame = host.load(table.arrow().append_column("id", pa.array(range(12))), session)
        for place, window in enumerate(windows):
            frame = frame.with_column(f"w{place}", window)
        found = session.collect(frame.filter(newest <= 3).sort("id")).to_pydict()
    kept = [n for n, place in enumerate(step_values(newest, table.rows)) if place.known <= 3]
    assert found["id"] == kept
    for place, window in enumerate(windows):
        values = step_values(window, table.rows)
        expected = [
            math.nan if values[n].known is None and values[n].read else values[n].known
            for n in kept
        ]
        assert as_floats(found[f"w{place}"]) == as_floats(expected), window


def as_floats(numbers):
    return [None if each is None else comparable(float(each)) for each in numbers]


def test_a_printed_check_parses_back_equal():
    random = Random(0)
    suite = [random_check(random, [*ORDERS, None]) for _ in range(100)]
    assert parse_quality("quality {\n" + "\n".join(map(str, suite)) + "\n}") == suite
