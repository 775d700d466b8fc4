import hashlib
import json
from random import Random

import pyarrow as pa
import pytest

from incql import (
    IncqlError,
    between,
    col,
    define_check,
    lit,
    not_null,
    references,
    satisfies,
    storage,
    unique,
)
from incql.checks.registry import KINDS
from incql.ir.expressions import UntypedText
from incql.storage import (
    DataFrameConverter,
    InvalidCheckError,
    checks_from_dicts,
    checks_to_dicts,
    load_checks,
    rule_set_fingerprint,
    save_checks,
    validate_checks,
)
from tests.storage.suites import random_suite

STORES = "yml json incql sqlite postgres delta workspace volume installation"


@pytest.mark.parametrize("store", STORES.split())
def test_random_suites_load_back_equal(store, location_in):
    location = location_in(store)
    for seed in range(5):
        suite = random_suite(Random(seed))
        fingerprint = save_checks(suite, location, mode="overwrite")
        assert load_checks(location) == suite
        assert load_checks(location, rule_set_fingerprint=fingerprint) == suite
        assert fingerprint == rule_set_fingerprint(suite[::-1])


def test_dictionaries_hold_only_json_and_survive_arrow():
    for seed in range(100, 120):
        suite = random_suite(Random(seed))
        checks = json.loads(json.dumps(checks_to_dicts(suite), allow_nan=False))
        table = DataFrameConverter.to_dataframe(None, checks, "nightly")
        assert checks_from_dicts(DataFrameConverter.from_dataframe(table, "nightly")) == suite


def test_the_form_is_readable():
    check = between("total", 0, col("limit") * 2).where(col("status") == "paid").named("totals")
    assert checks_to_dicts([check.tolerate(percent=0.5)]) == [
        {
            "name": "totals",
            "criticality": "error",
            "mode": "observe",
            "check": {
                "function": "between",
                "arguments": {"field": "total", "min": 0, "max": {"expression": ".limit * 2"}},
            },
            "filter": '.status == "paid"',
            "tolerate": {"percent": 0.5},
            "format_version": 1,
        }
    ]


def rule_fingerprint(rule):
    return DataFrameConverter.to_dataframe(None, [rule])["rule_fingerprint"][0].as_py()


def test_a_fingerprint_is_the_hash_of_the_canonical_form():
    canonical = b'{"check":{"arguments":{"field":"id"},"function":"unique"},"criticality":"error"}'
    check, expected = unique("id").quarantine(), hashlib.sha256(canonical).hexdigest()
    assert rule_fingerprint(check) == rule_fingerprint(check.with_metadata({"a": 1})) == expected
    assert rule_set_fingerprint([check]) == hashlib.sha256(f'["{expected}"]'.encode()).hexdigest()
    written = {"check": {"arguments": {"columns": ["id"]}, "function": "is_unique"}}
    assert rule_fingerprint(written) == expected


def test_different_rules_have_different_fingerprints():
    bounds = (1, 1.0, "1", True, UntypedText("1"), col("1"))
    checks = [between("a", bound) for bound in bounds]
    checks += [checks[0].require(), checks[0].allow_nan(), checks[0].named("n")]
    assert len(set(map(rule_fingerprint, checks))) == len(checks)


@pytest.mark.parametrize("store", ["yml", "incql", "sqlite"])
def test_a_users_kind_round_trips(store, location_in):
    @define_check
    def stored_multiple(field, factor, notes=None):
        return field % factor == 0

    try:
        notes = {"expression": ["a", {"relation": 1}]}
        suite = [stored_multiple("a", 5, notes), stored_multiple("a", col("b"))]
        suite += [stored_multiple("a", lit(2)), stored_multiple("a", "b")]
        save_checks(suite, location := location_in(store))
        assert load_checks(location) == suite
    finally:
        del KINDS["stored_multiple"]
    with pytest.raises(InvalidCheckError, match="stored_multiple"):
        load_checks(location)


def test_untyped_parameters_stay_untyped_or_are_refused(location_in):
    suite = [between("a", UntypedText("5")).where(col("b") > UntypedText("7"))]
    save_checks(suite, location := location_in("json"))
    assert load_checks(location) == suite
    with pytest.raises(InvalidCheckError, match="a script cannot hold"):
        save_checks(suite, location_in("incql"))


