"""What the tool's verdicts do not show: severities, parameters, addresses, and faulty files."""

import codecs
import json
from pathlib import Path

import pytest

from incql import import_checks
from incql.cli.main import run
from incql.importers.formats import read_rule_file
from incql.storage import InvalidCheckError
from tests.importers.running import checked_both_ways, observations

BETWEEN = "column_values_to_be_between"


@pytest.fixture(autouse=True)
def orders():
    Path("orders.csv").write_text(
        "id,status,total,day,note\n1,paid,10,2026-03-01,\n2,N/A,-4,2026-03-05,\n3,paid,NaN,,\n"
    )


def expect(kind, top=None, **kwargs):
    return {"type": f"expect_{kind}", "kwargs": kwargs, **(top or {})}


def saved(*expectations, **more):
    """Expectation n is on line n + 1."""
    listed = ",\n".join(map(json.dumps, expectations))
    Path("suite.json").write_text(
        f'{json.dumps({"name": "orders", **more})[:-1]}, "expectations": [\n{listed}\n]}}'
    )
    return "suite.json"


def statuses(suite, *arguments):
    return [o["status"] for o in observations(suite, "orders.csv", *arguments)[0].values()]


def test_severities_descriptions_and_addresses_are_kept():
    notes = {"meta": {"notes": {"format": "markdown", "content": ["No", "refunds"]}}}
    tops = [{"severity": "warning", "description": "Mind"}, {"severity": "INFO", **notes}]
    suite = saved(*(expect(BETWEEN, top, column="total", min_value=0) for top in tops))
    found = checked_both_ways(suite, "orders.csv").values()
    assert [(o["assertion"]["severity"], o["assertion"]["advice"]) for o in found] == [
        ("warning", "Mind"),
        ("info", "No refunds"),
    ]
    assert {(v["line"], v["column"]) for o in found for v in o["violations"]} == {(3, "total")}
    assert run(["check", suite, "orders.csv"]) == 0
    assert run(["check", suite, "orders.csv", "--fail-on", "warning"]) == 1


def test_a_parameter_comes_from_the_command_line_the_suite_or_a_sum():
    suite = saved(
        expect(BETWEEN, column="id", max_value={"$PARAMETER": "most"}),
        expect(BETWEEN, column="id", max_value={"$PARAMETER": "trunc(most * 1.6)"}),
        expect("column_values_to_be_in_set", column="id", value_set={"$PARAMETER": "ids"}),
        expect(BETWEEN, column="day", min_value={"$PARAMETER": "now() - timedelta(weeks=1)"}),
        evaluation_parameters={"most": 2},
    )
    assert statuses(suite, "--now", "2026-03-09") == ["failed", "passed", "unsupported", "failed"]
    given = ("--param", "most=3", "--param", "ids=[1, 2, 3]", "--now", "2026-03-06")
    assert statuses(suite, *given) == ["passed"] * 4


def test_null_values_reads_a_text_column_as_pandas_does():
    suite = saved(expect("column_values_to_not_be_null", column="status"))
    assert statuses(suite, "--null-values", "N/A") == ["failed"]


def test_a_missing_column_is_no_pass():
    suite = saved(
        expect("column_values_to_not_be_null", column="absent", mostly=0),
        expect("column_values_to_be_in_set", column="absent", value_set=None),
        expect(BETWEEN, column="id", min_value=0, row_condition="absent > 1"),
    )
    assert statuses(suite) == ["errored", "failed", "errored"]


@pytest.mark.parametrize(
    "given", [{"column": "note"}, {"column": "id", "row_condition": 'col("status") == "Paid"'}]
)
def test_a_strict_run_stops_where_an_expectation_saw_no_value(given):
    suite = saved(expect(BETWEEN, column="id", min_value=0), expect(BETWEEN, min_value=9, **given))
    assert run(["check", suite, "orders.csv"]) == 0
    assert run(["check", suite, "orders.csv", "--strict"]) == 2


def scoped(condition, **more):
    return expect(BETWEEN, column="id", min_value=0, row_condition=condition, **more)


