"""Real processes that save at once, or are killed while they save."""

import multiprocessing
import os
import signal
import sys

import pytest

from incql import not_null
from incql.storage import checks_history, load_checks, save_checks

WRITERS = 8
PRELOADED = ["incql.api", "incql.storage.sql_table", "psycopg", "pandas", "deltalake", "pytest"]
pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs fork and SIGKILL")


@pytest.fixture(params=["sqlite", "postgres", "delta"])
def table(request, location_in):
    return location_in(request.param)


@pytest.fixture(scope="module")
def processes():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    return context


def suite(writer, size=20):
    return [not_null(f"w{writer}_{n}") for n in range(size + writer)]


def save_together(start, table, writer, mode):
    start.wait(120)
    save_checks(suite(writer), table, mode=mode)


def exit_codes(processes, target, arguments):
    running = [processes.Process(target=target, args=each) for each in arguments]
    for process in running:
        process.start()
    for process in running:
        process.join()
    return [process.exitcode for process in running]


def race(processes, table, writers, mode):
    start = processes.Barrier(len(writers))
    arguments = [(start, table, writer, mode) for writer in writers]
    assert exit_codes(processes, save_together, arguments) == [0] * len(writers)
    return checks_history(table)


def test_eight_processes_save_at_once(processes, table):
    # The first race also creates the table. Each writer's set has a size of its own.
    history = race(processes, table, range(WRITERS), "append")
    assert sorted(version.rule_count - 20 for version in history) == list(range(WRITERS))
    for version in history:
        loaded = load_checks(table, rule_set_fingerprint=version.rule_set_fingerprint)
        assert loaded == suite(version.rule_count - 20)
    assert len(race(processes, table, [9] * WRITERS, "append")) == WRITERS + 1
    [only] = race(processes, table, range(WRITERS), "overwrite")
    assert load_checks(table) == suite(only.rule_count - 20)


def save_or_be_refused(start, path, writer):
    start.wait(120)
    try:
        save_checks(suite(writer, 200), path)
    except FileExistsError:
        sys.exit(3)


@pytest.mark.parametrize("is_empty", [False, True], ids=["missing", "empty"])
def test_of_eight_that_append_to_one_file_one_succeeds(processes, tmp_path, is_empty):
    path, start = tmp_path / "rules.json", processes.Barrier(WRITERS)
    if is_empty:
        path.touch()
    codes = exit_codes(processes, save_or_be_refused, [(start, path, n) for n in range(WRITERS)])
    assert sorted(codes) == [0] + [3] * (WRITERS - 1)
    assert load_checks(path) == suite(codes.index(0), 200)
    assert os.listdir(tmp_path) == ["rules.json"]


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def die_before_the_commit():
    """Once the old rows are deleted and the new ones inserted."""
    import sqlalchemy as sa

    @sa.event.listens_for(sa.Engine, "after_cursor_execute")
    def after(_, __, statement, *___):
        if statement.startswith("INSERT"):
            die()


def die_amid_the_rows():
    """Once deltalake has taken two thirds of the new rows."""
    import pyarrow as pa

    from incql.storage import delta

    def batches(table):
        yield from table.to_batches(500)[:2]
        die()

    def stream(rows, whole=delta.arrow_of):
        table = whole(rows)
        return pa.RecordBatchReader.from_batches(table.schema, batches(table))

    delta.arrow_of = stream


def save_until_half_done(table):
    die_before_the_commit() if "://" in table else die_amid_the_rows()
    save_checks(suite(1, 1500), table, mode="overwrite")


def test_a_killed_save_leaves_the_set_before(processes, table):
    first = save_checks(suite(0), table)
    process = processes.Process(target=save_until_half_done, args=(table,))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert load_checks(table) == suite(0)
    second = save_checks(suite(2), table)
    assert [version.rule_set_fingerprint for version in checks_history(table)] == [second, first]
