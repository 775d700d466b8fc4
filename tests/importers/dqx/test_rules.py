"""The rows that each DQX function flags, worked out from Spark's rules for nulls and NaN."""

from datetime import UTC, date, datetime

import pyarrow as pa
import pytest

from incql import IncqlError, Session
from incql.importers import dqx
from incql.storage import (
    checks_from_dicts,
    checks_to_dicts,
    load_checks,
    rule_set_fingerprint,
    save_checks,
    validate_checks,
)
from tests.importers.dqx import cases

NAN = float("nan")
NOW = datetime(2026, 1, 10, 12, tzinfo=UTC)
HOURS = [datetime(2026, 1, 10, hour, tzinfo=UTC) for hour in (1, 11, 12, 13, 23)]
UUID = "0a1b2c3d-0001-4abc-9def-0123456789ab"
TABLE = pa.table(
    {
        "s": ["NO", "no", "", "  ", "\t", None],
        "n": [1, 2, 2, 10, None, None],
        "m": [1, 1, 3, 3, 3, None],
        "f": [0.5, 1.0, 1.05, 7.0, NAN, None],
        "g": ["a", "a", "b", "b", None, None],
        "ip": ["10.0.0.1", "256.1.1.1", "::1", "2026-01-31", "2026-01-31 08:00:00", None],
        "d": [*(date(2026, 1, day) for day in (1, 6, 7, 8, 20)), None],
        "t": [*HOURS, None],
        "day": ["29.02.2024", "29.02.2026", "1.2.2026", "x", "2026-01-31T24:00", None],
        "mail": ["a.b@c.de", '"a b"@[10.0.0.1]', "é@c.de", "a@c.1", "a" * 65 + "@c.de", None],
        "id": [UUID, UUID.upper(), UUID.replace("-4", "-0"), UUID[1:], "", None],
    }
)
OTHER = pa.table({"id": [1, 2, None], "n": [10, 10, None]})
ROWS = [
    ("is_not_null", {"column": "s"}, [5]),
    ("is_not_null", {"column": "n + m"}, [4, 5]),
    ("is_null", {"column": "n"}, [0, 1, 2, 3]),
    ("is_not_empty", {"column": "s"}, [2]),
    ("is_not_empty", {"column": "s", "trim_strings": True}, [2, 3]),
    ("is_not_empty", {"column": "f"}, []),
    ("is_not_null_and_not_empty", {"column": "s"}, [2, 5]),
    ("is_not_null_and_not_empty", {"column": "s", "trim_strings": "yes"}, [2, 3, 5]),
    ("is_empty", {"column": "s"}, [0, 1, 3, 4]),
    ("is_null_or_empty", {"column": "s", "trim_strings": True}, [0, 1, 4]),
    ("is_in_list", {"column": "s", "allowed": ["'NO'", '""']}, [1, 3, 4]),
    ("is_in_list", {"column": "s", "allowed": ["'NO'"], "case_sensitive": False}, [2, 3, 4]),
    ("is_in_list", {"column": "n", "allowed": ["10", "m"]}, [1, 2]),
    ("is_not_null_and_is_in_list", {"column": "n", "allowed": [1, 2]}, [3, 4, 5]),
    ("is_not_in_list", {"column": "f", "forbidden": [1]}, [1]),
    ("is_in_range", {"column": "f", "min_limit": 1, "max_limit": "1.05"}, [0, 3, 4]),
    ("is_in_range", {"column": "n", "min_limit": "m", "max_limit": "m * 2"}, [2, 3]),
    ("is_not_in_range", {"column": "f", "min_limit": 1, "max_limit": 2}, [1, 2]),
    ("is_not_less_than", {"column": "f", "limit": {"__decimal__": "1.05"}}, [0, 1]),
    ("is_not_less_than", {"column": "d", "limit": date(2026, 1, 7)}, [0, 1]),
    ("is_not_greater_than", {"column": "f", "limit": 1}, [2, 3, 4]),
    ("is_not_greater_than", {"column": "d", "limit": "2026-01-07"}, [3, 4]),
    ("is_not_greater_than", {"column": "d", "limit": "current_date()"}, [4]),
    ("is_equal_to", {"column": "g", "value": "'a'"}, [2, 3]),
    ("is_equal_to", {"column": "f", "value": 1, "abs_tolerance": 0.1}, [0, 3]),
    ("is_not_equal_to", {"column": "f", "value": 1, "rel_tolerance": 0.1}, [1, 2, 4]),
    ("is_equal_to", {"column": "f", "value": "m", "abs_tolerance": 9}, [0, 2, 3, 4]),
    ("is_not_less_than", {"column": "m", "limit": "f"}, [3, 4]),
    ("is_not_less_than", {"column": "f", "limit": "m"}, [0, 2]),
    ("is_aggr_not_equal", {"column": "n", "limit": "m", "abs_tolerance": 1}, [2, 3, 4]),
    ("regex_match", {"column": "s", "regex": "[Nn]"}, [2, 3, 4]),
    ("regex_match", {"column": "s", "regex": "^N", "negate": True}, [0]),
    ("is_valid_ipv4_address", {"column": "ip"}, [1, 2, 3, 4]),
    ("is_valid_ipv6_address", {"column": "ip"}, [0, 1, 3, 4]),
    ("is_valid_date", {"column": "ip"}, [0, 1, 2]),
    ("is_valid_timestamp", {"column": "ip"}, [0, 1, 2]),
    ("is_valid_date", {"column": "day", "date_format": "dd.MM.yyyy"}, [1, 2, 3, 4]),
    ("is_valid_date", {"column": "d", "date_format": "yyyy-MM-dd"}, []),
    ("is_valid_date", {"column": "day", "date_format": "yyyy-MM-dd'T'HH:mm"}, [0, 1, 2, 3, 4]),
    (
        "is_valid_timestamp",
        {"column": "ip", "timestamp_format": "yyyy-MM-dd HH:mm:ss"},
        [0, 1, 2, 3],
    ),
    ("is_valid_email", {"column": "mail"}, [2, 3, 4]),
    ("is_valid_uuid", {"column": "id"}, [3, 4]),
    ("is_valid_uuid", {"column": "id", "strict": True}, [2, 3, 4]),
    ("is_not_greater_than", {"column": "n", "limit": 2, "allow_nulls": False}, [3, 4, 5]),
    ("is_not_equal_to", {"column": "n", "value": 2, "allow_nulls": False}, [1, 2, 4, 5]),
    ("is_not_in_future", {"column": "t"}, [3, 4]),
    ("is_not_in_future", {"column": "t", "offset": 3600}, [4]),
    ("is_not_in_near_future", {"column": "t", "offset": 7200}, [3]),
    ("is_data_fresh", {"column": "t", "max_age_minutes": 60}, [0]),
    ("is_older_than_n_days", {"column": "d", "days": 3}, [2, 3, 4]),
    ("is_older_than_n_days", {"column": "d", "days": 3, "negate": True}, [0, 1]),
    ("is_older_than_col2_for_n_days", {"column1": "d", "column2": "t", "days": 2}, [3, 4]),
    ("sql_expression", {"expression": "n <= m"}, [1, 3]),
    ("sql_expression", {"expression": 'g = "a" -- note', "negate": True}, [0, 1]),
    ("is_unique", {"columns": ["n"]}, [1, 2]),
    ("is_unique", {"columns": ["n", "m"]}, []),
    ("is_unique", {"columns": ["n"], "nulls_distinct": False}, [1, 2, 4, 5]),
    ("is_unique", {"columns": ["m"], "row_filter": "g = 'b'"}, [2, 3]),
    ("foreign_key", {"columns": ["n"], "ref_columns": ["id"], "ref_df_name": "other"}, [3]),
    (
        "foreign_key",
        {"columns": ["n"], "ref_columns": ["n"], "ref_table": "other", "negate": True},
        [3],
    ),
    (
        "is_aggr_not_greater_than",
        {"column": "n", "limit": 3, "aggr_type": "sum", "group_by": ["g"], "row_filter": "n > 0"},
        [2, 3],
    ),
]
AGGREGATES = [
    ("is_aggr_not_greater_than", {"column": "*", "limit": 5}, "failed"),
    ("is_aggr_not_greater_than", {"column": "n", "limit": 4}, "passed"),
    ("is_aggr_not_less_than", {"column": "n", "limit": 3.75, "aggr_type": "avg"}, "passed"),
    ("is_aggr_not_less_than", {"column": "n", "limit": 4, "aggr_type": "count_distinct"}, "failed"),
    (
        "is_aggr_equal",
        {"column": "m", "limit": 1.2, "aggr_type": "variance", "abs_tolerance": 1e-9},
        "passed",
    ),
    (
        "is_aggr_not_equal",
        {"column": "n", "limit": 2, "aggr_type": "percentile", "aggr_params": {"percentile": 0.5}},
        "failed",
    ),
]


