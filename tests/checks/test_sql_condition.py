import datetime as dt
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

from incql import Session, parse_quality
from incql.checks.catalogue.conditions import sql_condition

TABLE = pa.table(
    {
        "a": [1, 2, 3, None, -7, 1000, 0],
        "b": [1, 5, None, None, 2, 3, 4],
        "x": pa.array(
            [Decimal(n) for n in ["0.5", "1.25", "2.5", "-2.5", "0", "9.99", "3"]],
            pa.decimal128(9, 2),
        ),
        "s": ["abc", "ABC", "a%c", None, "a\nc", " b ", "12"],
        "d": [dt.date(2024, m, m * 4) for m in range(1, 7)] + [None],
        "t": [dt.datetime(2024, 3, m, m * 3, m) for m in range(1, 8)],
        "Unit Price": [1, 2, 3, 4, 5, 6, 7],
        "comment": list("abcabca"),
        "p": [{"q": n} for n in range(7)],
    }
)
ROW_CONDITIONS = r"""
a > 1 AND b <> 5 OR NOT a <= 0
a - b - 1 < -1
date_diff('month', d, t) = 1
date_diff('hour', d, t) > 1000 AND date_diff('year', t, d) = 0
date_diff('week', d, t) = 3
date_trunc('week', t) = DATE '2024-02-26'
t + INTERVAL 1 MONTH > DATE '2024-04-04'
regexp_extract(s, '[a-c]+') = ''
regexp_extract(s, '(.)(c)', 1) = 'b'
split_part(s, '%', 2) = 'c' OR nfc_normalize(s) = 'abc'
a - (b - 1) * 2 >= a % 3
a / 2 = 1.5
a BETWEEN 1 AND 2
a NOT BETWEEN b AND 3
a IN (1, -7)
s NOT IN ('abc', '12')
s LIKE 'a_c'
s NOT LIKE 'a%'
s ILIKE 'A%C'
s LIKE 'a!%c' ESCAPE '!'
s ~ 'b'
s !~ 'b'
s SIMILAR TO '[a-z]+'
regexp_matches(s, '\d')
regexp_full_match(s, '\d')
a IS NOT NULL
(a > 1) IS NOT TRUE
(a > 1) IS FALSE
a IS DISTINCT FROM b
a IS DISTINCT FROM 1
a IS NOT DISTINCT FROM NULL
CASE WHEN a > 2 THEN b > 2 WHEN a > 1 THEN false ELSE true END
CASE a WHEN 1 THEN 'x' WHEN 2 THEN 'y' END = 'x'
if(a > 1, 1, 0) = 1
CAST(x AS INTEGER) IN (3, -3)
x::DECIMAL(5, 1) = 1.3
CAST(a AS VARCHAR) = '-7'
CAST(a > 1 AS INT) = 1
TRY_CAST(s AS INTEGER) IS NULL
TRY_CAST(a AS TINYINT) IS NOT NULL
TRY_CAST(s AS DATE) IS NOT NULL OR a = 1
d > DATE '2024-03-01'
d >= '2024-03-12'
t < TIMESTAMP '2024-03-03 09:03:00'
t + INTERVAL 2 DAY > TIMESTAMP '2024-03-05 00:00:00'
t - INTERVAL '1 day 6 hours' < TIMESTAMP '2024-03-02 00:00:00'
CAST(t AS DATE) = DATE '2024-03-02'
date_trunc('day', t) = DATE '2024-03-02'
date_diff('day', d, t) > 0
year(d) = 2024 AND month(d) < 3 OR day(d) = 24
extract(hour FROM t) > 9 AND minute(t) < 7
quarter(d) = 2
dayofweek(t) = 0
isodow(t) = 7
t < now() AND d < current_date AND a > 1
lower(s) = 'abc' AND upper(s) <> s
length(trim(s)) = 1
substr(s, 2, 1) = 'b'
substring(s, -1) = 'c'
left(s, 1) = 'a' AND right(s, 2) = 'bc'
replace(s, 'b', '') = 'ac'
contains(s, 'B') OR starts_with(s, '1') OR ends_with(s, ' ')
s || 'x' || comment = 'abcxa'
concat(s, comment) = 'a'
abs(a) = 7 OR round(x, 1) = 1.3 OR floor(x) = 9
ceil(x) = -2 OR sign(a) = 0
sqrt(b) = 2 OR pow(a, 2) = 49 OR exp(b) < 3 OR ln(b) > 1.6
log10(abs(a) + 999) = 3
coalesce(a, b, 9) = 9 OR nullif(a, 1) IS NULL
least(a, b) = 3 OR greatest(a, b) = 5
"Unit Price" > 3
p.q > 3
""".strip().splitlines()
AGGREGATE_CONDITIONS = [
    "count(*) = 7 AND count(a) = 6 AND count(DISTINCT comment) = 3",
    "sum(a) = 999 AND avg(b) = 3 AND min(s) = ' b ' AND max(d) = DATE '2024-06-24'",
    "count(*) FILTER (WHERE a > 1) = 3 AND sum(a) FILTER (WHERE b > 2) = 1002",
    "median(b) = 3 AND quantile_cont(b, 0.25) = 2 AND stddev(b) BETWEEN 1.58 AND 1.59",
    "bool_or(a > 5) AND NOT bool_and(a > 5) AND count_if(a < 1) = 2",
    "variance(b) = 2.5 AND corr(a, b) BETWEEN -0.1 AND 0.1 AND mode(comment) = 'a'",
    "sum(a) > 999",
]


