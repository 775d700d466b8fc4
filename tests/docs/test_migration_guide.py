"""Each translation in the migration guide gives the verdicts that the other tool documents.

The verdicts are model-labelled. A line has the guide's row, then for each check in that row
the verdict on some tables: `+` passes, `-` fails, `~` only warns. `_` is null.
"""

import datetime as dt
import re
from pathlib import Path

import pyarrow as pa
import pytest

from incql import Session, gate, parse_quality

PAGE = Path(__file__).parents[2] / "docs" / "migrating.md"
NOW = dt.datetime(2026, 1, 10, tzinfo=dt.UTC)
PRESENT = "+x=1,2 -x=1,_"
UNIQUE = "+x=1,2,_,_ -x=1,1"
RANGE = "+x=0,9,_ -x=-1 -x=10"
AMONG, NOT_AMONG = "+x=1,2,_ -x=3", "+x=3,_ -x=1 -x=2"
SEARCH = "+s=xay,_ -s=b"
LENGTH = "+s=a,123456789,_ -s= -s=1234567890"
SAME_COUNT = "+x=7,8 -x=1 -x=1,2,3"
REFERS = "+x=1,2,2,_ -x=3"
FILTERED = "+x=_,1;y=0,1 -x=_;y=1"
WARNS = "+x=1 ~x=_"
ORDERED = "+x=1;y=1 -y=1;x=1 -x=1 -x=1;y=1;s=a"
TYPED = "+x=1 -x=1.5"
MEAN = "+x=0,2 +x=8,10 -x=0,1 -x=9,10"
VERDICTS = f"""
expect_table_row_count_to_be_between: +x=1 +x={"1," * 99}1 -x={"1," * 100}1
expect_table_row_count_to_equal_other_table: {SAME_COUNT}
expect_column_to_exist: +x=1;y=1 -y=1
expect_table_columns_to_match_set: +y=1;x=1 -x=1 -x=1;y=1;s=a
expect_table_columns_to_match_ordered_list: {ORDERED}
expect_column_values_to_be_of_type: {TYPED} | {TYPED}
expect_column_values_to_not_be_null: {PRESENT}
expect_column_values_to_be_null: +x=_ -x=_,1
expect_column_values_to_be_unique: {UNIQUE}
expect_compound_columns_to_be_unique: +x=1,1,_,_;y=1,2,_,_ -x=1,1;y=2,2 -x=1,1;y=_,_
expect_column_values_to_be_between: {RANGE} | +x=1,9 -x=0 -x=10
expect_column_values_to_be_in_set: {AMONG}
expect_column_values_to_not_be_in_set: {NOT_AMONG}
expect_column_values_to_match_regex: {SEARCH}
expect_column_values_to_not_match_regex: +s=b,_ -s=xay
expect_column_values_to_match_like_pattern: +s=ab,_ -s=ba
expect_column_value_lengths_to_be_between: {LENGTH}
expect_column_values_to_be_increasing: +x=1,1,_,2 -x=2,1
expect_column_values_to_be_decreasing: +x=2,2,_,1 -x=1,2
expect_column_pair_values_a_to_be_greater_than_b: +x=2;y=1 -x=1;y=1
expect_multicolumn_sum_to_equal: +x=1;y=99 -x=1;y=98 -x=2;y=99
expect_column_mean_to_be_between: {MEAN}
expect_column_quantile_values_to_be_between: +x={"0," * 8}5,5,99 -x=0,0 -x=5,10,10
expect_column_unique_value_count_to_be_between: +x=1,2,3,4,5,6,7,8,9,9 -x=0,1,2,3,4,5,6,7,8,9
mostly=0.95: +x={"1," * 19}_ -x={"1," * 18}_
row_condition: {FILTERED}
meta: {PRESENT}
row_count > 0: +x=1 -x
row_count same as other: {SAME_COUNT}
missing_count(x) = 0: {PRESENT} +x= | {PRESENT} -x=
missing_percent(x) < 2: +x={"1," * 50}_ -x={"1," * 49}_
duplicate_count(x) = 0: {UNIQUE}
invalid_count with valid values: +s=a,b,_ -s=A
… with valid min, valid max: {RANGE}
… with valid min length, valid max length: {LENGTH}
… with valid regex: {SEARCH}
… with valid format: +s=a@b.org,_ -s=a.org
avg(x) between 1 and 9: {MEAN}
freshness(at) < 1d: +at=23,99 -at=25
values in (x) must exist in other (id): {REFERS}
schema: +x=1 -y=1 | {TYPED}
failed rows with fail condition: x < 0: +x=0,_ -x=-1
filter: {FILTERED}
warn: {WARNS}
not_null: {PRESENT}
unique: {UNIQUE} | +x=1,2 -x=1,1 -x=1,_
accepted_values: +s=a,b,_ -s=A
relationships: {REFERS}
Source freshness: +at=11,99 -at=13
dbt_utils.accepted_range: {RANGE}
dbt_utils.not_accepted_values: +s=b,_ -s=a
dbt_utils.expression_is_true: +x=1,_;y=99,1 -x=1;y=98
dbt_utils.unique_combination_of_columns: +x=1,1;y=1,_ -x=1,1;y=2,2 -x=1,1;y=_,_
dbt_utils.not_empty_string: +s=a,_ -s=
dbt_utils.not_null_proportion: +x={"1," * 19}_ -x={"1," * 18}_
dbt_utils.not_constant: +x=1,2 -x=1,1,_
dbt_utils.at_least_one: +x=_,1 -x=_,_
dbt_utils.sequential_values, of integers that rise by 1: +x=2,1,3 -x=1,3 | +x=2,1,3 -x=1,1,2
dbt_utils.recency: +at=23,99 -at=25
dbt_utils.equal_rowcount: {SAME_COUNT}
dbt_utils.equality: +id=2,1 -id=1,3 -id=1
where: {FILTERED}
severity: warn: {WARNS}
error_if: ">10" on not_null: +x=1 ~x={"_," * 10}1 -x={"_," * 11}1
Column(int): {TYPED}
nullable=False, its default: {PRESENT}
unique=True: +x=1,2 -x=1,1
strict=True, ordered=True: {ORDERED}
Check.gt, ge, lt, le, eq, ne: +x=1,_ -x=0
Check.in_range: {RANGE}
Check.isin, Check.notin: {AMONG} | {NOT_AMONG}
Check.str_matches: +s=ab,_ -s=ba
Check.str_contains: {SEARCH}
Check.str_startswith, Check.str_endswith: +s=ab -s=ba | +s=ba -s=ab
Check.str_length: {LENGTH}
ignore_na=False: +x=1 -x=0 -x=1,_
raise_warning=True: +x=1 ~x=0
groupby: +x=-1,3;s=a,a -x=-1,3;s=a,b
"""
EXPECTED = dict(line.rpartition(": ")[::2] for line in VERDICTS.strip().splitlines())


