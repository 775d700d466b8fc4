import json
import signal
import subprocess
import sys
import textwrap
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from incql import Session, between, col, not_null, references, unique
from tests.support.servers import loopback_settings, wait_for


@pytest.fixture
def on_spark(spark):
    with Session(engine=spark) as session:
        yield session


@pytest.mark.parametrize("ansi", ["true", "false"])
def test_ansi_mode_does_not_matter_and_the_session_is_left_as_found(
    spark, on_spark, settings, ansi
):
    settings("spark.sql.ansi.enabled", ansi)
    settings("spark.sql.codegen.factoryMode", "FALLBACK")
    settings("spark.sql.codegen.wholeStage", "true")
    frame = spark.sql(f"SELECT * FROM VALUES ({2**63 - 1}, 'x'), (5, '1') AS t(n, s)").cache()
    before = dict(spark.conf.getAll), spark.catalog.listTables(), spark.sparkContext.getJobTags()
    checks = [col("n") + 1 > 0, col("n").sum() > 2**63, col("s") > 0, col("n") / 0 > 0]
    observations = on_spark.observe_quality(frame, checks, max_reports=0)
    assert [o.status for o in observations] == ["errored", "passed", "failed", "failed"]
    assert "overflows" in observations[0].diagnostics[0].message
    assert (
        dict(spark.conf.getAll),
        spark.catalog.listTables(),
        spark.sparkContext.getJobTags(),
    ) == before
    assert frame.storageLevel.useMemory
    frame.unpersist()


def test_a_dataframe_has_no_order_and_keeps_its_names(spark, on_spark):
    frame = spark.sql(
        "SELECT 1, -2, named_struct('city', 'Oslo'), collate(s, 'UTF8_LCASE') "
        "FROM VALUES ('a'), ('A') AS t(s)"
    ).toDF("a", "A", "${x}.`y`", "s")
    checks = [col("a") > 0, col("A") > 0, not_null("${x}.`y`"), unique("s")]
    observations = on_spark.observe_quality(frame, checks)
    assert [o.status for o in observations] == ["passed", "failed", "passed", "passed"]
    assert [(v.row, v.observed) for v in observations[1].violations] == [(None, "-2")] * 2


def test_a_table_of_the_catalog_and_a_dataframe_back(spark, on_spark):
    spark.sql("SELECT id, named_struct('n', id - 1) AS s FROM range(3)").write.saveAsTable("small")
    try:
        table = on_spark.table("spark_catalog.default.small")
        accepted, _, [observation] = on_spark.split_quality(table, between("s.n", 0).quarantine())
        assert observation.metric("violation_count") == 1
        native = on_spark.to_native(accepted.select("id"))
        assert sorted(row.id for row in native.collect()) == [1, 2]
    finally:
        spark.sql("DROP TABLE small")
    [missing] = on_spark.observe_quality(table, not_null("id"))
    assert missing.diagnostics[0].code == "source.not_found"


def test_relations_of_two_engines(spark, on_spark, session):
    frame, local = spark.range(1), pa.table({"id": [0]})
    [found] = on_spark.observe_quality(spark.range(3), references("id", local, "id"))
    assert sorted(each.observed for each in found.violations) == ["1", "2"]
    [foreign] = session.observe_quality(local, references("id", frame, "id"))
    assert (foreign.status, foreign.diagnostics[0].code) == ("errored", "engine.mixed")


def test_a_timeout_cancels_the_job(spark, on_spark):
    endless = spark.range(10**10, numPartitions=1)
    [observation] = on_spark.observe_quality(endless, col("id") % 7 >= 0, timeout=3)
    assert (observation.status, observation.diagnostics[0].code) == ("skipped", "budget.timeout")


