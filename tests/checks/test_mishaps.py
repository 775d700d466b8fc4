"""What goes wrong around a run is an error that says so, and never a pass."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from incql import col, gate
from incql.ir.limits import ROOM_FOR_NESTING
from incql.session.session import runner_of


def causes(observations):
    return {(each.status, each.diagnostics[0].code) for each in observations}


@pytest.mark.parametrize("change", ["replaced", "rewritten", "joined by another", "removed"])
def test_an_input_that_changes_during_a_check(change, session, tmp_path):
    (folder := tmp_path / "data").mkdir()
    for name in ("a", "b"):
        pq.write_table(pa.table({"x": [1]}), folder / f"{name}.parquet")

    def interfere(step):
        if step.startswith("checking"):
            targets = {"rewritten": folder / "a.parquet", "joined by another": folder / "c.parquet"}
            pq.write_table(pa.table({"x": [2]}), targets.get(change, tmp_path / "new"))
            if change == "replaced":
                os.replace(tmp_path / "new", folder / "a.parquet")
            if change == "removed":
                os.remove(folder / "a.parquet")

    runner_of(session).progress = interfere
    assert causes(session.observe_quality(folder, [col("x") > 0])) == {
        ("errored", "source.changed")
    }


def test_a_file_that_changed_between_runs_is_read_anew(session, tmp_path):
    path, statuses = tmp_path / "t.parquet", []
    for value in (1, -1):
        pq.write_table(pa.table({"x": [value]}), path)
        os.utime(path, (1_000_000, 1_000_000))
        statuses.append(session.observe_quality(path, [col("x") > 0])[0].status)
    assert statuses == ["passed", "failed"]


def test_a_session_outlives_its_engine(session):
    table = pa.table({"x": [1]})
    assert session.observe_quality(table, [col("x") > 0]).passed
    with runner_of(session).run() as run:
        ended = run.engine
        ended.has_ended = lambda: True
    assert session.observe_quality(table, [col("x") > 0]).passed
    with runner_of(session).run() as run:
        assert run.engine is not ended


def test_intervals_as_categories(session):
    frame = pd.DataFrame({"b": pd.cut([1, 5, 9], 3), "x": [1, 2, 3]})
    assert session.observe_quality(frame, [col("x") > 0, col("b").is_not_null()]).passed


@pytest.mark.parametrize("fault", [OSError, ValueError, pa.ArrowInvalid])
def test_a_stream_that_fails_midway(fault, session):
    def batches():
        yield pa.record_batch({"x": [1]})
        raise fault("the connection was lost")

    stream = pa.RecordBatchReader.from_batches(pa.schema({"x": pa.int64()}), batches())
    found = session.observe_quality(stream, [col("x") > 0])
    assert (found[0].status, gate(found).exit_code) == ("errored", 2)
    assert "the connection was lost" in found[0].diagnostics[0].message


def test_no_temporary_folder(incql_command, monkeypatch, tmp_path):
    Path("s.incql").write_text("quality { .x > 0 }")
    Path("t.csv").write_text("x\n1\n")
    assert incql_command("check", "s.incql", "t.csv", "--output", "r.json").code == 0
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    done = incql_command("check", "s.incql", "t.csv", "--output", "r.json")
    assert (done.code, "no temporary folder" in done.out + done.err) == (2, True)
    assert json.loads(Path("r.json").read_text())["gate"]["outcome"] == "errored"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_full_disk_leaves_no_earlier_report(encoding, incql_command):
    Path("s.incql").write_text("quality { .x > 0 }")
    Path("t.csv").write_text("x\n" + "1\n" * 5000, encoding)
    arguments = ["check", "s.incql", "t.csv", "--output", "r.json", "--output", "r.xml"]
    assert incql_command(*arguments).code == 0
    done = subprocess.run(
        [sys.executable, "-m", "incql", *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert ("the disk is full" if encoding == "utf-16" else "r.json") in done.stdout + done.stderr
    assert sorted(os.listdir()) == ["s.incql", "t.csv"]


def test_one_thread_cannot_take_away_the_room_that_another_needs():
    before, inside, left = sys.getrecursionlimit(), threading.Event(), threading.Event()

    def first():
        with ROOM_FOR_NESTING:
            inside.set()
            left.wait(30)

    (thread := threading.Thread(target=first)).start()
    inside.wait(30)
    with ROOM_FOR_NESTING:
        raised = sys.getrecursionlimit()
        left.set()
        thread.join()
        assert sys.getrecursionlimit() == raised > before
    assert sys.getrecursionlimit() == before
