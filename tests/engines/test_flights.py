"""The bundled example gives the same statuses and counts on every engine."""

import secrets
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
from pyarrow import csv

from incql import run_script
from tests.support.iceberg import catalog_in

EXAMPLE = Path(__file__).parents[2] / "examples" / "flights"
TEXT_COLUMNS = ("carrier", "tailnum", "origin", "dest", "time_hour")


def copied_to_postgres(host, path):
    header = path.read_text().partition("\n")[0].split(",")
    name = host.create(", ".join(f"{c} {'text' if c in TEXT_COLUMNS else 'int'}" for c in header))
    with host.connection.cursor().copy(
        f"COPY {name} FROM STDIN (FORMAT csv, HEADER, NULL 'NA')"
    ) as copy:
        copy.write(path.read_bytes())
    return name


def copied_to_parquet(path):
    """Typing this much text on Spark takes a minute, and small files test that reader."""
    nulls = csv.ConvertOptions(null_values=["NA"], strings_can_be_null=True)
    pq.write_table(csv.read_csv(path, convert_options=nulls), path.with_suffix(".parquet"))
    return path.with_suffix(".parquet")


def test_flights(host, tmp_path, request):
    if host.name == "spark":
        # Unlike the other tests' rows, these are worth compiling a query for.
        change = request.getfixturevalue("settings")
        change("spark.sql.codegen.factoryMode", "FALLBACK")
        change("spark.sql.codegen.wholeStage", "true")
    subprocess.run([sys.executable, EXAMPLE / "fetch.py", tmp_path], check=True)
    script, path = shutil.copy(EXAMPLE / "flights.incql", tmp_path), tmp_path / "flights.csv"
    with host.session() as session:
        if host.name == "postgresql":
            flights = session.table(copied_to_postgres(host, path))
        elif host.name == "trino":
            with closing(catalog_in(tmp_path)) as catalog:
                table = pq.read_table(copied_to_parquet(path)).drop("time_hour")
                stored = catalog.create_table("sales.flights", table.schema)
                stored.append(table)
            flights = session.table(host.register(stored, f"t{secrets.token_hex(6)}"))
        else:
            flights = session.read_parquet(copied_to_parquet(path))
        found = run_script(script, {"flights": flights}, session=session)
    expected = run_script(script)
    assert [(o.status, o.metrics) for o in found] == [(o.status, o.metrics) for o in expected]
    assert found[3].metric("violation_count") == 48
    rows = [7072, 8239, 235778, 270376, 327043] if host.has_order else [None] * 5
    assert [violation.row for violation in found[5].violations] == rows
