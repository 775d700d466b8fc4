import gzip
import io
import json
import subprocess
import sys
import zipfile
from datetime import date, datetime
from decimal import Decimal

import duckdb
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from incql import IncqlError, Session, cross_relation_row_count_equal

RECORDS = [
    {"id": 1, "zip": "123", "day": "2026-01-31", "to": {"city": "Oslo", "geo": {"lat": 1.5}}},
    {"id": 10**25, "zip": "", "tags": [1, 2], "a.b": True},
    {"to": {"floor": 3}, "id": None},
]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def places(observation):
    return [(each.file, each.row, each.line) for each in observation.violations]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (LINES, "t.jsonl"),
        (LINES, "no_suffix"),
        (json.dumps(RECORDS, indent=2), "t.json"),
        ("\n".join(json.dumps(record, indent=2) for record in RECORDS), "t.json"),
        ("\ufeff" + LINES.replace("\n", "\r\n\r\n"), "t.json"),
        (gzip.compress(LINES.encode("utf-16"), mtime=0), "t.ndjson.gz"),
    ],
    ids=range(6),
)
def test_json(read, content, name):
    assert read(content, name) == {
        "id": [1, 10**25, None],
        "zip": ["123", "", None],
        "day": [date(2026, 1, 31), None, None],
        "to": [
            {"city": "Oslo", "geo": {"lat": Decimal("1.5")}, "floor": None},
            None,
            {"city": None, "geo": None, "floor": 3},
        ],
        "tags": [None, "[1,2]", None],
        "a.b": [None, True, None],
    }


def test_json_has_lines_strays_and_late_keys(saved, observe):
    late = '\n{"n": "x", "to": {"n": -1}}\n{"n": 2, "to": {"n": "y"}}\n'
    name = saved('{"n": 1}\n' * 30_000 + late, "t.jsonl")
    top, nested = observe(name, ".n > 0", ".to.n > 0")
    assert places(top) == [(name, 30_000, 30_002)]
    assert [violation.observed for violation in nested.violations] == ["-1", "y"]


def test_deep_json_ends_in_text(read):
    [value] = read('{"a":' * 200 + "1" + "}" * 200, "t.json")["a"]
    while isinstance(value, dict):
        value = value["a"]
    assert value.startswith('{"a":')


def test_bad_json(session, saved, read, observe):
    broken = '{"n": 1}\n{"n": \n[2]\n{"n": -3}\n'
    with pytest.raises(IncqlError, match="line 2"):
        read(broken, "t.jsonl")
    positive, lines = observe(session.read_json("t.jsonl", on_bad_line="report"), ".n > 0")
    assert [[v.line for v in each.violations] for each in (positive, lines)] == [[4], [2, 3]]
    for content, cause in (('[{"n": 1}, {"n"', "truncated"), ("[1]", "objects"), ("[]", "empty")):
        with pytest.raises(IncqlError, match=cause):
            read(content, "t.json")


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return str(path)


def test_excel(session, tmp_path, observe):
    rows = [
        [],
        ["Orders"],
        ["n", "zip", "day", "at", "small", "paid"],
        [1, "007", date(2026, 1, 31), datetime(2026, 1, 31), 1e-12, True],
        [],
        ["#DIV/0!", 12, "2026-02-01", datetime(2026, 1, 31, 0, 0, 5), 0.1 + 0.2, False],
        [-1, "8", None, None, 1.234, None],
    ]
    path = workbook(tmp_path / "t.xlsx", Empty=[], Orders=rows)
    assert session.collect(session.read(path)).to_pydict() == {
        "n": ["1", "#DIV/0!", "-1"],
        "zip": ["007", "12", "8"],
        "day": [date(2026, 1, 31), date(2026, 2, 1), None],
        "at": [datetime(2026, 1, 31), datetime(2026, 1, 31, 0, 0, 5), None],
        "small": [Decimal("1e-12"), Decimal("0.3"), Decimal("1.234")],
        "paid": [True, False, None],
    }
    [found] = observe(path, ".n > 0")
    assert [(v.line, v.observed) for v in found.violations] == [(6, "#DIV/0!"), (7, "-1")]


