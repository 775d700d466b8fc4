"""Making staged Parquet a version of a Delta table."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from incql.ir.errors import SourceError
from incql.ir.extras import import_extra

DELTA_MODES = ("error", "append", "overwrite")


class DeltaOutput:
    def __init__(self, path: str, mode: str | None) -> None:
        self._deltalake = import_extra("deltalake", "delta", "write_delta")
        self._path = path
        self._mode = mode
        self.exists = os.path.isdir(os.path.join(path, "_delta_log"))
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
            # An engine marks a column as required where this run happens to give no null.
            schema = pa.schema(field.with_nullable(True) for field in file.schema_arrow)
            batches = (batch.cast(schema) for batch in file.iter_batches())
            before = self._deltalake.DeltaTable(place).version() if self.exists else None
            reader = pa.RecordBatchReader.from_batches(schema, batches)
            self._deltalake.write_deltalake(place, reader, **options)
        except Exception as error:  # deltalake raises plain Exceptions too.
            raise SourceError(
                f"the Delta table {self._path} cannot be written",
                code="output.unwritable",
                detail=" ".join(str(error).split()),
            ) from error
        return before
