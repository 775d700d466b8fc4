"""One project of eight related tables gives the same observations on every database."""

import json
import re
import secrets
from datetime import date, timedelta
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

from tests.engines.hosts import SqlAlchemyHost
from tests.engines.trino_host import TrinoHost

START = date(2026, 1, 1)
MONEY = pa.decimal128(10, 2)


def _table(rows, faults=(), **columns):
    """Each column is a function of the id. A fault is an id, a column and its wrong value."""
    cells = {"id": list(range(1, rows + 1))}
    cells |= {name: list(map(of, cells["id"])) for name, of in columns.items()}
    for key, name, value in faults:
        cells[name][key - 1] = value
    is_money = {name: isinstance(values[0], Decimal) for name, values in cells.items()}
    return pa.table({n: pa.array(v, MONEY if is_money[n] else None) for n, v in cells.items()})


TABLES = {
    "regions": _table(4, [(4, "code", "r1")], code=lambda n: f"R{n}"),
    "customers": _table(
        40,
        [(7, "email", "c8@example.org"), (9, "email", "C10@example.org"), (11, "region", 9)],
        email=lambda n: f"c{n}@example.org",
        region=lambda n: n % 4 + 1,
    ),
    "suppliers": _table(5, [(3, "name", None)], name=lambda n: f"Lieferant {n} ö"),
    "products": _table(
        20,
        [(5, "price", Decimal("-0.01"))],
        supplier=lambda n: n % 5 + 1,
        price=lambda n: Decimal(n) / 10,
    ),
    "orders": _table(
        100,
        [(20, "customer", 41), (30, "status", "open "), (31, "status", "OPEN")],
        customer=lambda n: n % 40 + 1,
        status=lambda n: ["open", "paid"][n % 2],
        placed=lambda n: START + timedelta(n % 10),
        total=lambda n: Decimal("0.30"),
    ),
    "lines": _table(
        300,
        [(33, "amount", Decimal("0.11"))],
        order_id=lambda n: n % 100 + 1,
        product=lambda n: n % 20 + 1,
        quantity=lambda n: 1,
        amount=lambda n: Decimal("0.10"),
    ),
    "payments": _table(99, order_id=lambda n: n, share=lambda n: 1 / n),
    "shipments": _table(
        50,
        [(2, "arrived", START - timedelta(1)), (3, "arrived", START - timedelta(1))],
        order_id=lambda n: n,
        sent=lambda n: START + timedelta(n % 10),
        arrived=lambda n: START + timedelta(n % 10 + 2),
    ),
}
SUITE = """
import "tables.incql"
param day = date("2000-01-01")

quality { FROM regions
    matches(.code, "R[0-9]") AS code
    references(.id, read("regions.csv"), .id) AS listed
}
quality { FROM customers
    unique(.email) AS email
    references(.region, regions, .id) AS region
}
quality { FROM suppliers
    not_null(.name) AS named
    length(.name) == 13 AS short
}
quality { FROM products
    .price > 0 AS priced
    references(.supplier, suppliers, .id) AS supplier
}
quality { FROM orders
    references(.customer, customers, .id) AS customer
    one_of(.status, ["open", "paid"]) AS status
}
quality { FROM lines
    .amount == .quantity * 0.1 AS amount
    references(.product, products, .id) AS product
    references(.order_id, orders, .id) AS ordered
}
quality { FROM orders, lines
    cross_relation_equal(sum(.total), sum(.amount)) AS totals
}
quality { FROM orders, payments
    cross_relation_row_count_equal() AS paid
}
quality { FROM payments
    between(.share, 0, 1) AS share
}
quality { FROM shipments
    .arrived >= .sent WHERE .sent == day AS in_order
}
"""
# The ids of the rows that fail each check that does.
PLANTED = {
    "code": [4], "listed": [3], "email": [7, 8], "region": [11], "named": [3], "priced": [5],
    "customer": [20], "status": [30, 31], "amount": [33], "in_order": [2], "totals": [], "paid": [],
}  # fmt: skip
SETTINGS = """
checks_location = "shop.incql"
params = { day = 2026-01-03, schema = "${env.SHOP_SCHEMA}" }
output = ["report.json"]
key = "id"
"""


def on_duckdb(request, folder, schema):
    with duckdb.connect(folder / "warehouse.duckdb") as connection:
        connection.execute(f"CREATE SCHEMA {schema}")
        for name, table in TABLES.items():
            connection.from_arrow(table).create(f"{schema}.{name}")
    return "warehouse.duckdb"


def _on_a_server(host, schema):
    host.run(f"CREATE SCHEMA {schema}")
    for table_name, table in TABLES.items():
        host.store(table, table_name, ["id"], schema)
    return host.engine


def on_postgres(request, folder, schema):
    url = request.getfixturevalue("postgres_url").replace(":", "+psycopg:", 1)
    return _on_a_server(SqlAlchemyHost("postgresql", url), schema)


def on_mariadb(request, folder, schema):
    return _on_a_server(SqlAlchemyHost("mariadb", request.getfixturevalue("mariadb_url")), schema)


def on_trino(request, folder, schema):
    return _on_a_server(TrinoHost(request.getfixturevalue("trino_url")), schema)


@pytest.mark.parametrize(
    "production",
    [on_postgres, on_mariadb, pytest.param(on_trino, marks=pytest.mark.xdist_group("trino"))],
)
def test_only_the_run_config_changes(production, request, incql_command, tmp_path, monkeypatch):
    schema = f"shop_{secrets.token_hex(4)}"
    monkeypatch.setenv("SHOP_SCHEMA", schema)
    monkeypatch.setenv("SHOP_URL", production(request, tmp_path, schema))
    files = {
        "shop.incql": SUITE,
        "tables.incql": 'param schema = "main"\n'
        + "".join(f'{name} = table("${{param.schema}}.{name}")\n' for name in TABLES),
        "regions.csv": "id\n1\n2\n4\n",
        "incql.toml": f'[run_configs.dev]\nengine = "{on_duckdb(request, tmp_path, schema)}"'
        f'{SETTINGS}[run_configs.prod]\nengine = "${{env.SHOP_URL}}"{SETTINGS}',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    def observed(config):
        done = incql_command("check", "--run-config", config)
        assert done.code == 1, done.out + done.err
        assert re.search(rf"orders \((memory\.)?{schema}\.orders\)", done.out)
        listed = json.loads((tmp_path / "report.json").read_text())["observations"]
        # As in the first release, an id names the PostgreSQL server of a table that it refers to.
        for each in listed if production is on_postgres else ():
            each["assertion"] = {"name": each["assertion"]["name"]}
        kept = ("target", "assertion", "status", "metrics", "violations", "diagnostics")
        return [{name: each[name] for name in kept} for each in listed]

    development = observed("dev")
    assert observed("prod") == development
    assert len(development) == 17
    assert {
        each["assertion"]["name"]: [int(v["key"]["id"]) for v in each["violations"] if v["key"]]
        for each in development
        if each["status"] != "passed"
    } == PLANTED
