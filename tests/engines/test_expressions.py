"""Every function gives DuckDB's value, and DuckDB's text for it, on awkward arguments."""

import datetime as dt
import itertools
import math
from decimal import Decimal

import pyarrow as pa
import pytest

from incql import col, lit
from incql.functions import duration
from tests.engines.hosts import rows_of

FLOATS = [None, math.nan, math.inf, -math.inf, 0.0, 1.0, -1.0, 2.5, -2.5, 0.1, 2.675, 1e-5, 1e-4]
FLOATS += [800.0, -800.0, 12345678.9, 1e15, 1e16, -3.0, 1.5e30]
TEXTS = [None, "", " a\u00a0", "B", "a", "straße", "ΟΔΟΣ İ ﬁ ᾀ", "😀é", "a\n", "a\r", "50%", "it's"]
TEXTS += ["${spark.master}", "a\\b", "_", "\uffff"]
SPELLINGS = [None, "", "7", "+7", "-0.50", "5.", ".5", "1e3", "1e999", "1e-999", "0x10", "1d", " 1"]
SPELLINGS += ["9" * 20, "9" * 45, "nan", "-NaN", "-Infinity", "inf", "TRUE", "y", "today", "2024"]
SPELLINGS += ["2024-02-29", "2023-02-29", "1900-02-29", "2000-02-29", "2026-04-31", "2026-13-01"]
SPELLINGS += ["2026-01-31T08:00", "2026-01-31 08:00:01.1234567", "2026-01-31T08:00+0530"]
SPELLINGS += ["2026-01-31T23:00:00-02", "2026-01-31T08:00:00Z", "2026-01-31 junk"]
# The clocks of Berlin skip the second of these, and show the third twice.
TIMES = [None, (2026, 3, 29, 2, 30), (2026, 10, 25, 2, 30), (2026, 10, 24, 12), (1969, 12, 31, 23)]
TIMES += [(2026, 7, 5, 23, 59, 59, 999_990), (2026, 1, 1)]
INTEGERS = [None, 0, 1, -7, 2, 2**31 - 1, -(2**31)]

a, b = col("a"), col("b")


def crossed(first, second, types):
    columns = zip(*itertools.product(first, second), strict=True)
    arrays = [pa.array(cells, of) for cells, of in zip(columns, types, strict=True)]
    return pa.table([pa.array(range(len(arrays[0]))), *arrays], ["id", "a", "b"])


def times(zone):
    return [parts and dt.datetime(*parts, tzinfo=zone) for parts in TIMES]


NUMERIC = [a + b, a - b, a * b, a / b, -a, abs(a), a.round(), a.round(1), a.round(-1), a.floor()]
NUMERIC += [a.ceil(), a < b, a == b, a.greatest(b), a.least(b), a.coalesce(b), a.null_if(b)]
NUMERIC += [a.is_nan(), a.is_finite(), a.to_text(), a.is_in([1, 2.5]), a.is_null(), a.nan_to_null()]
SUBJECTS = {
    "floats": (
        crossed(FLOATS, FLOATS, [pa.float64()] * 2),
        [*NUMERIC, a.sqrt(), a.ln(), a.exp(), a.power(b), a.round(2)],
    ),
    "single floats": (
        crossed([None, 0.1, 1.0, math.nan, 1e7], [0.0, 3.0, 0.1], [pa.float32()] * 2),
        [*NUMERIC, a <= 0.1, a / 3 / b, a / b == a / 3],
    ),
    "integers": (
        crossed(INTEGERS, INTEGERS, [pa.int32(), pa.int64()]),
        [*NUMERIC, a % b, a * 0.5, a / b == 0.5],
    ),
    "decimals": (
        crossed(
            [None, *map(Decimal, ["0", "2.5", "-2.5", "0.00000001", "123456789.125"])],
            [*map(Decimal, ["0", "3", "-0.3", "0.0000000000000001"])],
            [pa.decimal128(20, 8), pa.decimal128(20, 16)],
        ),
        [*NUMERIC, a % b],
    ),
    "text": (
        crossed(TEXTS, TEXTS, [pa.string()] * 2),
        [
            *(a.lower(), a.upper(), a.trim(), a.length(), a.is_blank(), a.concat(b, 1, True)),
            *(a < b, a == b, a.greatest(b), a.contains(b), a.starts_with(b), a.ends_with(b)),
            *(a.replace(b, "$1\\"), a.substring(2, 2), a.substring(0), a.substring(2, 2**31)),
            *(a.is_match(p) for p in ["a.?", r"\w+", r"[^\\]*\\b", r"\$\{.*", "..", "[%-_0-5]+"]),
            *(a.contains_match(p) for p in ["a$", r"^\s", r"\\z|é", "'"]),
            *(a == text for text in TEXTS[1:]),
        ],
    ),
    "conversions": (
        crossed(SPELLINGS, [1], [pa.string(), pa.int64()]),
        [a > b, a + 1 > 7, a.to_number().is_nan(), a.to_date(), a.hour(), a == lit(True)],
    ),
    "times": (
        crossed(times(None), times(dt.UTC), [pa.timestamp("us"), pa.timestamp("us", tz="UTC")]),
        [
            *(a.year(), a.month(), b.day(), b.weekday(), b.hour(), a.minute(), a.second()),
            *(a < b, a.to_text(), b.to_text(), b.to_date(), a.to_date() + 40, a.greatest(b)),
            *(a + duration("36h"), a - b > duration("1d"), abs(a - b) <= duration("90m")),
            a.to_date() - b.to_date(),
        ],
    ),
}


def values(host, table, expressions, zone):
    with host.session(timezone=zone) as session:
        named = {f"e{index}": expression for index, expression in enumerate(expressions)}
        frame = host.load(table, session).select("id", **named).sort("id")
        return rows_of(session.collect(frame))


@pytest.mark.parametrize("subject", SUBJECTS)
@pytest.mark.filterwarnings("ignore:.* is kept in the zone")
def test_functions_agree_with_duckdb(host, duckdb_host, subject):
    table, expressions = SUBJECTS[subject]
    for zone in ["UTC", "Europe/Berlin", "CET"] if subject == "times" else ["UTC"]:
        found, expected = (values(each, table, expressions, zone) for each in (host, duckdb_host))
        differences = {
            str(expression): (zone, given, ours, theirs)
            for given, own, other in zip(table.to_pylist(), found, expected, strict=True)
            for expression, ours, theirs in zip(expressions, own[1:], other[1:], strict=True)
            if ours != theirs
        }
        assert not differences, "\n".join(map(str, differences.items()))