def test_ctrl_c_cancels_the_job(spark, on_spark, caplog):
    jobs = spark.sparkContext.statusTracker().getActiveJobsIds
    wait_for(lambda: not jobs())

    def press():
        wait_for(jobs)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    user = threading.Thread(target=press)
    user.start()
    with pytest.raises(KeyboardInterrupt):
        on_spark.observe_quality(spark.range(10**10, numPartitions=1), col("id") % 7 >= 0)
    user.join()
    wait_for(lambda: not jobs())
    assert "Traceback" not in caplog.text
    assert spark.conf.get("spark.sql.ansi.enabled") == "false"
    assert on_spark.observe_quality(spark.range(1), not_null("id"))[0].status == "passed"


def test_200_row_checks_cost_one_scan_and_one_row(spark, on_spark, tmp_path, monkeypatch):
    pq.write_table(pa.table({"n": list(range(1000))}), tmp_path / "t.parquet")
    frames, sql = [], spark.sql
    monkeypatch.setattr(spark, "sql", lambda text: frames.append(sql(text)) or frames[-1])
    checks = [col("n") >= -bound for bound in range(200)]
    observations = on_spark.observe_quality(tmp_path / "t.parquet", checks)
    assert [execution.rows for execution in observations.executions] == [1]
    [plan] = (frame._jdf.queryExecution().executedPlan().toString() for frame in frames)
    assert plan.count("FileScan") == 1
    assert "Python" not in plan


def test_parquet_folders(on_spark, tmp_path):
    folder = tmp_path / "a [b] 50%"
    for day, cells in [(1, {"x": [1.0, float("nan"), 2.0]}), (2, {"x": [9.0], "late": [1]})]:
        (folder / f"day={day}").mkdir(parents=True)
        pq.write_table(pa.table(cells), folder / f"day={day}" / "part.parquet")
    assert on_spark.schema(folder).names == ["x", "late"]
    [observation] = on_spark.observe_quality(folder, between("x", None, 5))
    assert [(v.file, v.row) for v in observation.violations] == [
        (str(folder / "day=1" / "part.parquet"), 1),
        (str(folder / "day=2" / "part.parquet"), 0),
    ]
    by_day = on_spark.read_parquet(folder, hive_partitioning=True)
    assert on_spark.collect(by_day)["day"].to_pylist() == [1, 1, 1, 2]
    assert on_spark.collect(by_day.limit(1))["x"].to_pylist() == [1.0]
    (folder / "_delta_log").mkdir()
    assert on_spark.observe_quality(folder, not_null("x"))[0].status == "unsupported"


def found(session, source, check):
    [observation] = session.observe_quality(source, check)
    assert observation.status == "failed", observation.diagnostics
    return observation.metric("row_count"), [
        (v.row, v.line, v.observed) for v in observation.violations
    ]


