"""`--violations fixes.xlsx`, read back by another library than the one that wrote it."""

import csv
import zipfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from incql.report.fix_list import workbook

_MARKS = {"FFFFC7CE": "!", "FFFFEB9C": "?"}


def values(sheet):
    """A red cell starts with `!`, and a yellow one with `?`."""

    def shown(cell):
        mark = _MARKS.get(cell.fill.fgColor.rgb, "")
        return mark + (cell.value or "") if mark else cell.value

    return [list(map(shown, row)) for row in sheet.iter_rows()]


def said(book):
    return "\n".join(str(cell) for row in book["Summary"].values for cell in row if cell)


@pytest.fixture
def fixes(incql_command):
    def check(checks, table, *arguments, code=1):
        Path("s.incql").write_text(checks if "quality" in checks else f"quality {{\n{checks}\n}}")
        if table is not None:
            Path("t.csv").write_text(table, newline="", encoding="utf-8")
        data = [] if table is None else ["t.csv"]
        done = incql_command("check", "s.incql", *data, "--violations", "f.xlsx", *arguments)
        assert done.code == code, done.err
        book = openpyxl.load_workbook("f.xlsx")
        book.out = done.out
        return book

    return check


def test_each_row_is_listed_once_in_file_order_with_its_bad_cells_marked(fixes):
    book = fixes(
        """(.total > 0).message("Ask billing.")
        WARN not_null(.email)
        matches(.zip, r"\\d{5}").message("Use five digits.") AS zip_code""",
        'zip,email,total\n0213,a,1\n02134,"two\nlines",2\n02134,,-1.50\nx,b,twelve\n',
    )
    assert book.sheetnames == ["Summary", "t.csv"]
    pattern = "but must be 5 digits."
    assert values(book["t.csv"]) == [
        ["Line", "What is wrong", "What to do", "zip", "email", "total"],
        [2, f"zip is 0213, {pattern}", "Use five digits.", "!0213", "a", "1"],
        [
            5,
            "total is -1.50, but must be more than 0.\nemail is empty, but must be filled in.",
            *("Ask billing.", "02134", "?", "!-1.50"),
        ],
        [
            6,
            f'total is "twelve", but must be more than 0.\nzip is "x", {pattern}',
            *("Ask billing.\nUse five digits.", "!x", "b", "!twelve"),
        ],
    ]
    assert [row[1:3] + row[4:] for row in values(book["Summary"])[-3:]] == [
        ["!Must be fixed", 2, "Ask billing.", "(.total > 0)"],
        ["!Must be fixed", 2, "Use five digits.", 'zip_code: matches(.zip, r"\\d{5}")'],
        ["?Warning", 1, None, "WARN not_null(.email)"],
    ]
    assert "list 3 rows" in said(book)


@pytest.mark.parametrize(
    ("check", "sentence"),
    [
        ("between(.n, 6, 9)", "n is 5, but must be at least 6."),
        ("not_between(.n, 1, 9)", "n is 5, but must lie outside 1 to 9."),
        (".n == .m * 2", "n is 5, but must be 14."),
        ('.d > date("2026-02-01")', 'd is "2026-01-05", but must be after 2026-02-01.'),
        ('one_of(.s, ["a", "b"])', 's is "x", but must be one of "a", "b".'),
        ('has_format(.s, "email")', 's is "x", but must be a valid email.'),
        ('has_type(.s, "integer")', 's is "x", but must be a whole number.'),
        ("length_between(.s, 2, 3)", 's is "x", but must have 2 to 3 characters.'),
        ("is_absent(.s)", 's is "x", but must be empty.'),
        ("unique([.n, .m])", 'n, m is "5, 7", but must not repeat.'),
        (".n * .m < 9", "n * m is 35, but must be less than 9."),
        ("monotonic(.n, strict=true)", "must be more than 5, or else the rows are out of order."),
        (
            "disjoint_ranges(.n, .m)",
            "n is 5, but must not fall in the range from 5 to 7 at t.csv:2.",
        ),
        ("is_shorter(.s, 1)", 's is "x", but must pass the test is_shorter.'),
        ("no_rows()", "This row must not be there."),
        (
            'one_of(.s, ["x "])',
            '"x " (the value looks the same, but lacks U+0020 SPACE at character 2).',
        ),
        ("unique_rows()", "but must not be repeated in another row."),
        ("max(.n) < 2 GROUP BY .s", "a group in which the highest n is less than 2."),
    ],
)
def test_it_says_what_is_wrong_in_words(check, sentence, fixes, python_kinds):
    book = fixes(check, "n,m,s,d\n" + "5,7,x,2026-01-05\n" * 2)
    assert values(book["t.csv"])[1][1].endswith(sentence)


def test_no_cell_is_a_formula_a_link_or_markup(fixes):
    cells = ["=1+1", "{=A1}", "+A1", "@SUM(A1)", "https://a.b", "<r><t>x</t></r>", " a ", "1E5"]
    with open("in.csv", "w", newline="") as file:
        csv.writer(file).writerows([["=h", "a"], *([cell, 0] for cell in [*cells, "a\x07b"])])
    book = fixes('(.a > 0).message("=2+2") AS "=name"', Path("in.csv").read_text())
    assert [row[3] for row in values(book["t.csv"])][:-1] == ["=h", *cells]
    with zipfile.ZipFile("f.xlsx") as file:
        content = b"".join(file.read(name) for name in file.namelist() if "sheets/" in name)
    assert b"=2+2" in content and b"<f>" not in content and b"<hyperlink" not in content


