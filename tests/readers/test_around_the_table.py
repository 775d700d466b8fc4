"""Titles, footers, second headers, escapes, and the array inside a JSON document."""

import json
import re
from decimal import Decimal

import pytest

from incql import IncqlError

TABLE = "Date;Payee;Amount\n14.01.2026;Baker;-3,20\n15.01.2026;Employer;1.200,00\n"


@pytest.mark.parametrize(
    "above",
    [
        "Account:;XX00 1234\nPeriod:;January\n\n",
        "Account:;XX00 1234;\nBalance:;1.020,50;\n;;\n",
        "Account;XX00 1234\nOwner;Ann Lee\n\n",
        "Account;XX00 1234\nOwner;Ann Lee\n",
        "Account;XX00 1234;\nOwner;Ann Lee;\n",
        '"Account:";"XX00 1234";\r\n"Balance:";"1.020,50 EUR";\r\n\r\n',
        "Statement\n\nIBAN;XX00 1234\nBalance;1.020,50;EUR\nFrom;01.01.2026\n\n",
    ],
)
def test_details_above_a_bank_table_are_a_title(read, above):
    assert read(above + TABLE)["Amount"] == [Decimal("-3.20"), Decimal("1200.00")]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("key;value\nhost;a\nport;5\n", ["key", "value"]),
        ("id;name;note\n1;Ann;\n2;Bo;x\n", ["id", "name", "note"]),
        ("Name:;Age:\nAnn;5\nBo;6\n", ["Name:", "Age:"]),
    ],
)
def test_a_narrow_table_is_no_title(read, content, columns):
    assert list(read(content)) == columns


@pytest.mark.parametrize(
    ("content", "option"),
    [
        ("item,n\na,1\nb,2\nGrand Total,3\n", {"skip_footer": 1}),
        ("item,n\na,1\nb,2\n,3\n", {"skip_footer": 1}),
        ("item;n\na;1\nb;2\nSumme;3\n\n\n", {"skip_footer": 1}),
        ("item,n\na,1\nb,2\n(2 rows)\n", {"skip_footer": 1}),
        ("item,n\r\na,1\r\nb,2\r\n\r\nExported by Ann\r\nPage 1\r\n", {"skip_footer": 2}),
        ("item,n\n,kg\na,1\nb,2\n", {"header_rows": 2}),
        ("item,n\nitem,n\na,1\nb,2\n", {"header_rows": 2}),
        ("item,n,m\nArtikel,Zahl,Menge\na,1,1\nb,2,2\n", {"header_rows": 2}),
        ('item,n\n"a\\"",1\nb,2\n', {"escape": "\\"}),
        ('item,n\n"a \\"x\\", y",1\nb,2\n', {"escape": "\\"}),
        ('item,n\na\\",1\nb,2\n', {"escape": "\\"}),
    ],
)
def test_what_is_no_row_names_the_option_that_leaves_it_out(saved, said, read, content, option):
    [(name, value)] = option.items()
    assert (name if name == "escape" else f"{name}={value}") in said(saved(content))
    assert list(read(content, **option).values())[1] == [1, 2]
    assert said(saved(content), **option) == ""


def test_a_total_below_many_rows_is_noticed(saved, said, answer):
    path = saved("id,n\n" + "".join(f"{n},2\n" for n in range(5000)) + "Total,10000\n")
    assert "line 5002" in said(path)
    assert answer(path, "sum(.n) == 10000", skip_footer=1) == "passed"
    assert said(path, skip_footer=0) == ""


@pytest.mark.parametrize(
    "content", ["item,n\na,1\nb,2\nc,3\n", "n,m\n1,NA\n2,5\n3,6\n", 'path,n\n"C:\\",1\n"D:\\",2\n']
)
def test_ordinary_rows_raise_no_doubt(saved, said, content):
    assert said(saved(content)) == ""


def test_header_rows_join_their_names(read):
    content = "shop,2025,,2026,\n,units,revenue,units,revenue\na,1,2,3,4\n"
    names = ["shop", "2025 units", "2025 revenue", "2026 units", "2026 revenue"]
    assert list(read(content, header_rows=2)) == names


def test_a_range_keeps_the_lines_of_the_file(saved, read, answer):
    content = "Report,,,\n,,,\nx,id,n,note\nx,1,5,a\nx,2,-5,b\n,Total,0,\n"
    assert read(content, range="B3:C5") == {"id": [1, 2], "n": [5, -5]}
    assert answer(saved(content), ".n > 0", range="B3:C5") == [5]


@pytest.mark.parametrize("indent", [None, 2])
def test_records_is_the_path_to_the_array(saved, read, said, indent):
    items = [{"id": 1, "s": 'a "]}'}, {"id": 2, "s": "\\"}]
    before = {"items": [{"id": 9}], "note": "[{", "n": 1}
    content = json.dumps({**before, "data": {"more": {}, "items": items}, "end": []}, indent=indent)
    for path in ("data.items", "$.data.items", ["data", "items"]):
        assert read(content, "t.json", records=path) == {"id": [1, 2], "s": ['a "]}', "\\"]}
    assert 'records="items" or "data.items"' in said(saved(content, "t.json"))


def test_records_keeps_every_digit(read):
    content = '{"rows": [{"x": 0.12345678901234567890}]}'
    assert read(content, "t.json", records="rows") == {"x": [Decimal("0.12345678901234567890")]}


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ('{"row": [{"a": 1}]}', "did you mean `row`?"),
        ('{"rows": 5}', "no array at `rows`"),
        ('[{"a": 1}]', "leave out records"),
        ('{"rows": [{"a": 1}], "next": "ab', "truncated"),
        ('{"rows": [{"a": 1}]}\n{"rows": [{"a": 2}]}\n', "not one JSON document"),
        ('{"rows": [{"a": 1}], "rows": [{"a": 2}]}', "several arrays"),
        ('{\n"rows": [\n{"a": 1},\n{"a": x}]}', "line 4"),
        ('{"rows": [1, 2]}', "not all its records are JSON objects"),
    ],
)
def test_records_that_are_not_there(read, content, fault):
    with pytest.raises(IncqlError, match=re.escape(fault)):
        read(content, "t.json", records="rows")


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        ("t.csv", "n,s\n1,a\n2,b\nend\n", ["--skip-footer", "1"]),
        ("t.csv", "n,s\n,x\n1,a\n2,b\n", ["--header-rows", "2"]),
        ("t.csv", "x,x\nx,n\nx,1\nx,2\nx,4\n", ["--range", "B2:B4"]),
        ("t.csv", 'n,s\n1,"\\""\n2,b\n', ["--escape", "\\"]),
        ("t.json", '{"a": {"b": [{"n": 1}, {"n": 2}]}}', ["--records", "a.b"]),
        ("t.csv", "n\n100%\n200%\n", ["--percent", "fraction"]),
    ],
)
def test_each_option_is_a_flag(saved, incql_command, name, content, flags):
    arguments = ["check", saved("quality { sum(.n) == 3 }", "s.incql"), saved(content, name)]
    assert incql_command(*arguments, *flags).code == 0


@pytest.mark.parametrize("row", ["2,$1,200.00,x", "2,1,200,000,x", "2,-EUR 12,000,x"])
def test_a_number_with_unquoted_commas_is_named_as_the_cause(read, row):
    with pytest.raises(IncqlError, match=r"line 3: .*thousands needs quotes"):
        read(f"id,pay,note\n1,$5.00,x\n{row}\n")
