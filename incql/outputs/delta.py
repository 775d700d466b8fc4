"""Making staged Parquet a version of a Delta table."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from incql.ir.errors import SourceError
from incql.ir.extras import import_extra
from incql.readers.files import is_delta_table

DELTA_MODES = ("error", "append", "overwrite")


class DeltaOutput:
    def __init__(self, path: str, mode: str | None) -> None:
        self._deltalake = import_extra("deltalake", "delta", "write_delta")
        self._path = path
        self._mode = mode
        self.exists = is_delta_table(path)
        if self.exists and mode not in ("append", "overwrite"):
            raise SourceError(
                f'the Delta table {path} exists; give mode="append" or mode="overwrite"',
                code="output.exists",
            )
        is_empty_folder = os.path.isdir(path) and not os.listdir(path)
        if not self.exists and os.path.exists(path) and not is_empty_folder:
            raise SourceError(f"{path} exists, and is no Delta table", code="output.exists")

    def create(self, staged: Path, folder: Path) -> None:
        self._write(folder, staged)

    def commit(self, staged: Path) -> Callable[[], None]:
        """Add a version to the table that exists, and give the way to take it back."""
        schema_mode = "overwrite" if self._mode == "overwrite" else None
        version = self._write(Path(self._path), staged, mode=self._mode, schema_mode=schema_mode)

        def take_back() -> None:
            table = self._deltalake.DeltaTable(os.path.abspath(self._path))
            # Restoring over another writer's later version would lose its rows.
            if version is not None and table.version() == version + 1:
                table.restore(version)

        return take_back

    def _write(self, folder: Path, staged: Path, **options: Any) -> int | None:
        """Gives the version that the table had before."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        place = os.path.abspath(folder)
        try:
            file = pq.ParquetFile(staged)
            table = self._deltalake.DeltaTable(place) if self.exists else None
            held = pa.schema(table.schema().to_arrow() if table and self._mode == "append" else ())
            schema = pa.schema((own.name, _stored_type(own, held)) for own in file.schema_arrow)
            for own, stored in zip(file.schema_arrow, schema, strict=True):
                self._refuse_loss(file, own, stored.type)
            batches = (batch.cast(schema) for batch in file.iter_batches())
            before = table.version() if table else None
            reader = pa.RecordBatchReader.from_batches(schema, batches)
            self._deltalake.write_deltalake(place, reader, **options)
        except SourceError:
            raise
        except Exception as error:  # deltalake raises plain Exceptions too.
            raise SourceError(
                f"the Delta table {self._path} cannot be written",
                code="output.unwritable",
                detail=" ".join(str(error).split()),
            ) from error
        return before

    def _refuse_loss(self, file: Any, own: Any, stored: Any) -> None:
        """deltalake would store 2.5 as 2 in a column of integers."""
        batches = () if own.type == stored else file.iter_batches(columns=[own.name])
        if not all(_survives(batch.column(own.name), stored) for batch in batches):
            raise SourceError(
                f"the Delta table {self._path} cannot be written: it keeps `{own.name}` as "
                f"{stored}, which would change values of type {own.type}; convert() the column",
                code="output.unwritable",
            )


def _stored_type(own: Any, held: Any) -> Any:
    """The Arrow type that a table with the columns `held` gives to one of ours."""
    import pyarrow as pa

    if pa.types.is_nested(own.type):
        return own.type
    if own.name in held.names:
        return held.field(own.name).type
    if pa.types.is_unsigned_integer(own.type):  # Delta has none.
        bits = own.type.bit_width * 2
        return pa.type_for_alias(f"int{bits}") if bits <= 64 else pa.decimal128(20, 0)
    if pa.types.is_timestamp(own.type):
        return pa.timestamp("us", own.type.tz)
    # A column of Delta's null type could never take a value.
    return pa.string() if pa.types.is_null(own.type) else own.type


def _survives(values: Any, stored: Any) -> bool:
    import pyarrow as pa
    import pyarrow.compute as pc

    if values.null_count == len(values):
        return True
    try:
        back = values.cast(stored).cast(values.type)
    except pa.ArrowException:
        return False
    # NaN differs from itself.
    changed = pc.and_(pc.not_equal(back, values), pc.equal(values, values))
    return not pc.any(changed).as_py()