def test_a_workbook_asks_which_sheet(session, tmp_path):
    path = workbook(tmp_path / "t.xlsx", One=[["a"], [1]], Two=[["b"], [2]])
    with pytest.raises(IncqlError, match=r"`One`, `Two`.*sheet"):
        session.collect(session.read(path))
    for sheet in ("two", 1):
        assert session.collect(session.read_excel(path, sheet=sheet)).to_pydict() == {"b": [2]}
    with pytest.raises(IncqlError, match="no sheet `Three`"):
        session.collect(session.read_excel(path, sheet="Three"))


def test_a_folder_is_united_by_name(session, saved, observe):
    saved('n,s\n1,"a\nb"\n-1,c\n', "in/year=2025/a.csv")
    saved(gzip.compress(b"Title\nextra;N\nx;2\n\ny;-2,5\n"), "in/year=2026/b.csv.gz")
    saved("n\n3\n-3\n", "in/year=2026/c.csv")
    saved("About these files", "in/README.txt")
    saved("n\n-9\n", "in/_temporary/d.csv")
    for path in ("in", "in/year*/*.csv*"):
        assert places(observe(path, ".n > 0")[0]) == [
            ("in/year=2025/a.csv", 1, 4),
            ("in/year=2026/b.csv.gz", 1, 5),
            ("in/year=2026/c.csv", 1, 3),
        ]
    assert session.schema(session.read("in")).names == ["n", "s", "extra"]
    table = session.collect(session.read("in", hive_partitioning=True))
    assert table["year"].to_pylist() == [2025] * 2 + [2026] * 4
    assert table["extra"].to_pylist() == [None, None, "x", "y", None, None]


def test_a_linked_folder_is_read_once(session, saved, tmp_path):
    saved("n\n1\n", "in/a.csv")
    saved("n\n2\n", "elsewhere/b.csv")
    (tmp_path / "in/more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in/again").symlink_to(tmp_path / "in")
    assert session.collect(session.read("in")).to_pydict() == {"n": [1, 2]}


def test_files_that_make_no_table(session, saved):
    saved("n\n1\n", "in/a.csv")
    saved('{"n": 1}\n', "in/b.jsonl")
    for path, cause in (("in", "glob"), ("in/*", "differ in format"), ("*.csv", "no file matches")):
        with pytest.raises(IncqlError, match=cause):
            session.collect(session.read(path))
    with pytest.raises(IncqlError, match="`delimiter` does not apply"):
        session.collect(session.read("in/b.jsonl", delimiter=";"))


def test_arrow_ipc(saved, observe):
    for name, new, table in (
        ("a.arrow", pa.ipc.new_file, pa.table({"n": [1, -1]})),
        ("b.arrow", pa.ipc.new_stream, pa.table({"s": ["x"], "n": [-2.5]})),
    ):
        with new(name, table.schema) as writer:
            writer.write(table)
    assert places(observe("a.arrow", ".n > 0")[0]) == [("a.arrow", 1, None)]
    assert places(observe("*.arrow", ".n > 0")[0]) == [("a.arrow", 1, None), ("b.arrow", 0, None)]


def test_delta(session, tmp_path):
    from deltalake import write_deltalake

    write_deltalake(tmp_path, pa.table({"n": [1]}))
    write_deltalake(tmp_path, pa.table({"n": [2]}), mode="overwrite")
    assert session.collect(session.read(tmp_path)).to_pydict() == {"n": [2]}
    assert session.collect(session.read_delta(tmp_path, version=0)).to_pydict() == {"n": [1]}
    with pytest.raises(IncqlError, match="read_delta"):
        session.collect(session.read_parquet(tmp_path))
    with pytest.raises(IncqlError, match="as a Delta table"):
        session.collect(session.read_delta(tmp_path / "absent"))


