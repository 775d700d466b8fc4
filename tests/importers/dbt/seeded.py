"""The seeded tables, and a `schema.yml` that gives each of them every case."""

import json
from pathlib import Path

import duckdb
import yaml

HERE = Path(__file__).parent
TABLES = ("clean", "edge", "dirty", "blank", "empty")
OTHERS = ("parents", "near", "holed")
# By their text, which is also their key in verdicts.json.
CASES = {json.dumps(case): case for case in yaml.safe_load((HERE / "cases.yml").read_text("utf-8"))}


def write_database(path):
    with duckdb.connect(path) as database:
        database.execute((HERE / "tables.sql").read_text("utf-8"))


def _test(case, name, *, is_nested):
    [(kind, stated)] = json.loads(case).items()
    own = {"name": name, "config": stated.pop("config", {})}
    return {kind: own | ({"arguments": stated} if is_nested else stated)}


def schema(tables=TABLES, cases=CASES):
    """A test is named for its table and its place. Every other table has `arguments:`."""
    models = [
        {
            "name": table,
            "data_tests": [
                _test(case, f"{table}_{i}", is_nested=table in TABLES[::2])
                for i, case in enumerate(cases)
            ],
        }
        for table in tables
    ]
    sources = [{"name": "raw", "schema": "main", "tables": [{"name": "parents"}]}]
    return json.dumps({"version": 2, "models": models, "sources": sources})
