"""Giving the columns of a Parquet file types that an engine cannot write."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any


def copy_as(written: Path, target: Path, arrow_types: Mapping[str, Any]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pq.ParquetFile(written) as file:
        own = file.schema_arrow
        schema = pa.schema(each.with_type(arrow_types.get(each.name, each.type)) for each in own)
        with pq.ParquetWriter(target, schema) as writer:
            for batch in file.iter_batches():
                writer.write_batch(batch.cast(schema))
