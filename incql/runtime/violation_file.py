"""One file of all the rows that violate a run's failed checks, each with its address."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.observation import report_names
from incql.checks.observations import Observations
from incql.ir import types
from incql.ir.build import NO_POSITION, is_true
from incql.ir.diagnostics import note
from incql.ir.errors import DeclarationError, UnsupportedError
from incql.ir.expressions import Cast
from incql.ir.locations import Location
from incql.ir.relations import Filter
from incql.ir.tables import Locator, Place
from incql.outputs.files import replacing
from incql.outputs.formulas import FORMULA, NUMBER
from incql.plan.bind.relations import BoundRelation
from incql.plan.lower.wording import Wording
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


def refuse_violation_file(run: Run, path: str) -> None:
    if run.options.redact:
        raise DeclarationError(
            "--violations writes cells' values, so it cannot go with --redact", code="output.redact"
        )
    if Location(path).is_url or Path(path).suffix.lower() not in (".csv", ".parquet"):
        raise DeclarationError(
            "--violations takes a local file whose name ends with .csv or .parquet",
            code="output.format",
        )


@frozen(eq=False)
class _Part:
    """One check's rows, staged as Parquet: their position and wording, then `names`."""

    check: str
    relation: str
    names: list[str]
    staged: Path
    locate: Locator
    wording: Wording

    def batches(self, columns: list[str] | None = None) -> Iterator[Any]:
        import pyarrow.parquet as pq

        with pq.ParquetFile(self.staged) as file:
            yield from file.iter_batches(_BATCH_ROWS, columns=columns)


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


def write_violations(
    run: Run, tasks: Sequence[Task], observations: Observations, path: str
) -> None:
    failed: list[tuple[str, Task, BoundRelation, Wording]] = []
    for task, observation, name in zip(
        tasks, observations, report_names(observations), strict=True
    ):
        if observation.status is not Status.Failed:
            continue
        if (found := _violating_rows(task)) is not None:
            failed.append((name, task, *found))
        else:
            message = f"{name} has no rows of its own, so {path} does not list it"
            observations.diagnostics.append(note("violations.no_rows", message))
    is_csv = path.lower().endswith(".csv")
    # Relations may disagree on the type of a column that they share.
    as_text = is_csv or len({id(each[1].job) for each in failed}) > 1
    with replacing([path]) as [draft], ExitStack() as scratch:
        with temporary_space():
            folder = scratch.enter_context(tempfile.TemporaryDirectory(prefix="incql-"))
        parts = []
        for index, (name, task, rows, wording) in enumerate(failed):
            run.progress(f"listing the violations of {name}")
            cells = [
                Cast(column.text(), types.TEXT) if as_text else delivered(column)
                for column in rows.columns.by_name.values()
            ]
            case, observed, bound = wording.columns()[:3]
            texts = (Cast(each, types.TEXT) for each in (observed, bound))
            named = {f"c{i}": each for i, each in enumerate((case, *texts, *cells))}
            position = Cast(rows.position or NO_POSITION, types.INTEGER)
            staged = Path(folder, f"{index}.parquet")
            write_rows(run, rows, {_POSITION: position, **named}, staged, "parquet")
            parts.append(
                _Part(
                    name, task.job.label, list(rows.columns.by_name), staged, rows.locate, wording
                )
            )
        _merge(run, parts, draft, is_csv=is_csv)
        if failed:
            refuse_changed(run.stamps.values())


def _merge(run: Run, parts: Sequence[_Part], draft: Path, *, is_csv: bool) -> None:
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
        for part in parts:
            for batch, places in zip(part.batches(), _places(part), strict=True):
                run.deadline.refuse_if_passed()
                size, columns = batch.num_rows, batch.columns
                cells = dict(zip(part.names, columns[_FIRST_CELL:], strict=True))
                arrays = [pa.repeat(part.check, size), pa.repeat(part.relation, size), *places]
                arrays += _worded(part.wording, *columns[1:_FIRST_CELL])
                arrays += (cells.get(name, pa.nulls(size, of)) for name, of in cell_types.items())
                if is_csv:
                    arrays = [a if pa.types.is_integer(a.type) else _inert(a) for a in arrays]
                writer.write_batch(pa.record_batch(arrays, schema=schema))


def _worded(wording: Wording, index: Any, observed: Any, bound: Any) -> list[Any]:
    """The column, expected and observed of each row, in the words of its address."""
    import pyarrow as pa

    def by_case(texts: Iterable[str | None]) -> Any:
        return pa.array(texts, pa.string()).take(index)

    def by_row(word: Callable[[int, Any], str | None], values: Any) -> Any:
        pairs = zip(index.to_pylist(), values.to_pylist(), strict=True)
        return pa.array((None if at is None else word(at, v) for at, v in pairs), pa.string())

    cases = wording.cases
    has_bounds, has_quotients = (
        any(c.bound for c in cases),
        any(c.observed.is_quotient for c in cases),
    )
    return [
        by_case(each.column for each in cases),
        by_row(wording.expected, bound) if has_bounds else by_case(c.expected for c in cases),
        by_row(lambda at, text: cases[at].observed.read(text), observed)
        if has_quotients
        else observed,
    ]


def _inert(texts: Any) -> Any:
    """The texts, with an apostrophe before each that a spreadsheet would run."""
    import pyarrow.compute as pc

    runs = pc.and_not(
        pc.match_substring_regex(texts, FORMULA), pc.match_substring_regex(texts, NUMBER)
    )
    return pc.if_else(runs, pc.replace_substring_regex(texts, "^", "'", max_replacements=1), texts)


def _places(part: _Part) -> Iterator[list[Any]]:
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


def _located(part: _Part, positions: Sequence[int | None]) -> dict[int | None, Place]:
    wanted = sorted({position for position in positions if position is not None})
    places: dict[int | None, Place] = {None: Place()}
    places.update(zip(wanted, part.locate(wanted) if wanted else (), strict=True))
    return places


def _moved(place: Place, rows: int) -> Place:
    row, line = (None if at is None else at + rows for at in (place.row, place.line))
    return Place(row, place.file, line)
