"""`suggest` keeps dirt out of the rules, and invents none for what is no amount."""

import random
from datetime import date, timedelta
from pathlib import Path

import pyarrow as pa
import pytest

from incql import gate, parse_quality
from tests.benchmark import suggesting


def lines(session, data, **options):
    """The lines on single values and columns, each as its rule and its evidence."""
    data = pa.table(data) if isinstance(data, dict) else data
    suite = session.suggest(data, **options)
    assert gate(session.observe_quality(data, parse_quality(suite)))
    found = (line.strip().rpartition("  # ") for line in suite.splitlines())
    plain = ("not_null", "row_count", '"', ")", "}", "unique", "has_columns")
    return {r.strip(): why for r, _, why in found if r and not r.strip().startswith(plain)}


def repeated(counts):
    return [value for value, count in counts.items() for _ in range(count)]


@pytest.mark.parametrize(
    ("common", "typos"),
    [
        ({"no": 480, "yes": 490}, {"xes": 10, "xo": 12, "yex": 8}),
        ({"closed": 500, "open": 470}, {"Open": 10, "open ": 10, "clsoed": 9, "opn": 1}),
        ({"EUR": 400, "GBP": 270, "USD": 300}, {"UDS": 20, "EUT": 10}),
        ({"N": 500, "Y": 470}, {"y": 20, " ": 10}),
        ({"Genève": 470, "Zürich": 497, "Zug": 3}, {"Zurich": 20, "Geneve": 10}),
        ({"10001": 500, "02134": 470}, {"?????": 20, "n/a.": 10}),
    ],
)
def test_typos_stay_out_of_a_set(session, common, typos):
    listed = ", ".join(f'"{value}"' for value in sorted(common))
    found = lines(session, {"x": repeated(common | typos)})
    assert found[f"# one_of(.x, [{listed}])"] == "broken by 30 of 1,000 rows"
    assert not any(rule.startswith("one_of") for rule in found)


@pytest.mark.parametrize(
    "counts",
    [
        {"open": 900, "paid": 95, "void": 5},
        {"AA": 500, "UA": 400, "HA": 9, "US": 90},
        {"A": 500, "B": 490, "F": 10},
        {"Level 1": 900, "Level 2": 95, "Level 3": 5},
        {"male": 960, "female": 40},
        {"cat": 600, "car": 400},
    ],
)
def test_a_rare_value_is_no_typo(session, counts):
    listed = ", ".join(f'"{value}"' for value in sorted(counts))
    assert list(lines(session, {"x": repeated(counts)})) == [f"one_of(.x, [{listed}])"]


@pytest.mark.parametrize("lowest", [500, 10_000], ids=["text", "integers"])
@pytest.mark.parametrize("spoil", [lambda z: z[1:], lambda z: z[:4] + "X", lambda z: f"#{z}"])
def test_corrupt_zip_codes(session, tmp_path, lowest, spoil):
    rng = random.Random(1)
    codes = [f"{rng.randrange(lowest, 99_999):05}" for _ in range(3000)]
    codes[100:190] = map(spoil, codes[100:190])
    Path(file := tmp_path / "z.csv").write_text("\n".join(["zip", *codes, ""]))
    for data in (file, {"zip": codes}):
        found = lines(session, data)
        assert found['# matches(.zip, "[0-9]{5}")'] == "broken by 90 of 3,000 rows"
        assert not any("mean" in rule or "between" in rule for rule in found)


@pytest.mark.parametrize(
    ("rule", "cell"),
    [
        ('has_type(.x, "number")', "{}.5"),
        ('has_type(.x, "date")', "1{:03}-01-05"),
        ('has_format(.x, "email")', "user{}@example.org"),
        ('matches(.x, "ORD-[0-9]{4}")', "ORD-{:04}"),
    ],
)
def test_up_to_a_tenth_may_break_a_type_or_pattern(session, rule, cell):
    def found(broken):
        cells = [f"? {n}" if n < broken else cell.format(n) for n in range(500)]
        return lines(session, {"x": cells})

    assert found(50)[f"# {rule}"] == "broken by 50 of 500 rows"
    assert f"# {rule}" not in found(60)


def test_a_counter_may_grow_a_digit(session):
    found = lines(session, {"x": [f"A-{n}" for n in range(1, 1000)]})
    assert list(found) == ['matches(.x, "A-[0-9]+")']


def test_a_pattern_that_holds_stands_alone(session):
    assert list(lines(session, {"x": [f"n{n}" for n in range(1, 31)]})) == [
        'matches(.x, "n[0-9]+")'
    ]


@pytest.mark.parametrize("other", [3.5, float("nan")])
def test_a_few_negative_amounts_set_no_bound(session, other):
    data = {"x": [-2.5, other, *(n % 20 + 0.5 for n in range(398))]}
    found = lines(session, data)
    assert "# .x >= 0" in found
    assert any(".x <= 2" in rule and not rule.startswith("#") for rule in found)
    assert not any("between" in rule for rule in found)


