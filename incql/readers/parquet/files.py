"""Reading Parquet with Arrow, where an engine's own reader would misread or overlook something."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from attrs import evolve

from incql.ir.diagnostics import ExecutionDiagnostic, SemanticTarget, warning
from incql.ir.errors import SourceError
from incql.ir.types import MAX_PRECISION, DataType, Kind
from incql.readers.arrow.pandas_index import PandasIndex, ordered_categories, pandas_index
from incql.readers.arrow.types import declared, is_ordered, is_wide_decimal, narrowed
from incql.readers.formats import LocalFile, reading
from incql.readers.schemas import with_both_orders


@contextmanager
def _opened(file: LocalFile, **options: Any) -> Iterator[Any]:
    try:
        # In nanoseconds, the year 9999 of an old writer would overflow.
        with (
            reading(file.label),
            pq.ParquetFile(file.path, coerce_int96_timestamp_unit="us", **options) as opened,
        ):
            yield opened
    except pa.ArrowException as error:
        raise SourceError(f"{file.label} cannot be read as Parquet", detail=str(error)) from error


def _hides_wide_decimal(of: Any) -> bool:
    inner = (of.field(index).type for index in range(of.num_fields))
    return any(is_wide_decimal(each) or _hides_wide_decimal(each) for each in inner)


def faithful_copy(
    file: LocalFile, folder: Path, wanted: Container[str], too_wide: set[str]
) -> LocalFile:
    """The same rows with no statistics, and with decimals in types that an engine has.

    It adds to `too_wide` the columns that no such type holds, which the copy has as text.
    """
    # Folders such as `year=2026` may be columns.
    copy = folder.joinpath(
        *(part for part in PurePath(file.path).parts[:-1] if "=" in part), "copy"
    )
    with _opened(file) as opened:
        fields = []
        for field in opened.schema_arrow:
            of = field.type
            if field.name in wanted and _hides_wide_decimal(of):
                raise SourceError(
                    f"`{field.name}` of {file.label} has nested decimals of more than "
                    f"{MAX_PRECISION} digits, which is the limit",
                    code="number.too_many_digits",
                )
            if is_wide_decimal(of):
                of = narrowed((each[0] for each in opened.iter_batches(columns=[field.name])), of)
                too_wide.update([field.name] if of == pa.string() else [])
            fields.append(field.with_type(of))
        copy.parent.mkdir(parents=True)
        with pq.ParquetWriter(copy, schema := pa.schema(fields), write_statistics=False) as writer:
            for batch in opened.iter_batches():
                writer.write_batch(batch.cast(schema))
    return LocalFile(file.label, str(copy))


def _first_levels(file: LocalFile, name: str, of: DataType) -> list[Any] | None:
    """A chunk whose dictionaries have all the levels in their order, if the file keeps those."""
    with _opened(file, read_dictionary=[name] if of.kind is Kind.TEXT else None) as opened:
        if not opened.metadata.num_rows:
            return []
        group = opened.metadata.row_group(0)
        columns = map(group.column, range(group.num_columns))
        own = (c for c in columns if f"{c.path_in_schema}.".startswith(f"{name}."))
        if not all(c.has_dictionary_page for c in own if c.physical_type == "BYTE_ARRAY"):
            return None
        return [next(opened.iter_batches(1, columns=[name]))[0]]


def declared_types(
    files: Sequence[LocalFile], columns: Mapping[str, DataType]
) -> tuple[dict[str, DataType], list[ExecutionDiagnostic]]:
    """These columns' types with the zones and orders that the files state, and any warnings."""
    found, said = dict(columns), {}
    for file in files if columns else ():
        with _opened(file) as opened:
            schema = opened.schema_arrow
        ordered = ordered_categories((schema.metadata or {}).get(b"pandas"))
        for field in (field for field in schema if field.name in columns):
            name, of, arrow = field.name, columns[field.name], field.type
            if name in ordered and of.is_number:
                said[name] = _numbers_as_categories(name)
            elif name in ordered and of.kind is Kind.TEXT:
                arrow = pa.dictionary(pa.int32(), pa.string(), ordered=True)
            if not of.is_number and arrow.num_fields == len(of.fields):
                chunks = _first_levels(file, name, of) if is_ordered(arrow) else ()
                found[name] = with_both_orders(found[name], declared(of, arrow, chunks))
    return found, list(said.values())


def _numbers_as_categories(name: str) -> ExecutionDiagnostic:
    said = warning(
        "column.lost_order",
        f"`{name}` is an ordered category, whose order Parquet does not keep for numbers, "
        "so they compare as numbers",
    )
    return evolve(said, target=SemanticTarget(fields=(name,)))


def _has_durations(of: Any) -> bool:
    inner = (of.field(index).type for index in range(of.num_fields))
    return bool(pa.types.is_duration(of)) or any(map(_has_durations, inner))


def duration_types(files: Sequence[LocalFile]) -> dict[str, set[Any]]:
    """The types of the columns that hold durations, by their names in lower case."""
    found: dict[str, set[Any]] = {}
    for file in files:
        with _opened(file) as opened:
            for field in opened.schema_arrow:
                found.setdefault(field.name.lower(), set()).add(field.type)
    return {name: of - {pa.null()} for name, of in found.items() if any(map(_has_durations, of))}


def one_type(name: str, found: set[Any]) -> Any:
    if len(found) > 1:
        raise SourceError(
            f"the files keep `{name}` in different units of time; write them apart",
            code="source.mixed_types",
        )
    return next(iter(found))


def names_and_index(file: LocalFile) -> tuple[list[str], PandasIndex]:
    with _opened(file) as opened:
        schema, rows = opened.schema_arrow, opened.metadata.num_rows
    return list(schema.names), pandas_index((schema.metadata or {}).get(b"pandas"), rows)