def test_another_relation_is_stored_by_name_and_bound_later(session, location_in, tmp_path):
    (tmp_path / "c.csv").write_text("id\n1\n")
    (tmp_path / "o.csv").write_text("customer\n1\n2\n")
    customers, location = session.read_csv(tmp_path / "c.csv"), location_in("yml")
    for nameless, advice in (
        (customers, r'frame.named\("customers"\).*relations=.*--data'),
        (pa.table({"id": [1]}), r'write "customers" in its place'),
        (customers.named("customers").filter(col("id") > 1), "is derived"),
    ):
        with pytest.raises(InvalidCheckError, match=advice):
            save_checks([references("customer", nameless, "id")], location)
    save_checks([references("customer", customers.named("customers"), "id")], location)
    assert load_checks(location) == [references("customer", "customers", "id")]
    [seen] = session.observe_quality(
        session.read_csv(tmp_path / "o.csv"),
        load_checks(location),
        relations={"customers": customers},
    )
    assert seen.metric("violation_count") == 1


def test_for_each_column_gives_one_assertion_for_each():
    call = {"function": "not_null", "for_each_column": ["a", "b"]}
    assert checks_from_dicts([{"name": "n", "mode": "observe", "check": call}]) == [
        not_null("a").named("n:a"),
        not_null("b").named("n:b"),
    ]


def test_every_fault_is_listed_with_its_place(location_in):
    good = {"name": "n", "check": {"function": "unique", "arguments": {"field": "id"}}}
    arguments = {"closed": "half", "mni": 1}
    checks = [
        good,
        {"criticality": "fatal", "check": {"function": "between", "arguments": arguments}},
        {"check": {"function": "uniqeu"}, "filter": "a >", "colour": 1},
        "unique(.id)",
        good,
        {"check": {"function": "row_count"}},
        {**good, "format_version": 2},
    ]
    assert [(fault.rule, fault.key) for fault in validate_checks(checks)] == [
        (2, "check.arguments.mni"),
        (2, "check.arguments.field"),
        (2, "check.arguments.closed"),
        (2, "criticality"),
        (3, "colour"),
        (3, "check.function"),
        (3, "filter"),
        (4, None),
        (5, "name"),
        (6, "check.arguments"),
        (7, "format_version"),
    ]
    assert validate_checks([good]) == []
    with pytest.raises(InvalidCheckError, match="11 faults"):
        save_checks(checks, location := location_in("sqlite"))
    with pytest.raises(FileNotFoundError):
        load_checks(location)


def test_any_value_in_any_place_is_a_fault_or_a_rule():
    junk = [None, 1, -1.5, True, "", "x", [], [[]], [None], {}, {"a": 1}, {"expression": 1}, b"x"]
    junk += [{"expression": "[1]"}, {"map": 1}, {"relation": "r"}, {1: 2}, float("nan"), "\0"]
    random = Random(1)
    checks = checks_to_dicts(random_suite(random))
    refused = 0
    for _ in range(2000):
        check = json.loads(json.dumps(random.choice(checks)))
        place = random.choice([check, check["check"], check["check"]["arguments"] or check])
        keys = [*place, "for_each_column", "tags", "group_by", "tolerate", "user_metadata", "name"]
        place[random.choice(keys)] = random.choice(junk)
        try:
            rule_set_fingerprint([check])
        except IncqlError:
            refused += 1
    assert refused > 1000


@pytest.mark.parametrize(
    "text",
    [
        'read_csv("a.csv")',
        'session.read_csv("a.csv")',
        'import "a.incql"',
        "quality { .a > 0 }",
        "query { FROM DATA }",
        "unique(.a)",
        "x = .a > 0",
        '__import__("os")',
    ],
)
def test_an_expression_reaches_nothing_else(text):
    call = {"function": "satisfies", "arguments": {"condition": {"expression": text}}}
    [fault] = validate_checks([{"check": call}])
    assert fault.key == "check.arguments.condition"


@pytest.mark.parametrize("text", [".total > 0", "total > 0"])
def test_a_condition_is_written_as_a_filter_is(text):
    call = {"function": "satisfies", "arguments": {"condition": text}}
    assert checks_from_dicts([{"check": call}]) == [satisfies(col("total") > 0).quarantine()]
    flag = [satisfies(col(text))]
    assert checks_from_dicts(checks_to_dicts(flag)) == flag


def test_assertions_and_dictionaries_may_be_mixed():
    checks = checks_to_dicts([unique("a"), not_null("b")])
    assert checks_to_dicts([[unique("a")], checks[1]]) == checks


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: DataFrameConverter.from_dataframe([1]), "expected a DataFrame"),
        (lambda: DataFrameConverter.to_dataframe(None, [], created_at="now"), "a datetime"),
        (lambda: storage.FileChecksStorageHandler().load("a.yml"), "takes a config"),
        (lambda: storage.ChecksStorageHandlerFactory().create_for_run_config("a"), "RunConfig"),
        (lambda: load_checks("rules.db"), "write sqlite:///rules.db"),
    ],
)
def test_a_wrong_argument_is_named(call, said):
    with pytest.raises(storage.InvalidConfigError, match=said):
        call()
