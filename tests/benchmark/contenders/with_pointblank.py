"""`with_pointblank.py FILE` prints pointblank's counts, by its fastest route: a LazyFrame."""

import json
import sys

import pointblank as pb
import polars as pl
from workload import COMMENT_LENGTH, INSTRUCTION, RANGES, REQUIRED, SETS

path = sys.argv[1]
data = (
    pl.scan_parquet(path) if path.endswith(".parquet") else pl.scan_csv(path, try_parse_dates=True)
)
plan = pb.Validate(data)
steps = {"has_rows": plan.row_count_match(0, inverse=True)}
for c in REQUIRED:
    steps[f"{c}_not_null"] = plan.col_vals_not_null(f"l_{c}")
for c, ends in RANGES.items():
    steps[f"{c}_in_range"] = plan.col_vals_between(f"l_{c}", *map(json.loads, ends), na_pass=True)
for c, known in SETS.items():
    steps[f"{c}_known"] = plan.col_vals_in_set(f"l_{c}", [*known, None])
steps["shipinstruct_format"] = plan.col_vals_regex(
    "l_shipinstruct", f"^{INSTRUCTION}$", na_pass=True
)
steps["comment_length"] = plan.col_vals_str_len("l_comment", *COMMENT_LENGTH, na_pass=True)
steps["shipped_before_receipt"] = plan.col_vals_le(
    "l_shipdate", pb.col("l_receiptdate"), na_pass=True
)
steps["key_unique"] = plan.rows_distinct(["l_orderkey", "l_linenumber"])
failed = plan.interrogate(collect_extracts=False, collect_tbl_checked=False).n_failed()
print(json.dumps(dict(zip(steps, failed.values(), strict=True))))
