"""Formats, functions, joins, schemas and a whole script, against plain Python, on every engine."""

import datetime as dt
import json
import re
import string
import unicodedata
from decimal import Decimal
from random import Random

import pyarrow as pa
import pytest

import incql
from incql import col, run_script
from incql.functions import case, duration
from incql.ir.functions import TIME_UNITS
from tests.support.oracle import functions as oracle
from tests.support.random_tables import random_table


def numbered(**columns):
    table = pa.table(columns)
    return table.append_column("id", pa.array(range(len(table))))


def assert_values(host, table, oracles):
    """Each expression gives what its function gives for the row's cells, and null for a null."""
    named = {f"e{place}": expression for place, (expression, _) in enumerate(oracles)}
    with host.session() as session:
        found = session.collect(host.load(table, session).select("id", **named).sort("id"))
    rows = [list(row.values()) for row in table.drop_columns("id").to_pylist()]
    for name, (expression, function) in zip(named, oracles, strict=True):
        expected = [None if None in row else function(*row) for row in rows]
        assert found[name].to_pylist() == expected, expression


def random_moment(random):
    first = dt.datetime(random.choice([1969, 2023, 2024]), random.randint(1, 12), 1)
    time = dt.timedelta(seconds=random.choice([0, 0, 0.5, 3599, 45296.25, 86399]))
    return first + dt.timedelta(random.choice([-3, -2, -1, -1, 0, 14])) + time


def test_the_calendar(host):
    random, a, b = Random(0), col("a"), col("b")
    starts, ends = ([*(random_moment(random) for _ in range(60)), None] for _ in range(2))
    oracles = [
        *((a.date_trunc(u), lambda a, _, u=u: oracle.date_trunc(a, u)) for u in TIME_UNITS),
        *((a.date_diff(b, u), lambda a, b, u=u: oracle.date_diff(a, b, u)) for u in TIME_UNITS),
        (a + duration("1y 1mo"), lambda a, _: oracle.months_later(a, 13)),
        (a.to_date() - duration("1y"), lambda a, _: oracle.months_later(a.date(), -12)),
        (a + b.month() * duration("1mo"), lambda a, b: oracle.months_later(a, b.month)),
    ]
    assert_values(host, numbered(a=starts, b=ends), oracles)


def test_parts_of_text(host):
    random, s = Random(0), col("s")
    pieces = ["a", "B", "É", "é", "e\u0301", "7", "42", ".", ".|", " "]
    texts = ["".join(random.choices(pieces, k=random.randint(0, 6))) for _ in range(60)]

    def group(pattern, number):
        return lambda s: (found := re.search(pattern, s)) and found[number]

    oracles = [
        (s.split(".|"), lambda s: s.split(".|")),
        (s.split(".")[1], lambda s: [*s.split("."), None][1]),
        (s.split_part(".", 2), lambda s: [*s.split("."), ""][1]),
        (s.split_part(".|", -1), lambda s: s.split(".|")[-1]),
        (s.extract("[0-9]+"), group("[0-9]+", 0)),
        (s.extract(r"([0-9])\.(.)", 2), group(r"([0-9])\.(.)", 2)),
        (s.extract("(?i)([ab]+)[^é]"), group("(?i)([ab]+)[^é]", 1)),
        (s.is_match("(?i)[a-bé]+.?"), lambda s: bool(re.fullmatch("(?i)[a-bé]+.?", s))),
        (
            case(s.contains("a"), 1, s.contains("B"), 2, s.is_not_null(), 3),
            lambda s: 1 if "a" in s else 2 if "B" in s else 3,
        ),
        *[(s.normalize(), lambda s: unicodedata.normalize("NFC", s))] * (host.name != "spark"),
    ]
    assert_values(host, numbered(s=[*texts, None]), oracles)


def spellings(random):
    """Values in each format, then each with one character lost, changed or added."""

    def drawn(characters, least, most):
        return "".join(random.choices(characters, k=random.randint(least, most)))

    valid = ["DE", "GB", "EUR", "JPY", "20240229", "19001231", "29/02/2024", "1/3/2023"]
    for country in ("DE", "GB", "NO", "FR") * 2:
        account = drawn(string.ascii_uppercase + string.digits * 4, 11, 30)
        number = drawn(string.digits, 11, 18)
        valid += filter(oracle.is_iban, (f"{country}{n:02} {account}" for n in range(2, 99)))
        valid += filter(oracle.is_card, (f"{number}-{digit}" for digit in string.digits))
        valid.append(f"+4{drawn(string.digits, 5, 15)}")
        document = {"a": random.choice([[1.5, None], {"b": 'x"y'}, True]), "": [[], -7]}
        valid.append(json.dumps(document))
    changed = []
    for text in valid * 2:
        at = random.randrange(len(text))
        changed.append(
            text[:at] + random.choice(["", *"0139,"]) + text[at + random.randint(0, 1) :]
        )
    return valid + changed


def test_formats(host):
    texts = spellings(Random(0))
    suite = [incql.has_format("s", name) for name in oracle.FORMATS]
    suite.append(incql.satisfies(col("s").to_date("%d/%m/%Y") > dt.date(2024, 1, 1)))

    def is_late(text):
        return (oracle.to_date(text, "%d/%m/%Y") or dt.date.min) > dt.date(2024, 1, 1)

    with host.session(max_reports=len(texts)) as session:
        found = session.observe_quality(host.load(numbered(s=texts), session), suite, key="id")
    for fits, each in zip([*oracle.FORMATS.values(), is_late], found, strict=True):
        refused = {texts[int(violation.key["id"])] for violation in each.violations}
        assert set(texts) - refused == set(filter(fits, texts)) != set(), each.assertion


