"""`by_hand.py tuned|plain FILE` prints the violation counts that hand-written DuckDB SQL finds."""

import json
import sys

import duckdb
from workload import COMMENT_LENGTH, INSTRUCTION, RANGES, REQUIRED, SETS

# What a violating row satisfies.
OF_ROWS = {
    **{f"{c}_in_range": f"l_{c} NOT BETWEEN {low} AND {high}" for c, (low, high) in RANGES.items()},
    "comment_length": "length(l_comment) NOT BETWEEN {} AND {}".format(*COMMENT_LENGTH),
    "shipped_before_receipt": "l_shipdate > l_receiptdate",
}
OF_VALUES = {
    **{f"{c}_known": (f"l_{c}", f"l_{c} NOT IN {tuple(known)}") for c, known in SETS.items()},
    "shipinstruct_format": (
        "l_shipinstruct",
        f"NOT regexp_full_match(l_shipinstruct, '{INSTRUCTION}')",
    ),
}
EMPTY = {"has_rows": "(count(*) = 0)::INTEGER"}
# Eight order keys share a word of 64 bits. Fewer bits than rows means that a key may repeat.
CROWDED = """l_orderkey >> 3 IN (
    SELECT l_orderkey >> 3 AS word FROM lineitem GROUP BY word
    HAVING count(*) > bit_count(
        bit_or(1::UBIGINT << ((l_orderkey & 7) * 8 + (l_linenumber & 7))::UBIGINT)))"""


def repeated_rows(among):
    return f"""(SELECT sum(n) FROM (
        SELECT count(*) AS n FROM lineitem
        WHERE l_orderkey IS NOT NULL AND l_linenumber IS NOT NULL AND {among}
        GROUP BY l_orderkey, l_linenumber HAVING n > 1))"""


def scan_of(path):
    quoted = "'" + str(path).replace("'", "''") + "'"
    if quoted.endswith(".parquet'"):
        return f"read_parquet({quoted})"
    types = {f"l_{c}": "DOUBLE" for c in RANGES} | {"l_shipdate": "DATE", "l_receiptdate": "DATE"}
    if quoted.endswith(".jsonl'"):
        types |= {f"l_{c}": "BIGINT" for c in REQUIRED[:4]}
        types |= {f"l_{c}": "VARCHAR" for c in (*SETS, "shipinstruct", "comment")}
        return f"read_json({quoted}, format = 'newline_delimited', columns = {types})"
    return f"read_csv({quoted}, header = true, types = {types})"


def counts(db, start, terms):
    [row] = db.execute(f"{start} SELECT {', '.join(terms.values())}").fetchall()
    return {name: int(value or 0) for name, value in zip(terms, row, strict=True)}


def plain(db, path):
    """What an analyst would write: one aggregate, and one GROUP BY."""
    bad = {f"{c}_not_null": f"l_{c} IS NULL" for c in REQUIRED} | OF_ROWS
    bad |= {name: condition for name, (_, condition) in OF_VALUES.items()}
    terms = EMPTY | {name: f"count(*) FILTER (WHERE {test})" for name, test in bad.items()}
    start = f"WITH lineitem AS (FROM {scan_of(path)})"
    return counts(db, f"{start} FROM lineitem", terms) | counts(
        db, start, {"key_unique": repeated_rows("true")}
    )


def tuned(db, path):
    """The fastest exact SQL known that assumes nothing about the order of the rows."""
    terms = EMPTY | {f"{c}_not_null": f"count(*) - count(l_{c})" for c in REQUIRED}
    terms |= {name: f"count_if({test})" for name, test in OF_ROWS.items()}
    for name, (column, test) in OF_VALUES.items():
        values = f"SELECT {column}, count(*) AS n FROM lineitem GROUP BY {column}"
        terms[name] = f"(SELECT sum(n) FILTER (WHERE {test}) FROM ({values}))"
    terms["key_unique"] = repeated_rows("true" if "text-key" in str(path) else CROWDED)
    # A CSV is parsed once and kept; Parquet is cheaper to read again, column by column.
    kept = "NOT MATERIALIZED" if str(path).endswith(".parquet") else "MATERIALIZED"
    return counts(db, f"WITH lineitem AS {kept} (FROM {scan_of(path)}) FROM lineitem", terms)


def connect():
    db = duckdb.connect()
    db.execute("SET enable_progress_bar = false")
    return db


if __name__ == "__main__":
    print(json.dumps({"tuned": tuned, "plain": plain}[sys.argv[1]](connect(), sys.argv[2])))
