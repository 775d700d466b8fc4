"""Checks on lists and JSON against plain Python, from each kind of source on every engine."""

import json
import math
from decimal import Decimal
from random import Random

import pyarrow as pa
import pytest

from incql import col, parse_quality
from incql.functions import json_value, split

ITEM = pa.struct(
    [
        ("price", pa.decimal128(9, 2)),
        ("qty", pa.int64()),
        ("sku", pa.string()),
        ("parts", pa.list_(pa.int64())),
    ]
)
SCHEMA = pa.schema([("id", pa.int64()), ("total", pa.decimal128(9, 2)), ("items", pa.list_(ITEM))])


def random_orders(random, size=24):
    def maybe(value):
        return None if random.random() < 0.12 else value

    def item():
        return {
            "price": maybe(Decimal(random.choice(["0.10", "0.20", "9.00", "10.00", "-1.50"]))),
            "qty": maybe(random.choice([1, 2, 9, 10])),
            "sku": maybe(random.choice(["a", "b", "c", "D"])),
            "parts": maybe([maybe(random.randint(0, 9)) for _ in range(random.randint(0, 3))]),
        }

    orders = []
    for number in range(size):
        items = maybe([item() for _ in range(random.randint(0, 3))])
        total = sum(known(items, "price")) + random.choice([0, 0, 0, -11])
        orders.append({"id": number, "total": Decimal(total), "items": items})
    return orders


def known(items, name):
    return [item[name] for item in items or () if item[name] is not None]


def first(name, breaks, *, reads=()):
    """The oracle of a check on one field: the address of the first element that `breaks`."""

    def address(row):
        for index, item in enumerate(row["items"] or ()):
            if all(item[each] is not None for each in reads or [name]) and breaks(item, row):
                return f"items[{index}].{name}"
        return None

    return address


def of_row(column, breaks):
    return lambda row: column if row["items"] is not None and breaks(row) else None


def first_part(row):
    items = enumerate(row["items"] or ())
    found = ((i, j) for i, item in items for j, n in enumerate(item["parts"] or ()) if (n or 0) > 7)
    return next((f"items[{i}].parts[{j}]" for i, j in found), None)


def first_null(row):
    items = enumerate(row["items"] or ())
    return next((f"items[{i}].sku" for i, item in items if item["sku"] is None), None)


def first_repeat(*names):
    def address(row):
        keys = [tuple(item[name] for name in names) for item in row["items"] or ()]
        repeats = (keys.index(k) for i, k in enumerate(keys) if None not in k and k in keys[:i])
        return next((", ".join(f"items[{i}].{n}" for n in names) for i in repeats), None)

    return address


def last_qty(row):
    return row["items"] and row["items"][-1]["qty"]


positive = first("price", lambda item, _: item["price"] <= 0)
ORACLES = {
    ".items[].price > 0": positive,
    ".items[].price > 0 and .total >= 0": lambda r: (
        positive(r) or ("total" if r["total"] < 0 else None)
    ),
    '.items[].price > 0 WHERE .items[].sku != "a" and .id > 3': first(
        "price",
        lambda i, r: i["price"] <= 0 and i["sku"] != "a" and r["id"] > 3,
        reads=["price", "sku"],
    ),
    ".items[].price <= .items[].qty": first(
        "price", lambda i, _: i["price"] > i["qty"], reads=["price", "qty"]
    ),
    ".items[].qty >= mean(.items[].qty)": first(
        "qty", lambda i, r: i["qty"] * len(known(r["items"], "qty")) < sum(known(r["items"], "qty"))
    ),
    ".items[].parts[] <= 7": first_part,
    'matches(.items[].sku, "[a-z]")': first("sku", lambda item, _: item["sku"] == "D"),
    "not_null(.items[].sku)": first_null,
    "unique(.items[].sku)": first_repeat("sku"),
    "unique([.items[].sku, .items[].qty])": first_repeat("sku", "qty"),
    ".items[-1].qty < 9": of_row("items[-1].qty", lambda row: (last_qty(row) or 0) >= 9),
    "sum(.items[].price) == .total": of_row(
        "total", lambda r: sum(known(r["items"], "price")) != r["total"]
    ),
    "max(.items[].qty) < 10": of_row(
        "max(.items[].qty)", lambda row: 10 in known(row["items"], "qty")
    ),
    "length(.items) >= 1": of_row("length(.items)", lambda row: not row["items"]),
    "length_between(.items, 1, 2)": of_row("items", lambda row: len(row["items"]) not in (1, 2)),
    "not_empty(.items)": lambda row: None if row["items"] else "items",
}


def as_json(value):
    return json.dumps(value, default=float)


def loaded(host, session, source, orders, folder):
    if source == "typed" and host.name != "postgresql":
        return host.load(pa.Table.from_pylist(orders, SCHEMA), session)
    if host.name == "trino":
        rows = [{**r, "items": None if r["items"] is None else as_json(r["items"])} for r in orders]
        texts = SCHEMA.set(SCHEMA.get_field_index("items"), pa.field("items", pa.string()))
        frame = host.load(pa.Table.from_pylist(rows, texts), session)
        return session.sql("SELECT id, total, json_parse(items) AS items FROM t", t=frame)
    if host.name != "postgresql":
        (folder / "t.jsonl").write_text("".join(f"{as_json(row)}\n" for row in orders))
        return session.read(folder / "t.jsonl")
    name = host.create("id bigint, total numeric(9, 2), items jsonb")
    for row in orders:
        items = None if row["items"] is None else as_json(row["items"])
        host.connection.execute(
            f"INSERT INTO {name} VALUES (%s, %s, %s)", (row["id"], row["total"], items)
        )
    if source == "json":
        return session.table(name)
    item = host.create("price numeric(9, 2), qty bigint, sku text, parts bigint[]")
    rows = f"ARRAY(SELECT jsonb_populate_recordset(NULL::{item}, items))"
    typed = f"SELECT id, total, CASE WHEN items IS NOT NULL THEN {rows} END FROM {name}"
    return session.table(host.create(f"id bigint, total numeric(9, 2), items {item}[]", typed))


