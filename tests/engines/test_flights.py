"""The bundled example gives the same statuses and counts on every engine."""

import shutil
import subprocess
import sys
from pathlib import Path

from incql import run_script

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


def test_flights(host, tmp_path, request):
    if host.name == "spark":
        # Unlike the other tests' rows, these are worth compiling a query for.
        change = request.getfixturevalue("settings")
        change("spark.sql.codegen.factoryMode", "FALLBACK")
        change("spark.sql.codegen.wholeStage", "true")
    subprocess.run([sys.executable, EXAMPLE / "fetch.py", tmp_path], check=True)
    script = shutil.copy(EXAMPLE / "flights.incql", tmp_path)
    with host.session() as session:
        data = None
        if host.name == "postgresql":
            data = {"flights": session.table(copied_to_postgres(host, tmp_path / "flights.csv"))}
        found = run_script(script, data, session=session)
    expected = run_script(script)
    assert [(o.status, o.metrics) for o in found] == [(o.status, o.metrics) for o in expected]
    assert found[3].metric("violation_count") == 48
    lines = [7074, 8241, 235780, 270378, 327045] if host.has_order else [None] * 5
    assert [violation.line for violation in found[5].violations] == lines
