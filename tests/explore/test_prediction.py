"""Leakage for a target of classes."""

import json
import random
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pytest

from incql import DeclarationError, col, gate, no_leakage, parse_quality


def flights(rows=600):
    rng = random.Random(3)
    delays = [rng.gauss(5, 20) for _ in range(rows)]
    late = [delay > 15 for delay in delays]
    return pa.table(
        {
            "delay": delays,
            "status": [rng.choice("ab" if each else "cde") for each in late],
            "excuse": [f"note {n}" if each else None for n, each in enumerate(late)],
            "id": list(range(rows)),
            "ticket": [f"T{n}" for n in range(rows)],
            "carrier": [rng.choice("xyz") for _ in late],
            "forecast": [delay + rng.gauss(0, 15) for delay in delays],
            "copy": late,
            "late": late,
        }
    )


VERDICTS = {"delay": 431, "status": 431, "excuse": 431, "copy": 432} | dict.fromkeys(
    ["id", "ticket", "carrier", "forecast"], 430
)


def test_verdicts(session):
    report = session.leakage(flights(), "late", method="predictive")
    assert {name: each.verdict for name, each in report.items()} == VERDICTS
    assert [report[n].predicted_by for n in ("delay", "status")] == ["threshold", "categories"]
    assert (report["ticket"].predictive_score, report.diagnostics) == (0, [])


def by_brute_force(values, labels):
    def commonest(some):
        return max(Counter(some).values(), default=0)

    rows = [(v, label) for v, label in zip(values, labels, strict=True) if label is not None]
    sizes = Counter(value for value, _ in rows)

    def is_guessed(value, label):
        others = Counter(other for v, other in rows if v == value) - Counter([label])
        return others[label] > max((n for c, n in others.items() if c != label), default=0)

    right = [sum(is_guessed(*row) for row in rows) + commonest(c for v, c in rows if sizes[v] == 1)]
    placed = [row for row in rows if row[0] is not None]
    for cut, _ in placed:
        sides = ([c for v, c in placed if (v < cut) == side] for side in (True, False))
        right.append(sum(map(commonest, sides)) + sum(is_guessed(*r) for r in rows if r[0] is None))
    majority = commonest(label for _, label in rows)
    return max(max(right) - majority, 0) / (len(rows) - majority)


def test_scores_are_those_of_trying_every_cut_and_row(session):
    rng = random.Random(8)
    labels = [rng.choice(["a", "a", "b", "c", None]) for _ in range(60)]
    columns = {
        f"f{spread}_{nulls}": [
            None if rng.random() < nulls / 10 else rng.randrange(spread) + 3 * (label == "b")
            for label in labels
        ]
        for spread in (1, 4, 9, 200)
        for nulls in (0, 3)
    }
    report = session.leakage(pa.table(columns | {"y": labels}), "y", method="predictive")
    assert {name: each.predictive_score for name, each in report.items()} == pytest.approx(
        {name: by_brute_force(values, labels) for name, values in columns.items()}
    )


def test_a_rare_class_does_not_flatter_a_feature(session):
    table = {"y": [int(n % 100 == 0) for n in range(2000)], "x": [int(n == 7) for n in range(2000)]}
    assert session.leakage(pa.table(table), "y", method="predictive")["x"].verdict == 430


@pytest.mark.parametrize(
    ("target", "feature", "reason"),
    [
        ([1] * 20, range(20), "constant"),
        ([0] * 17 + [1] * 3, range(20), "fewer than 5 rows"),
        ([n * n for n in range(20)], range(20), "too many values"),
        ([0, 1] * 10, [None] * 20, "no values"),
        ([None] * 20, range(20), "fewer than 5 rows"),
    ],
)
def test_what_cannot_be_decided(session, target, feature, reason):
    table = pa.table({"y": target, "x": list(feature)})
    [found] = session.leakage(table, "y", method="predictive").values()
    assert (found.verdict, reason in found.reason) == (434, True)
    [checked] = session.observe_quality(table, no_leakage("y", ["x"], method="predictive"))
    assert checked.status == "failed"


def test_the_check(session):
    lenient, strict, scoped = session.observe_quality(
        flights(),
        [
            *parse_quality('quality { no_leakage(.late, [.delay, .ticket], method="predictive") }'),
            no_leakage("late", list(VERDICTS), "suspicious", method="predictive"),
            no_leakage("late", ["delay"], method="predictive").where(col("delay") < 0),
        ],
    )
    assert lenient.status == "passed"
    assert [each.code for each in lenient.diagnostics] == ["leakage.suspicious"]
    assert {each.column for each in strict.violations} == {"delay", "status", "excuse", "copy"}
    assert "constant" in scoped.violations[0].observed


def test_the_default_method_keeps_its_verdicts_and_names_the_other(session):
    report = session.leakage(flights(), "late", ["delay", "status"])
    assert [each.verdict for each in report.values()] == [430, 434]
    [checked] = session.observe_quality(flights(), no_leakage("late", ["delay"]))
    assert gate([checked], strict=True)
    for said in (report.diagnostics, checked.diagnostics):
        assert [each.code for each in said] == ["leakage.other_method"]
    assert session.leakage(flights(), "delay", ["id"]).diagnostics == []


def test_the_score_threshold(session):
    loose = session.leakage(flights(), "late", "forecast", method="predictive", score_threshold=0.2)
    assert loose["forecast"].verdict == 431
    with pytest.raises(DeclarationError, match="needs method"):
        no_leakage("late", ["delay"], score_threshold=0.5)
    with pytest.raises(DeclarationError, match="must be one of"):
        session.leakage(flights(), "late", method="tree")


def test_the_command(incql_command):
    Path("f.csv").write_text("delay,late\n" + "".join(f"{n},{n > 15}\n" for n in range(40)))
    words = ("leakage", "f.csv", "--target", "late", "--method", "predictive")
    assert "one threshold on it all but determines" in incql_command(*words).out
    report = json.loads(incql_command(*words, "--format", "json").out)
    assert (report["method"], report["features"]["delay"]["predictive_score"]) == ("predictive", 1)
