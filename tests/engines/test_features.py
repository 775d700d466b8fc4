"""Transforms, splitting, writing and exploring give DuckDB's answers."""

import csv
import datetime as dt
import json
import re
from random import Random
from zoneinfo import ZoneInfo

import attrs
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from incql import between, col, dq, no_gaps, references, unique
from tests.engines.hosts import comparable, rows_of
from tests.support.random_tables import altered, random_table


def numbered(table):
    return table.append_column("id", pa.array(range(len(table))))


TABLE = random_table(Random(5), size=24)
OWN, OTHER = numbered(TABLE.arrow()), numbered(altered(Random(5), TABLE).arrow())

STEPS = {
    "columns": lambda t, _: (
        t.rename({"g": "Group ${x} é" * 9})
        .derive("label", "${k}-${x}-${d}")
        .clean("s", ["trim", "collapse_whitespace", "upper", "remove_accents"])
        .replace("s", "a", r"$1\1", case_sensitive=False)
        .split("u", "-", ["first", "rest"])
        .concat(["n", "m", "s"], "joined", "|", skip_empty=True)
        .defaults("n", 0)
    ),
    "convert": lambda t, _: (
        t.convert("u", "integer", "whole", on_error="null")
        .convert("u", "number", "number", on_error="null")
        .convert("u", "date", "day", on_error="null")
        .convert("u", "boolean", "flag", on_error="default", default=False)
        .convert("x", "integer", "x_whole", on_error="null")
        .convert("m", "integer", "m_whole", on_error="null")
        .convert("m", "string", "m_text")
    ),
    "sort and limit": lambda t, _: t.sort(["s", "x", "id"], ["desc", "asc", "asc"]).limit(7, 2),
    "dedupe": lambda t, _: t.dedupe(["k", "g"], order_by="id", direction="desc"),
    "distinct": lambda t, _: t.select("k", "x").dedupe(),
    "aggregate": lambda t, _: t.group_by("g", "x").agg(
        total=col("n").sum(), mean=col("m").mean(), last=col("s").max(), any=(col("k") > 1).max()
    ),
    "inner join": lambda t, other: t.join(other, "s", "s", case_sensitive=False, trim_strings=True),
    "full join": lambda t, other: t.join(other, ["n", "x"], ["n", "x"], "full", nulls_equal=True),
    "union": lambda t, other: t.drop("x").union(other.drop("x")).filter(col("n") > 2),
}


@pytest.mark.parametrize("step", STEPS)
def test_transforms(host, duckdb_host, step):
    def result(on):
        with on.session() as session:
            table = session.collect(STEPS[step](on.load(OWN, session), on.load(OTHER, session)))
        return table.column_names, rows_of(table, ordered=host.has_order or "sort" in step)

    found, expected = result(host), result(duckdb_host)
    assert expected[1]
    assert found == expected


def test_split_quality(host):
    orders = pa.table({"id": [1, 2, 2, 3, 4], "total": [5.0, 5.0, -1.0, float("nan"), None]})
    with host.session() as session:
        known = host.load(pa.table({"id": [1, 2, 3, 4]}), session)
        checks = [unique("id"), between("total", 0), references("id", known, "id")]
        named = [check.named(name).quarantine() for check, name in zip(checks, "ubr", strict=True)]
        accepted, quarantined, _ = session.split_quality(host.load(orders, session), named)
        assert rows_of(session.collect(accepted), ordered=False) == [(1, "5"), (4, None)]
        reasons = session.collect(quarantined).to_pylist()
    assert sorted(
        (row["id"], "u" in row["failed_checks"], "b" in row["failed_checks"]) for row in reasons
    ) == [
        (2, True, False),
        (2, True, True),
        (3, False, True),
    ]


def test_outputs_lose_nothing(host, tmp_path):
    texts = [' a,"b" ', "line\nbreak\\", None]
    moment = dt.datetime(2026, 1, 2, 3, 4, 5, 678_901)
    table = pa.table({"id": [1, 2, 3], "s": texts, "at": [moment] * 3})
    long_name = "a name, longer than the sixty-three bytes that PostgreSQL keeps ${of} `one`"
    with host.session() as session:
        frame = host.load(table, session).rename({"s": long_name}).sort("id")
        session.write_csv(frame, tmp_path / "out.csv")
        session.write_json(frame, tmp_path / "out.jsonl")
        session.write_parquet(frame, tmp_path / "out.parquet")
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "out.csv",
        "out.jsonl",
        "out.parquet",
    ]
    with open(tmp_path / "out.csv", newline="") as file:
        from_csv = list(csv.DictReader(file))
    from_json = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
    for rows in (from_csv, from_json):
        assert [row[long_name] or None for row in rows] == texts
        assert dt.datetime.fromisoformat(rows[0]["at"]) == moment
    expected = table.rename_columns(["id", long_name, "at"])
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == expected.to_pylist()