@pytest.fixture(scope="module")
def at_noon():
    with Session(now=NOW) as session:
        yield session


def declared(function, arguments, **keys):
    assertions = checks_from_dicts(
        [{"check": {"function": function, "arguments": arguments}, **keys}]
    )
    assert checks_from_dicts(checks_to_dicts(assertions)) == assertions
    return assertions


def quarantined(session, assertions):
    table = TABLE.append_column("row", pa.array(range(len(TABLE))))
    split = session.split_quality(table, assertions, relations={"other": OTHER})
    return sorted(session.collect(split.quarantined)["row"].to_pylist())


@pytest.mark.parametrize(("function", "arguments", "rows"), ROWS, ids=[row[0] for row in ROWS])
def test_the_rows_that_fail(at_noon, function, arguments, rows):
    assert quarantined(at_noon, declared(function, arguments)) == rows


@pytest.mark.parametrize(("function", "arguments", "status"), AGGREGATES)
def test_aggregates(at_noon, function, arguments, status):
    assertions = declared(function, arguments)
    assert [seen.status for seen in at_noon.observe_quality(TABLE, assertions)] == [status]
    if status == "failed":
        with pytest.raises(IncqlError, match="stopped"):
            quarantined(at_noon, assertions)


def test_a_schema_is_held_to_the_letter_case_of_its_names(at_noon):
    rule = declared("has_valid_schema", {"expected_schema": "N INT"})
    assert "failed" in [each.status for each in at_noon.observe_quality(TABLE, rule)]


