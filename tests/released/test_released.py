"""Programs and scripts that were written against a release keep working."""

import json
import re
from pathlib import Path
from unittest.mock import patch

import pyarrow as pa
import pytest

import incql
from incql import col, storage
from incql.checks import registry
from incql.checks.assertion import MODIFIERS
from incql.frame.column import PUBLIC_FUNCTIONS
from tests.released import surface

RELEASES = sorted(Path(__file__).parent.glob("*.json"))
_POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "VAR_POSITIONAL")


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def released(request):
    return json.loads(request.param.read_text())


def takes_the_same_calls(old, new):
    """Whether each parameter is as it was, and those that were added may be left out."""
    if old is None or new is None:
        return old is None
    positional = [each for each in old if each[1] in _POSITIONAL]
    added = [each for each in new if each not in old]
    return (
        new[: len(positional)] == positional
        and all(each in new for each in old)
        and all(default is not None or kind.startswith("VAR_") for _, kind, default in added)
    )


def test_signatures(released):
    now = json.loads(json.dumps(surface.signatures()))
    assert released["signatures"].keys() - now.keys() == set()
    broken = {
        name: (old, now[name])
        for name, old in released["signatures"].items()
        if not (old == now[name] or takes_the_same_calls(old, now[name]))
    }
    assert broken == {}


@pytest.mark.parametrize(
    "change",
    [
        lambda b, a=1: 0,
        lambda a, b=2: 0,
        lambda a, *, b=1: 0,
        lambda a, c=1: 0,
        lambda a, b=1, *, c: 0,
    ],
)
def test_a_changed_signature_is_noticed(change):
    old = surface._signature(lambda a, b=1: 0)
    assert takes_the_same_calls(old, surface._signature(lambda a, b=1, *, c=0: 0))
    assert not takes_the_same_calls(old, surface._signature(change))


def command_of(flag):
    return re.split(" -| argument ", flag)[0]


def test_flags(released):
    now = surface.flags()
    assert released["flags"].keys() - now.keys() == set()
    for name, old in released["flags"].items():
        new = now[name]
        assert new["values"] == old["values"], name
        assert new["required"] <= old["required"], name
        assert new.get("repeats", False) >= old.get("repeats", False), name
        if new.get("choices"):
            assert old["choices"] and set(old["choices"]) <= set(new["choices"]), name
    commands = set(map(command_of, released["flags"]))
    added = (name for name in now.keys() - released["flags"].keys() if command_of(name) in commands)
    assert [name for name in added if now[name]["required"]] == []


@pytest.mark.parametrize("part", [surface.identities, surface.fingerprints])
def test_ids_and_fingerprints(part, released, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert part() == released[part.__name__]


def later_names():
    """What is or will be a check, function, modifier or keyword, and was none at first."""
    first = json.loads(RELEASES[0].read_text())["signatures"]
    known = {path.rpartition(".")[2] for path in first}
    planned = {"history", "rule", "columns", "sql", "no_rows", "last_run", "no_drift", "strict"}
    return sorted({*registry.KINDS, *PUBLIC_FUNCTIONS, *MODIFIERS} - known | planned)


@pytest.fixture
def own_registry():
    with patch.dict(registry.DEFINED_KINDS, clear=True), patch.dict(registry.BUILT_IN_KINDS):
        yield


def test_a_script_may_assign_a_later_name(own_registry, incql_command):
    Path("old.csv").write_text("id\n1\n")
    Path("new.csv").write_text("id\n1\n2\n")
    for name in ["previous", *later_names()]:
        Path("s.incql").write_text(
            f'{name} = read_csv("old.csv")\nquality {{ references(.id, {name}, .id) }}\n'
            f"quality {{\n FROM {name}\n row_count(1, 1)\n}}\n"
        )
        done = incql_command("check", "s.incql", "new.csv")
        assert (done.code, "1 passed, 1 failed" in done.out) == (1, True), name


def test_a_program_may_define_a_check_of_a_later_name(own_registry, session):
    def no_rows(field):
        return field < 0

    built_in = registry.check(no_rows)
    data = pa.table({"x": [5]})
    # The first release refused `previous`, the name of an input of its own.
    for name in set(later_names()) - {"previous"}:

        def own(field, least=1):
            return field >= least

        own.__name__ = name
        declared = incql.define_check(own)("x")
        [written] = incql.parse_quality(f"quality {{ {name}(.x, 6) }}")
        [loaded] = storage.checks_from_dicts(storage.checks_to_dicts([declared]))
        observed = session.observe_quality(data, [declared, written, loaded])
        assert [each.status for each in observed] == ["passed", "failed", "passed"], name
    assert session.observe_quality(data, built_in(col("x")))[0].status == "failed"