def test_a_duckdb_file_is_left_as_it_was(session, tmp_path):
    path = tmp_path / "it's.db"
    with duckdb.connect(path) as db:
        db.execute('CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE "B c" AS SELECT 2 AS n')
    before = path.read_bytes()
    with pytest.raises(IncqlError, match="`B c`, `a`"):
        session.collect(session.read(path))
    left, right = session.read(path, table="a"), session.read(path, table="b c")
    [found] = session.observe_quality_pair(left, right, [cross_relation_row_count_equal()])
    assert found.status == "passed"
    assert session.collect(right).to_pydict() == {"n": [2]}
    assert path.read_bytes() == before
    duckdb.connect(path).close()


def test_standard_input(saved):
    suite = saved("quality { .n > 0 }", "s.incql")
    done = subprocess.run(
        [sys.executable, "-m", "incql", "check", suite, "-"],
        input=gzip.compress(b"n;s\n1;a\n-1;b\n"),
        capture_output=True,
    )
    assert done.returncode == 1
    assert b"<stdin>:3" in done.stdout


def test_copies_end_with_the_run(saved, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    with Session() as own:
        own.collect(own.read(saved(gzip.compress("a\ré\r".encode("cp1252")))))
        assert list(scratch.glob("incql-*"))
        assert not list(scratch.glob("incql-*/copy*"))


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    import boto3
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    for name, value in {
        "ENDPOINT_URL": endpoint,
        "ENDPOINT_URL_S3": endpoint,
        "ACCESS_KEY_ID": "dummy",
        "SECRET_ACCESS_KEY": "dummy",
        "REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
        "ALLOW_HTTP": "true",
        "CONFIG_FILE": str(tmp_path / "none"),
        "SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    client = boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1")
    client.create_bucket(Bucket="data")
    yield lambda key, body: client.put_object(Bucket="data", Key=key, Body=body)
    server.stop()


def test_s3(session, bucket, observe, tmp_path):
    from deltalake import write_deltalake

    bucket("text/a.csv.gz", gzip.compress(b"n\n1\n-1\n"))
    for year in (2025, 2026):
        pq.write_table(pa.table({"n": [1, -year]}), tmp_path / "part")
        bucket(f"parts/year={year}/p.parquet", (tmp_path / "part").read_bytes())
    write_deltalake(tmp_path / "delta", pa.table({"n": [7]}))
    for path in filter(lambda path: path.is_file(), (tmp_path / "delta").rglob("*")):
        bucket(str(path.relative_to(tmp_path)), path.read_bytes())

    [found] = observe("s3://data/text/a.csv.gz", ".n > 0")
    assert places(found) == [("s3://data/text/a.csv.gz", 1, 3)]
    for path in ("s3://data/parts/", "s3://data/parts/**/*.parquet"):
        [found] = observe(session.read(path, hive_partitioning=True), ".n > 0 WHERE .year == 2026")
        assert places(found) == [("s3://data/parts/year=2026/p.parquet", 1, None)]
    assert session.collect(session.read("s3://data/delta")).to_pydict() == {"n": [7]}
    with pytest.raises(IncqlError, match="no object matches"):
        session.collect(session.read("s3://data/text/*.json"))


def test_json_fractions_keep_every_digit(read):
    long, tiny = "12345678901234567890.123456789", "0.0000001"
    record = f'{{"n": {long}, "o": {{"m": {tiny} }}, "a 1.5, b": "x 2.50,", "all": [{long}]}}'
    assert read(record, "t.jsonl") == {
        "n": [Decimal(long)],
        "o": [{"m": Decimal(tiny)}],
        "a 1.5, b": ["x 2.50,"],
        "all": [f"[{long}]"],
    }


@pytest.mark.parametrize(
    ("content", "place"),
    [
        ('{"n": 1}\n{"n": 2, "n": -1}\n', "line 2"),
        ('{"n": 1}\n\n{"n": 2, "o": {"k": 1, "k": 2}}\n', "line 3"),
        ('[{"n": 1}, {"n": 2, "n": -1}]', "record 2"),
    ],
)
def test_a_repeated_json_key_is_a_warning(saved, observe, content, place):
    [found] = observe(saved(content, "t.json"), ".n > 0")
    [warning] = found.diagnostics
    assert (warning.code, warning.severity) == ("source.repeated_keys", "warning")
    assert f"t.json, {place}:" in warning.message


def test_delta_rows_are_addressed_in_their_files(session, observe, tmp_path):
    from deltalake import write_deltalake

    rows = {"part": ["a b", "a b", "c%", "c%"], "n": [1, -1, -2, 3]}
    write_deltalake(tmp_path, pa.table(rows), partition_by=["part"])
    later = pa.table({"part": ["d"], "n": [4], "new": [1]})
    write_deltalake(tmp_path, later, mode="append", schema_mode="merge")
    [found] = observe(session.read(tmp_path), ".n > 0")
    stored = [pq.ParquetFile(v.file).read()["n"][v.row].as_py() for v in found.violations]
    assert stored == [-1, -2]
    assert session.collect(session.read(tmp_path)).to_pydict() == {
        "part": [*rows["part"], "d"],
        "n": [*rows["n"], 4],
        "new": [None, None, None, None, 1],
    }


def test_delta_with_deletion_vectors_has_no_row_numbers(session, observe, tmp_path):
    from deltalake import write_deltalake

    enabled = {"delta.enableDeletionVectors": "true"}
    write_deltalake(tmp_path, pa.table({"n": [1, -1]}), configuration=enabled)
    [found] = observe(session.read(tmp_path), ".n > 0")
    assert [(v.row, v.observed) for v in found.violations] == [(None, "-1")]


def test_a_filter_on_a_partition_keeps_the_addresses(session, saved, observe, tmp_path):
    for year in (2024, 2025, 2026):
        name = saved(b"", f"it's [1]/year={year}/part.parquet")
        pq.write_table(pa.table({"n": [1, -1], "filename": ["a", "b"]}), tmp_path / name)
    frame = session.read("./it's [1]", hive_partitioning=True)
    [found] = observe(frame, ".n > 0 WHERE .year == 2026")
    assert places(found) == [(name, 1, None)]
    assert session.collect(frame).column_names == ["n", "filename", "year"]


def test_broken_json_names_its_line(read):
    with pytest.raises(IncqlError, match="no valid JSON on line 3"):
        read('[\n{"n": 1},\n{"n": two}\n]', "t.json")
    with pytest.raises(IncqlError, match="line 2: it is no whole JSON object"):
        read('{"s": "\\u00e4"}\n{"s": "\\ud800"}\n', "t.jsonl")


def test_a_folder_says_which_files_it_passes_over(saved, observe):
    for name in ("1.csv", "2.dat", "3.txt", "_SUCCESS"):
        saved("n\n1\n", f"in/{name}")
    [found] = observe("in", "row_count(1, 1)")
    [warning] = found.diagnostics
    assert (found.status, warning.code) == ("passed", "source.skipped_files")
    assert warning.message.endswith(": 2.dat, 3.txt")


def test_a_zip_of_one_file(read):
    def zipped(*names):
        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name in names:
                archive.writestr(name, "n\n1\n")
        return buffer.getvalue()

    assert read(zipped("t.csv", "__MACOSX/._t.csv"), "t.zip") == {"n": [1]}
    for content, cause in ((zipped("a", "b"), "holds 2 files"), (zipped("a")[:-9], "truncated")):
        with pytest.raises(IncqlError, match=cause):
            read(content, "t.csv.zip")