@pytest.fixture(scope="module")
def observed():
    conditions = [*ROW_CONDITIONS, *AGGREGATE_CONDITIONS]
    with Session() as session:
        observations = session.observe_quality(TABLE, list(map(sql_condition, conditions)))
    return dict(zip(conditions, observations, strict=True))


@pytest.fixture(scope="module")
def answer():
    with duckdb.connect() as connection:
        connection.register("given", TABLE)
        yield lambda sql: [v for (v,) in connection.sql(f"SELECT {sql} FROM given").fetchall()]


@pytest.mark.parametrize("sql", ROW_CONDITIONS)
def test_a_row_condition_means_what_duckdb_makes_of_it(sql, observed, answer):
    truths, observation = answer(sql), observed[sql]
    assert observation.status in ("passed", "failed"), observation.diagnostics
    assert [v.row for v in observation.violations] == [
        i for i, t in enumerate(truths) if t is False
    ]
    assert observation.metric("null_count") == truths.count(None)


@pytest.mark.parametrize("sql", AGGREGATE_CONDITIONS)
def test_an_aggregate_means_what_duckdb_makes_of_it(sql, observed, answer):
    assert observed[sql].status == ("passed" if answer(sql) == [True] else "failed")


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("`Unit Price` > 2L", [0, 1]),
        ('comment != "a"', [0, 3, 6]),
        (r"s NOT LIKE 'a\\%c'", [2]),
        (r"NOT s RLIKE r'\d'", [6]),
        ("NOT a <=> b", [0, 3]),
        ("CAST(x AS INT) != 2", [2]),
        ("concat(s, 'x') IS NOT NULL", [3]),
        ("dayofweek(t) != 1", [2]),
        ("datediff(date_add(d, 3), date_sub(t, 1)) != 13", [2]),
        ("isnotnull(a) AND nvl(b, 0) > 0", [2, 3]),
    ],
)
def test_spark_sql(session, sql, rows):
    [observation] = session.observe_quality(TABLE, [sql_condition(sql, dialect="spark")])
    assert [violation.row for violation in observation.violations] == rows, observation.diagnostics


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("SELECT 1", "statement"),
        ("DROP TABLE given", "statement"),
        ("a > 0; a < 9", "more than one"),
        ("a IN (SELECT 1)", "subquery"),
        ("EXISTS (SELECT 1)", "subquery"),
        ("a > (FROM 'other.csv')", "subquery"),
        ("length(read_text('notes.txt')) > a", "file function read_text()"),
        ("lenght(s) > 0", "did you mean `length`"),
        ("random() < a", "rand"),
        ("sum(a) OVER (ORDER BY a ROWS 2 PRECEDING) > 0", "frame"),
        ("sum(DISTINCT a) > 0", "DISTINCT"),
        ("regexp_matches(s, 'a', 'i')", "these arguments"),
        ("ltrim(s) = s", "these arguments"),
        ("date_diff('decade', d, t) > 0", "decade"),
        ("t > now() - INTERVAL '1 month 2 days'", "INTERVAL"),
        ("CAST(s AS UUID) IS NULL", "UUID"),
        ("a = NULL", "is null"),
        ("a > ?", "?"),
        ("a::DECIMAL(b) > 1", "not one SQL expression"),
        ("substring(s, 1, 2, 3) = 'a'", "these arguments"),
        ("a >", "not one SQL expression"),
        ("s = 'open", "not one SQL expression"),
        ("", "SQL expression"),
        ("a + 1", "not a condition"),
        ("1 = 1", "reads no column"),
        ("missing > 1", "no column `missing`"),
        ("NOT " * 200 + "a > 1", "100 levels"),
        ("(" * 5000 + "a > 1" + ")" * 5000, "cannot be read"),
    ],
    ids=lambda text: text[:30],
)
def test_what_is_refused_is_named_and_spoils_no_other_check(session, sql, named):
    bad, good = session.observe_quality(TABLE, [sql_condition(sql), sql_condition("b > 0")])
    assert (bad.status, good.status) == ("errored", "passed")
    assert named in bad.diagnostics[0].message


def test_nan_and_stray_cells_are_violations_with_an_address(session, tmp_path):
    (tmp_path / "t.csv").write_text("id,x\n1,1.5\n2,NaN\n3,oops\n4,\n5,2\n6,3\n7,4\n")
    suite = parse_quality('quality < sql_condition("x > 0") >')
    [observation] = session.observe_quality(tmp_path / "t.csv", suite)
    assert [(v.line, v.observed) for v in observation.violations] == [(3, "NaN"), (4, "oops")]
    assert observation.target.fields == ("x",)


def test_an_aggregate_takes_groups_but_no_tolerance_of_its_own(session):
    check = sql_condition("count(*) > 2")
    suite = [check.grouped_by("comment"), check.tolerate(rows=1)]
    grouped, tolerant = session.observe_quality(TABLE, suite)
    assert (grouped.metric("failing_group_count"), tolerant.status) == (2, "errored")