def test_every_function_is_tested():
    assert {case[0] for case in (*cases.BY_ROW, *cases.BY_VERDICT)} == set(dqx.FUNCTIONS)


def test_a_filter_is_spark_sql(at_noon):
    assertions = declared("is_null", {"column": "n"}, filter='g = "b" AND `m` IN (3) -- .x')
    assert quarantined(at_noon, assertions) == [2, 3]


def test_a_warning_keeps_its_rows(at_noon):
    assertions = declared("is_not_null", {"column": "n"}, criticality="warn")
    [seen] = at_noon.observe_quality(TABLE, assertions)
    assert (seen.status, seen.assertion.severity) == ("failed", "warning")
    assert quarantined(at_noon, assertions + declared("is_not_null", {"column": "s"})) == [5]


def test_for_each_column_and_shared_names(at_noon, tmp_path):
    (tmp_path / "checks.yml").write_text("""
- name: present
  check: {function: is_not_null, for_each_column: [s, n]}
- check: {function: is_unique, for_each_column: [[n], [n, m]]}
- {name: twice, check: {function: is_not_null, arguments: {column: m}}}
- {name: twice, check: {function: is_not_null, arguments: {column: g}}}
""")
    observations = at_noon.observe_quality(TABLE, load_checks(tmp_path / "checks.yml"))
    assert [(seen.assertion.name, seen.metric("violation_count")) for seen in observations] == [
        ("present:s", 1),
        ("present:n", 2),
        ("unique:n", 2),
        ("unique:n,m", 0),
        ("twice#2", 1),
        ("twice", 2),
    ]