def guide():
    """The checks in each row of the guide's tables."""
    rows = re.findall(r"^\| (.+?) \| (.*`.*) \|$", PAGE.read_text("utf-8"), re.MULTILINE)
    return {
        name.replace("`", ""): [i for i in re.findall("`(.+?)`", cell) if " " in i or "(" in i]
        for name, cell in rows
    }


def value(column, text):
    if column == "at":
        return NOW - dt.timedelta(hours=int(text))
    if column == "s" or not text:
        return text
    return float(text) if "." in text else int(text)


def table(text):
    columns = (part.partition("=") for part in text.split(";"))
    return pa.table(
        {
            name: [None if cell == "_" else value(name, cell) for cell in cells.split(",") if sign]
            for name, sign, cells in columns
        }
    )


def verdict(session, check, data):
    other = table("id=1,2")
    [assertion] = parse_quality(f"quality {{ {check} }}", other=other)
    if assertion.scope == "cross_relation":
        observed = session.observe_quality_pair(data, other, assertion)
    else:
        observed = session.observe_quality(data, assertion)
    if observed[0].status == "failed" and gate(observed):
        return "~"
    return {"passed": "+", "failed": "-"}.get(observed[0].status, observed[0].diagnostics)


@pytest.fixture(scope="module")
def shared_session():
    with Session(now=NOW) as session:
        yield session


def test_every_row_has_verdicts():
    assert list(guide()) == list(EXPECTED)


@pytest.mark.parametrize("row", EXPECTED)
def test_a_translation_gives_the_other_tools_verdicts(row, shared_session):
    for check, examples in zip(guide()[row], EXPECTED[row].split(" | "), strict=True):
        for example in examples.split():
            assert verdict(shared_session, check, table(example[1:])) == example[0], example
