import bz2
import gzip
import lzma

import pyarrow as pa
import pytest

from incql import IncqlError

PLAIN = "id,name\n1,Zoë €\n2,Bo\n"
TABLE = {"id": [1, 2], "name": ["Zoë €", "Bo"]}
SAME_TABLE = {
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "sep line": "sep=~\n" + PLAIN.replace(",", "~"),
    "padded": 'id, name\n1,   "Zoë €"\n2,Bo\n',
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "mixed ends": "id,name\r\n1,Zoë €\n2,Bo\r",
    "no last end": PLAIN.rstrip(),
    "quoted with a mark": '\ufeff"id","name"\n"1","Zoë €"\n"2","Bo"\n',
    "apostrophes": "'id','name'\n1,'Zoë €'\n2,'Bo'\n",
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16 with no mark": PLAIN.encode("utf-16-be"),
    "cp1252": PLAIN.encode("cp1252"),
    "gzip": gzip.compress(PLAIN.encode("utf-16")),
    "zstd": pa.compress(PLAIN.encode(), "zstd", asbytes=True),
    "bzip2": bz2.compress(PLAIN.encode()),
    "xz": lzma.compress(PLAIN.encode()),
    "titles": 'Report\n\n"Made, today",\n# a, b, "c\n' + PLAIN,
    "title with a comma": "Sales, 2026\n" + PLAIN.replace(",", ";"),
    "many comments": "# note\n" * 500 + PLAIN,
    "blank rows": '\n,\nid,name\n\n1,Zoë €\n,\n  \n"",""\n2,Bo\n,\n\n',
    "empty columns": "id,name,,\n1,Zoë €,,\n2,Bo\n",
    "empty cells at the end": "id,name\n1,Zoë €,\n2,Bo,\n",
    "spaces in the header": " id ,name \n1,Zoë €\n2,Bo\n",
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_one_table_saved_in_many_ways(read, content):
    assert read(content) == TABLE


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a,b, c\n1, x, y\n", {}, {"a": [1], "b": [" x"], "c": [" y"]}),
        ('a,b\n"x,""y""\r\nz",6" nail\n', {}, {"a": ['x,"y"\r\nz'], "b": ['6" nail']}),
        ("a\n1\n\n2\n\n\n", {}, {"a": [1, None, 2]}),
        ('a\n1\n""\n', {}, {"a": [1, None]}),
        (
            "a,b\n1,2\n\n,\n",
            {"keep_blank_rows": True},
            {"a": [1, None, None], "b": [2, None, None]},
        ),
        ("#,b\n1,x\n", {}, {"#": [1], "b": ["x"]}),
        ("a,b\n#1,x\n", {}, {"a": ["#1"], "b": ["x"]}),
        (",b\n0,x\n", {}, {"column_1": [0], "b": ["x"]}),
        ("a,a,a_2,\n1,2,3,4\n", {}, {"a": [1], "a_3": [2], "a_2": [3], "column_4": [4]}),
        ("a,A,rowid\n1,2,7\n", {}, {"a": [1], "A": [2], "rowid": [7]}),
        ("a,b\n", {}, {"a": [], "b": []}),
        ("1,x\n2,y\n", {"header": False}, {"column_1": [1, 2], "column_2": ["x", "y"]}),
        ("x,y,z\na,b\n1,2\n", {"skip_rows": 1}, {"a": [1], "b": [2]}),
        ('a,b\n"x,y\n', {"quote": ""}, {"a": ['"x'], "b": ["y"]}),
        ("a;b,c\n1;2,3\n", {"delimiter": ","}, {"a;b": ["1;2"], "c": [3]}),
        ("a\nŁ\n".encode("cp1250"), {"encoding": "cp1250"}, {"a": ["Ł"]}),
    ],
)
def test_layout(read, content, options, expected):
    assert read(content, **options) == expected


def test_a_line_of_megabytes(read):
    assert read(f"a,b\n1,{'x' * 3_000_000}\n")["b"] == ["x" * 3_000_000]


FILLER = "1,a\n" * 300


@pytest.mark.parametrize(
    ("above", "line"),
    [
        ("n,s\n1,a\n", 3),
        ("Title\n\n# note\nn,s\n1,a\n", 6),
        ("sep=,\nn,s\n\n,\n1,a\n", 6),
        ('n,s\n1,"a\nb\n\nc"\n', 6),
        ('n,s\r\n1,"a\r\nb"\r\n1,"c\rd"\r\n', 6),
        ('n,"s\nt"\n1,a\n', 4),
        (f'n,s\n{FILLER}1,"a\nb"\n', 304),
        (f"n,s\n{FILLER}\n", 303),
        (f"n,s\n{FILLER},\n", 303),
        (f'n,s\n{FILLER}\n1,"a\nb"\n', 305),
    ],
)
def test_the_line_is_the_one_that_an_editor_shows(saved, observe, above, line):
    [found] = observe(saved(above + '-1,"x\ny"\n-2,z\n'), ".n > 0")
    assert [violation.line for violation in found.violations] == [line, line + 2]
    assert found.metric("null_count") == 0


