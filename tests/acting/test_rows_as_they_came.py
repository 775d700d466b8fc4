import gzip
import json
import uuid
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from incql import IncqlError, col, parse_quality
from incql.cli.main import run

SUITE = "quality { QUARANTINE .id > 0 }"


@pytest.fixture
def split(tmp_path, monkeypatch):
    """Runs `incql run` on a file or folder, and gives the exit code."""
    monkeypatch.chdir(tmp_path)
    Path("s.incql").write_text(SUITE)

    def code(data, accepted, *flags):
        outputs = ["--accepted", accepted, "--quarantined", f"bad.{accepted.partition('.')[2]}"]
        return run(["run", "s.incql", data, *outputs, *flags])

    return code


def test_json_keeps_every_value(split):
    lines = [
        '{"id":1,"tags":["a",{"b":[]}],"code":1,"e":{},"x":0.10,"day":"31.01.2026","o":{"k":1}}',
        '{"id":2,"tags":null,"code":"x","x":1.00000000000000000001,"day":"NA","o":{"j":"1"}}',
        '{"id":-3,"code":true,"it\'s \\"":"é\\n"}',
    ]
    Path("d.jsonl").write_text("\n".join(lines), encoding="utf-8")
    assert split("d.jsonl", "o.jsonl.gz") == 0
    assert gzip.decompress(Path("o.jsonl.gz").read_bytes()).decode().splitlines() == lines[:2]
    bad = json.loads(gzip.decompress(Path("bad.jsonl.gz").read_bytes()))
    assert bad.pop("failed_checks")
    assert bad == json.loads(lines[2])


def test_parquet_keeps_durations_and_uuids(split):
    took = pa.duration("ms")
    table = pa.table(
        {
            "id": [1, -2],
            "took": pa.array([1500, None], took),
            "laps": pa.array([[1], [2]], pa.list_(took)),
            "s": pa.array([{"t": timedelta(seconds=2)}] * 2, pa.struct({"t": pa.duration("ns")})),
            "key": pa.array([uuid.UUID(int=7).bytes] * 2, pa.uuid()),
        }
    )
    pq.write_table(table, "d.parquet")
    assert split("d.parquet", "o.parquet") == 0
    assert pq.read_table("o.parquet").to_pylist() == table.to_pylist()[:1]
    assert pq.read_table("bad.parquet")["laps"].to_pylist() == [[timedelta(milliseconds=2)]]


@pytest.mark.parametrize("flags", [(), ("--null-values", "NA")])
def test_csv_keeps_the_cells_that_mean_null(split, flags):
    text = "id,country,n,none\n1,NA,NA,null\n2,DE,3,null\n3,,N/A,\n"
    Path("d.csv").write_text(text)
    assert split("d.csv", "o.csv", *flags) == 0
    assert Path("o.csv").read_text() == text


def test_a_step_has_the_last_word(session, split):
    Path("d.csv").write_text("a,b\n1,1\n2,2\n3,3\nx,NA\n")
    frame = session.read("d.csv").convert("a", "integer", on_error="null")
    session.write_csv(frame.with_column("b", col("b") + 1), "o.csv")
    assert Path("o.csv").read_text().splitlines()[-2:] == ["3,4", ","]


@pytest.mark.parametrize(
    ("name", "content"), [("d.csv", "id,s\n1,a\n2,b,c\n3,d\n"), ("d.jsonl", '{"id":1}\n\n{"id"\n')]
)
def test_a_bad_line_stops_the_split(session, split, name, content):
    Path(name).write_text(content)
    assert split(name, "o.csv", "--on-bad-line", "report", "--fail-on", "require") != 0
    assert not Path("o.csv").exists()
    with pytest.raises(IncqlError, match=f"neither part.*{name}:3"):
        session.split_quality(session.read(name, on_bad_line="report"), parse_quality(SUITE))


@pytest.mark.parametrize(
    ("held", "output"), [("a.csv", "o.csv.gz"), ("a.csv.gz", "o.csv"), ("a.tsv", "sub/o.CSV.gz")]
)
def test_an_output_that_a_later_run_would_read_is_refused(split, held, output):
    Path("in").mkdir()
    Path("in", held).write_bytes((gzip.compress if held.endswith(".gz") else bytes)(b"id\n1\n"))
    assert split("in", f"in/{output}") == 2
    assert [path.name for path in Path("in").iterdir()] == [held]
