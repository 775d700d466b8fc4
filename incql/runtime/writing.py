"""Writing relations to files and Delta tables: all of them, or none."""

from __future__ import annotations

import gzip
import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from attrs import frozen

from incql.engines.protocol import Output
from incql.frame.column import kind_of
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import ExecutionDiagnostic, Severity
from incql.ir.errors import DeclarationError, EngineError, SourceError, in_context
from incql.ir.expressions import Cast, Expr
from incql.ir.locations import Location
from incql.ir.relations import Project, Sort, nodes, numbered
from incql.ir.tables import Original
from incql.ir.types import Kind
from incql.outputs.files import refuse_irreplaceable, refuse_overlap, replacing, scratch_beside
from incql.plan.bind.bound import Bound
from incql.plan.bind.coercion import with_room
from incql.plan.bind.relations import BoundRelation
from incql.plan.output import as_deliverable, delivered
from incql.readers.stamps import Stamp, file_sources, refuse_changed
from incql.runtime.collect import whole_relation
from incql.runtime.routing import routed_nodes
from incql.runtime.run import Run

_FORMATS = {
    ".csv": "csv",
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
}
_OTHER_COMPRESSIONS = (".zst", ".bz2", ".xz", ".zip")


@frozen
class Write:
    frame: LazyFrame
    path: str
    format: str
    mode: str | None = None


def format_named_by(path: str) -> str:
    suffix = Path(path.lower().removesuffix(".gz")).suffix
    if suffix not in _FORMATS:
        raise DeclarationError(
            f"the name of {path} does not tell a format; end it with .csv, .parquet or .jsonl",
            code="output.format",
        )
    return _FORMATS[suffix]


def declared_write(frame: LazyFrame, path: object, file_format: str, mode: object = None) -> Write:
    from incql.outputs.delta import DELTA_MODES

    if not isinstance(path, str | os.PathLike):
        raise DeclarationError(f"the path to write must be text, not {kind_of(path)}")
    text = os.fspath(path)
    if not text or not Location(text).is_local or "\0" in text:
        raise DeclarationError("an output must be a local path", code="output.unwritable")
    suffix = Path(text).suffix.lower()
    if suffix in _OTHER_COMPRESSIONS or (suffix == ".gz" and file_format not in ("csv", "json")):
        raise DeclarationError(
            f"{text} cannot be compressed so; only CSV and JSON can, as .gz", code="output.format"
        )
    if mode is not None and not (isinstance(mode, str) and mode in DELTA_MODES):
        raise DeclarationError(f"mode must be one of {', '.join(DELTA_MODES)}")
    return Write(frame, text, file_format, mode)


def refuse_unwritable(writes: Sequence[Write]) -> None:
    """What can be told before any work."""
    from incql.outputs.delta import DeltaOutput

    inputs = [source.path for source in file_sources(write.frame.plan for write in writes)]
    refuse_overlap([write.path for write in writes], inputs)
    refuse_irreplaceable([write.path for write in writes if write.format != "delta"])
    for write in (write for write in writes if write.format == "delta"):
        DeltaOutput(write.path, write.mode)


def as_it_came(column: Bound) -> Expr:
    """A cell for a text file: as its source wrote it, so that `1.5` does not become `1.50`."""
    is_spelled = column.written is not None or column.type.kind in (Kind.FLOAT, Kind.DECIMAL)
    return column.text() if is_spelled else delivered(column)


def _for_a_table(column: Bound) -> Expr:
    """A cell for a table, which must take tomorrow's rows too."""
    value = delivered(column)
    is_decimal = column.type.kind is Kind.DECIMAL and value is column.value
    return Cast(value, with_room(column)) if is_decimal else value


def write_rows(
    run: Run,
    relation: BoundRelation,
    columns: Mapping[str, Expr],
    path: Path,
    file_format: str,
    verbatim: Collection[str] = (),
) -> None:
    # ORDER BY would take a true name for the engine's own column of that name, so they come last.
    query = Project(relation.in_order(), numbered(list(columns.values())))
    is_sorted = any(isinstance(node, Sort) for node in nodes(query))
    output = Output(str(path), file_format, list(columns), is_sorted, frozenset(verbatim))
    run.on_its_engine(query, lambda engine, sql: engine.write(sql, output))


