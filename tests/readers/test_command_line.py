import json
import re

import pyarrow as pa
import pyarrow.parquet as pq


def test_flags_settle_what_is_ambiguous(saved, incql_command):
    suite = saved("quality {\n month(.day) == 2\n .n < 2\n}", "s.incql")
    data = saved("day;n\n01/02/2026;1,234\n")
    unsettled = incql_command("check", suite, data)
    assert unsettled.code == 2
    assert "date_format" in unsettled.out
    flags = ("--date-format", "%d/%m/%Y", "--decimal", ",", "--format", "json")
    settled = incql_command("check", suite, data, *flags)
    assert settled.code == 0
    detected = json.loads(settled.out)["sources"][data]
    assert (detected["delimiter"], detected["encoding"]) == (";", "utf-8")
    assert detected["columns"]["n"] == {"type": "decimal(4, 3)", "decimal": ","}


def test_a_flag_that_nothing_uses_is_refused(saved, incql_command):
    saved("n\n1\n")
    pq.write_table(pa.table({"n": [1]}), "t.parquet")
    own = saved('quality {\n FROM read("t.csv")\n .n > 0\n}', "own.incql")
    two = saved("quality { references(.n, other, .n) }", "two.incql")
    no_file = incql_command("check", own, "--delimiter", ";")
    assert (no_file.code, "--delimiter applies" in no_file.err) == (2, True)
    both = ("check", two, "t.csv", "--data", "other=t.parquet")
    assert incql_command(*both, "--delimiter", ";").code == 0
    unused = incql_command(*both, "--sheet", "One")
    assert (unused.code, "`sheet` does not apply" in unused.out) == (2, True)


def test_bad_lines_fail_the_gate(saved, incql_command):
    suite, data = saved("quality { .id > 0 }", "s.incql"), saved('id,n\n1,a\n2,"b\n3,c\n4,d\n')
    refused = incql_command("check", suite, data)
    assert (refused.code, "line 3" in refused.out) == (2, True)
    for more in ((), ("--violations", "bad.csv")):
        reported = incql_command("check", suite, data, "--on-bad-line", "report", *more)
        assert reported.code == 1
        assert "readable_lines" in reported.out
        assert "t.csv:3" in reported.out


def test_inspect(saved, incql_command):
    data = saved("Title\nday;n;s\n31.01.2026;1,5;\x1b[1m\n01.02.2026;NA;b\n;x;c\n;2;d\n")
    shown = incql_command("inspect", data).out
    assert "t.csv: 4 rows, 3 columns" in shown
    assert 'delimiter=";"' in shown
    assert "1 stray cell" in shown
    assert "\x1b" not in shown
    report = json.loads(incql_command("inspect", data, "--format", "json", "--rows", "1").out)
    assert [column["type"] for column in report["columns"]] == ["date", "decimal(2, 1)", "string"]
    assert report["first_rows"] == [["31.01.2026", "1,5", "\x1b[1m"]]
    assert "31.01.2026" not in incql_command("inspect", data, "--redact").out
    retyped = incql_command("inspect", data, "--types", "n=string,day=string", "--null-values", "b")
    assert "decimal" not in retyped.out


def test_redaction_hides_null_markers(saved, incql_command):
    suite = saved("quality {\n .amt > 0\n not_null(.land)\n}", "s.incql")
    data = saved("amt,land\n1,None\nn/a,DE\n2,FR\n")
    for command in (("check", suite, data), ("inspect", data)):
        shown = incql_command(*command, "--format", "json").out
        hidden = incql_command(*command, "--format", "json", "--redact").out
        for marker in ("n/a", "None"):
            # Bare, it is also in the pattern of all markers, which tells nothing of the file.
            quoted = f"[`'\"]{marker}[`'\"]"
            assert re.search(quoted, shown)
            assert not re.search(quoted, hidden)
        assert "a null marker in `amt` (1 cell) is read as null" in hidden
