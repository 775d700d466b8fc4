import os
import pickle

import pytest

from incql import (
    IncqlError,
    between,
    matches,
    not_null,
    null_rate,
    one_of,
    references,
    storage,
    unique,
)
from incql.storage import InvalidCheckError, files, load_checks, save_checks

A, B = [unique("id")], [not_null("id")]
RULE = "- check: {function: unique, arguments: {field: é}}\n  mode: observe\n"


@pytest.fixture
def load(tmp_path):
    def loaded(content, name="rules.yml"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_checks(tmp_path / name)

    return loaded


@pytest.mark.parametrize("store", ["yml", "json", "incql", "workspace", "volume"])
def test_a_file_holds_one_set(store, location_in):
    location = location_in(store)
    with pytest.raises(storage.NotFound):
        load_checks(location)
    first = save_checks(A, location)
    assert save_checks(A, location) == first
    for other in (B, [A[0].with_metadata({"a": "b"})]):
        with pytest.raises(FileExistsError, match="overwrite"):
            save_checks(other, location)
    assert load_checks(location) == A
    save_checks(B, location, mode="overwrite")
    assert load_checks(location) == B
    with pytest.raises(storage.RuleSetNotFoundError):
        load_checks(location, rule_set_fingerprint=first)
    with pytest.raises(storage.RunConfigNotFoundError):
        load_checks(location, "nightly")
    with pytest.raises(storage.RunConfigNotFoundError):
        save_checks(A, location, "nightly", "overwrite")


@pytest.mark.parametrize("store", ["workspace", "volume"])
def test_an_upload_does_not_replace_one_that_came_between(store, location_in, monkeypatch):
    location, printed = location_in(store), files.print_rules

    def overtaken(*given):
        monkeypatch.setattr(files, "print_rules", printed)
        save_checks(A, location)
        return printed(*given)

    monkeypatch.setattr(files, "print_rules", overtaken)
    with pytest.raises(FileExistsError, match="overwrite"):
        save_checks(B, location)
    assert load_checks(location) == A


def test_errors_are_ours_and_built_in(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        load_checks(tmp_path / "none.yml")
    assert isinstance(caught.value, IncqlError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_a_file_that_is_no_rule_set_is_not_replaced_unasked(tmp_path):
    (path := tmp_path / "compose.yml").write_text("services: {}\n")
    with pytest.raises(FileExistsError):
        save_checks(A, path)
    assert path.read_text() == "services: {}\n"


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    save_checks(A, path := tmp_path / "rules.yml")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(IncqlError, match="No space"):
        save_checks(B, path, mode="overwrite")
    assert load_checks(path) == A
    assert os.listdir(tmp_path) == ["rules.yml"]


@pytest.mark.parametrize(
    ("content", "name"),
    [("", "a.yml"), ("# none\n", "a.yml"), ("[]", "a.json"), ("", "a.json"), ("", "a.incql")],
)
def test_an_empty_set_is_an_error(load, content, name):
    with pytest.raises(storage.EmptyRuleSetError):
        load(content, name)


def test_yaml_keeps_scalars_as_they_were_meant(load):
    loaded = load("""
- check: {function: one_of, arguments: {field: 010, values: [NO, 010, 1.10, 1:30, 7, 2.5]}}
- check: {function: between, arguments: {field: on, min: 1.10, max: 1e3}}
- check: {function: null_rate, arguments: {field: a, max_rate: 0.10}}
- check: {function: matches, arguments: {field: a, pattern: 1.10}}
  tolerate: {percent: 0.50}
  user_metadata: {version: 1.10, due: 2024-02-30}
""")
    metadata = {"version": "1.10", "due": "2024-02-30"}
    expected = [
        one_of("010", ["NO", "010", "1.10", "1:30", 7, 2.5]),
        between("on", 1.1, 1000.0),
        null_rate("a", 0.1),
        matches("a", "1.10").tolerate(percent=0.5).with_metadata(metadata),
    ]
    assert loaded == [each.quarantine() for each in expected]


def test_yaml_anchors_and_merges(load):
    loaded = load("""
- &base {criticality: warn, check: {function: unique, arguments: {field: a}}}
- {<<: *base, check: {function: unique, arguments: {field: b}}}
""")
    assert loaded == [unique(name).with_severity("warning") for name in "ab"]
    assert [each.location.line for each in loaded] == [2, 3]


BOMB = "- &a0 [x, x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.yml", RULE + "  mode: require\n", r"a.yml:3: the key `mode` is given twice"),
        ("a.yml", RULE + "- check:\n    function: nope\n", r"a.yml:4: rule 2: check.function"),
        ("a.yml", RULE + "- [a\n", r"a.yml:4: this is not YAML"),
        ("a.yml", RULE + "- \x01", r"a.yml:3: this is not YAML"),
        ("a.yml", RULE + "---\n" + RULE, r"a.yml:3: .*one YAML document"),
        ("a.yml", "- !!python/object/apply:os.getcwd []", r"a.yml:1: the tag"),
        ("a.yml", "- !include other.yml", r"a.yml:1: the tag"),
        ("a.yml", "- &a [*a]", r"no finished anchor"),
        ("a.yml", BOMB, r"10 MB at most, with its aliases"),
        ("a.yml", "[" * 500 + "]" * 500, r"100 levels"),
        ("a.yml", "check: {}", r"must be a list of rules"),
        ("a.json", '[\n{"name": "a",\n "name": "b"}]', r"a.json:3: the key `name` is given twice"),
        ("a.json", '[\n{"check":\n {"function": "nope"}}]', r"a.json:3: rule 1: check.function"),
        ("a.json", "[\n{]", r"a.json:2: this is not JSON"),
        ("a.json", "[" * 50_000, r"100 levels"),
        ("a.incql", '\nimport "b.incql"\nquality { unique(.a) }', r"a.incql:2: .*no other file"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_fault_has_its_line(load, name, content, said):
    with pytest.raises(InvalidCheckError, match=said):
        load(content, name)


def test_a_file_past_the_limit_is_refused(load):
    with pytest.raises(InvalidCheckError, match="10 MB"):
        load(RULE + "#" * 10_000_000)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_from_windows_editors_load(load, encoding):
    json_rule = '[{"mode": "observe",\n"check": {"function": "unique", "for_each_column": ["é"]}}]'
    files = {"a.YML": RULE, "a.json": json_rule, "a.incql": "quality:\n  unique(.é)\n"}
    for name, text in files.items():
        assert load(text.replace("\n", "\r\n").encode(encoding), name) == [unique("é")]


def test_a_script_loads_without_reading_its_data(load):
    script = """
orders = read_csv("missing.csv")
customers = read_parquet("missing/")
quality {
    FROM orders
    references(.customer, customers, .id)
}"""
    assert load(script, "a.incql") == [references("customer", "customers", "id")]


@pytest.mark.parametrize("path", ["/Workspace/forbidden/a.yml", "/Volumes/c/s/forbidden/a.json"])
def test_a_refused_download_is_not_a_missing_file(workspace, path):
    with pytest.raises(storage.CheckDownloadError, match="permission denied") as caught:
        load_checks(path)
    assert workspace.token not in str(caught.value)