@pytest.mark.parametrize(
    ("corner", "flags", "cell"),
    [("A1", [], "B3"), ("C4", [], "D6"), ("Z2", ["--range", "AA2:AB9"], "AA4")],
)
def test_a_workbook_s_cells_are_named_by_their_references(fixes, corner, flags, cell):
    book = openpyxl.Workbook()
    book.active.title = "Stock"
    for down, row in enumerate([["id", "total", "note"], [1, 5, "a"], [2, -5, "b"]]):
        for across, value in enumerate(row):
            book.active[corner].offset(down, across).value = value
    book.save("in.xlsx")
    listed = fixes(".total > 0", None, "in.xlsx", *flags)
    head, row = values(listed["in.xlsx"])
    assert (head[:2], row[1], book.active[cell].value) == (["Row", "Cell"], cell, -5)
    assert "in.xlsx (sheet Stock)" in said(listed)


@pytest.mark.parametrize(
    ("check", "sentence"),
    [
        ('matches(.b, "[A-Z]{2}-[0-9]+")', 'must be 2 capital letters, then "-", then digits.'),
        ('matches(.b, "(A|B)+")', "must match the pattern (A|B)+."),
        ('matches(.b, "AB+")', "must match the pattern AB+."),
        ('.a > 1.5 or .b == ".c > 1"', 'must be such that a is more than 1.5 or b is ".c > 1".'),
        ("row_count() > 4 GROUP BY .b", "a group in which the number of rows is more than 4."),
        ("mean(.a) > 4", "The average of a is 1.0, but must be more than 4."),
    ],
)
def test_patterns_and_conditions_are_put_in_words(fixes, check, sentence):
    assert sentence in said(fixes(check, "a,b\n1,x\n"))


def test_past_the_size_of_a_sheet_it_says_what_was_left_out(fixes, monkeypatch):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 4)
    book = fixes(".a % 2 == 0\n.a < 3", "a\n" + "".join(f"{n}\n" for n in range(10)))
    *rows, closing = values(book["t.csv"])[1:]
    assert [row[0] for row in rows] == [3, 5, 6, 7]
    assert closing[0] == "!The sheet is full. 6 more findings after line 7 did not fit."
    assert "2 of these rows did not fit" in said(book) and "4 of these rows did not" in said(book)
    assert "f.xlsx leaves out 6 findings" in book.out


def test_the_summary_has_what_no_row_shows(fixes):
    book = fixes(
        'has_columns(["b", "price"])\nrow_count(5)\n.nope > 0\n.b > 0',
        "a,b\n1,2\n1,2,3\n",
        "--on-bad-line=report",
        code=2,
    )
    assert book.sheetnames == ["Summary"]
    for words in (
        "This list may not be complete",
        "This could not be checked: there is no column `nope`",
        "The column price is missing, but must be present.",
        "The number of rows is 1, but must be at least 5.",
        "t.csv, line 3: expected a row",
    ):
        assert words in said(book)


def test_a_clean_run_replaces_an_earlier_list(fixes):
    fixes(".a > 1", "a\n1\n")
    book = fixes(".a > 0", "a\n1\n", code=0)
    assert book.sheetnames == ["Summary"] and said(book).startswith("Nothing to fix")


def test_of_a_group_that_disagrees_only_the_odd_rows_are_listed(fixes):
    book = fixes("determines(.zip, .city)", "zip,city\n1,Ulm\n1,Uml\n1,Ulm\n")
    assert values(book["t.csv"])[1:] == [
        [3, 'city is "Uml", but must be the same for each zip; most have "Ulm".', "1", "!Uml"]
    ]
    assert "Not listed: 2 other rows" in said(book)


def test_relations_have_their_sheets_and_a_sorted_one_is_in_file_order(fixes):
    Path("summary").mkdir()
    for name in "pq":
        pq.write_table(pa.table({"a": [-1, 1, -2]}), f"summary/{name}.parquet")
    book = fixes(
        """rows = read("summary").sort(.a)
        history = rows.group_by(.a).agg(n=count())
        quality { FROM rows
            .a > 0 }
        quality { FROM history
            .a < 0 }""",
        None,
    )
    assert book.sheetnames == ["Summary", "summary 2", "history 2"]
    assert [row[:2] for row in values(book["summary 2"])] == [
        ["File", "Row"],
        *([f"summary/{name}.parquet", row] for name in "pq" for row in (1, 3)),
    ]
    assert values(book["history 2"])[1] == ["a is 1, but must be less than 0.", "!1", "2"]


def test_a_sheet_is_named_for_the_file_and_not_for_the_script_s_variable(fixes):
    Path("stock.csv").write_text("a\n-1\n")
    book = fixes('x = read("stock.csv")\nquality {\nFROM x\n.a > 0\n}', None)
    assert (book.sheetnames, values(book["Summary"])[-1][0]) == (
        ["Summary", "stock.csv"],
        "stock.csv",
    )


def test_the_workbook_is_no_more_lenient_than_the_gate(fixes):
    book = fixes("WARN .n > 5", "n\n2\n", "--fail-on", "warning")
    assert values(book["t.csv"])[1][-1] == "!2"
    book = fixes("unique(.n)\n.n > 0 WHERE .n > 5", "n\n2\n", "--strict", code=2)
    assert "Nothing to fix" not in said(book) and "no row is in scope" in said(book)
