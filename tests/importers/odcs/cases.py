"""Contracts whose verdicts `record_verdicts.py` takes from datacontract-cli.

A rule's `id` is its name here and there. Standard library and DuckDB only.
"""

import json
import random
from pathlib import Path

import duckdb

_draw = random.Random(19)
ROWS = 20
# Each column's SQL type and the values that it holds.
COLUMNS = {
    "id": ("BIGINT", [1, 1, 1, 2, 2, None, None, *range(3, 16)]),
    "serial": ("BIGINT", list(range(ROWS))),
    "code": ("VARCHAR", ["ab", "xaby", "AB", None, "zz", "zz", "N/A", "NA", "é"]),
    "zip": ("VARCHAR", ["10001", "98765", "1234"]),
    "amt": ("DOUBLE", [5, "NaN", -1, None, 0, 10, 10.5, 7]),
    "low": ("DOUBLE", [0, "NaN", 3]),
    "qty": ("BIGINT", [0, 1, 5, 10, None]),
    "day": ("DATE", ["2020-01-01", "2019-12-31", "2024-02-29", None]),
    "seen": ("TIMESTAMP", ["2020-01-01 00:00:00", "2021-06-01 12:30:00"]),
    "flag": ("BOOLEAN", [True, False, None]),
}
NESTED = {
    "address": (
        "STRUCT(city VARCHAR, floor BIGINT)",
        ["{city: Ulm, floor: 2}", "{city: NULL, floor: -1}", None],
    ),
    "tags": ("VARCHAR[]", ["[a]", "[a, a]", "[]", "[a, b, long]", None]),
    "lines": (
        "STRUCT(sku VARCHAR, n BIGINT)[]",
        ["[{sku: a, n: 1}, {sku: a, n: 0}]", "[{sku: NULL, n: 2}]", "[]"],
    ),
}
TABLE = {
    name: [*values, *_draw.choices(values, k=ROWS - len(values))]
    for name, (_, values) in (COLUMNS | NESTED).items()
}


def _operators(label, rule, *bounds):
    """The rule under every operator, at and beside each bound."""
    single = ("mustBe", "mustNotBe", "mustBeGreaterThan", "mustBeGreaterOrEqualTo")
    stated = [
        (key, n) for key in (*single, "mustBeLessThan", "mustBeLessOrEqualTo") for n in bounds
    ]
    ranges = ([0, bounds[0]], [0, bounds[1]], [bounds[1], 1000], [bounds[2], 1000])
    stated += [(key, ends) for key in ("mustBeBetween", "mustNotBeBetween") for ends in ranges]
    return [{"id": f"{label}_{key}_{i}", **rule, key: n} for i, (key, n) in enumerate(stated)]


def _around(label, rule, number):
    return _operators(label, rule, number - 1, number, number + 1)


def _sql(label, query, **operator):
    return {"id": label, "type": "sql", "query": query, **operator}


def _property(name, logical, options=None, **more):
    stated = {"logicalTypeOptions": options} if options else {}
    return {"name": name, "logicalType": logical, **stated, **more}


def _invalid(label, operator, **arguments):
    return {"id": label, "metric": "invalidValues", "arguments": arguments, **operator}


