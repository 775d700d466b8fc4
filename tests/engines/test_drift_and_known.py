from random import Random

import pyarrow as pa
import pytest

from incql import no_drift, not_null, unique
from incql.functions import split
from tests.support.drifting import ks, psi, total_variation


def sample(seed, top):
    draw = Random(seed)
    numbers = [None if n % 9 == 0 else draw.randrange(top) / 4 for n in range(400)]
    return {"x": numbers, "s": [draw.choice(["a", "B", None] + ["é"] * top) for _ in numbers]}


def test_drift(host, tmp_path):
    ours, theirs = sample(1, 12), sample(2, 2)
    with host.session() as session:
        now, before = (host.load(pa.table(each), session) for each in (ours, theirs))
        session.save_baseline(before, tmp_path / "before.parquet")
        checks = [no_drift("x", before), no_drift("s", before), no_drift("s", before, method="psi")]
        checks.append(no_drift("x", session.read(tmp_path / "before.parquet")))
        found = session.observe_quality(now, checks)
    of_numbers, words = ks(ours["x"], theirs["x"]), (ours["s"], theirs["s"])
    expected = [of_numbers, total_variation(*words), psi(*words), of_numbers]
    assert [each.metric("distance") for each in found] == pytest.approx(expected)
    assert found[0].violations[0].expected.startswith("above 0.25 in 0.0 ")
    assert found[1].violations[0].expected.startswith('"é" in ')


def test_known_violations(host, tmp_path):
    checks, options = [not_null("x"), unique("x")], {"known": tmp_path / "known", "key": "id"}
    with host.session() as session:
        old, new = (
            host.load(pa.table({"id": [1, 2, 3, 4], "x": values}), session)
            for values in ([None, 5, 5, 6], [7, 5, 5, None])
        )
        assert session.observe_quality(old, checks, update_known=True, **options).passed
        nulls, repeats = session.observe_quality(new, checks, **options)
    assert [each.key for each in nulls.violations] == [{"id": "4"}]
    assert (repeats.status, repeats.metric("known_count")) == ("passed", 2)


def test_a_second_bad_element_is_new(host, tmp_path):
    checks, options = [split("x", ",").each() != "a"], {"known": tmp_path / "known", "key": "id"}
    with host.session() as session:
        old, new = (
            host.load(pa.table({"id": [1, 2], "x": ["a", last]}), session)
            for last in ("a,b", "a,a")
        )
        assert session.observe_quality(old, checks, update_known=True, **options).passed
        [found] = session.observe_quality(new, checks, **options)
    assert [each.key for each in found.violations] == [{"id": "2"}]
