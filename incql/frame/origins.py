"""The user's own kinds of table: what reports call each, and how rows go back to it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from attrs import frozen

from incql.ir.sources import Origin
from incql.ir.tables import LabelledPlace, Locator, Place

# The columns of a result, each as the place of a source column or as new Arrow values.
Cells = Mapping[str, Any]
# The name of the one column of a Series or array that has none.
UNNAMED = "value"


def locate_by_label(origin: Origin) -> Locator:
    def locate(rows: Sequence[int]) -> list[Place]:
        labels = zip(rows, origin.labels(rows), strict=True)
        return [LabelledPlace(row, label=label) if label else Place(row) for row, label in labels]

    return locate


def _is_own(cells: object) -> bool:
    return isinstance(cells, int)


def _is_untouched(columns: Cells, names: Sequence[str]) -> bool:
    own = [(name, cells if _is_own(cells) else None) for name, cells in columns.items()]
    return own == [(name, place) for place, name in enumerate(names)]


@frozen(eq=False)
class ArrowOrigin(Origin):
    """An Arrow object. `given` is a table or a batch, or the one array that `table` holds."""

    table: Any
    given: Any

    def sliced(self, rows: Any, columns: Cells) -> Any:
        import pyarrow as pa

        if _is_untouched(columns, self.table.schema.names):
            return self.given.take(rows)
        taken = self.table.take(rows)
        arrays = [taken.column(each) if _is_own(each) else each for each in columns.values()]
        fields = [
            taken.field(each).with_name(name) if _is_own(each) else pa.field(name, each.type)
            for name, each in columns.items()
        ]
        return self.converted(pa.table(arrays, schema=pa.schema(fields)))

    def converted(self, table: Any) -> Any:
        import pyarrow as pa

        if not isinstance(self.given, pa.RecordBatch):
            return table
        return pa.record_batch([each.combine_chunks() for each in table.columns], table.schema)


def _as_pandas(cells: Any) -> Any:
    """NumPy would turn whole numbers beside a null into floats."""
    import pandas as pd
    import pyarrow as pa

    if cells.null_count and pa.types.is_boolean(cells.type):
        return cells.to_pandas(types_mapper=lambda _: pd.BooleanDtype()).array
    if cells.null_count and pa.types.is_integer(cells.type):
        name = str(cells.type).replace("uint", "UInt").replace("int", "Int")
        return cells.to_pandas(types_mapper=lambda _: pd.api.types.pandas_dtype(name)).array
    return cells.to_pandas().array


@frozen(eq=False)
class PandasOrigin(Origin):
    """A pandas DataFrame or Series.

    `table` has the named levels of the index, and then the columns of `frame`.
    """

    table: Any
    frame: Any
    series: Any = None

    @property
    def _levels(self) -> int:
        return int(self.table.num_columns - self.frame.shape[1])

    def labels(self, rows: Sequence[int]) -> list[dict[str, str | None] | None]:
        import pandas as pd

        index = self.frame.index
        if index.names == [None] and index.equals(pd.RangeIndex(len(index))):
            return super().labels(rows)  # Each label is the row's number.
        taken, is_one = index.take(list(rows)), index.nlevels == 1
        texts = {}
        for level, name in enumerate(index.names):
            values = taken.get_level_values(level)
            name = ("index" if is_one else f"level_{level}") if name is None else str(name)
            texts[name] = [
                None if is_null else str(value)
                for value, is_null in zip(values, values.isna(), strict=True)
            ]
        return [dict(zip(texts, row, strict=True)) for row in zip(*texts.values(), strict=True)]

    def has_labels_of(self, other: Origin) -> bool:
        return isinstance(other, PandasOrigin) and bool(self.frame.index.equals(other.frame.index))

    def nans_read_as_null(self) -> dict[str, int]:
        import numpy as np
        import pyarrow as pa

        names, columns = self.table.schema.names, self.table.columns
        own = zip(names[self._levels :], columns[self._levels :], self.frame.dtypes, strict=True)
        return {
            name: cells.null_count
            for name, cells, dtype in own
            if isinstance(dtype, np.dtype) and pa.types.is_floating(cells.type)
        }

    def sliced(self, rows: Any, columns: Cells) -> Any:
        names, levels, places = self.table.schema.names, self._levels, rows.to_numpy()
        if _is_untouched(columns, names):
            return (self.frame if self.series is None else self.series).take(places)
        own = {n: each - levels for n, each in columns.items() if _is_own(each) and each >= levels}
        result = self.frame.take(list(own.values()), axis=1).take(places)
        if any(names[place + levels] != name for name, place in own.items()):
            labels = zip(own.items(), result.columns, strict=True)
            result.columns = [old if names[p + levels] == n else n for (n, p), old in labels]
        # A level of the index that kept its name is still in the index.
        shown = [n for n, c in columns.items() if n in own or not _is_own(c) or names[c] != n]
        for place, name in enumerate(shown):
            if name not in own:
                cells = columns[name]
                cells = self.table.column(cells).take(rows) if _is_own(cells) else cells
                below = ("",) * (result.columns.nlevels - 1)
                result.insert(place, (name, *below) if below else name, _as_pandas(cells))
        return result

    def converted(self, table: Any) -> Any:
        import pandas as pd

        columns = map(_as_pandas, table.columns)
        return pd.DataFrame(dict(zip(table.schema.names, columns, strict=True)))


@frozen(eq=False)
class PolarsOrigin(Origin):
    frame: Any
    series: Any = None

    def sliced(self, rows: Any, columns: Cells) -> Any:
        import polars as pl

        places = pl.Series(rows)
        if _is_untouched(columns, self.frame.columns):
            return (self.frame if self.series is None else self.series)[places]
        taken = self.frame[places]
        return pl.DataFrame(
            [
                taken.to_series(each).alias(name) if _is_own(each) else pl.Series(name, each)
                for name, each in columns.items()
            ]
        )

    def converted(self, table: Any) -> Any:
        import polars as pl

        return pl.from_arrow(table)


@frozen(eq=False)
class ColumnsOrigin(Origin):
    """A dict of columns. They come back as lists."""

    columns: Mapping[Any, Sequence[Any]]

    def sliced(self, rows: Any, columns: Cells) -> Any:
        given, places, result = list(self.columns.items()), rows.to_pylist(), {}
        for name, cells in columns.items():
            if _is_own(cells):
                key, values = given[cells]
                values = list(values)
                result[key if str(key) == name else name] = [values[each] for each in places]
            else:
                result[name] = cells.to_pylist()
        return result

    def converted(self, table: Any) -> Any:
        return table.to_pydict()


@frozen(eq=False)
class RecordsOrigin(Origin):
    """A list of dicts. `keys` are those that any of them has."""

    records: Sequence[Mapping[Any, Any]]
    keys: Sequence[Any]

    def sliced(self, rows: Any, columns: Cells) -> Any:
        taken = [self.records[each] for each in rows.to_pylist()]
        if _is_untouched(columns, list(map(str, self.keys))):
            return taken
        result: list[dict[Any, Any]] = [{} for _ in taken]
        for name, cells in columns.items():
            if not _is_own(cells):
                for record, value in zip(result, cells.to_pylist(), strict=True):
                    record[name] = value
                continue
            key = self.keys[cells]
            for record, source in zip(result, taken, strict=True):
                if key in source:
                    record[key if str(key) == name else name] = source[key]
        return result

    def converted(self, table: Any) -> Any:
        return table.to_pylist()
