"""What the oracle does not show: where files are, faults, and rules that cannot run."""

import json
from pathlib import Path

import pytest

from incql import import_checks
from incql.storage import InvalidCheckError
from tests.importers.running import checked_both_ways, failed_lines, observations

SCHEMA = """\
fields:
  - &count {name: größe, type: integer, constraints: {maximum: "10"}}
  - {<<: *count, name: parts}
"""
FAULTS = {"maximum:größe": [2], "type:parts": [3], "maximum:parts": [3]}


def saved(path, text, encoding="utf-8"):
    Path(path).write_text(text, encoding, newline="")
    return path


def package(*others, **stated):
    resource = {"name": "orders", "path": "orders.csv", "schema": "schema.yaml"} | stated
    return saved("shop/datapackage.json", json.dumps({"resources": [resource, *others]}, indent=1))


def faults_of(path):
    with pytest.raises(InvalidCheckError) as raised:
        import_checks(path)
    return [(Path(each.file).name, each.line, each.message) for each in raised.value.faults]


@pytest.fixture(autouse=True)
def files():
    Path("shop").mkdir()
    saved("shop/schema.yaml", SCHEMA)
    saved("shop/orders.csv", "größe,parts\n11,1\n2,NA\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_descriptor_as_it_is_saved(encoding):
    expected = import_checks(path := package())
    saved("shop/schema.yaml", SCHEMA.replace("\n", "\r\n"), encoding)
    saved(path, Path(path).read_text("utf-8").replace("\n", "\r\n"), encoding)
    assert import_checks(path) == expected


def test_a_schema_alone_reads_its_data_as_written():
    assert failed_lines(checked_both_ways("shop/schema.yaml", "shop/orders.csv")) == FAULTS


def test_files_are_beside_the_package_and_a_rule_has_the_line_of_its_own_file():
    found, _ = observations(package())
    assert failed_lines(found) == FAULTS
    place = found["orders", "type:parts"]["assertion"]["location"]
    assert (Path(place["file"]).name, place["line"]) == ("schema.yaml", 3)


def test_a_table_with_no_schema_must_be_there_and_what_is_no_table_is_not_opened():
    others = ({"name": "gone", "path": "gone.csv"}, {"name": "notes", "path": "notes.pdf"})
    assert failed_lines(observations(package(*others))[0]) == FAULTS | {"path": "errored"}


def test_data_at_a_url_is_read_only_from_a_file_that_stands_in():
    path = package(path="http://127.0.0.1:9/orders.csv")
    found, code = observations(path)
    assert code == 2
    assert "--data orders=PATH" in found["orders", "header"]["diagnostics"][0]["message"]
    assert failed_lines(observations(path, "shop/orders.csv")[0]) == FAULTS


@pytest.mark.parametrize(
    ("stated", "said"),
    [
        ({"schema": "http://127.0.0.1:9/schema.json"}, "the schema is at a URL"),
        ({"hash": "0"}, "`hash`"),
        ({"dialect": {"commentChar": "#"}}, "`commentChar`"),
        ({"dialect": {"headerRows": [1, 3]}}, "`headerRows`"),
        ({"schema": {"fields": [{"name": "a", "type": "geojson"}]}}, "`geojson`"),
        ({"schema": {"fields": [{"name": "a", "constraints": {"requierd": 1}}]}}, "`requierd`"),
        ({"schema": {"fields": [{"name": "a", "constraints": {"pattern": "(?!a)"}}]}}, "(?!a)"),
    ],
)
def test_what_cannot_run_says_why(stated, said):
    [check] = [c for c in import_checks(package(**stated))["orders"] if c.kind == "unsupported"]
    assert said in dict(check.arguments)["reason"]


def test_every_fault_has_its_file_and_line():
    saved("shop/schema.yaml", f"{SCHEMA}  - {{name: a, type: text}}\n  - {{name: parts}}\n")
    assert faults_of(package({"name": "orders", "path": "orders.csv"})) == [
        ("schema.yaml", 4, "`text` is no type of a field"),
        ("schema.yaml", 5, "two fields are named `parts`"),
        ("datapackage.json", 8, "two resources are named `orders`"),
    ]
    saved("shop/schema.yaml", f"{SCHEMA.replace('10', 'ten')}primaryKey: id\n")
    assert faults_of("shop/schema.yaml") == [
        ("schema.yaml", 2, "`maximum` must be a number, not `ten`"),
        ("schema.yaml", 4, "`id` is no field of DATA"),
    ]


@pytest.mark.parametrize("key", ["path", "schema", "dialect"])
@pytest.mark.parametrize("place", ["../orders.csv", "/orders.csv", "a\\..\\..\\orders.csv"])
def test_no_path_leaves_the_folder_of_the_package(key, place):
    [(_, _, said)] = faults_of(package(**{key: place}))
    assert said == f"the path `{place}` leaves the folder of the package"
