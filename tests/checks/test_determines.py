"""The addresses of `determines` lead with the odd rows."""

from collections import Counter, defaultdict
from random import Random

import pyarrow as pa
import pytest

from incql import Session, col, determines
from tests.engines.conftest import host, postgres_host, spark_host, trino_host  # noqa: F401

TABLE = pa.table(
    {
        "n": list(range(9)),
        "zip": ["a", "a", "t", "t", "a", "a", "ok", "a", None],
        "city": ["Ulm", "Ulm", "x", "y", None, "Uml", "z", "Ulm", "q"],
        "area": [1.5, 1.5, 2.0, 2.0, 1.5, 1.5, 3.0, 9.5, 4.0],
    }
)
EACH = "one value for each zip"


def addresses(session, data, check, **options):
    [found] = session.observe_quality(data, check.keyed_by("n"), **options)
    assert found.metric("violation_count") == 7
    return [(int(v.key["n"]), v.column, v.expected, v.observed) for v in found.violations]


def leads_with_the_odd_rows(session, data):
    assert addresses(session, data, determines("zip", "city")) == [
        (5, "city", f"{EACH}, most often Ulm", "Uml"),
        (2, "city", EACH, "x"),
        (3, "city", EACH, "y"),
        (0, "city", f"{EACH}; other rows differ", "Ulm"),
        (1, "city", f"{EACH}; other rows differ", "Ulm"),
        (4, "city", f"{EACH}; other rows differ", None),
        (7, "city", f"{EACH}; other rows differ", "Ulm"),
    ]
    assert addresses(session, data, determines("zip", ["city", "area"]), max_reports=2) == [
        (5, "city", f"{EACH}, most often Ulm", "Uml"),
        (7, "area", f"{EACH}, most often 1.5", "9.5"),
    ]


def test_odd_rows_then_ties_then_the_rest(session):
    leads_with_the_odd_rows(session, TABLE)


def test_on_other_engines(host):  # noqa: F811
    with host.session() as session:
        leads_with_the_odd_rows(session, host.load(TABLE, session))


def test_redaction_hides_the_commonest_value(session):
    [found] = session.observe_quality(TABLE, determines("zip", "city"), redact=True)
    assert found.violations[0].row == 5 and "Ulm" not in repr(found)


@pytest.mark.parametrize("seed", range(3))
def test_the_commonest_is_that_of_the_group_and_scope(seed):
    random = Random(seed)
    rows = [
        {"g": random.choice([1, 2, None]), "k": random.randrange(5), "in": random.random() < 0.8}
        | {"v": random.choice(["a", "a", "b", "c", None])}
        for _ in range(90)
    ]
    counts = defaultdict(Counter)
    for row in rows:
        counts[row["g"], row["k"]].update([row["v"]] if row["in"] and row["v"] else [])
    odd = []
    for number, row in enumerate(rows):
        (usual, most), *others = counts[row["g"], row["k"]].most_common(2) or [(None, 0)]
        if row["in"] and row["v"] not in (None, usual) and others[0][1] < most:
            odd.append((number, f"one value for each k, most often {usual}"))
    check = determines("k", "v").where(col("in")).grouped_by("g").tolerate(rows=0)
    with Session(max_reports=len(odd)) as session:
        [found] = session.observe_quality(pa.Table.from_pylist(rows), check)
    assert odd and [(each.row, each.expected) for each in found.violations] == odd
