"""`with_pandera.py FILE` prints pandera's counts, by its fastest route: a Polars DataFrame."""

import json
import sys
from collections import Counter

import pandera.polars as pa
import polars as pl
from pandera.errors import SchemaErrors
from workload import COMMENT_LENGTH, INSTRUCTION, RANGES, REQUIRED, SETS

# Each failure names its check by the text of `error`.
of_column = {
    "shipinstruct": pa.Check.str_matches(f"^{INSTRUCTION}$", error="shipinstruct_format"),
    "comment": pa.Check.str_length(*COMMENT_LENGTH, error="comment_length"),
}
for c, ends in RANGES.items():
    of_column[c] = pa.Check.in_range(*map(json.loads, ends), error=f"{c}_in_range")
for c, known in SETS.items():
    of_column[c] = pa.Check.isin(known, error=f"{c}_known")
of_table = [
    pa.Check(lambda given, holds=holds: given.lazyframe.select(holds), error=name)
    for name, holds in {
        "has_rows": pl.len() > 0,
        "shipped_before_receipt": pl.col("l_shipdate") <= pl.col("l_receiptdate"),
    }.items()
]
columns = {
    f"l_{c}": pa.Column(checks=of_column.get(c), nullable=c not in REQUIRED)
    for c in (*REQUIRED, *of_column, "receiptdate")
}
schema = pa.DataFrameSchema(columns, of_table, unique=["l_orderkey", "l_linenumber"])

path = sys.argv[1]
data = (
    pl.scan_parquet(path) if path.endswith(".parquet") else pl.scan_csv(path, try_parse_dates=True)
)
failed = Counter()
try:
    schema.validate(data.select(*columns).collect(), lazy=True)
except SchemaErrors as errors:
    for column, check, rows in errors.failure_cases.group_by("column", "check").len().rows():
        failed[column if check == "not_nullable" else check] += rows
counts = {check.error: failed[check.error] for check in (*of_column.values(), *of_table)}
counts |= {f"{c}_not_null": failed[f"l_{c}"] for c in REQUIRED}
print(json.dumps({**counts, "key_unique": failed["multiple_fields_uniqueness"]}))
