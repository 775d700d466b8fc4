import math
import pickle
import random
from collections import Counter
from datetime import datetime

import pyarrow as pa
import pytest

from incql import IncqlError, Session, col, parse_quality, unique
from incql.runtime.splitting import QuarantineError

NAN = math.nan


def checks(*items, **bindings):
    return parse_quality("quality {\n" + "\n".join(items) + "\n}", **bindings)


def parts(session, split):
    return session.collect(split.accepted).to_pydict(), session.collect(
        split.quarantined
    ).to_pydict()


def test_a_row_whose_check_is_null_is_kept_and_a_bad_row_has_all_its_names(session):
    table = pa.table({"row": range(5), "price": [5, None, -1, NAN, 5]})
    suite = checks("QUARANTINE .price > 0 AS positive", "QUARANTINE between(.price, 1, 9)")
    accepted, quarantined = parts(session, session.split_quality(table, suite))
    assert accepted == {"row": [0, 1, 4], "price": [5, None, 5]}
    assert quarantined["row"] == [2, 3]
    assert quarantined["failed_checks"] == ["positive; between:price"] * 2


def test_only_quarantine_checks_route_and_a_tolerance_does_not_change_that(session):
    suite = checks("REQUIRE .a > 2", "QUARANTINE (.a > 1).tolerate(rows=1)", "QUARANTINE .a < 3")
    split = session.split_quality(pa.table({"a": [1, 2, 3]}), suite)
    assert [o.status for o in split.observations] == ["failed", "passed", "failed"]
    assert parts(session, split) == (
        {"a": [2]},
        {"a": [1, 3], "failed_checks": ["satisfies:a#2", "satisfies:a#3"]},
    )


def test_with_no_check_that_routes_every_row_is_accepted(session):
    suite = checks("QUARANTINE row_count(1)", ".a > 1")
    split = session.split_quality(pa.table({"a": [1]}), suite)
    assert parts(session, split) == ({"a": [1]}, {"a": [], "failed_checks": []})


@pytest.mark.parametrize(
    ("item", "options", "reason"),
    [
        (".nope > 0", {}, "could not run: there is no column `nope`"),
        ("cross_relation_row_count_equal()", {}, "could not run"),
        (".a > 0", {"exclude": "it"}, "was skipped"),
        (".a > 1", {"max_rows": 1}, "cut short"),
        ("row_count(9)", {}, "no rows to set aside"),
        ("null_rate(.a, 0)", {}, "no rows to set aside"),
        ("has_columns(['b'])", {}, "no rows to set aside"),
        ("mean(.a) > 0 WHERE .a > 9 GROUP BY .a", {}, "no rows to set aside"),
    ],
)
def test_a_check_that_cannot_route_stops_the_split(item, options, reason, session):
    suite = checks(f"QUARANTINE {item} AS it", "unique(.a)")
    with pytest.raises(QuarantineError, match=reason) as raised:
        session.split_quality(pa.table({"a": [1, None, 3]}), suite, **options)
    assert len(pickle.loads(pickle.dumps(raised.value)).observations) == 2


def test_a_part_is_a_relation_whose_rows_keep_their_addresses(session, tmp_path):
    (tmp_path / "t.csv").write_text("id,failed_checks\n1,x\n1,x\n2,y\n3,z\n")
    split = session.split_quality(tmp_path / "t.csv", unique("id").quarantine())
    [found] = session.observe_quality(split.accepted, col("id") < 3)
    assert (found.metric("row_count"), found.violations[0].line) == (2, 5)
    assert session.schema(split.quarantined).names == ["id", "failed_checks", "_failed_checks"]


def test_both_parts_keep_the_instant_of_the_checks():
    table = pa.table({"at": [datetime(2026, 1, 1), datetime(2026, 1, 9)]})
    with Session(now="2026-01-05") as then, Session(now="2027-01-01") as later:
        split = then.split_quality(table, checks("QUARANTINE .at <= now()"))
        assert [len(part["at"]) for part in parts(later, split)] == [1, 1]


