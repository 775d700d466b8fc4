"""Rules and tables that both DQX and IncQL run. No clock can change their verdicts."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa

NAN, START = float("nan"), datetime(2001, 3, 1, tzinfo=UTC)
MINUTES = [0, 10, 59, 60, 61, 200, 230, 239, 300, 300]
UUID = "0a1b2c3d-0001-4abc-9def-0123456789ab"


def _then_nulls(*cells):
    return [*cells, *[None] * (12 - len(cells))]


# fmt: off
TABLE = pa.table({
    "row": list(range(12)),
    "n": _then_nulls(1, 2, 2, 3, 4, 5, 6, 7, 16, -40),
    "m": _then_nulls(1, 1, 3, 3, 3),
    "cap": [10] * 11 + [3],
    "f": _then_nulls(0.5, 1.0, 1.05, 7.0, NAN, 1e-7, 1200.0, 0.1 + 0.2),
    "money": _then_nulls(*map(Decimal, ("1.500", "2.125", "0.000", "-3.010"))),
    "g": _then_nulls(*"aaabbbcccc"),
    "paid": _then_nulls(True, False, True, False, False, False, True, True, False, True),
    "s": _then_nulls("NO", "no", "", "  ", "\t", " no", "Big Cat", "Big cat. Dog", "A. b", "É é"),
    "numeral": _then_nulls("1.50", "1.505", "15e-3", "1500e-4", "0e-9", ".5", "5.", "x", "", "1e2"),
    "ip": _then_nulls("10.0.0.1", "256.1.1.1", "::1", "10.0.1.255", "10.0.2.0", "010.0.0.1", "x"),
    "url": _then_nulls(
        "https://a.org/x?y=1#z", "mailto:a@b.c", "a.org", "http://a b", "x:", "http://[::1]:80/",
        "http://a/%zz", "s3://u:p@b/k", "http://a:b", "a://[", "file:///x",
    ),
    "person": _then_nulls(
        "123-45-6789", "123456789", "123-45 6789", "666-45-6789", "900-45-6789", "123-00-6789",
        "AB 12 34 56 C", "GB123456A", "AO123456A", "ABCPE1234F", "ABCDE1234F",
    ),
    "code": _then_nulls("DE", "de", "XX", "EUR", "eur", "ABC", ""),
    "json": _then_nulls(
        '{"a": 1, "b": null}', '{"a": {"b": 1}}', "[1]", "{", "7", '{"nullable": 0}', "", '{"a":1,}'
    ),
    "xs": _then_nulls([1], [], [None], [1, 2]),
    "day": _then_nulls(
        "2024-02-29", "2023-02-29", "2024-1-5", "2024", "2024-13", "31.01.2024",
        "2024-01-31T08:00:00.5+01:00", "2024-01-31 24:00", " 2024-04-30 ", "2024-04-31", "20240131",
    ),
    "local": _then_nulls(
        "29.02.2024", "29.02.2023", "1.2.2024", "31.04.2024", "5 Mar 24", "31 Apr 24", "29.02.",
        "01.02.2024 09:30:00", "01.02.2024 24:30:00", "2024-01-31T08:00:00.120Z",
    ),
    "d": _then_nulls(date(2001, 1, 1), date(2101, 1, 1), date(2001, 3, 1)),
    "t": _then_nulls(*(START + timedelta(minutes=each) for each in MINUTES)),
    "mail": _then_nulls("a.b@c.de", '"a.b"@[10.0.0.1]', "é@c.de", "a@c.1", "a" * 65 + "@c.de"),
    "id": _then_nulls(UUID, UUID.upper(), UUID.replace("-4", "-0"), UUID[1:], ""),
})
OTHER = pa.table({"n": [1, 2, 2, 3, 4, 6, None], "g": [*"aaabbb", "d"]})

_PAID = {"group_by": ["g"], "row_filter": "paid"}
_TO_OTHER = {"ref_df_name": "other"}
_PERIODS = {"column": "n", "time_column": "t", "time_interval": "hour", "warmup_num_intervals": 2}
# Each names the rows that DQX does.
BY_ROW = [
    ("is_not_null", {"column": "n + m"}),
    ("is_null", {"column": "m"}),
    ("is_not_empty", {"column": "s", "trim_strings": True}),
    ("is_not_null_and_not_empty", {"column": "s"}),
    ("is_empty", {"column": "s"}),
    ("is_null_or_empty", {"column": "s", "trim_strings": True}),
    ("is_not_null_and_not_empty_array", {"column": "xs"}),
    ("is_in_list", {"column": "s", "allowed": ["'NO'"], "case_sensitive": False}),
    ("is_not_null_and_is_in_list", {"column": "n", "allowed": [1, 2]}),
    ("is_not_in_list", {"column": "f", "forbidden": [1]}),
    ("is_in_range", {"column": "f", "min_limit": 1, "max_limit": 1.05}),
    ("is_not_in_range", {"column": "f", "min_limit": 1, "max_limit": 7}),
    ("is_not_less_than", {"column": "f", "limit": 1.05, "allow_nulls": False}),
    ("is_not_greater_than", {"column": "n", "limit": "m"}),
    ("is_equal_to", {"column": "f", "value": 1, "abs_tolerance": 0.1}),
    ("is_not_equal_to", {"column": "f", "value": 1, "rel_tolerance": 0.1}),
    ("regex_match", {"column": "s", "regex": "(?i)no"}),
    *(("has_valid_string_case", {"column": "s", "case": case})
      for case in ("upper", "lower", "title", "sentence")),
    *(("has_num_decimal_places", {"column": name, "limit": 2})
      for name in ("numeral", "f", "money", "n")),
    ("has_num_decimal_places", {"column": "numeral", "limit": "m"}),
    ("is_valid_ipv4_address", {"column": "ip"}),
    ("is_valid_ipv6_address", {"column": "ip"}),
    ("is_ipv4_address_in_cidr", {"column": "ip", "cidr_block": "10.0.0.9/23"}),
    ("is_valid_email", {"column": "mail"}),
    ("is_valid_url", {"column": "url"}),
    ("is_valid_uuid", {"column": "id", "strict": True}),
    *(("is_valid_national_id", {"column": "person", "country": c}) for c in ("US", "gb", "IN")),
    ("is_valid_country_code", {"column": "code"}),
    ("is_valid_currency_code", {"column": "code", "case_sensitive": False}),
    ("is_valid_json", {"column": "json"}),
    ("has_json_keys", {"column": "json", "keys": ["a", "b"]}),
    ("has_json_keys", {"column": "json", "keys": ["b", "nullable"], "require_all": False}),
    ("is_valid_date", {"column": "day"}),
    ("is_valid_timestamp", {"column": "t"}),
    ("is_valid_timestamp", {"column": "t", "timestamp_format": "yyyy-MM-dd HH:mm:ss"}),
    ("is_valid_date", {"column": "d", "date_format": "dd.MM.yyyy"}),
    *(("is_valid_date", {"column": "local", "date_format": layout})
      for layout in ("dd.MM.yyyy", "d.M.yyyy", "d MMM yy", "dd.MM.", "dd.MM.yyyy HH:mm:ss",
                     "yyyy-MM-dd'T'HH:mm:ss.SSSXXX")),
    ("is_not_in_future", {"column": "d"}),
    ("is_not_in_near_future", {"column": "d", "offset": 60}),
    ("is_data_fresh", {"column": "t", "max_age_minutes": 60, "base_timestamp": "d"}),
    ("is_older_than_n_days", {"column": "d", "days": 3}),
    ("is_older_than_col2_for_n_days", {"column1": "d", "column2": "t"}),
    ("sql_expression", {"expression": "n <= m"}),
    ("is_unique", {"columns": ["m"], "nulls_distinct": False}),
    ("is_unique", {"columns": ["s"], "trim_strings": True}),
    ("is_unique", {"columns": ["m"], "row_filter": "g = 'b'"}),
    ("foreign_key", {"columns": ["n", "g"], "ref_columns": ["n", "g"], **_TO_OTHER}),
    ("foreign_key", {"columns": ["n"], "ref_columns": ["n"], "negate": True, **_TO_OTHER}),
    ("has_no_outliers", {"column": "n"}),
    ("has_no_outliers", {"column": "n", "row_filter": "n > 1"}),
    ("is_aggr_not_less_than", {"column": "*", "limit": 1, **_PAID}),
    ("is_aggr_not_less_than", {"column": "n", "limit": 0, "aggr_type": "sum", **_PAID}),
    ("is_aggr_equal", {"column": "m", "limit": 2, "aggr_type": "count_distinct", **_PAID}),
    ("is_aggr_not_greater_than", {"column": "*", "limit": "cap", "row_filter": "paid"}),
    ("is_data_fresh_per_time_window",
     {"column": "t", "window_minutes": 60, "min_records_per_window": 3}),
]
# Each passes or fails as it does in DQX.
BY_VERDICT = [
    ("is_aggr_equal", {"column": "n", "limit": 0.5, "aggr_type": "variance",
                       "row_filter": "row < 2"}),
    ("is_aggr_not_greater_than", {"column": "row", "limit": 13, "aggr_type": "var_samp"}),
    ("is_aggr_not_less_than", {"column": "row", "limit": 13, "aggr_type": "variance"}),
    ("is_aggr_not_greater_than", {"column": "m", "limit": 1, "aggr_type": "var_pop"}),
    ("is_aggr_not_less_than", {"column": "m", "limit": 1, "aggr_type": "stddev_pop"}),
    ("is_aggr_not_equal", {"column": "m", "limit": 3, "aggr_type": "mode"}),
    *(("is_in_distribution", {"column": "g", "distribution": {"a": 0.5, "b": 0.3}, "distance": d})
      for d in (0.2, 0.19)),
    ("is_in_distribution", {"column": "m", "distribution": {1: 0.4, 3: 0.6}, "distance": 0}),
    *(("has_no_gaps_per_time_window", {"column": "t", "window_minutes": w}) for w in (60, 120)),
    ("has_no_gaps_per_time_window", {"column": "t", "window_minutes": 120, "trailing_gap": True}),
    *(("has_valid_schema", {"expected_schema": schema})
      for schema in ("n DOUBLE, s STRING, t DATE, paid BOOLEAN", "s INT", "gone INT")),
    ("has_valid_schema", {"expected_schema": "row BIGINT", "strict": True}),
    *(("sql_query", {
        "query": "SELECT g, sum(n) > 14 AS condition FROM {{ input_view }} GROUP BY g",
        "merge_columns": ["g"], **more,
    }) for more in ({}, {"row_filter": "n > 0"})),
    ("sql_query", {
        "query": "SELECT count(*) = 6 AS ok FROM {{ rows }} JOIN {{ other }} USING (n, g)",
        "input_placeholder": "rows", "condition_column": "ok", "negate": True,
    }),
    ("aggr_matches_dataset", {"column": "*", **_TO_OTHER}),
    ("aggr_matches_dataset", {"column": "*", "abs_tolerance": 5, **_TO_OTHER}),
    ("aggr_matches_dataset", {"column": "n", "aggr_type": "min", "group_by": ["g"], **_TO_OTHER}),
    ("aggr_matches_dataset",
     {"column": "n", "aggr_type": "min", "group_by": ["g"], "row_filter": "g < 'c'", **_TO_OTHER}),
    *(("has_no_aggr_outliers", {**_PERIODS, "sigma": sigma}) for sigma in (3, 30)),
    ("has_no_aggr_outliers", {**_PERIODS, "group_by": ["g"]}),
]
# fmt: on
# What a table that both tools use must keep.
SHARED = [
    {
        "name": "present",
        "check": {"function": "is_not_null", "arguments": {"column": "n"}},
        "user_metadata": {"owner": "finance", "ticket": "123", "rank": 2, "quoted": '"x"'},
        "message_expr": "'Ask finance.'",
    }
]


def rule_of(function, arguments):
    return {"check": {"function": function, "arguments": arguments}}


def key_of(function, arguments):
    return f"{function}({', '.join(f'{k}={v!r}' for k, v in arguments.items())})"
