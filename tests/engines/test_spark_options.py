"""Spark reads a file as DuckDB does under every reader option, or refuses the option by name."""

import pytest

from incql import Session, col, not_null, parse_quality
from incql.readers.options import READER_OPTIONS

CSV = (
    "title|x\n1.234|'$1.234,50'|5%|16/07/55|?|ja|7|9:00\n"
    "2|'(2,00 $)'|7%|23/10/84|3|nein|8|1:00 PM\n"
)
HONOURED = {
    "encoding": "utf-8",
    "delimiter": "|",
    "quote": "'",
    "header": False,
    "skip_rows": 1,
    "decimal": {"column_1": ","},
    "thousands": {"column_1": "."},
    "percent": "fraction",
    "date_format": {"column_4": "%d/%m/%y"},
    "first_year": 1930,
    "null_values": {"column_5": ["?"]},
    "true_values": ["ja"],
    "false_values": ["nein"],
    "types": {"column_7": "string"},
}
REFUSED = {
    "on_bad_line": "report",
    "escape": "\\",
    "header_rows": 2,
    "skip_footer": 1,
    "range": "A1:A2",
    "keep_blank_rows": True,
    "hive_partitioning": True,
    "records": "rows",
}
# Spark refuses the formats that these belong to.
OF_OTHER_FORMATS = ("sheet", "table", "version", "snapshot")


@pytest.fixture
def on_spark(spark):
    with Session(engine=spark) as session:
        yield session


def test_no_option_is_overlooked():
    assert {*HONOURED, *REFUSED, *OF_OTHER_FORMATS} == set(READER_OPTIONS)


def test_the_honoured_options(on_spark, tmp_path):
    (path := tmp_path / "t.csv").write_text(CSV)
    checks = """quality {
        sum(.column_1) == 1236 and sum(.column_2) == 1232.5 and sum(.column_3) == 0.12
        min(year(.column_4)) == 1955 and count(.column_5) == 1 and count_if(.column_6) == 1
        has_schema({column_6: "boolean", column_7: "string"})
        monotonic(.column_8)
        max(.column_8) == max(.column_8) and max(.column_8) >= "13:00"
    }"""
    found = on_spark.observe_quality(on_spark.read(path, **HONOURED), parse_quality(checks))
    assert [each.status for each in found] == ["passed"] * 5, [e.diagnostics for e in found]


def test_nanoseconds_are_exact(on_spark, tmp_path):
    second = "2026-01-01T00:00:00.000000"
    (path := tmp_path / "t.csv").write_text(f"a,b\n{second}1,{second}2\n{second}9,{second}3\n")
    [seen] = on_spark.observe_quality(path, col("a") <= col("b"))
    assert [each.line for each in seen.violations] == [3]


@pytest.mark.parametrize("name", REFUSED)
def test_the_refused_options(on_spark, tmp_path, name):
    path = tmp_path / ("t.json" if name == "records" else "t.csv")
    path.write_text('{"rows": [{"a": 1}]}' if name == "records" else "a\n1\n2\n")
    [seen] = on_spark.observe_quality(on_spark.read(path, **{name: REFUSED[name]}), not_null("a"))
    assert seen.status == "unsupported"
    assert f"`{name}`" in seen.diagnostics[0].message
