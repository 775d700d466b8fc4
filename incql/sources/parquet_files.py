"""Reading Parquet with Arrow, where an engine's own reader would misread or overlook something."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from incql.ir.errors import SourceError
from incql.ir.types import MAX_PRECISION, DataType, Kind, ordered_as
from incql.sources.arrow_types import declared, is_ordered, is_wide_decimal, levels_of, narrowed
from incql.sources.formats import LocalFile, reading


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


def _stated_types(
    file: LocalFile, columns: Mapping[str, DataType]
) -> Iterator[tuple[str, DataType]]:
    texts = [name for name, of in columns.items() if of.kind is Kind.TEXT]
    with _opened(file) as opened:
        schema = opened.schema_arrow
    noted = (schema.pandas_metadata or {}).get("columns", ())
    ordered = {c.get("field_name") for c in noted if (c.get("metadata") or {}).get("ordered")}
    for field in (field for field in schema if field.name in columns):
        name, of = field.name, columns[field.name]
        if name in texts and (name in ordered or is_ordered(field.type)):
            with _opened(file, read_dictionary=[name]) as opened:
                # Each row group's dictionary has all the levels, in their order.
                first = next(opened.iter_batches(1, columns=[name]), None)
            if first is not None:
                yield name, ordered_as(of, levels_of(pa.chunked_array([first[0]])))
        else:
            yield name, declared(of, field.type)


def declared_types(
    files: Sequence[LocalFile], columns: Mapping[str, DataType]
) -> dict[str, DataType]:
    """These columns' types with the zones and orders that the files state."""
    found: dict[str, DataType] = {}
    for file in files if columns else ():
        for name, of in _stated_types(file, columns):
            earlier = found.setdefault(name, of)
            shorter, longer = sorted((earlier, of), key=lambda each: len(each.levels))
            if [each for each in longer.levels if each in shorter.levels] != list(shorter.levels):
                raise SourceError(
                    f"{file.label} orders the categories of `{name}` unlike the files before it",
                    code="source.mixed_types",
                    hint="check them apart",
                )
            found[name] = longer if longer.levels else earlier
    return found
