"""One file of all the rows that violate a run's failed checks, each with its address."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from attrs import frozen

from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.observation import report_names
from incql.ir import types
from incql.ir.diagnostics import ExecutionDiagnostic, Severity
from incql.ir.errors import DeclarationError, UnsupportedError
from incql.ir.expressions import Cast
from incql.ir.tables import Locator, Place
from incql.plan.lower.evidence import NO_POSITION
from incql.plan.output import delivered
from incql.runtime.evidence import Evidence
from incql.runtime.routing import unused_name
from incql.runtime.run import Run
from incql.runtime.tasks import Task
from incql.runtime.violating import WORDING, ViolatingRows, violating_rows
from incql.runtime.writing import write_rows
from incql.sources.outputs import replacing

_ADDRESS = {
    "check": "string",
    "relation": "string",
    "file": "string",
    "line": "int64",
    "row": "int64",
    **dict.fromkeys(WORDING, "string"),
}
_POSITION = "position"
_FIRST_CELL = 1 + len(WORDING)
_BATCH_ROWS = 65_536
# A spreadsheet runs a cell that starts so, but reads a signed number as the number.
_FORMULA = r"^(\s*[-=+@]|[\t\r])"
_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"


def refuse_violation_file(run: Run, path: str) -> None:
    if run.options.redact:
        raise DeclarationError(
            "--violations writes cells' values, so it cannot go with --redact", code="output.redact"
        )
    if "://" in path or Path(path).suffix.lower() not in (".csv", ".parquet"):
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

    def batches(self, columns: list[str] | None = None) -> Iterator[Any]:
        import pyarrow.parquet as pq

        with pq.ParquetFile(self.staged) as file:
            yield from file.iter_batches(_BATCH_ROWS, columns=columns)


def write_violations(run: Run, tasks: Sequence[Task], evidence: Evidence, path: str) -> None:
    observations = evidence.observations
    failed: list[tuple[str, Task, ViolatingRows]] = []
    for task, observation, name in zip(
        tasks, observations, report_names(observations), strict=True
    ):
        if observation.status is Status.Failed:
            try:
                failed.append((name, task, violating_rows(task, run.options.max_rows)))
            except UnsupportedError:
                message = f"{name} has no rows of its own, so {path} does not list it"
                evidence.diagnostics.append(
                    ExecutionDiagnostic(Severity.Info, "violations.no_rows", message)
                )
    is_csv = path.lower().endswith(".csv")
    # Relations may disagree on the type of a column that they share.
    as_text = is_csv or len({id(task.job) for _, task, _ in failed}) > 1
    with replacing([path]) as [draft], tempfile.TemporaryDirectory(prefix="incql-") as folder:
        parts = []
        for index, (name, task, (rows, wording)) in enumerate(failed):
            run.progress(f"listing the violations of {name}")
            cells = [
                Cast(column.text(), types.TEXT) if as_text else delivered(column)
                for column in rows.columns.by_name.values()
            ]
            columns = {_POSITION: Cast(rows.position or NO_POSITION, types.INTEGER)}
            named = {**columns, **wording, **{f"c{i}": cell for i, cell in enumerate(cells)}}
            staged = Path(folder, f"{index}.parquet")
            write_rows(run, rows, named, staged, "parquet")
            parts.append(
                _Part(name, task.job.label, list(rows.columns.by_name), staged, rows.locate)
            )
        _merge(run, parts, draft, is_csv=is_csv)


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
                arrays += columns[1:_FIRST_CELL]
                arrays += (cells.get(name, pa.nulls(size, of)) for name, of in cell_types.items())
                if is_csv:
                    arrays = [a if pa.types.is_integer(a.type) else _inert(a) for a in arrays]
                writer.write_batch(pa.record_batch(arrays, schema=schema))


def _inert(texts: Any) -> Any:
    """The texts, with an apostrophe before each that a spreadsheet would run."""
    import pyarrow.compute as pc

    runs = pc.and_not(
        pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _NUMBER)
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
