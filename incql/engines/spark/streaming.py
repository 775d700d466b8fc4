"""A query's rows as Arrow batches, of which the driver holds one partition at a time."""

from __future__ import annotations

from collections.abc import Generator
from datetime import UTC
from itertools import islice
from typing import Any

import pyarrow as pa

_BATCH_ROWS = 20_000


def batches_of(frame: Any) -> Generator[pa.RecordBatch, None, None]:
    schema, rows = frame.limit(0).toArrow().schema, frame.toLocalIterator()
    yield pa.RecordBatch.from_pylist([], schema)
    while some := list(islice(rows, _BATCH_ROWS)):
        columns = zip(zip(*some, strict=True), schema.types, strict=True)
        arrays = [pa.array([_plain(each, of) for each in cells], of) for cells, of in columns]
        yield pa.record_batch(arrays, schema=schema)


def _plain(value: Any, of: Any) -> Any:
    """A row has instants in this machine's zone, and does not say so."""
    if value is None:
        return None
    if isinstance(of, pa.StructType):
        return tuple(_plain(each, field.type) for each, field in zip(value, of, strict=True))
    if isinstance(of, pa.MapType):
        return [(_plain(k, of.key_type), _plain(v, of.item_type)) for k, v in value.items()]
    if isinstance(of, pa.ListType):
        return [_plain(each, of.value_type) for each in value]
    return value.astimezone(UTC) if isinstance(of, pa.TimestampType) and of.tz else value
