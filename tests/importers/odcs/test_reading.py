"""What the oracle does not show: servers, faults, and rules that cannot run."""

from pathlib import Path

import pytest

from incql import import_checks
from incql.cli.main import run
from incql.storage import InvalidCheckError
from tests.importers.running import checked_both_ways, failed_lines, observations

CONTRACT = """\
apiVersion: v3.1.0
kind: DataContract
servers:
  - {server: here, type: local, format: csv, path: "data/${DAY:-first}/{model}.csv"}
  - {server: lake, type: s3, format: csv, location: orders}
schema:
  - name: orders
    properties:
      - &count
        name: größe
        logicalType: integer
        required: yes
        logicalTypeOptions: {maximum: "10"}
      - <<: *count
        name: parts
"""
FIRST = {"maximum:größe": [2], "type:parts": [3], "maximum:parts": [3]}


def saved(path, text, encoding="utf-8"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding, newline="")
    return path


def with_line(text):
    return saved("contract.yaml", f"{CONTRACT}{text}\n")


@pytest.fixture(autouse=True)
def files():
    saved("data/first/orders.csv", "größe,parts\n11,1\n2,NA\n")
    saved("data/second/orders.csv", "größe,parts\n,1\n2,2\n")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_contract_as_it_is_saved(encoding):
    expected = import_checks(with_line(""))
    assert import_checks(saved("other.yml", CONTRACT.replace("\n", "\r\n"), encoding)) == expected


def test_a_local_server_places_the_data_and_a_parameter_fills_its_path():
    assert failed_lines(checked_both_ways(with_line(""))) == FIRST
    found, _ = observations("contract.yaml", "--param", "DAY=second")
    assert failed_lines(found) == {"required:größe": [2]}


def test_a_table_of_another_schema_is_not_taken_for_the_object_beside_it():
    query = "SELECT count(*) FROM (FROM staging.orders EXCEPT FROM orders)"
    checks = import_checks(with_line(f"    quality: [{{query: {query}, mustBe: 0}}]"))
    assert "staging.orders" in str(checks["orders"][-1])


def test_a_path_is_also_found_beside_the_contract(monkeypatch):
    contract = Path(with_line("")).resolve()
    monkeypatch.chdir("data")
    assert failed_lines(observations(contract)[0]) == FIRST


def test_a_server_elsewhere_is_not_called_and_a_file_in_its_place_is_read_alike():
    found, code = observations(with_line(""), "--param", "server=lake")
    assert (set(failed_lines(found).values()), code) == ({"errored"}, 2)
    found, _ = observations("contract.yaml", "data/first/orders.csv", "--param", "server=lake")
    assert failed_lines(found) == FIRST


def test_a_server_that_the_contract_lacks_is_refused(capsys):
    assert run(["check", with_line(""), "--param", "server=lakes"]) == 2
    assert "did you mean `lake`" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("        requierd: true", "the key `requierd`"),
        ("quality: [{metric: rowCount, mustBe: 9}]", "the key `quality`"),
        ("        logicalTypeOptions: {maxProperties: 1}", "the option `maxProperties`"),
        ("        quality: [{description: It is small.}]", "for people to read"),
        ("        quality: [{type: custom, engine: soda}]", "the engine `soda`"),
        ("        quality: [{metric: entropy, mustBe: 1}]", "the metric `entropy`"),
        ("        quality: [{metric: nullValues}]", "no operator"),
        ("        quality: [{metric: nullValues, unit: pct, mustBe: 5}]", "the unit `pct`"),
        ("        quality: [{metric: nullValues, mustBe: 0, when: x}]", "`when`"),
        ("        quality: [{query: 'DELETE FROM {object}', mustBe: 0}]", "SELECT"),
        ("        quality: [{query: 'SELECT ${N} FROM orders', mustBe: 0}]", "--param N="),
        ("        relationships: [{to: parts.id}]", "`parts.id` is no property"),
        ("slaProperties: [{property: latency, value: 1}]", "give it an `element`"),
    ],
)
def test_what_cannot_run_keeps_its_line_and_says_why(text, said):
    [check] = [c for c in import_checks(with_line(text))["orders"] if c.kind == "unsupported"]
    assert said in dict(check.arguments)["reason"]
    assert check.location.line == 16


def test_every_fault_has_its_line():
    faulty = (
        "      - {name: a, required: maybe}\n"
        "      - {name: b, logicalTypeOptions: {multipleOf: 0}}\n"
        "      - {name: c, quality: [{metric: nullValues, mustBeBetween: [1]}]}\n"
        "    quality: [{type: sql, mustBe: 0}]\n"
        "  - name: orders"
    )
    with pytest.raises(InvalidCheckError) as raised:
        import_checks(with_line(faulty))
    assert [(fault.line, fault.message) for fault in raised.value.faults] == [
        (16, "`required` must be true or false, not `maybe`"),
        (17, "`multipleOf` must be a number above 0"),
        (18, "`mustBeBetween` must be a list of two numbers"),
        (19, "`query` is missing"),
        (20, "two objects are named `orders`"),
    ]


def test_another_version_of_the_standard_is_refused():
    with pytest.raises(InvalidCheckError, match=r"old.yaml:1: this contract is of ODCS v2\.2\.2"):
        import_checks(saved("old.yaml", CONTRACT.replace("v3.1.0", "v2.2.2")))


def test_a_strict_run_minds_each_rule_that_saw_only_nulls():
    rules = """\
      - name: code
        quality:
          - {id: a, metric: invalidValues, arguments: {pattern: x}, mustBe: 0}
          - {id: b, metric: duplicateValues, mustBeLessThan: 3}
          - {id: c, query: "SELECT count(*) FROM orders WHERE code = 'x'", mustBe: 0}
          - {id: d, query: "SELECT count(DISTINCT code) FROM orders", mustBeLessThan: 3}"""
    found, code = observations(
        with_line(rules), saved("x.csv", "größe,parts,code\n1,1,\n"), "--strict"
    )
    minded = [name for (_, name), o in found.items() if "check.only_nulls" in str(o["diagnostics"])]
    assert (minded, code) == (["a", "b", "c", "d"], 2)
