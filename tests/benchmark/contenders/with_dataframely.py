"""`with_dataframely.py FILE` prints dataframely's counts, by its fastest route: a LazyFrame."""

import json
import sys
from decimal import Decimal

import dataframely as dy
import polars as pl
from workload import COMMENT_LENGTH, INSTRUCTION, RANGES, REQUIRED, SETS


def amount(c):
    low, high = map(Decimal, RANGES[c])
    return dy.Decimal(15, 2, min=low, max=high, nullable=c not in REQUIRED)


def code(c):
    return dy.String(nullable=c not in REQUIRED, check=lambda cell: cell.is_in(SETS[c]))


class Lineitem(dy.Schema):
    l_orderkey = dy.Int64(primary_key=True)
    l_linenumber = dy.Int32(primary_key=True)
    l_partkey = dy.Int64(nullable=False)
    l_suppkey = dy.Int64(nullable=False)
    l_quantity, l_discount, l_tax, l_extendedprice = map(amount, RANGES)
    l_returnflag, l_linestatus, l_shipmode = map(code, SETS)
    l_shipdate = dy.Date(nullable=False)
    l_receiptdate = dy.Date(nullable=True)
    l_shipinstruct = dy.String(nullable=True, regex=f"^{INSTRUCTION}$")
    # Its own length limits count bytes.
    l_comment = dy.String(
        nullable=True, check=lambda cell: cell.str.len_chars().is_between(*COMMENT_LENGTH)
    )

    @dy.rule()
    def in_time(cls) -> pl.Expr:
        return pl.col("l_shipdate") <= pl.col("l_receiptdate")


path = sys.argv[1]
if path.endswith(".parquet"):
    data = pl.scan_parquet(path)
else:
    data = pl.scan_csv(path, schema_overrides=Lineitem.create_empty().schema)
failed = Lineitem.filter(data).failure.counts()
rules = {
    **{f"{c}_not_null": [f"l_{c}|nullability"] for c in REQUIRED},
    **{f"{c}_in_range": [f"l_{c}|min", f"l_{c}|max"] for c in RANGES},
    **{f"{c}_known": [f"l_{c}|check"] for c in SETS},
    "shipinstruct_format": ["l_shipinstruct|regex"],
    "comment_length": ["l_comment|check"],
    "shipped_before_receipt": ["in_time"],
    "key_unique": ["primary_key"],
}
counts = {name: sum(failed.get(rule, 0) for rule in own) for name, own in rules.items()}
print(json.dumps({"has_rows": int(data.head(1).collect().is_empty()), **counts}))