def findings(value, skipped, path=""):
    """Each finding of a report by its path."""
    if attrs.has(type(value)):
        value = attrs.asdict(value, recurse=False)
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if not isinstance(value, dict):
        return {path: comparable(value)}
    return {
        inner: found
        for key, item in value.items()
        if not re.search(skipped, str(key))
        for inner, found in findings(item, skipped, f"{path}.{key}").items()
    }


REPORTS = {
    "profile": lambda session, t: session.profile(t.select("n", "m", "x", "s", "d")),
    "duplicates": lambda session, t: session.duplicates(t, ["k", "x"], max_reports=100),
    "leakage": lambda session, t: session.leakage(t, "n", ["k", "m", "x"]),
    "timing": lambda session, t: session.leakage_timing(t, "d", col("d") + col("n")),
}


@pytest.mark.parametrize("report", REPORTS)
def test_exploring(host, duckdb_host, report):
    skipped = "^(relation|executions|diagnostics)$|file$"
    skipped += "" if host.has_order else "|^rows$|row$|^first_|^monotonic"

    def result(on):
        with on.session() as session:
            return findings(REPORTS[report](session, on.load(OWN, session)), skipped)

    assert result(host) == result(duckdb_host)


def test_estimates_and_suggestions(host):
    with host.session() as session:
        frame = host.load(pa.table({"n": list(range(50))}), session)
        column = session.profile(frame, approximate=True).columns["n"]
        assert column.n_distinct_finite == pytest.approx(50, rel=0.1)
        assert "not_null" in session.suggest(frame) or "primary_key" in session.suggest(frame)


def test_classifiers_and_operators(host, duckdb_host):
    scale = dq.LogarithmicScale(0, 10, 10, 4)
    action = dq.DataQuality(
        "t",
        [dq.IsPositive("x"), dq.Matches("s", "a.*"), dq.ScaleCategorizer("n", scale), unique("n")],
        [dq.Enrich(), dq.Summary(), dq.Filter(dq.AnyFailed(), to_table="failed")],
    )

    def result(on):
        with on.session() as session:
            tables = session.apply_quality(on.load(OWN, session), action)
            return {name: rows_of(session.collect(t), ordered=False) for name, t in tables.items()}

    found = result(host)
    assert found["failed"]
    assert found == result(duckdb_host)


def test_large_integers_beside_floats_are_exact(host):
    whole = [2**53 + 1, 2**53, 2**63 - 1, 5]
    table = pa.table({"n": whole, "x": list(map(float, whole))})
    with host.session() as session:
        frame = host.load(table, session)
        checks = [col("n") == col("x"), col("n") <= col("x"), references("n", frame, "x")]
        found = session.observe_quality(frame, [*checks, col("n") - col("x") == 0])
    assert [each.metric("violation_count") for each in found[:3]] == [2, 1, 2]
    assert found[3].diagnostics[0].code == "number.too_many_digits"


def test_steps_of_days_follow_the_calendar(host):
    berlin = ZoneInfo("Europe/Berlin")
    days = [dt.datetime(2026, 10, day, tzinfo=berlin) for day in (24, 25, 26, 28)]
    table = pa.table({"at": pa.array(days, pa.timestamp("us", tz="UTC"))})
    with host.session(timezone="Europe/Berlin") as session:
        [found] = session.observe_quality(host.load(table, session), [no_gaps("at", "1d")])
    assert found.metric("violation_count") == 1


def test_postgres_enums_uuids_and_wide_numerics(postgres_host):
    postgres_host.run("DROP TYPE IF EXISTS risk CASCADE; CREATE TYPE risk AS ENUM ('low', 'high')")
    uuid = "123e4567-e89b-12d3-a456-42661417400a"
    table = postgres_host.create(
        "r risk, u uuid, t text, w numeric",
        f"VALUES ('low', '{uuid}', '{uuid.upper()}', 1e50 + 1), ('high', NULL, NULL, 1e50)",
    )
    checks = [col("r") >= "high", col("u") != col("t"), unique("w"), col("w") > 0]
    with postgres_host.session() as session:
        risk, ids, keys, wide = session.observe_quality(session.table(table), checks)
    assert [each.observed for each in risk.violations] == ["low"]
    assert (ids.metric("violation_count"), keys.status) == (1, "passed")
    assert wide.diagnostics[0].code == "number.too_many_digits"
