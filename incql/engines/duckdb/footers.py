"""What the footers of Parquet files state about their columns."""

from __future__ import annotations

from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any

from attrs import frozen

from incql.engines.protocol import Rows
from incql.ir.types import MAX_PRECISION, DataType, Kind, Scalar
from incql.plan.passes.base import ColumnStatistics
from incql.readers.arrow.pandas_index import PandasIndex, pandas_index

# A dictionary index of a few bits for each row, and little else, is the mark of few values.
_MAX_BYTES_PER_ROW = 1.5
_READERS: dict[Kind, Callable[[str], Any]] = {
    Kind.INTEGER: int,
    Kind.DECIMAL: Decimal,
    Kind.DATE: date.fromisoformat,
}
_QUERY = """
    SELECT
        path_in_schema,
        sum(num_values),
        CASE WHEN count(stats_null_count) = count(*) THEN sum(stats_null_count) END,
        CASE WHEN count(DISTINCT type) = 1
            AND any_value(type) NOT IN ('BYTE_ARRAY', 'FLOAT', 'DOUBLE')
            AND bool_and(coalesce(
                stats_null_count = num_values
                OR (stats_min_value IS NOT NULL AND stats_max_value IS NOT NULL
                    AND coalesce(min_is_exact AND max_is_exact, true)), false))
            THEN list_distinct(list_concat(list(stats_min_value), list(stats_max_value))) END,
        bool_and(encodings LIKE '%DICTIONARY%'),
        sum(total_uncompressed_size)
    FROM parquet_metadata({files})
    -- The path of a nested column, which a flat column's name could spell too.
    WHERE NOT contains(path_in_schema, ', ')
    GROUP BY path_in_schema
"""


# pyarrow before 6 counts no nulls in a dictionary, and it and early parquet-mr order some types
# wrongly. fastparquet takes a category's first and last level for its least and greatest value.
_ALWAYS_WRONG = (
    r"parquet-cpp version|parquet-cpp-arrow version [0-5]\.|parquet-mr( version 1\.[0-9]\.|$)"
)
_WRONG_IN_DICTIONARIES = "fastparquet"
_SURVEY = f"""
    SELECT
        coalesce(regexp_matches(parquet_file_metadata[1].created_by, '^(?:{_ALWAYS_WRONG})'), false)
        OR coalesce(list_bool_or([
            c.stats_null_count > c.num_values OR c.stats_null_count < 0
            OR (c.stats_null_count = c.num_values AND c.num_values > 0 AND c.low IS NOT NULL)
            OR coalesce(CASE WHEN c.type <> 'BYTE_ARRAY'
                THEN TRY_CAST(c.low AS DOUBLE) > TRY_CAST(c.high AS DOUBLE) END, c.low > c.high)
            OR (starts_with(parquet_file_metadata[1].created_by, '{_WRONG_IN_DICTIONARIES}')
                AND c.encodings LIKE '%DICTIONARY%' AND c.low IS NOT NULL)
            FOR c IN [
                struct_insert(
                    c,
                    low := coalesce(c.stats_min_value, c.stats_min),
                    high := coalesce(c.stats_max_value, c.stats_max)
                ) FOR c IN parquet_metadata
            ]
        ]), false),
        coalesce(list_max([c.precision FOR c IN parquet_schema]) > {MAX_PRECISION}, false),
        list_has_any(
            [CAST(c.key AS VARCHAR) FOR c IN parquet_kv_metadata], ['ARROW:schema', 'pandas']
        ),
        list_bool_or([
            contains(CAST(c.value AS VARCHAR), 'ordered\\x22: true') FOR c IN parquet_kv_metadata
        ]),
        md5(CAST([
            (c.name, c.type, c.type_length, c.num_children, c.converted_type, c.logical_type,
                c.precision, c.scale, c.repetition_type = 'REPEATED')
            FOR c IN parquet_schema
        ] AS VARCHAR)),
        parquet_file_metadata[1].num_rows,
        [c.value FOR c IN parquet_kv_metadata IF c.key = 'pandas'][1]
    FROM parquet_full_metadata({{files}})
"""


@frozen
class FileFooter:
    # It is the same for files that have the same columns.
    schema: str
    index: PandasIndex
    # Its statistics come from a writer with known faults, or contradict themselves.
    is_untrusted: bool
    has_wide_decimals: bool
    # Whether Arrow or pandas has noted its own types there.
    has_types: bool
    has_ordered_categories: bool


def survey_footers(fetch: Callable[[str], Rows], files: str) -> list[FileFooter]:
    """`files` is a list in SQL."""
    return [
        FileFooter(schema, pandas_index(pandas, rows), *map(bool, flags))
        for *flags, schema, rows, pandas in fetch(_SURVEY.replace("{files}", files))
    ]


@frozen
class ColumnFooter:
    statistics: ColumnStatistics
    # None where the writer used no dictionary, which says nothing about the values.
    has_few_values: bool | None


def _range(ends: list[str] | None, of: DataType) -> tuple[Scalar, Scalar]:
    if not ends or of.kind not in _READERS:
        return None, None
    try:
        values = [_READERS[of.kind](end) for end in ends]
    except (ValueError, ArithmeticError):  # Such as a date past the year 9999.
        return None, None
    # Files whose decimals differ in scale may be rounded to the table's as they are read.
    if of.kind is Kind.DECIMAL and any(-end.as_tuple().exponent > of.scale for end in values):
        return None, None
    return min(values), max(values)


def read_footers(
    fetch: Callable[[str], Rows], files: str, types: dict[str, DataType], rows: int
) -> dict[str, ColumnFooter]:
    """`files` is a list in SQL. A column that some file lacks, or a nested one, is left out."""
    return {
        name: ColumnFooter(
            ColumnStatistics(nulls, *_range(ends, types[name])),
            size <= rows * _MAX_BYTES_PER_ROW if has_dictionary else None,
        )
        for name, values, nulls, ends, has_dictionary, size in fetch(_QUERY.format(files=files))
        if name in types and values == rows and types[name].kind not in (Kind.STRUCT, Kind.OTHER)
    }
