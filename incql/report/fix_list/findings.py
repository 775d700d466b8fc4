"""The failing rows of one relation, each once and in file order, with all that is wrong in it."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import cache
from itertools import groupby
from operator import itemgetter

from attrs import define, frozen

from incql.ir.tables import Place
from incql.plan.lower.wording import Blame
from incql.report.failing_rows import blamed_columns
from incql.report.fix_list.plain_words import cell_sentence
from incql.report.outline import Entry
from incql.runtime.tasks import Task
from incql.runtime.violation_file import StagedRows


@define(eq=False)
class Problem:
    """A check that did not pass, and what became of its rows."""

    entry: Entry
    task: Task
    title: str
    rows: int = 0
    # The rows that are right themselves, in a group that has wrong ones.
    bystanders: int = 0
    listed: int = 0
    # What is wrong in its first row.
    example: str = ""


@frozen
class Fault:
    problem: Problem
    columns: list[str]
    sentence: str


@frozen
class RowToFix:
    place: Place
    faults: list[Fault]
    cells: list[str | None]


def _records(
    number: int, problem: Problem, part: StagedRows, most: int, on_batch: Callable[[], None]
) -> Iterator[tuple[object, ...]]:
    """No row past the first `most` of a check can be among the first `most` of the relation."""
    cases = enumerate(part.wording.cases)
    bystanding = {index for index, case in cases if case.blame is Blame.NONE}
    for batch in part.addressed():
        on_batch()
        indexes = batch.cases.to_pylist()
        kept = [row for row, index in enumerate(indexes) if index not in bystanding]
        wanted = kept[: max(most - problem.rows, 0)]
        problem.rows += len(kept)
        problem.bystanders += len(indexes) - len(kept)
        if wanted:
            address, cells = (
                zip(*(array.take(wanted).to_pylist() for array in arrays), strict=True)
                for arrays in ([batch.positions, *batch.address], batch.cells)
            )
            for (position, *parts), row in zip(address, cells, strict=True):
                yield position, number, json.dumps([parts, row])


def rows_to_fix(
    parts: Mapping[Problem, StagedRows], most: int, on_batch: Callable[[], None]
) -> Iterator[RowToFix]:
    """It counts each problem's rows, and gives at least the first `most` rows of them all."""
    problems, names = list(parts), next(iter(parts.values())).names

    @cache
    def blamed(problem: Problem, label: str | None) -> list[str]:
        return blamed_columns(label, problem.task.fields, names)

    # A database with no name lives in a temporary file, and sorts in bounded memory.
    with closing(sqlite3.connect("")) as store:
        store.execute("CREATE TABLE found (position, problem, record)")
        for number, (problem, part) in enumerate(parts.items()):
            records = _records(number, problem, part, most, on_batch)
            store.executemany("INSERT INTO found VALUES (?, ?, ?)", records)
        # Rows with no position cannot be told to be the same row, so each stays apart.
        ordered = store.execute(
            "SELECT coalesce(position, -rowid), problem, record FROM found ORDER BY position, rowid"
        )
        for _, findings in groupby(ordered, itemgetter(0)):
            faults = []
            for _, number, record in findings:
                (file, line, row, label, expected, observed), cells = json.loads(record)
                problem = problems[number]
                sentence = cell_sentence(problem.task.assertion.kind, label, expected, observed)
                faults.append(Fault(problem, blamed(problem, label), sentence))
            yield RowToFix(Place(row, file, line), faults, cells)
