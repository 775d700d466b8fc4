"""The tables of other libraries, as sources."""

from __future__ import annotations

import hashlib
import zlib
from typing import Any

from incql.frame.column import kind_of
from incql.ir.errors import DeclarationError, SourceError
from incql.ir.sources import InMemoryTable

# Hashing all of a larger table would cost as much as checking it, so blocks are sampled evenly.
_BYTES_HASHED = 32 << 20
_BLOCK_BYTES = 1 << 14
_TAIL_BYTES = 1 << 10


def in_memory_table(data: Any) -> InMemoryTable:
    library = type(data).__module__.partition(".")[0].lstrip("_")
    if library == "duckdb" and hasattr(data, "sql_query"):
        return InMemoryTable(data, _digest(f"{data.sql_query()}{data.columns}{data.types}"))
    if library == "pyarrow" and hasattr(data, "scanner"):
        return InMemoryTable(data, _digest(f"{getattr(data, 'files', '')}{data.schema}"))
    if library == "pyspark" and hasattr(data, "semanticHash"):
        return InMemoryTable(data, _digest(f"{data.semanticHash()}{data.schema.json()}"))
    if library == "polars" and hasattr(data, "collect"):
        return InMemoryTable(data, _digest(data.explain(optimized=False)))
    if not (hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")):
        raise DeclarationError(
            "expected a relation (a LazyFrame, a path, or an Arrow, pandas, Polars or DuckDB "
            f"table), not {kind_of(data)}"
        )
    if hasattr(data, "read_next_batch") or not hasattr(data, "__len__"):
        try:
            data = _read_stream(data)
        except Exception as error:  # Whatever feeds a stream can fail in any way.
            return InMemoryTable(error, _digest(type(error).__name__))
    table = _to_arrow(data, library)
    return InMemoryTable(table, _fingerprint(table))


def _read_stream(stream: Any) -> Any:
    """A stream can be read only once, and a plan may need several passes."""
    import pyarrow as pa

    return pa.table(stream)


def _to_arrow(data: Any, library: str) -> Any:
    import pyarrow as pa

    try:
        if isinstance(data, pa.Table):
            return data
        if library == "pandas" and hasattr(data, "columns"):
            return _from_pandas(data)
        return (
            data.to_arrow() if library == "polars" and hasattr(data, "columns") else pa.table(data)
        )
    except (pa.ArrowException, ValueError, TypeError) as error:
        raise SourceError("the table cannot be read as Arrow", detail=str(error)) from error


def _from_pandas(frame: Any) -> Any:
    import pyarrow as pa

    def converted(series: Any) -> Any:
        try:
            array = pa.array(series, from_pandas=True)
        except (pa.ArrowException, OverflowError):
            # A column of mixed objects is text, which checks then judge cell by cell.
            return pa.array(
                series.astype(str).where(series.notna(), None), pa.string(), from_pandas=True
            )
        if not pa.types.is_dictionary(array.type) or not hasattr(
            array.type.value_type, "storage_type"
        ):
            return array
        # Categories such as the intervals of `cut`, which only pandas knows, go by their labels.
        return pa.array(series.cat.rename_categories(str), from_pandas=True)

    index = [n for n in frame.index.names if n is not None and n not in frame.columns]
    columns = [(name, frame.index.get_level_values(name).to_series()) for name in index]
    columns += frame.items()
    return pa.table([converted(c) for _, c in columns], names=[str(n) for n, _ in columns])


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _fingerprint(table: Any) -> str:
    digest = hashlib.sha256(f"{table.schema.names}{table.schema.types}{table.num_rows}".encode())
    stride = _BLOCK_BYTES * (1 + table.get_total_buffer_size() // _BYTES_HASHED)
    for column in table.columns:
        for chunk in column.chunks:
            buffers = chunk.buffers()
            buffers += chunk.dictionary.buffers() if hasattr(chunk, "dictionary") else []
            checksum = 0
            for view in (memoryview(buffer) for buffer in buffers if buffer is not None):
                for start in range(0, len(view), stride):
                    checksum = zlib.crc32(view[start : start + _BLOCK_BYTES], checksum)
                checksum = zlib.crc32(view[-_TAIL_BYTES:], checksum)
            digest.update(f"{chunk.offset},{len(chunk)},{chunk.null_count},{checksum};".encode())
    return digest.hexdigest()
