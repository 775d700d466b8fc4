"""Real processes that save at once, or are killed while they save."""

import multiprocessing
import os
import signal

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


def race(processes, table, writers, mode):
    start = processes.Barrier(len(writers))
    running = [
        processes.Process(target=save_together, args=(start, table, writer, mode))
        for writer in writers
    ]
    for process in running:
        process.start()
    for process in running:
        process.join()
    assert [process.exitcode for process in running] == [0] * len(writers)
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
