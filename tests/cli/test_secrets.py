"""Passwords are never shown, and redaction reaches paths and headers."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from incql.report.format_names import FORMATS
from tests.support.servers import free_port

SPELLINGS = [
    "postgresql+psycopg2://app:SECRET@127.0.0.1:{port}/db",
    "postgres://app:SEC/RET@SECRET@127.0.0.1:{port}/db",
    "jdbc:postgresql://127.0.0.1:{port}/db?user=a&password=SECRET&ssl=true",
    "host=127.0.0.1 port={port} password=SECRET",
    "host=127.0.0.1 port={port} password = 'a SECRET'",
    "Server=127.0.0.1,{port};Uid=app;Pwd=SECRET;",
    "host=127.0.0.1 port={port} dbpassword=SECRET",
    "host=127.0.0.1 port={port} passphrase=SECRET",
    "postgresql://app:a//b\\SECRET@127.0.0.1:{port}/db",
    "app:SECRET@127.0.0.1:{port}/db",
]
COMMANDS = [
    "check s.incql @",
    "check s.incql @ --format json",
    "check @ t.csv",
    "check s.incql t.csv @",
    "check s.incql t.csv --data @",
    "check s.incql t.csv --data other=@",
    "check s.incql t.csv --timezone @",
    "check s.incql t.csv --max-rows @",
    "check s.incql t.csv --select @",
    "check s.incql t.csv --param @",
    "explain s.incql @",
    "lint @",
    "fmt @",
    "profile @",
    "report @",
    "@",
]


@pytest.fixture
def said(incql_command):
    Path("s.incql").write_text("quality { .x > 0 }")
    Path("t.csv").write_text("x\n1\n")

    def run(*arguments):
        done = incql_command(*arguments)
        return done.out + done.err

    return run


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_password_in_any_argument(spelling, said):
    location = spelling.format(port=free_port())
    for command in COMMANDS:
        shown = said(*(word.replace("@", location) for word in command.split()))
        assert shown and "SECRET" not in shown, command


@pytest.mark.parametrize("format", FORMATS)
def test_a_partition_s_value(format, said):
    Path("t/patient=SECRET").mkdir(parents=True)
    pq.write_table(pa.table({"x": [-1]}), "t/patient=SECRET/a.parquet")
    arguments = ["check", "s.incql", "t", "--hive-partitioning", "--format", format]
    assert "SECRET" in said(*arguments)
    assert "SECRET" not in said(*arguments, "--redact")
    Path("t/patient=SECRET/b.parquet").write_text("cut off")
    assert "SECRET" not in said(*arguments, "--redact")


@pytest.mark.parametrize("first", ["773191,SECRET,3", "SECRET,Ada,Leeds", "SECRET,SECRET,"])
def test_a_first_row_that_was_taken_for_names(first, said):
    Path("d.csv").write_text(f"{first}\n2,b,4\n")
    assert "SECRET" not in said("duplicates", "d.csv", "--key", "id", "--redact")
    for command in ("check", "explain"):
        assert "SECRET" not in said(command, "s.incql", "d.csv", "--redact")
    assert "SECRET" not in said("check", "s.incql", "d.csv", "--redact", "--format", "json")


@pytest.mark.parametrize("mark", ["&", "<", "é", "\\", '"', "'", "%40", "😀"])
def test_a_password_that_a_format_escapes(mark, said):
    Path("s.incql").write_text('param p\nquality { .x < 0 WHERE p != "" }')
    url = f"postgresql://app:SECRET{mark}x@127.0.0.1:{free_port()}/db"
    for format in FORMATS:
        for flag in (["--param", f"p={url}"], ["--param", "p=1", "--key", url]):
            shown = said("check", "s.incql", "t.csv", *flag, "--format", format)
            assert "SECRET" not in shown, (format, flag)
            assert format not in ("json", "sarif") or json.JSONDecoder().raw_decode(shown)


def test_a_partition_with_a_space_or_in_another_relation(said):
    Path("t/patient=Ann SECRET").mkdir(parents=True)
    Path("t/patient=Ann SECRET/a.csv").write_text("x\n-1\n")
    for command in (["check", "s.incql"], ["explain", "s.incql"], ["profile"], ["inspect"]):
        for path in ("t/patient=Ann SECRET", "t/patient=Bo SECRET"):
            assert "SECRET" not in said(*command, path, "--redact"), (command, path)
    Path("s.incql").write_text('quality { references(.x, read("t/patient=Ann SECRET"), .x) }')
    for format in FORMATS:
        assert "SECRET" not in said("check", "s.incql", "t.csv", "--redact", "--format", format)


@pytest.mark.parametrize("command", ["profile", "inspect", "suggest"])
def test_without_checks_a_header_must_stand_out_from_its_rows(command, said):
    Path("people.csv").write_text("SECRET,London\nBob,Paris\n")
    assert "SECRET" not in said(command, "people.csv", "--redact")
    assert "SECRET" in said(command, "people.csv", "--redact", "--header")
    Path("ages.csv").write_text("name,age\nBob,31\n")
    assert "age" in said(command, "ages.csv", "--redact").replace("ages.csv", "")


def test_a_hidden_name_is_no_column_that_a_check_asks_for(incql_command):
    Path("t.csv").write_text("x\n1\n")
    Path("s.incql").write_text('quality { has_columns(["hidden_1"]) }')
    assert incql_command("check", "s.incql", "t.csv", "--redact").code == 1
