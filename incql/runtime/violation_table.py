"""Appending the rows that violate a run's failed checks to a table of a connection."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from incql.checks.observations import Observations
from incql.ir.catalog import CatalogTable
from incql.ir.errors import DeclarationError, IncqlError
from incql.readers.scratch import temporary_space
from incql.runtime.run import Run
from incql.runtime.tasks import Task
from incql.runtime.violation_file import (
    AddressedRows,
    failed_tasks,
    keeping_verdicts,
    note_unlisted,
    staged_violations,
)

# The columns of the file, but for the names that SQL reserves, and with a row's cells as JSON.
_SCHEMA = pa.schema(
    {
        "run_id": pa.string(),
        "run_started": pa.timestamp("us"),
        "check_name": pa.string(),
        "relation": pa.string(),
        "file": pa.string(),
        "line": pa.int64(),
        "row_index": pa.int64(),
        **dict.fromkeys(("column_name", "expected", "observed", "cells"), pa.string()),
    }
)


def refuse_violation_table(run: Run, table: CatalogTable) -> None:
    choice = run.sites.choice(run.sites.named(table.connection))
    if choice.append is None:
        raise DeclarationError(
            f"--violations cannot append to a table of {choice.title}", code="output.format"
        )


def _batch(constants: Sequence[object], rows: AddressedRows, names: Sequence[str]) -> Any:
    size = len(rows.positions)
    records = pa.RecordBatch.from_arrays(rows.cells, names).to_pylist()
    cells = pa.array((json.dumps(each, ensure_ascii=False) for each in records), pa.string())
    # PostgreSQL's text cannot hold a NUL. The cells keep it, escaped.
    address = (
        each if pa.types.is_integer(each.type) else pc.replace_substring(each, "\0", "\ufffd")
        for each in rows.address
    )
    return pa.record_batch([*(pa.repeat(c, size) for c in constants), *address, cells], _SCHEMA)


def append_violations(
    run: Run, tasks: Sequence[Task], observations: Observations, table: CatalogTable
) -> None:
    """The rows wait in a file until the run ends, since its own reading may lock the database."""
    failed, record = failed_tasks(tasks, observations), run.record
    append = run.sites.choice(run.sites.named(table.connection)).append
    assert append is not None
    with temporary_space(), staged_violations(run, [*failed], as_text=True) as staged:
        waiting = run.lasting.enter_context(tempfile.TemporaryFile(prefix="incql-"))  # noqa: SIM115
        note_unlisted(observations, failed, staged, table.label)
        with pa.ipc.new_stream(waiting, _SCHEMA) as writer:
            for task, part in staged.items():
                started = record.started.replace(tzinfo=None)
                for rows in part.addressed():
                    run.deadline.refuse_if_passed()
                    constants = (record.id, started, failed[task], task.job.label)
                    writer.write_batch(_batch(constants, rows, part.names))
        waiting.seek(0)

    @keeping_verdicts(run, observations, IncqlError)
    def append_all() -> None:
        append(table.parts, pa.ipc.open_stream(waiting))

    run.afterwards.append(append_all)
