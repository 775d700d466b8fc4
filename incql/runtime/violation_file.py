"""One file of all the rows that violate a run's failed checks, each with its address."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.observation import report_names
from incql.checks.observations import Observations
from incql.ir import types
from incql.ir.build import NO_POSITION, is_true
from incql.ir.diagnostics import failure, note
from incql.ir.errors import DeclarationError, IncqlError, UnsupportedError
from incql.ir.expressions import Cast, SortKey
from incql.ir.extras import import_extra
from incql.ir.locations import Location
from incql.ir.relations import Filter
from incql.ir.tables import Locator, Place
from incql.outputs.files import replacing
from incql.outputs.formulas import FORMULA, NUMBER
from incql.plan.bind.relations import BoundRelation
from incql.plan.lower.wording import Wording, with_place
from incql.plan.output import delivered
from incql.readers.scratch import temporary_space
from incql.readers.stamps import refuse_changed
from incql.runtime.routing import unused_name
from incql.runtime.run import Run
from incql.runtime.tasks import Task
from incql.runtime.writing import write_rows

_ADDRESS = {
    "check": "string",
    "relation": "string",
    "file": "string",
    "line": "int64",
    "row": "int64",
    **dict.fromkeys(("column", "expected", "observed"), "string"),
}
_POSITION = "position"
# Before a row's cells: its position, and the index, observed value and bound of its case.
_FIRST_CELL = 4
_BATCH_ROWS = 65_536


def is_workbook(path: str) -> bool:
    return path.lower().endswith(".xlsx")


def refuse_redacted_violations(run: Run) -> None:
    if run.options.redact:
        raise DeclarationError(
            "--violations writes cells' values, so it cannot go with --redact", code="output.redact"
        )


@contextmanager
def keeping_verdicts(run: Run, observations: Observations, of: type[IncqlError]) -> Iterator[None]:
    """Such an error in listing the rows errors the gate, and the report still has the checks."""
    try:
        yield
    except of as error:
        said = f"--violations failed: {run.scrubbed(error)}"
        observations.diagnostics.append(failure("violations.unwritten", said))


def refuse_violation_file(path: str) -> None:
    if Location(path).is_url or Path(path).suffix.lower() not in (".csv", ".parquet", ".xlsx"):
        raise DeclarationError(
            "--violations takes a local file whose name ends with .csv, .parquet or .xlsx, "
            "or CONNECTION:TABLE for a connection that has been named",
            code="output.format",
        )
    if is_workbook(path):
        import_extra("xlsxwriter", "excel", "writing a workbook")


@frozen(eq=False)
class AddressedRows:
    """Arrow arrays. `address` has the file, line, row, column, expected and observed."""

    positions: Any
    # Each row's index in the cases of its wording.
    cases: Any
    address: list[Any]
    cells: list[Any]


@frozen(eq=False)
class StagedRows:
    """One check's rows, staged as Parquet: their position and wording, then `names`."""

    names: list[str]
    staged: Path
    locate: Locator
    wording: Wording

    def batches(self, columns: list[str] | None = None) -> Iterator[Any]:
        import pyarrow.parquet as pq

        with pq.ParquetFile(self.staged) as file:
            yield from file.iter_batches(_BATCH_ROWS, columns=columns)

    def addressed(self) -> Iterator[AddressedRows]:
        for batch, places in zip(self.batches(), _places(self), strict=True):
            columns = batch.columns
            address = [*places, *_worded(self, *columns[1:_FIRST_CELL])]
            yield AddressedRows(columns[0], columns[1], address, columns[_FIRST_CELL:])


def _violating_rows(task: Task) -> tuple[BoundRelation, Wording] | None:
    """None for a check that has no rows to point to."""
    if task.planned is None:
        return None
    check = task.planned.lowered
    try:
        marked = check.violating_rows(task.values)
    except UnsupportedError:
        return None
    rows = check.planning.relation.with_columns_of(marked.node)
    violating = evolve(rows, node=Filter(rows.node, is_true(marked.violation)))
    return violating, Wording(marked.cases, {}, redact=False)