def test_shared_names_give_one_fingerprint_in_any_order_and_form():
    checks = [
        {"name": name, "check": {"function": "is_not_null", "arguments": {"column": column}}}
        for name, column in (("a", "x"), ("a", "y"), ("a#2", "z"))
    ]
    assertions = checks_from_dicts(checks)
    assert [each.name for each in assertions] == ["a", "a#3", "a#2"]
    assert len(set(map(rule_set_fingerprint, (checks, checks[::-1], assertions)))) == 1


def test_a_filter_takes_the_place_of_row_filter(at_noon):
    assertions = declared("is_unique", {"columns": ["m"], "row_filter": "g = 'b'"}, filter="n < 3")
    assert quarantined(at_noon, assertions) == [0, 1]


@pytest.mark.parametrize(("given", "advice"), [("'Ask.'", "Ask."), ("concat('no ', n)", None)])
def test_a_constant_message_is_kept(given, advice):
    assert declared("is_null", {"column": "n"}, message_expr=given)[0].advice == advice


def test_every_function_converts_to_a_script(tmp_path):
    assertions = checks_from_dicts(
        [{"check": {"function": f, "arguments": given}} for f, given, _ in (*ROWS, *AGGREGATES)]
    )
    save_checks(assertions, tmp_path / "rules.incql")
    assert load_checks(tmp_path / "rules.incql") == assertions


@pytest.mark.parametrize(
    ("function", "arguments", "named"),
    [
        ("compare_datasets", {"columns": ["a"]}, "`compare_datasets`"),
        ("is_valid_date", {"column": "a", "date_format": "EEE yyyy"}, "`EEE` in the format"),
        ("is_in_list", {"column": "a", "allowed": ["New York"]}, "\"'New York'\""),
        ("is_aggr_equal", {"column": "a", "limit": 1, "aggr_type": "kurtosis"}, "kurtosis"),
        ("sql_expression", {"expression": "a IN (SELECT a FROM b)"}, "subquery"),
        ("is_not_null", {"column": "a", "trim_strings": True}, "trim_strings"),
        ("is_not_equal_to", {"column": "a", "value": "'{{ region }}'"}, "{{ region }}"),
        ("is_not_equal_to", {"column": "a", "value": "'{{ my-region }}'"}, "{{ my-region }}"),
        ("sql_query", {"query": "FROM {{ input_view }} WHERE g = '{{ region }}'"}, "{{ region }}"),
        ("is_in_range", {"column": "a", "min_limit": 1}, "max_limit"),
        ("has_json_keys", {"column": "a", "keys": []}, "at least one key"),
        ("is_in_distribution", {"column": "a", "distribution": {"x": 1}, "distance": 5}, "0 to 1"),
        (
            "has_no_aggr_outliers",
            {"column": "a", "time_column": "t", "lookback_num_intervals": 5},
            "warmup_num_intervals",
        ),
        (
            "is_data_fresh_per_time_window",
            {"column": "t", "min_records_per_window": 1}
            | dict.fromkeys(("window_minutes", "lookback_windows"), 10**9),
            "minutes",
        ),
        (
            "foreign_key",
            {"columns": ["a"], "ref_columns": ["a"], "ref_table": "t", "null_safe": True},
            "null_safe",
        ),
    ],
)
def test_what_has_no_counterpart_is_refused_by_name(function, arguments, named):
    [fault] = validate_checks([{"check": {"function": function, "arguments": arguments}}])
    assert named in str(fault)