@pytest.mark.parametrize("last", ['1,"a\nb"\n', "1,a\n\n"])
def test_a_regular_file_is_not_copied(saved, observe, last):
    found = observe(saved(f"Title\nn,s\n-1,a\n{last}"), ".n > 0")
    scans = [each.sql for each in found.executions if "read_csv" in each.sql.lower()]
    assert len(scans) == 1
    assert "'t.csv'" in scans[0]


def test_what_was_skipped_or_renamed_is_said(saved, observe):
    found = observe(saved("Title\na,a\n1,2\n\n,\n3,4\n"), ".a > 0")
    said = {each.code: each for each in found.diagnostics}
    assert "2 blank rows" in said["source.blank_rows"].message
    assert "line 2" in said["source.title"].message
    assert said["source.renamed_columns"].severity == "warning"


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ('id,n\n1,a\n2,"b\n3,c\n4,d\n', "t.csv", "line 3: a quote is never closed"),
        ('id,n\n1,"a"b\n', "t.csv", "line 2: text follows a closing quote"),
        ('id,n\n1,"a\nb"\n2\n', "t.csv", "line 4: it has 1 cell, where the header has 2"),
        (f"id,n\n{FILLER}1,2,3\n", "t.csv", "line 302: it has 3 cells"),
        ("name\nAnn\nBo\nLee, Cy\nDi\n", "t.csv", "line 4: it has 2 cells"),
        ("a;b,c\n1;2,3\n", "t.csv", "delimiter"),
        ("", "t.csv", "is empty"),
        ("\ufeff\n \n", "t.csv", "is empty"),
        (b"a,b\n1,\x002\n", "t.csv", "binary.*line 2"),
        (bytes(range(1, 256)), "t.csv", "binary"),
        ("a,b\né,ü\nß,".encode() + b"\xff\n", "t.csv", "line 3.*encoding"),
        (PLAIN.encode("utf-16")[:-1], "t.csv", "truncated"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], "t.csv.gz", "truncated"),
        (SAME_TABLE["zstd"][:-4], "t.csv.zst", "truncated"),
        (b"PAR1\x15\x04 and no more", "t.parquet", "truncated"),
        (b"PAR1\x15\x04", "t.csv", "it is Parquet; it is wrongly named"),
        (PLAIN, "t.xlsx", "it is text; it is wrongly named"),
        ("<!DOCTYPE html><html>", "t.csv", "web page"),
        (",".join(f"c{i}" for i in range(10_001)), "t.csv", "limit is 10,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_cause(read, content, name, message):
    with pytest.raises(IncqlError, match=message):
        read(content, name)


def test_a_line_past_the_limit(read):
    with pytest.raises(IncqlError, match=r"line 2.*64 MB"):
        read(b"a\n" + b"x" * (65 << 20))


def test_bad_lines_are_one_failed_observation(session, saved, observe):
    name = saved('id,n\n1,a\n2,"b\n3\n-4,d\n5,e,f\n')
    data = session.read_csv(name, on_bad_line="report").named("orders")
    positive, lines = observe(data, ".id > 0")
    assert [(v.row, v.line) for v in positive.violations] == [(1, 5)]
    assert (lines.status, lines.target.relation) == ("failed", "orders")
    assert [(v.line, v.observed) for v in lines.violations] == [(3, '2,"b'), (4, "3"), (6, "5,e,f")]
    assert (lines.metric("violation_count"), lines.metric("checked_count")) == (3, 5)
    _, redacted = observe(data, ".id > 0", redact=True, max_reports=1)
    assert [v.observed for v in redacted.violations] == [None]
    assert redacted.reports_truncated


@pytest.mark.parametrize(
    "options",
    [
        {"delimiter": "ab"},
        {"encoding": "nope"},
        {"encoding": "zip"},
        {"skip_rows": -1},
        {"decimal": ",", "thousands": ","},
        {"date_format": "dd/mm/yyyy"},
        {"date_format": "%Y-%m-%Q"},
        {"null_values": [1]},
        {"types": {"a": "int32"}},
        {"on_bad_line": "skip"},
    ],
)
def test_bad_options_are_refused_at_once(session, options):
    with pytest.raises(IncqlError, match=next(iter(options))):
        session.read_csv("absent.csv", **options)


def test_an_unnamed_index_makes_no_title(read):
    assert read(",city\nann,Oslo\nbo,Rome\n") == {
        "column_1": ["ann", "bo"],
        "city": ["Oslo", "Rome"],
    }