@contextmanager
def staged_violations(
    run: Run, tasks: Sequence[Task], *, as_text: bool, in_file_order: bool = False
) -> Iterator[dict[Task, StagedRows]]:
    """The violating rows of each failed task that has rows to point to, in temporary files."""
    with ExitStack() as scratch:
        with temporary_space():
            folder = scratch.enter_context(tempfile.TemporaryDirectory(prefix="incql-"))
        parts = {}
        for index, task in enumerate(tasks):
            if (found := _violating_rows(task)) is None:
                continue
            run.progress(f"listing the violations of {task.assertion.name}")
            rows, wording = found
            if in_file_order and rows.position and rows.order != (SortKey(rows.position),):
                rows = evolve(rows, order=(SortKey(rows.position),), presorted=False)
            readable = {n: each for n, each in rows.columns.by_name.items() if not each.is_denied}
            cells = [
                Cast(column.text(), types.TEXT) if as_text else delivered(column)
                for column in readable.values()
            ]
            case, observed, bound = wording.columns()[:3]
            texts = (Cast(each, types.TEXT) for each in (observed, bound))
            named = {f"c{i}": each for i, each in enumerate((case, *texts, *cells))}
            position = Cast(rows.position or NO_POSITION, types.INTEGER)
            staged = Path(folder, f"{index}.parquet")
            write_rows(run, rows, {_POSITION: position, **named}, staged, "parquet")
            parts[task] = StagedRows(list(readable), staged, rows.locate, wording)
        yield parts
        if parts:
            refuse_changed(run.stamps.values())


def failed_tasks(tasks: Sequence[Task], observations: Observations) -> dict[Task, str]:
    """Each with the name that reports give it."""
    named = zip(tasks, observations, report_names(observations), strict=True)
    return {task: name for task, each, name in named if each.status is Status.Failed}


def note_unlisted(
    observations: Observations, failed: Mapping[Task, str], staged: Container[Task], output: str
) -> None:
    for name in (name for task, name in failed.items() if task not in staged):
        message = f"{name} has no rows of its own, so {output} does not list it"
        observations.diagnostics.append(note("violations.no_rows", message))


def write_violations(
    run: Run, tasks: Sequence[Task], observations: Observations, path: str
) -> None:
    failed = failed_tasks(tasks, observations)
    is_csv = path.lower().endswith(".csv")
    # Relations may disagree on the type of a column that they share.
    as_text = is_csv or len({id(task.job) for task in failed if _violating_rows(task)}) > 1
    with replacing([path]) as [draft], staged_violations(run, [*failed], as_text=as_text) as staged:
        note_unlisted(observations, failed, staged, path)
        parts = {part: (failed[task], task.job.label) for task, part in staged.items()}
        _merge(run, parts, draft, is_csv=is_csv)


def _merge(
    run: Run, parts: Mapping[StagedRows, tuple[str, str]], draft: Path, *, is_csv: bool
) -> None:
    """Each part comes with the names of its check and its relation."""
    import pyarrow as pa
    import pyarrow.csv as csv
    import pyarrow.parquet as pq

    cell_types: dict[str, Any] = {}
    for part in parts:
        staged = pq.read_schema(part.staged)
        cell_types |= zip(part.names, staged.types[_FIRST_CELL:], strict=True)
    fields = {unused_name(name, cell_types): kind for name, kind in _ADDRESS.items()} | cell_types
    names = _inert(pa.array(fields, pa.string())).to_pylist() if is_csv else fields
    schema = pa.schema(zip(names, fields.values(), strict=True))
    with (csv.CSVWriter if is_csv else pq.ParquetWriter)(str(draft), schema) as writer:
        for part, labels in parts.items():
            for batch in part.addressed():
                run.deadline.refuse_if_passed()
                size, cells = len(batch.positions), dict(zip(part.names, batch.cells, strict=True))
                arrays = [*(pa.repeat(label, size) for label in labels), *batch.address]
                arrays += (cells.get(name, pa.nulls(size, of)) for name, of in cell_types.items())
                if is_csv:
                    arrays = [a if pa.types.is_integer(a.type) else _inert(a) for a in arrays]
                writer.write_batch(pa.record_batch(arrays, schema=schema))