def _properties(*, is_nested):
    nulls, others = TABLE["code"].count(None), sum(c not in ("ab", None) for c in TABLE["code"])
    invalid = {"metric": "invalidValues", "arguments": {"validValues": ["ab"]}}
    missing = {"metric": "missingValues", "arguments": {"missingValues": [None, "", "N/A"]}}
    of_code = [
        *_around("invalid_percent", invalid | {"unit": "percent"}, others * 100 // ROWS),
        *_around("missing", missing, nulls + TABLE["code"].count("N/A")),
        {"id": "null_rows", "metric": "nullValues", "mustBeLessOrEqualTo": nulls},
        {
            "id": "null_share",
            "metric": "nullValues",
            "unit": "percent",
            "mustBeLessThan": nulls * 5,
        },
        {"id": "missing_is_null", "metric": "missingValues", "mustBe": nulls},
        {"id": "warns", "metric": "nullValues", "mustBe": 0, "severity": "warning"},
        _invalid("searched", {"mustBe": 0}, pattern="ab"),
        _invalid("both", {"mustBe": 0}, pattern="^z", validValues=["ab", "zz"]),
        _sql("own_column", "SELECT count(*) FROM {object} WHERE {property} IS NULL", mustBe=0),
        _sql("quoted", 'SELECT count(DISTINCT "${field}") FROM "${model}"', mustBe=7),
    ]
    negative = {"type": "sql", "query": "select count(*) as n from {table} where qty < 1;"}
    of_qty = [
        *_around("counted", negative, TABLE["qty"].count(0)),
        _invalid("numbers", {"mustBe": 0}, validValues=[0, 1, 5]),
    ]
    bounds = {"minimum": 0, "maximum": 10}
    flat = [
        _property(
            "id",
            "integer",
            required=True,
            unique=True,
            quality=_around("repeated", {"metric": "duplicateValues"}, 2),
        ),
        _property(
            "serial", "integer", {"exclusiveMaximum": ROWS - 1}, required=True, primaryKey=True
        ),
        _property(
            "code", "string", {"minLength": 2, "maxLength": 3, "pattern": "ab"}, quality=of_code
        ),
        _property(
            "postal", "string", {"minLength": 5}, physicalName="zip", enum=[{"value": "10001"}]
        ),
        _property("amt", "number", bounds, physicalType="double"),
        _property("low", "number", bounds, physicalType="double"),
        _property(
            "qty",
            "integer",
            {"exclusiveMinimum": 0},
            quality=of_qty,
            relationships=[{"to": "parents.id"}],
        ),
        _property("day", "date", {"minimum": "2020-01-01", "maximum": "2024-02-29"}),
        _property("seen", "timestamp", {"minimum": "2020-01-01T00:00:01"}),
        _property("flag", "boolean", required=True),
    ]
    line = [
        _property("sku", "string", required=True, unique=True),
        _property("n", "integer", {"minimum": 1}),
    ]
    place = [
        _property("city", "string", required=True),
        _property("floor", "integer", {"minimum": 0}),
    ]
    nested = [
        _property("address", "object", properties=place),
        _property(
            "tags",
            "array",
            {"minItems": 1, "maxItems": 2, "uniqueItems": True},
            items={"logicalType": "string", "logicalTypeOptions": {"maxLength": 1}},
        ),
        _property("lines", "array", items={"logicalType": "object", "properties": line}),
    ]
    return flat + nested * is_nested


def _contract(server, *, is_nested):
    pairs = {"metric": "duplicateValues", "arguments": {"properties": ["id", "code"]}}
    of_orders = [
        *_around("rows", {"metric": "rowCount"}, ROWS),
        {"id": "pairs", **pairs, "mustBe": 0},
        {
            "id": "few_pairs",
            **pairs,
            "arguments": {"properties": ["qty", "flag"]},
            "mustBeLessThan": 3,
        },
        _sql("all_rows", "SELECT COUNT(*) FROM orders", mustBeGreaterThan=ROWS),
        _sql("mean", "SELECT avg(qty) FROM {model} -- of all\n", mustBeBetween=[0, 10]),
        _sql("first", "SELECT serial, id FROM orders ORDER BY serial DESC", mustBe=ROWS - 1),
        _sql("no_row", "SELECT serial FROM orders WHERE serial < 0", mustBe=0),
        _sql("no_value", "SELECT max(serial) FROM orders WHERE serial < 0", mustNotBe=1),
        _sql("truth", "SELECT bool_and(serial >= 0) FROM orders", mustBe=True),
        _sql("text", "SELECT min(length(zip)) FROM orders", mustBe=4),
        _sql("joined", "SELECT count(*) FROM orders o JOIN parents p ON o.qty = p.id", mustBe=0),
        _sql("staged", "WITH t AS (SELECT qty FROM orders) SELECT count(*) FROM t", mustBe=ROWS),
    ]
    key = [
        _property("id", "integer", primaryKey=True, primaryKeyPosition=1),
        _property("code", "string", primaryKey=True, primaryKeyPosition=2),
    ]
    link = {"from": ["parents.id", "parents.code"], "to": ["orders.id", "orders.code"]}
    levels = [
        ("freshness", 1, "d"),
        ("freshness", "P200Y", None),
        ("retention", 1, "y"),
        ("retention", 200, "y"),
    ]
    return {
        "apiVersion": "v3.2.0",
        "kind": "DataContract",
        "id": "c",
        "version": "1",
        "status": "active",
        "servers": [{"server": "here", **server}],
        "schema": [
            {
                "name": "orders",
                "properties": _properties(is_nested=is_nested),
                "quality": of_orders,
            },
            {"name": "parents", "properties": key, "relationships": [link]},
        ],
        "slaProperties": [
            {"id": f"{name}_{n}", "property": name, "value": n, "element": f"orders.{column}"}
            | ({"unit": unit} if unit else {})
            for (name, n, unit), column in zip(levels, ["seen", "day"] * 2, strict=True)
        ],
    }


def _typed():
    """A database tells its types, so there the tool compares them."""
    stated = {
        "id": "string",
        "serial": "integer",
        "code": "integer",
        "zip": "integer",
        "amt": "string",
    }
    stated |= {
        "qty": "number",
        "day": "date",
        "seen": "timestamp",
        "flag": "boolean",
        "low": "boolean",
    }
    stated |= {"address": "array", "tags": "array", "lines": "object"}
    contract = _contract({"type": "duckdb", "database": "shop.duckdb"}, is_nested=False)
    properties = [_property(name, logical) for name, logical in stated.items()]
    del contract["slaProperties"]
    return contract | {"schema": [{"name": "orders", "properties": properties}]}


def _without_quality(contract):
    for element in (each for table in contract["schema"] for each in (table, *table["properties"])):
        element.pop("quality", None)
    return contract


def _local(file_format):
    return {"type": "local", "path": f"{{model}}.{file_format}", "format": file_format}


CONTRACTS = {
    "csv": _contract(_local("csv"), is_nested=False),
    "parquet": _without_quality(_contract(_local("parquet"), is_nested=True)),
    "duckdb": _typed(),
}


# The standard has these, and the tool has no check for them. The first row is good.
READINGS = {
    "packs": (("integer", {"multipleOf": 5, "format": "u8"}), [255, 12, -5]),
    "price": (("number", {"multipleOf": 0.1}), [0.3, 0.35, None]),
    "mail": (("string", {"format": "email"}), ["ada@example.org", "ada", None]),
    "day": (
        ("date", {"format": "dd.MM.yyyy", "minimum": "2020-01-02"}),
        ["01.02.2020", "01.01.2020", "2020-02-01"],
    ),
    "zoned": (
        ("timestamp", {"timezone": True}),
        ["2020-01-01T10:00:00Z", "2020-01-01T10:00:00", "2020-01-01T10:00:00+02:00"],
    ),
    "local": (
        ("timestamp", {"timezone": False}),
        ["2020-01-01T10:00:00", None, "2020-01-01T10:00:00Z"],
    ),
    "place": (("vector", {"dimensions": 2}), [[0.5, 1], [0.5], None]),
}


def write_beyond_the_tool(folder):
    rows = zip(*(values for _, values in READINGS.values()), strict=True)
    lines = (json.dumps(dict(zip(READINGS, row, strict=True))) for row in rows)
    Path(folder, "readings.jsonl").write_text("\n".join(lines), "utf-8")
    properties = [_property(name, *stated) for name, (stated, _) in READINGS.items()]
    contract = {
        "apiVersion": "v3.2.0",
        "kind": "DataContract",
        "servers": [{"type": "local", "path": "readings.jsonl", "format": "json"}],
        "schema": [{"name": "readings", "properties": properties}],
        "slaProperties": [
            {"id": name, "property": "latency", "value": value, "unit": unit, "element": "zoned"}
            for name, value, unit in (("late", 4, "d"), ("in_time", 200, "y"))
        ],
    }
    (path := Path(folder, "readings.odcs.yaml")).write_text(json.dumps(contract, indent=1), "utf-8")
    return path


def write_contracts(folder):
    with duckdb.connect(str(Path(folder, "shop.duckdb"))) as database:
        columns = ", ".join(
            f"CAST(unnest(?::VARCHAR[]) AS {of}) AS {name}"
            for name, (of, _) in (COLUMNS | NESTED).items()
        )
        texts = [[None if v is None else str(v) for v in values] for values in TABLE.values()]
        database.execute(f"CREATE TABLE orders AS SELECT {columns}", texts)
        database.execute(
            "CREATE TABLE parents AS "
            "FROM (VALUES (1, 'ab'), (1, 'q'), (5, NULL), (0, 'a'), (0, 'a')) t(id, code)"
        )
        for name in ("orders", "parents"):
            for suffix in ("csv", "parquet"):
                database.execute(f"COPY {name} TO '{Path(folder, name)}.{suffix}'")
    for name, contract in CONTRACTS.items():
        Path(folder, f"{name}.odcs.yaml").write_text(json.dumps(contract, indent=1), "utf-8")
