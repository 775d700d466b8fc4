"""The tables of other libraries, as sources."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Collection, Mapping, Sequence, Set, Sized
from contextlib import suppress
from copy import copy
from datetime import datetime, timedelta
from decimal import Decimal
from math import isnan
from numbers import Real
from types import NoneType
from typing import Any

from incql.frame.column import kind_of
from incql.ir.errors import DeclarationError, IncqlError, SourceError
from incql.ir.sources import InMemoryTable, Origin

# Hashing all of a larger table would cost as much as checking it, so blocks are sampled evenly.
_BYTES_HASHED = 32 << 20
_BLOCK_BYTES = 1 << 14
_TAIL_BYTES = 1 << 10
_OWN_LIBRARIES = ("duckdb", "pyarrow", "pyspark", "polars", "pandas")
# The classes whose values may share a column. The first that fits counts.
_KINDS: dict[type, Any] = {
    bool: bool,
    Real: Real | Decimal,
    str: str,
    datetime: datetime,
    timedelta: timedelta,
    list: list | tuple | set,
    dict: dict,
}


def _library(data: object) -> str | None:
    """A subclass, such as a GeoDataFrame, is of the library of its base."""
    packages = (each.__module__.partition(".")[0].lstrip("_") for each in type(data).__mro__)
    return next((each for each in packages if each in _OWN_LIBRARIES), None)


def is_polars_plan(data: object) -> bool:
    return _library(data) == "polars" and hasattr(type(data), "collect")


def is_stream(data: object) -> bool:
    """Whether reading it uses it up."""
    is_arrow = hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")
    is_unsized = hasattr(type(data), "read_next_batch") or not hasattr(data, "__len__")
    return is_arrow and is_unsized and _lazy_table(data) is None


def _lazy_table(data: Any) -> InMemoryTable | None:
    library = _library(data)
    if library == "duckdb" and hasattr(data, "sql_query"):
        plan, kind = f"{data.sql_query()}{data.columns}{data.types}", "DuckDB relation"
    elif library == "pyarrow" and hasattr(data, "scanner"):
        plan, kind = f"{getattr(data, 'files', '')}{data.schema}", "Arrow Dataset"
    elif library == "pyspark" and hasattr(data, "semanticHash"):
        plan, kind = f"{data.semanticHash()}{data.schema.json()}", "Spark DataFrame"
    elif is_polars_plan(data):
        # Even its columns may take a read to find.
        return InMemoryTable(data, _digest(data.explain(optimized=False)), "Polars LazyFrame")
    else:
        return None
    width = len(data.columns if library == "duckdb" else data.schema)
    return InMemoryTable(data, _digest(plan), f"{kind} (? × {width:,})")


def in_memory_table(data: Any) -> InMemoryTable:
    import pyarrow as pa

    from incql.frame.origins import PandasOrigin

    if (lazy := _lazy_table(data)) is not None:
        return lazy
    if is_stream(data):
        try:
            # A plan may need several passes.
            data = pa.table(data)
        except Exception as error:  # Whatever feeds a stream can fail in any way.
            return InMemoryTable(error, _digest(type(error).__name__), "Arrow stream")
    try:
        kind, table, origin = _as_arrow(data)
    except IncqlError:
        raise
    except (pa.ArrowException, ValueError, TypeError) as error:
        raise SourceError("the table cannot be read as Arrow", detail=str(error)) from error
    width = origin.frame.shape[1] if isinstance(origin, PandasOrigin) else table.num_columns
    title = f"{kind} ({table.num_rows:,} × {width:,})"
    return InMemoryTable(table, _fingerprint(table), title, origin)


def _as_arrow(data: Any) -> tuple[str, Any, Origin]:
    """Its kind in words, its cells, and a shallow copy that later changes to it do not reach."""
    import pyarrow as pa

    from incql.frame.origins import (
        UNNAMED,
        ArrowOrigin,
        ColumnsOrigin,
        PandasOrigin,
        PolarsOrigin,
        RecordsOrigin,
    )

    library, is_frame = _library(data), hasattr(type(data), "columns")
    if isinstance(data, Mapping):
        return "dict", _from_columns(data), ColumnsOrigin({k: copy(v) for k, v in data.items()})
    if isinstance(data, list | tuple) and all(isinstance(each, Mapping) for each in data):
        keys = list(dict.fromkeys(key for record in data for key in record))
        columns = {key: [record.get(key) for record in data] for key in keys}
        return "list of dicts", _from_columns(columns), RecordsOrigin(list(data), keys)
    if not (hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")):
        raise DeclarationError(
            "expected a relation (a LazyFrame, a path, an Arrow, pandas, Polars or DuckDB table, "
            f"a Series, a dict of columns or a list of dicts), not {kind_of(data)}"
        )
    # A column of structs is a table of their fields.
    is_column = not is_frame and "struct" not in str(_type_of(data))[:6].lower()
    if library == "pandas" and (is_frame or is_column):
        given = data.copy(deep=False)
        frame = given if is_frame else given.to_frame(UNNAMED if data.name is None else data.name)
        table = _from_pandas(frame)
        origin = PandasOrigin(table, frame, None if is_frame else given)
        return f"pandas {'DataFrame' if is_frame else 'Series'}", table, origin
    if library == "polars" and (is_frame or is_column):
        given = data.clone()
        frame = given if is_frame else given.to_frame(data.name or UNNAMED)
        kind = f"Polars {'DataFrame' if is_frame else 'Series'}"
        return kind, _from_polars(frame), PolarsOrigin(frame, None if is_frame else given)
    if library == "pyarrow" and is_column:
        table = pa.table([data], names=[UNNAMED])
        return "Arrow array", table, ArrowOrigin(table, data)
    table = data if isinstance(data, pa.Table) else pa.table(data)
    given = data if isinstance(data, pa.RecordBatch) else table
    return f"Arrow {type(given).__name__}", table, ArrowOrigin(table, given)


def _type_of(column: Any) -> object:
    return getattr(column, "dtype", None) if _library(column) != "pyarrow" else column.type


def _from_columns(columns: Mapping[Any, Any]) -> Any:
    import pyarrow as pa

    for name, values in columns.items():
        if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Sized):
            raise DeclarationError(
                f"a dict is a table of columns, and `{name}` holds {kind_of(values)}, not a list",
                hint="put a single record in a list",
            )
    (first, rows), *others = [(name, len(each)) for name, each in columns.items()] or [("", 0)]
    for name, length in others:
        if length != rows:
            raise DeclarationError(
                f"the columns differ in length: `{first}` has {rows:,} values, `{name}` {length:,}"
            )
    return pa.table(list(map(_from_values, columns.values())), names=list(map(str, columns)))


def _from_values(values: Any) -> Any:
    import pyarrow as pa

    if (library := _library(values)) == "pandas":
        return _from_series(values.to_series() if hasattr(values, "to_series") else values)
    if library is not None:
        return values.to_arrow() if library == "polars" else values
    is_typed = getattr(values, "dtype", object) != object  # noqa: E721
    values = values if is_typed else _with_nulls(values)
    if is_typed or _is_of_one_kind(values):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values)
    return pa.array([None if each is None else str(each) for each in values], pa.string())


def _with_nulls(values: Sequence[Any]) -> Sequence[Any]:
    """Values that came out of pandas are missing as NA or NaT, and as NaN among text or times."""
    classes = set(map(type, values))
    markers = {each for each in classes if each.__name__ in ("NAType", "NaTType")}
    kinds = set(map(_kind_of_class, classes - markers - {NoneType}))
    nan_is_null = Real in kinds and len(kinds) > 1
    if not markers and not nan_is_null:
        return values
    return [
        None if type(v) in markers or (nan_is_null and isinstance(v, float) and isnan(v)) else v
        for v in values
    ]


def _kind_of_class(of: type) -> type:
    like_numpy = {"bool": bool, "bool_": bool, "ndarray": list}.get(of.__name__, of)
    return next((kind for kind, own in _KINDS.items() if issubclass(like_numpy, own)), of)


def _is_of_one_kind(values: Collection[Any]) -> bool:
    """Arrow would read true as 1.0, a time as its date, and a time with no zone as UTC."""
    kinds = set(map(_kind_of_class, set(map(type, values)) - {NoneType}))
    if kinds == {datetime}:
        return len({each.tzinfo is None for each in values if each is not None}) == 1
    return len(kinds) <= 1


def _from_series(series: Any) -> Any:
    import pyarrow as pa

    def as_text() -> Any:
        """Checks then judge it cell by cell."""
        texts = series.astype(str).where(series.notna(), None)
        return pa.array(texts, pa.string(), from_pandas=True)

    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return as_text()
    may_be_mixed = series.dtype == object and not pa.types.is_string(array.type)
    # Arrow holds a period as a count from 1970, which means nothing to a check.
    is_period = str(series.dtype).startswith("period")
    if is_period or (may_be_mixed and not _is_of_one_kind(series.dropna().to_numpy())):
        return as_text()
    if not pa.types.is_dictionary(array.type) or not hasattr(array.type.value_type, "storage_type"):
        return array
    # Categories such as the intervals of `cut`, which only pandas knows, go by their labels.
    return pa.array(series.cat.rename_categories(str), from_pandas=True)


def _from_polars(frame: Any) -> Any:
    """Arrow has no 128-bit integers, and would get an object's address. Both become text."""
    import polars as pl

    def as_text(series: Any) -> Any:
        texts = [None if each is None else str(each) for each in series.to_list()]
        return pl.Series(series.name, texts, pl.String)

    odd = [name for name, of in frame.schema.items() if str(of) in ("Int128", "UInt128", "Object")]
    return frame.with_columns([as_text(frame[name]) for name in odd]).to_arrow()


def is_dict_of_columns(data: Mapping[Any, Any]) -> bool:
    """Else its values are relations, such as paths, frames or lists of dicts."""

    def is_column(values: Any) -> bool:
        is_listed = isinstance(values, list | tuple | range) or type(values).__name__ == "ndarray"
        return is_listed and not all(isinstance(each, Mapping) for each in values)

    return any(map(is_column, data.values()))


def _from_pandas(frame: Any) -> Any:
    import pyarrow as pa

    index = [n for n in frame.index.names if n is not None and n not in frame.columns]
    columns = [(name, frame.index.get_level_values(name).to_series()) for name in index]
    columns += frame.items()
    return pa.table([_from_series(c) for _, c in columns], names=[str(n) for n, _ in columns])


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