def _worded(part: StagedRows, index: Any, observed: Any, bound: Any) -> list[Any]:
    """The column, expected and observed of each row, in the words of its address."""
    import pyarrow as pa

    def by_case(texts: Iterable[str | None]) -> Any:
        return pa.array(texts, pa.string()).take(index)

    def by_row(word: Callable[..., str | None], *arrays: Any) -> Any:
        once, rows = cache(word), zip(*(a.to_pylist() for a in (index, *arrays)), strict=True)
        return pa.array((None if row[0] is None else once(*row) for row in rows), pa.string())

    wording, cases = part.wording, part.wording.cases
    if any(c.observed.is_quotient for c in cases):
        observed = by_row(lambda at, text: cases[at].observed.read(text), observed)
    varies = any(c.bound or c.wanted for c in cases)
    expected = (
        by_row(wording.expected, observed, bound) if varies else by_case(c.expected for c in cases)
    )
    if any(c.other_row for c in cases):
        pairs = zip(index.to_pylist(), bound.to_pylist(), strict=True)
        others = [wording.other_row((at, None, text)) for at, text in pairs]
        places, texts = _located(part, others), zip(expected.to_pylist(), others, strict=True)
        named = (text if at is None else with_place(text, places[at]) for text, at in texts)
        expected = pa.array(named, pa.string())
    has_indexes = any(c.indexes for c in cases)
    column = by_row(wording.column, bound) if has_indexes else by_case(c.column for c in cases)
    return [column, expected, observed]


def _inert(texts: Any) -> Any:
    """The texts, with an apostrophe before each that a spreadsheet would run."""
    import pyarrow.compute as pc

    runs = pc.and_not(
        pc.match_substring_regex(texts, FORMULA), pc.match_substring_regex(texts, NUMBER)
    )
    return pc.if_else(runs, pc.replace_substring_regex(texts, "^", "'", max_replacements=1), texts)


def _places(part: StagedRows) -> Iterator[list[Any]]:
    """For each batch its files, lines and rows.

    A search for lines reads the source, so one search serves the ends of all batches. Where
    the ends of a batch are as many lines apart as rows, so is every row between them.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    ends = [pc.min_max(batch[0]).as_py() for batch in part.batches([_POSITION])]
    known = _located(part, [end for pair in ends for end in pair.values()])
    kinds = (pa.string(), pa.int64(), pa.int64())
    for batch, pair in zip(part.batches([_POSITION]), ends, strict=True):
        positions, first, last = batch[0], known[pair["min"]], known[pair["max"]]
        if not positions.null_count and last == _moved(first, pair["max"] - pair["min"]):
            steps = pc.subtract(positions, pair["min"])
            starts = (pa.scalar(start, pa.int64()) for start in (first.line, first.row))
            file = pa.repeat(pa.scalar(first.file, pa.string()), len(positions))
            yield [file, *(pc.add(steps, start) for start in starts)]
        else:
            listed = positions.to_pylist()
            found = _located(part, listed)
            columns = zip(
                *((p.file, p.line, p.row) for p in map(found.__getitem__, listed)), strict=True
            )
            yield [pa.array(column, kind) for column, kind in zip(columns, kinds, strict=True)]


def _located(part: StagedRows, positions: Sequence[int | None]) -> dict[int | None, Place]:
    wanted = sorted({position for position in positions if position is not None})
    places: dict[int | None, Place] = {None: Place()}
    places.update(zip(wanted, part.locate(wanted) if wanted else (), strict=True))
    return places


def _moved(place: Place, rows: int) -> Place:
    row, line = (None if at is None else at + rows for at in (place.row, place.line))
    return Place(row, place.file, line)