def test_a_relation_known_by_name_stays_bound(session):
    suite = checks('QUARANTINE references(.a, "known", .id)')
    known = {"known": pa.table({"id": [2, 2, None]})}
    split = session.split_quality(pa.table({"a": [1, 2]}), suite, relations=known)
    assert session.collect(split.accepted).to_pydict() == {"a": [2]}


def test_a_file_that_changed_since_the_checks_is_refused(session, tmp_path):
    source = tmp_path / "t.csv"
    source.write_text("a\n1\n")
    split = session.split_quality(source, checks("QUARANTINE .a > 0"))
    source.write_text("a\n1\n2\n")
    with pytest.raises(IncqlError, match="changed"):
        session.collect(split.accepted)
    with pytest.raises(IncqlError, match="changed"):
        session.write_csv(split.accepted, tmp_path / "out.csv")


def test_many_checks_are_all_named(session):
    split = session.split_quality(
        pa.table({"a": [0]}), checks(f"QUARANTINE .a > n FOR n IN {list(range(120))} AS c")
    )
    assert parts(session, split)[1]["failed_checks"] == ["; ".join(f"c:{n}" for n in range(120))]


def by_hand(rows):
    """For each check, the indexes of the rows that break it."""
    keys, groups = Counter(row["k"] for row in rows), Counter(row["g"] for row in rows)
    present = [(i, row["k"]) for i, row in enumerate(rows) if row["k"] is not None]
    tests = {
        ".x > 0": lambda row: row["x"] is not None and not row["x"] > 0,
        "(.x > 0).allow_nan().allow_null(false)": lambda row: row["x"] is None or row["x"] <= 0,
        "not_null(.k) WHERE .g == 'a'": lambda row: row["g"] == "a" and row["k"] is None,
        "unique(.k)": lambda row: row["k"] is not None and keys[row["k"]] > 1,
        "group_row_count([.g], 4)": lambda row: groups[row["g"]] < 4,
        "references(.k, known, .id)": lambda row: row["k"] not in (None, 1, 2, 3, 4, 5),
        "sql_condition('k <> 2')": lambda row: row["k"] == 2,
    }
    broken = {item: {i for i, row in enumerate(rows) if test(row)} for item, test in tests.items()}
    steps = zip(present, present[1:], strict=False)  # noqa: RUF007
    return broken | {"monotonic(.k)": {i for (_, before), (i, k) in steps if k < before}}


@pytest.mark.parametrize("seed", range(20))
def test_a_split_conserves_rows_and_agrees_with_the_counts(seed, session):
    chance = random.Random(seed)
    choices = {"k": [None, *range(9)], "g": [None, "a", "b"], "x": [None, NAN, -1.0, 1.0, 2.0]}
    rows = [{n: chance.choice(c) for n, c in choices.items()} for _ in range(chance.randrange(16))]
    schema = pa.schema({"k": pa.int64(), "g": pa.string(), "x": pa.float64()})
    broken = dict(chance.sample(sorted(by_hand(rows).items()), chance.randint(1, 4)))
    suite = checks(
        *(f"QUARANTINE {item} AS c{n}" for n, item in enumerate(broken)),
        known=pa.table({"id": [1, 1, 2, 3, 4, 5, None]}),
    )
    split = session.split_quality(pa.Table.from_pylist(rows, schema), suite)
    names = [
        "; ".join(f"c{n}" for n, bad in enumerate(broken.values()) if i in bad)
        for i in range(len(rows))
    ]
    named = list(zip(rows, names, strict=True))
    # By repr, since NaN equals nothing.
    assert repr(session.collect(split.accepted).to_pylist()) == repr([r for r, n in named if not n])
    assert repr(session.collect(split.quarantined).to_pylist()) == repr(
        [row | {"failed_checks": name} for row, name in named if name]
    )
    counts = [o.metric("violation_count") for o in split.observations]
    assert counts == [len(bad) for bad in broken.values()]
