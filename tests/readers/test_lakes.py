"""Delta tables, and Parquet on an S3 server on loopback."""

import io
import json
import random
import threading
from contextlib import closing
from datetime import UTC, datetime

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from incql import col
from tests.support.iceberg import catalog_in


class Bucket:
    """A server that counts the bytes that it sends of each object."""

    def __init__(self):
        self.sent, self._app = {}, DomainDispatcherApplication(create_backend_app)
        self.server = make_server("127.0.0.1", 0, self._answer, threaded=True)
        self.endpoint = f"http://127.0.0.1:{self.server.server_port}"

    def _answer(self, request, respond):
        body = b"".join(self._app(request, respond))
        if request["REQUEST_METHOD"] == "GET":
            self.sent[request["PATH_INFO"]] = self.sent.get(request["PATH_INFO"], 0) + len(body)
        return [body]

    def put(self, key, content):
        if isinstance(content, pa.Table):
            pq.write_table(content, buffer := io.BytesIO(), row_group_size=5_000)
            content = buffer.getvalue()
        self.client.put_object(Bucket="lake", Key=key, Body=content)
        return len(content)


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    own = Bucket()
    threading.Thread(target=own.server.serve_forever, daemon=True).start()
    for name in ("ALLOW_HTTP", "ENDPOINT_URL_S3"):
        monkeypatch.delenv(f"AWS_{name}", raising=False)
    for name, value in {
        "ENDPOINT_URL": own.endpoint,
        "ACCESS_KEY_ID": "dummy",
        "SECRET_ACCESS_KEY": "dummy",
        "REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": str(tmp_path / "none"),
        "SHARED_CREDENTIALS_FILE": str(tmp_path / "none"),
    }.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    own.client = boto3.client("s3", endpoint_url=own.endpoint, region_name="us-east-1")
    own.client.create_bucket(Bucket="lake")
    yield own
    own.server.shutdown()


def test_only_the_footer_and_the_needed_columns_are_fetched(session, bucket, observe):
    chance, rows = random.Random(0), 15_000
    table = pa.table(
        {
            "blob": [chance.randbytes(100) for _ in range(rows)],
            "N": [-1 if row == 12_345 else 1 for row in range(rows)],
            "s": [{"k": row % 3} for row in range(rows)],
            "last": [chance.randbytes(100) for _ in range(rows)],
        }
    )
    size = bucket.put("wide.parquet", table)
    negative, nested = observe("s3://lake/wide.parquet", ".n > 0", ".s.k < 2")
    assert [violation.row for violation in negative.violations] == [12_345]
    assert nested.metric("violation_count") == rows // 3
    assert 0 < bucket.sent["/lake/wide.parquet"] < size / 50
    assert session.collect(session.read("s3://lake/wide.parquet")).to_pylist() == table.to_pylist()


def test_a_filter_fetches_no_other_partition(session, bucket):
    for year in (2025, 2026):
        bucket.put(f"years/year={year}/a.parquet", pa.table({"n": [year]}))
    frame = session.read("s3://lake/years", hive_partitioning=True).filter(col("year") == 2026)
    assert session.collect(frame).to_pydict() == {"n": [2026], "year": [2026]}
    assert not [path for path in bucket.sent if "2025" in path]


def test_a_glob_skips_hidden_names(session, bucket):
    for n, key in enumerate(("a.csv", "sub/b.csv", "_temporary/c.csv", ".d.csv", "sub/_e.csv")):
        bucket.put(f"text/{key}", f"n\n{n}\n".encode())
    for pattern, found in (("**/*.csv", [0, 1]), ("*", [0]), ("_temporary/*.csv", [2])):
        assert session.collect(session.read(f"s3://lake/text/{pattern}"))["n"].to_pylist() == found


def test_delta_over_plain_http(session, bucket, tmp_path):
    write_deltalake(tmp_path / "delta", pa.table({"n": [7]}))
    for path in filter(lambda path: path.is_file(), (tmp_path / "delta").rglob("*")):
        bucket.put(str(path.relative_to(tmp_path)), path.read_bytes())
    assert session.collect(session.read("s3://lake/delta")).to_pydict() == {"n": [7]}


@pytest.mark.parametrize("features", [{}, {"delta.enableDeletionVectors": "true"}])
def test_the_timestamps_of_spark_far_from_today(session, tmp_path, features):
    times = [datetime(9999, 12, 31, 23, 59, 59, 999999, UTC), datetime(1600, 1, 1, tzinfo=UTC)]
    table = pa.table({"until": pa.array(times, pa.timestamp("us", "UTC"))})
    write_deltalake(tmp_path, table, configuration=features)
    [file], [log] = tmp_path.glob("*.parquet"), tmp_path.glob("_delta_log/*.json")
    pq.write_table(table, file, use_deprecated_int96_timestamps=True, store_schema=False)
    actions = list(map(json.loads, log.read_text().splitlines()))
    next(each for each in actions if "add" in each)["add"]["size"] = file.stat().st_size
    log.write_text("\n".join(map(json.dumps, actions)))
    assert session.collect(session.read(tmp_path))["until"].to_pylist() == times


def test_iceberg_on_s3(session, bucket, tmp_path):
    reached = {"warehouse": "s3://lake", "s3.endpoint": bucket.endpoint, "s3.region": "us-east-1"}
    rows = pa.table({"n": [1, -1, 2]})
    with closing(catalog_in(tmp_path, **reached)) as catalog:
        table = catalog.create_table("sales.orders", rows.schema)
        table.append(rows)
        table.delete("n < 0")
    assert session.collect(session.read_iceberg(table.location()))["n"].to_pylist() == [1, 2]
    [as_files] = session.observe_quality(table.location(), col("n") > 0)
    assert "read_iceberg()" in as_files.diagnostics[0].message