def test_csv_has_the_rows_and_lines_that_duckdb_finds(on_spark, session, tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes('\ufeffs;n\r\n"a;""b""\r\nc";1\r\n\r\n;oops\r\nd\\;-2\r\ne;3\r\n\r\n'.encode())
    expected = (4, [(1, 5, "oops"), (2, 6, "-2")])
    assert found(on_spark, path, col("n") > 0) == found(session, path, col("n") > 0) == expected
    assert on_spark.collect(path).to_pydict() == session.collect(path).to_pydict()


def test_large_text_files_are_split_and_have_no_rows(on_spark, tmp_path, monkeypatch):
    monkeypatch.setattr("incql.engines.spark.text.MAX_NUMBERED_BYTES", 0)
    for name, rows in [("a.csv", "1,x\n"), ("b.csv", '-1,"y,z"\n')]:
        (tmp_path / name).write_text(f"n,s\n{rows}")
    assert found(on_spark, tmp_path.as_uri(), col("n") > 0) == (2, [(None, None, "-1")])


def test_json_lines(on_spark, session, tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_text('{"s": "7", "n": 0.1}\n\n{"n": -2.5, "s": null}\n{"n": "x"}\n{"n": 1}\n')
    assert found(on_spark, path, col("n") >= 0.1) == (4, [(1, 3, "-2.5"), (2, 4, "x")])
    assert str(on_spark.schema(path)).splitlines()[0] == "s: string"


@pytest.mark.parametrize(
    ("name", "content", "status", "said"),
    [
        ("t.csv", b"a,b\n1,2\n3,4\n5\n", "errored", "line 4"),
        ("t.csv", b'a,b\n1,2\n3,"4\n5,6\n', "errored", "line 3"),
        ("t.csv", b"a,b\n1,\xe9\n", "unsupported", "not UTF-8"),
        ("t.json", b'[{"a": 1}]', "unsupported", "one JSON object a line"),
        ("t.jsonl", b'{"a": 1}\n{"a": \n', "errored", "line 2"),
    ],
)
def test_what_cannot_be_read_exactly_is_refused(on_spark, tmp_path, name, content, status, said):
    (tmp_path / name).write_bytes(content)
    [observation] = on_spark.observe_quality(tmp_path / name, not_null("a"))
    assert observation.status == status
    assert said in observation.diagnostics[0].message


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)


def test_spark_connect(spark, tmp_path):
    url = f"sc://127.0.0.1:{spark.sparkContext.getConf().get('spark.connect.grpc.binding.port')}"
    (tmp_path / "t.csv").write_text("n\n1\n-1\n")
    script = f"""
        from pyspark.sql import SparkSession
        from incql import Session, col

        with Session(engine="{url}") as session:
            [observation] = session.observe_quality("t.csv", col("n") > 0)
            assert [v.line for v in observation.violations] == [3], observation

        spark = SparkSession.builder.remote("{url}").create()
        session = Session(engine=spark)
        # Only with ANSI mode off, as this user has it, is the cast null.
        frame = spark.sql("SELECT CAST('x' AS INT) AS n, TIMESTAMP'2026-01-01 10:00:00Z' AS at")
        [observation] = session.observe_quality(frame, col("n").is_null())
        assert observation.status == "passed", observation
        from incql.frame.lazy import as_frame
        native = session.to_native(as_frame(frame).select(hour=col("at").hour()))
        assert native.first().hour == 10
        assert spark.conf.get("spark.sql.ansi.enabled") == "false"
    """
    done = python("-c", textwrap.dedent(script), cwd=tmp_path)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.xdist_group("spark")
def test_the_command_line_on_real_executors(tmp_path, monkeypatch):
    defaults = loopback_settings(tmp_path / "warehouse") | {
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": str(tmp_path),
        "spark.eventLog.compress": "false",
        "spark.eventLog.rolling.enabled": "false",
    }
    (tmp_path / "spark-defaults.conf").write_text(
        "".join(f"{k} {v}\n" for k, v in defaults.items())
    )
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    (tmp_path / "data").mkdir()
    for part in range(2):
        pq.write_table(pa.table({"id": [part, 7]}), tmp_path / "data" / f"{part}.parquet")
    (tmp_path / "s.incql").write_text("quality { unique(.id) }")
    engine = ["--engine", "spark", "--master", "local-cluster[2,1,1024]"]
    done = python("-m", "incql", "check", "s.incql", "data", *engine, "--format=json", cwd=tmp_path)
    assert done.returncode == 1, done.stdout + done.stderr[-3000:]
    [observation] = json.loads(done.stdout)["observations"]
    addresses = [(v["file"], v["row"]) for v in observation["violations"]]
    assert addresses == [("data/0.parquet", 1), ("data/1.parquet", 1)]
    events = map(json.loads, next(tmp_path.glob("app-*")).read_text().splitlines())
    executors = {event["Task Info"]["Executor ID"] for event in events if "Task Info" in event}
    assert executors
    assert "driver" not in executors


def test_a_second_object_on_a_line_is_not_dropped(on_spark, tmp_path):
    (tmp_path / "t.jsonl").write_text('{"n": 1}\n{"n": 2} {"n": -3}\n')
    [observation] = on_spark.observe_quality(tmp_path / "t.jsonl", col("n") > 0)
    assert "t.jsonl, line 2" in observation.diagnostics[0].message