@pytest.mark.parametrize("nulls_equal", [False, True])
def test_semi_and_anti_joins(host, nulls_equal):
    random = Random(0)
    left, right = (
        {"k": random.choices([1, 2, 3, None], k=size), "g": random.choices([*"pq", None], k=size)}
        for size in (30, 10)
    )
    keys = set(zip(*right.values(), strict=True))
    has_match = [
        key in keys and (nulls_equal or None not in key) for key in zip(*left.values(), strict=True)
    ]
    assert set(has_match) == {True, False}
    with host.session() as session:
        own, other = (host.load(numbered(**each), session) for each in (left, right))
        for how in ("semi", "anti"):
            joined = own.join(other, ["k", "g"], join_type=how, nulls_equal=nulls_equal)
            expected = [n for n, has in enumerate(has_match) if has == (how == "semi")]
            assert session.collect(joined.sort("id"))["id"].to_pylist() == expected


def test_rows_that_are_equal_within_a_margin(host):
    random = Random(0)
    old = {(g, k): random.randint(0, 8) for g in "pqr" for k in range(8) if random.random() < 0.9}
    new = {(g, k): random.randint(0, 8) for g in "pqr" for k in range(8) if random.random() < 0.9}
    check = incql.cross_relation_rows_equal("k", absolute=1, relative=0.5).grouped_by("g")
    with host.session() as session:
        tables = (
            pa.Table.from_pylist([{"g": g, "k": k, "n": n} for (g, k), n in rows.items()])
            for rows in (old, new)
        )
        [found] = session.observe_quality_pair(*(host.load(t, session) for t in tables), [check])
    both = [(old[key], new[key]) for key in old.keys() & new.keys()]
    assert [found.metric(f"{each}_row_count") for each in ("missing", "extra", "changed")] == [
        len(old) - len(both),
        len(new) - len(both),
        sum(abs(a - b) > max(1, max(a, b) / 2) for a, b in both),
    ]


def test_stored_types_and_unwanted_columns(host):
    random = Random(0)
    stored = {"k": "int64", "m": "decimal(9,2)", "x": "float64", "s": "string", "d": "date"}
    wrong = {"k": "int32", "m": "decimal(9,3)", "x": "float32", "s": "date", "d": "timestamp"}
    suite, expected = [], []
    for _ in range(40):
        names = random.sample([*stored, "gone"], random.randint(3, 6))
        types = {n: random.choice([stored] * 5 + [wrong]).get(n, "date") for n in names}
        optional, exact = random.sample([*stored, "gone"], 2), random.random() < 0.5
        others = stored.keys() - {*names, *optional}
        forbidden = random.choice([[], ["z*"], sorted(others)[:1]])
        suite.append(incql.has_schema(types, exact=exact, optional=optional, forbidden=forbidden))
        faults = {
            n for n in names if types[n] != stored.get(n) and (n in stored or n not in optional)
        }
        expected.append(faults | (others if exact else others & set(forbidden)))
    with host.session() as session:
        frame = host.load(random_table(random, size=3).arrow().select(list(stored)), session)
        found = session.observe_quality(frame, suite)
    assert [{v.column for v in each.violations} for each in found] == expected


SCRIPT = """
rule history_table(key, start, end) {
    not_null([key, start])
    disjoint_ranges(start, end, gaps=false) GROUP BY key
}

quality {
    FROM orders KEY .order_id
    .total <= 3 * mean(.total) GROUP BY .shop
    .balance == previous(.balance, order_by=.at) + .amount GROUP BY .account
    .total >= 0.1 * median(.total).over(.region)
    .items[].price > 0
    length(.items) >= 1
    sum(.items[].price) == .total
    not_null(c) FOR c IN columns("*_id")
    history_table(.customer_id, .valid_from, .valid_to)
}

quality {
    FROM sql("select * from o where total < :least", o=orders, least=0)
    no_rows()
}
"""


def orders_with_faults():
    day = dt.date(2026, 1, 1)
    rows = [
        {
            "order_id": n,
            "customer_id": n % 2,
            "shop": "a",
            "region": "north",
            "account": n % 2,
            "at": n,
            "amount": 5,
            "balance": 5 * (n // 2),
            "valid_from": day + dt.timedelta(n),
            "valid_to": day + dt.timedelta(n + 2),
            "total": Decimal(10),
            "items": [{"price": 4}, {"price": 6}],
        }
        for n in range(10)
    ]
    rows[1] |= {"total": Decimal(900), "items": [{"price": 900}]}
    rows[2] |= {"total": Decimal(-1), "items": [{"price": 1}, {"price": 1}, {"price": -3}]}
    rows[3] |= {"items": []}
    rows[4] |= {"valid_to": day + dt.timedelta(7)}
    rows[8] |= {"balance": 21}
    rows[9] |= {"customer_id": None}
    return pa.Table.from_pylist(rows)


def test_a_script_that_has_all_of_it(host, tmp_path):
    (tmp_path / "orders.incql").write_text(SCRIPT)
    with host.session() as session:
        orders = host.load(orders_with_faults(), session)
        found = run_script(tmp_path / "orders.incql", {"orders": orders}, session=session)
    assert [[((v.key or v.cells)["order_id"], v.column) for v in o.violations] for o in found] == [
        [("1", "total")],
        [("8", "balance")],
        [("2", "total")],
        [("2", "items[2].price")],
        [("3", "length(.items)")],
        [("3", "total")],
        [],
        [("9", "customer_id")],
        [("9", "customer_id")],
        [("6", "valid_from")],
        [("2", None)],
    ], [each.diagnostics for each in found]