def _refuse_lost_names(relation: BoundRelation, path: str) -> None:
    """Engines would change these names in silence."""
    seen: dict[str, str] = {}
    for name in relation.columns.by_name:
        if not name or seen.setdefault(name.lower(), name) != name:
            fault = f"`{seen[name.lower()]}` and `{name}` differ only in case" if name else None
            raise SourceError(
                f"{path} cannot be written: {fault or 'a column has no name'}; use rename()",
                code="output.unwritable",
            )


def _compress(plain: Path, packed: Path) -> None:
    with (
        plain.open("rb") as source,
        packed.open("wb") as file,
        gzip.GzipFile("", "wb", 6, file, mtime=0) as target,
    ):
        shutil.copyfileobj(source, target)


def _earlier_stamps(writes: Sequence[Write]) -> list[Stamp]:
    """Those of the runs that made the splits which are written."""
    return [stamp for w in writes for node in routed_nodes(w.frame.plan) for stamp in node.stamps]


def relations_to_write(run: Run, writes: Sequence[Write]) -> list[tuple[Write, BoundRelation]]:
    return [(write, whole_relation(run, write.frame, delivers_rows=True)) for write in writes]


def warnings_of(relations: Sequence[tuple[Write, BoundRelation]]) -> list[ExecutionDiagnostic]:
    """What the readers and steps of written relations warn of, which no check may have seen."""
    found = (each for _, relation in relations for each in relation.diagnostics)
    return [each for each in found if each.severity is Severity.Warning]


def _originals(relation: BoundRelation, file_format: str) -> dict[str, Original]:
    """The columns that come from a file of this format, and that no step has changed."""
    found = {name: c.origin and c.origin.original for name, c in relation.columns.by_name.items()}
    return {name: each for name, each in found.items() if each and each.format == file_format}


def _draft(run: Run, write: Write, relation: BoundRelation, draft: Path) -> None:
    """For Delta, the draft is Parquet that has yet to be committed."""
    from incql.outputs.parquet import copy_as

    originals = _originals(relation, write.format)
    relation = as_deliverable(relation, run.fetch)
    _refuse_lost_names(relation, write.path)
    cell = {"csv": as_it_came, "delta": _for_a_table}.get(write.format, delivered)
    columns = {name: cell(column) for name, column in relation.columns.by_name.items()}
    columns |= {name: each.cell for name, each in originals.items()}
    verbatim = originals.keys() if write.format == "json" else ()
    file_format = "parquet" if write.format == "delta" else write.format
    run.progress(f"writing {write.path}")
    try:
        stored_as = {name: each.stored_as() for name, each in originals.items() if each.stored_as}
        finish = partial(copy_as, arrow_types=stored_as) if stored_as else _compress
        if stored_as or write.path.lower().endswith(".gz"):
            with scratch_beside(write.path) as plain:
                write_rows(run, relation, columns, plain, file_format, verbatim)
                finish(plain, draft)
        else:
            write_rows(run, relation, columns, draft, file_format, verbatim)
    except (EngineError, SourceError) as error:
        raise in_context(error, f"{write.path} cannot be written: ") from error


def write_all(run: Run, relations: Sequence[tuple[Write, BoundRelation]]) -> None:
    """No target is touched until every draft is complete and the inputs are seen unchanged."""
    from incql.outputs.delta import DeltaOutput

    writes = [write for write, _ in relations]
    deltas = {w.path: DeltaOutput(w.path, w.mode) for w in writes if w.format == "delta"}
    committed = [path for path, delta in deltas.items() if delta.exists]
    renamed = [write.path for write in writes if write.path not in committed]
    with ExitStack() as undo:
        with replacing(renamed, folders=deltas) as paths, ExitStack() as scratch:
            drafts = dict(zip(renamed, paths, strict=True))
            staged = {path: scratch.enter_context(scratch_beside(path)) for path in deltas}
            for write, relation in relations:
                _draft(run, write, relation, staged.get(write.path) or drafts[write.path])
            refuse_changed((*run.stamps.values(), *_earlier_stamps(writes)))
            for path in deltas.keys() & drafts.keys():
                deltas[path].create(staged[path], drafts[path])
            for path in committed:
                undo.callback(deltas[path].commit(staged[path]))
        undo.pop_all()