UNSUPPORTED = [
    (expect("column_values_to_be_uniqe", column="id"), "`expect_column_values_to_be_unique`"),
    (expect("column_chisquare_test_p_value_to_be_greater_than", column="id"), "no counterpart"),
    (expect("multicolumn_values_to_be_unique", column_list=["a", "b"]), "compound_columns"),
    (expect(BETWEEN, column="id"), "could not fail"),
    (expect("column_value_lengths_to_be_between", column="id"), "could not fail"),
    (expect(BETWEEN, column="id", min_value=0, maximum=2), "`maximum`"),
    (expect(BETWEEN, column="id", min_value=0, auto=True), "`auto`"),
    (expect(BETWEEN, {"weight": 2}, column="id", min_value=0), "`weight`"),
    (expect(BETWEEN, column="id", min_value={"$PARAMETER": "open('ran', 'w')"}), "the parameter"),
    (expect("column_distinct_values_to_equal_set", column="id", value_set=[1, None]), "a null"),
    (expect("column_values_to_match_regex", column="id", regex="(?!a)"), "lookaround"),
    (expect("column_values_to_be_of_type", column="id", type_="Money"), "the type `Money`"),
    (expect("column_values_to_match_json_schema", column="id", json_schema={"$ref": "#"}), "$ref"),
    (scoped("id > @least", condition_parser="pandas"), "the row_condition"),
    (scoped("id in total"), "the row_condition"),
    (scoped("id.to_csv('ran')"), "the row_condition"),
    (scoped('col("id") > 1.2.3'), "the row_condition"),
    (scoped({"type": "xor"}), "`xor`"),
    (
        {
            "type": "unexpected_rows_expectation",
            "kwargs": {"unexpected_rows_query": "DROP TABLE t"},
        },
        "SELECT",
    ),
]


def test_what_cannot_run_says_why_on_its_own_line():
    rules = read_rule_file(saved(*(each for each, _ in UNSUPPORTED)), {}).rules
    assert [rule.line for rule in rules] == list(range(2, len(UNSUPPORTED) + 2))
    pairs = zip(UNSUPPORTED, rules, strict=True)
    assert [(said, r.refusal) for (_, said), r in pairs if said not in (r.refusal or "")] == []
    assert not Path("ran").exists()


def test_each_fault_of_a_malformed_suite_has_its_line():
    suite = saved(
        {"kwargs": {}},
        expect("column_values_to_not_be_null"),
        expect("column_values_to_not_be_null", column="id", mostly=95),
        expect("column_values_to_not_be_null", column="id"),
        expect("column_values_to_not_be_null", {"severity": "grave"}, column="id"),
        expect("column_values_to_be_in_set", column="id", value_set=5),
        expect("table_row_count_to_equal"),
        expect("table_column_count_to_equal"),
        {"type": "expect_column_to_exist", "kwargs": []},
    )
    with pytest.raises(InvalidCheckError) as raised:
        import_checks(suite)
    assert [fault.line for fault in raised.value.faults] == [2, 3, 4, 6, 7, 8, 9, 10]


def test_a_suite_with_no_expectation_is_refused():
    with pytest.raises(InvalidCheckError, match="is empty"):
        import_checks(saved())


OLD = """\
{"data_asset_type": null, "expectation_suite_name": "Café", "ge_cloud_id": null, "expectations": [
  {"expectation_type": "expect_column_values_to_not_be_null", "meta": {},
   "kwargs": {"column": "id", "mostly": "0.5", "result_format": "BASIC", "row_condition": null}}]}
"""
IN_YAML = (
    "expectations:\n- {type: expect_column_values_to_not_be_null, kwargs: {column: id, mostly: .5}}"
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bom.json", codecs.BOM_UTF8 + OLD.encode()),
        ("UTF-16.JSON", OLD.replace("\n", "\r\n").encode("utf-16")),
        ("suite.yml", IN_YAML.encode()),
    ],
    ids=["bom", "utf-16", "yaml"],
)
def test_a_file_as_people_save_it_gives_the_same(name, content):
    Path(name).write_bytes(content)
    clean = saved(expect("column_values_to_not_be_null", column="id", mostly=0.5))
    assert import_checks(name) == import_checks(clean)