def test_a_dropped_digit_makes_no_counter(session):
    days = [f"2026/{n % 12 + 1:02}/{n // 12:03}" for n in range(500)]
    found = lines(session, {"x": [*days, "2026/1/001"]})
    assert found['# matches(.x, "[0-9]{4}/[0-9]{2}/[0-9]{3}")'] == "broken by 1 of 501 rows"


@pytest.mark.parametrize("size", [500, 5_000], ids=["few", "more than are fetched"])
def test_a_second_prefix_is_no_dirt(session, size):
    codes = [f"{'ORD' if n % 20 else 'RET'}-{n:04}" for n in range(size)]
    assert list(lines(session, {"x": codes})) == ['matches(.x, "[A-Z]{3}-[0-9]{4}")']


@pytest.mark.parametrize("size", [500, 3_000], ids=["few", "more than are fetched"])
def test_codes_in_a_few_forms(session, size):
    codes = [f"N{n:05}" if n % 3 else f"N{n // 3:03}UA" for n in range(size)]
    codes[:3] = ["E11206", "N32U4S", "6N68UA"]
    found = lines(session, {"x": codes})
    rule = '# matches(.x, "N([0-9]{5}|[0-9]{3}[A-Z]{2})")'
    assert found[rule] == f"broken by 3 of {size:,} rows"


def test_a_swapped_code_stays_out_of_a_crowded_set(session):
    typos = {"AU": 12} | {f"{a}{b}": 1 for a in "AU" for b in "BCDEFGHIJ"}
    found = lines(session, {"x": repeated({"AA": 500, "UA": 458, "HA": 12} | typos)})
    assert found['# one_of(.x, ["AA", "HA", "UA"])'] == "broken by 30 of 1,000 rows"


def test_a_mistyped_year_sets_no_bound(session):
    days = [date(2026, 1, 1) + timedelta(n % 90) for n in range(499)]
    found = lines(session, {"x": [date(226, 1, 1), *days]})
    assert found == {'# .x >= date("1976-01-01")': "broken by 1 of 500 rows"}


@pytest.mark.parametrize(
    ("name", "values", "rules"),
    [
        ("year", range(1995, 2021), []),
        ("year", [2007, 2008, 2009], []),
        ("built", [1961.0, 1990.0, *map(float, range(2000, 2020))], []),
        ("order_date", range(20260101, 20260131), []),
        ("birthMonth", range(3, 9), ["between(.birthMonth, 1, 12)"]),
        ("day_of_week", range(5), ["between(.day_of_week, 0, 6)"]),
        ("hour", range(5, 22), ["between(.hour, 0, 23)"]),
        (
            "dep_time",
            [h * 100 + m for h in (5, 22) for m in range(60)],
            ["between(.dep_time, 0, 2400)"],
        ),
        ("active", [0.0, 1.0], ["one_of(.active, [0, 1])"]),
        ("deleted", [0], []),
        ("product_code", range(3, 4000, 7), []),
    ],
)
def test_no_mean_and_no_invented_bound(session, name, values, rules):
    cells = random.Random(2).choices(list(values), k=400)
    assert list(lines(session, {name: cells})) == rules


@pytest.mark.parametrize("name", ["days_open", "sales_per_day", "num_orders", "years", "run_time"])
def test_an_amount_keeps_its_mean(session, name):
    cells = random.Random(2).choices(range(1, 130 if name == "run_time" else 30), k=400)
    assert any(f"mean(.{name})" in rule for rule in lines(session, {name: cells}))


def test_comparisons_that_always_hold(session):
    rng = random.Random(4)
    placed = [date(2026, 1, 1) + timedelta(rng.randrange(300)) for _ in range(1000)]
    shipped = [day + timedelta(rng.randrange(9)) for day in placed]
    price = [rng.uniform(1, 100) for _ in placed]
    data = {
        "shipped": shipped,
        "placed": placed,
        "arrived": [day + timedelta(2) if day.day > 3 else None for day in shipped],
        "price": price,
        "refund": [each * rng.random() for each in price],
        "cost": [each * 0.99 - 0.5 for each in price[:-1]] + [500],
        "far_above": [rng.uniform(1000, 2000) for _ in placed],
    }
    for redact in (False, True):
        found = lines(session, data, redact=redact)
        assert {rule for rule, why in found.items() if "both" in why} == {
            ".placed <= .shipped",
            ".shipped <= .arrived",
            ".refund <= .price",
        }


def test_planted_typos_in_real_tables(session):
    for name in ("penguins", "barley"):
        _, _, typos, found, blamed, clean = suggesting.found_typos(session, name)
        assert found >= 0.9 * typos > 0
        assert blamed < clean / 100