def observed(session, frame, checks):
    return session.observe_quality(
        frame, parse_quality("quality {\n" + "\n".join(checks) + "\n}"), key="id"
    )


@pytest.mark.parametrize("source", ["typed", "json"])
def test_checks_on_elements(host, source, tmp_path):
    orders = random_orders(Random(source), 40)
    # Where queries are slow to start, each source has half of the checks.
    is_slow = host.name in ("spark", "trino")
    oracles = dict([*ORACLES.items()][source == "json" :: 2]) if is_slow else ORACLES
    with host.session(max_reports=100) as session:
        observations = observed(session, loaded(host, session, source, orders, tmp_path), oracles)
    for (check, oracle), found in zip(oracles.items(), observations, strict=True):
        expected = {str(row["id"]): oracle(row) for row in orders if oracle(row)}
        assert expected, check
        assert {v.key["id"]: v.column for v in found.violations} == expected, (
            check,
            found.diagnostics,
        )
        assert found.metric("violation_count") == len(expected)


@pytest.mark.parametrize("source", ["typed", "json"])
def test_explode(host, source, tmp_path):
    orders = random_orders(Random(1), 12)
    with host.session() as session:
        frame = loaded(host, session, source, orders, tmp_path)
        items = frame.explode("items", index="at", keep_empty=True).select(
            "id", "at", sku="items.sku"
        )
        parts = frame.explode(col("items").each().field("parts").each(), "part").select(
            "id", "part"
        )
        items, parts = (session.collect(each).to_pylist() for each in (items, parts))
    in_order = list if host.has_order else lambda rows: sorted(rows, key=str)
    assert in_order(items) == in_order(
        {"id": row["id"], "at": at, "sku": item["sku"]}
        for row in orders
        for at, item in list(enumerate(row["items"] or ())) or [(None, {"sku": None})]
    )
    assert in_order(
        [(r["id"], r["part"] and int(r["part"])) for r in parts if r["part"] is not None]
    ) == in_order(
        [
            (row["id"], n)
            for row in orders
            for each in known(row["items"], "parts")
            for n in each
            if n is not None
        ]
    )


def test_lists_of_plain_values(host):
    lists = [[1.0, 2.5], [], None, [3.0, math.nan], [None, -1.0]]
    table = pa.table({"id": range(5), "xs": lists, "tags": ["a,b", "", None, "a,,c", "b,b"]})
    checks = {
        ".xs[] > 0": {"3": "NaN", "4": "-1.0"},
        "(.xs[] > 0).allow_nan()": {"4": "-1.0"},
        "(.xs[] < 9).allow_nan().allow_null(false)": {"2": None, "4": None},
        "sum(.xs[]) < 3": {"0": "3.5", "3": "NaN"},
        "median(.xs[]) != 1.75 WHERE .id < 3": {"0": "1.75"},
        'not_empty(split(.tags, ",")[])': {"1": "", "3": ""},
        'unique(split(.tags, ",")[])': {"4": "b"},
        "max(length(.xs)) < 2": None,
    }
    with host.session() as session:
        frame = host.load(table, session)
        observations = observed(session, frame, checks)
        made = frame.filter(col("id") == 0).select(a=split("tags", ","), b=col("xs").each() * 2)
        assert session.collect(made).to_pylist() == [{"a": ["a", "b"], "b": [2.0, 5.0]}]
    for (check, expected), found in zip(checks.items(), observations, strict=True):
        assert found.status == "failed", (check, found.diagnostics)
        if expected is not None:
            assert {v.key["id"]: v.observed for v in found.violations} == expected, check


def test_json_in_text(host):
    texts = [
        '{"k": 9, "max": 10, "a b": {"c": [1, 2]}}',
        '{"k": 0.10000000000000001, "max": 0.2}',
        '{"k": "x", "a b": {"c": "none"}}',
        '{"k": 1',
        "[1]",
        None,
    ]
    checks = {
        'json_value(.p, "$.k") > 0': {"2": "x", "3": '{"k": 1'},
        'json_value(.p, "$.k") < json_value(.p, "$.max")': {"3": '{"k": 1'},
        """json_value(.p, '$."a b".c[*]') < 2 WHERE .id != 3""": {"0": "2", "2": "none"},
        """sql_condition("p ->> '$.k' <> '9'") WHERE .id != 3""": {"0": "9"},
    }
    with host.session() as session:
        frame = host.load(pa.table({"id": range(6), "p": texts}), session)
        observations = observed(session, frame, checks)
        second = frame.filter(col("id") == 1).select(k=json_value("p", "$.k"))
        assert session.collect(second)["k"].to_pylist() == ["0.10000000000000001"]
    for (check, expected), found in zip(checks.items(), observations, strict=True):
        assert {v.key["id"]: v.observed for v in found.violations} == expected, (
            check,
            found.diagnostics,
        )
