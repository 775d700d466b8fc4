"""Saving how a table's values are spread, so that later runs can compare without the table."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path

from incql.checks import arguments
from incql.checks.drift import BASELINE_COLUMN, BASELINE_ROWS
from incql.explore.measuring import argument, bind_fields
from incql.frame.lazy import LazyFrame
from incql.ir import types
from incql.ir.build import call
from incql.ir.errors import DeclarationError
from incql.ir.expressions import Cast, Literal
from incql.ir.relations import Aggregate
from incql.ir.types import Kind
from incql.outputs.files import refuse_overlap, replacing
from incql.plan.bind.bound import Bound
from incql.plan.bind.relations import BoundRelation, NewColumns
from incql.plan.drift.samples import is_baseline
from incql.plan.finite import text_if_doubted
from incql.readers.scratch import temporary_space
from incql.readers.stamps import file_sources, refuse_changed
from incql.runtime.run import Run
from incql.runtime.stages import relation_of
from incql.runtime.writing import write_rows


def _write_counts(run: Run, relation: BoundRelation, name: str, column: Bound, path: Path) -> None:
    keys, outputs = NewColumns(run.binder), NewColumns(run.binder)
    value = keys.add(text_if_doubted(column).comparable())
    rows = Cast(outputs.add(call("count")), types.INTEGER)
    counted = BoundRelation(
        Aggregate(relation.node, keys.outputs, outputs.outputs), relation.columns
    )
    columns = {BASELINE_COLUMN: Literal(name), BASELINE_ROWS: rows, "value": value}
    write_rows(run, counted, columns, path, "parquet")


def save_baseline(
    run: Run, frame: LazyFrame, path: str | os.PathLike[str], columns: object
) -> None:
    """One Parquet file, with a row for each distinct value of each column."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    if run.options.redact:
        raise DeclarationError(
            "a baseline holds cells' values, so it cannot go with redact", code="output.redact"
        )
    if Path(path).suffix.lower() != ".parquet":
        raise DeclarationError("a baseline's name must end with .parquet", code="output.format")
    refuse_overlap([path], [source.path for source in file_sources([frame.plan])])
    fields = None if columns is None else argument("columns", arguments.key_fields, columns)
    relation = relation_of(run, frame, fields)
    if is_baseline(relation):
        raise DeclarationError(f"{frame.label} is a baseline already", code="drift.baseline")
    chosen = relation.columns.by_name if fields is None else bind_fields(run, relation, fields)
    kept = {n: c for n, c in chosen.items() if c.type.kind not in (Kind.STRUCT, Kind.OTHER)}
    if not kept:
        raise DeclarationError("no column holds plain values, which are all that a baseline keeps")
    with temporary_space():
        folder = run.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="incql-"))
    parts = {name: Path(folder, f"{index}.parquet") for index, name in enumerate(kept)}
    for name, part in parts.items():
        run.progress(f"counting the values of {name}")
        _write_counts(run, relation, name, kept[name], part)
    refuse_changed(run.stamps.values())
    own = {BASELINE_COLUMN: pa.string(), BASELINE_ROWS: pa.int64()}
    values = {
        name: pa.null() if kept[name].type.kind is Kind.NULL else pq.read_schema(part).types[-1]
        for name, part in parts.items()
    }
    schema = pa.schema((own | values).items())
    with replacing([path]) as [draft], pq.ParquetWriter(draft, schema) as writer:
        for name, part in parts.items():
            with pq.ParquetFile(part) as file:
                for batch in file.iter_batches():
                    cells = [
                        batch[-1] if other == name and of != pa.null() else pa.nulls(len(batch), of)
                        for other, of in values.items()
                    ]
                    writer.write_batch(pa.record_batch([*batch.columns[:2], *cells], schema=schema))
