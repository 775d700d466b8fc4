"""Diagnostics are records, and their codes are listed in one place."""

import re
from pathlib import Path

import pyarrow as pa
import pytest

import incql
from incql import PlanError, SourceError, col, run_script
from incql.ir.codes import CODES

PACKAGE = Path(incql.__file__).parent
NOT_CODES = re.compile(
    r"\.(csv|toml|json|incql|js|css|lark|parquet|yml|xml)$"
    r"|^(incql|py(?!thon)\w+|databricks|address)\.|^(data.items|catalog.schema|target.type)$"
)


def test_the_list_has_every_code_and_no_other():
    files = (path for path in PACKAGE.rglob("*.py") if path.name != "codes.py")
    found = {
        c for path in files for c in re.findall(r'"([a-z_]+\.[a-z_]+)"', path.read_text("utf-8"))
    }
    used = {code for code in found if not NOT_CODES.search(code)}
    assert used | {"incql.error", "sort.stray_cells", "dedupe.stray_cells"} == CODES.keys()


def test_a_diagnostic_has_its_span_and_its_hint(tmp_path):
    (tmp_path / "s.incql").write_text("quality {\n    .totl > 0\n}\n")
    [[found]] = [o.diagnostics for o in run_script(tmp_path / "s.incql", pa.table({"total": [1]}))]
    assert (found.code, found.hint) == ("column.unknown", "did you mean `total`?")
    assert found.message == "there is no column `totl`; did you mean `total`?"
    span = found.span
    assert (span.line, span.column, span.end_line, span.end_column) == (2, 5, 2, 14)


def test_errors_can_be_caught_by_their_kind(session, tmp_path):
    with pytest.raises(SourceError):
        session.collect(tmp_path / "gone.csv")
    (tmp_path / "t.csv").write_text("x\n1\n")
    with pytest.raises(PlanError):
        session.collect(session.read(tmp_path / "t.csv").filter(col("y") > 0))
