"""What a workbook declares, in each of its formats."""

from datetime import time, timedelta

import openpyxl
import pytest
import xlsxwriter
from openpyxl.chart import BarChart, Reference

from incql import IncqlError
from tests.support.workbooks import save_workbook

EVERY_FORMAT = pytest.mark.parametrize("suffix", ["xlsx", "xls", "xlsb", "ods"])


@pytest.fixture
def book(tmp_path, suffix):
    return lambda *given, **named: save_workbook(tmp_path / f"b.{suffix}", *given, **named)


@pytest.fixture
def columns(session):
    return lambda path, **options: session.collect(session.read(path, **options)).to_pydict()


@EVERY_FORMAT
def test_a_merged_range_has_its_value_in_every_cell(book, columns):
    rows = [["team", "am", "pm"], ["red", "off", None], [None, "a", "b"], ["blue", None, "c"]]
    assert columns(book(rows, ["A2:A3", "B2:C2"])) == {
        "team": ["red", "red", "blue"],
        "am": ["off", "a", None],
        "pm": ["off", "b", "c"],
    }


@EVERY_FORMAT
def test_a_merged_header_below_a_merged_title(book, columns, answer):
    rows = [
        ["Sales", None, None, None, None],
        ["shop", 2025, None, 2026, None],
        [None, "units", "revenue", "units", "revenue"],
        ["a", 1, 10, 2, -20],
    ]
    path = book(rows, ["A1:E1", "A2:A3", "B2:C2", "D2:E2"])
    assert list(columns(path)) == [
        "shop",
        "2025 units",
        "2025 revenue",
        "2026 units",
        "2026 revenue",
    ]
    assert answer(path, '."2026 revenue" > 0') == [4]


@EVERY_FORMAT
def test_a_tables_totals_row_is_no_data(book, columns, said):
    path = book([["item", "n"], ["a", 1], ["b", 2], ["All", 3]], table_with_totals="A1:B4")
    assert columns(path) == {"item": ["a", "b"], "n": [1, 2]}
    assert said(path) == ""


@EVERY_FORMAT
def test_a_total_that_nothing_declares_names_its_option(book, columns, said):
    path = book([["item", "n"], ["a", 1], ["b", 2], ["Total", 3]])
    assert "skip_footer=1" in said(path)
    assert (
        columns(path, skip_footer=1)
        == columns(path, range="A1:B3")
        == {"item": ["a", "b"], "n": [1, 2]}
    )


@EVERY_FORMAT
def test_durations_and_times_of_day_are_themselves(book, columns, answer):
    hours = [timedelta(hours=n) for n in (7.5, 100, 24)]
    rows = zip(hours, (time(9), time(13, 5), time(0)), hours[::-1], strict=True)
    path = book([["worked", "start", "most"], *rows])
    assert columns(path)["worked"] == ["07:30:00", "100:00:00", "24:00:00"]
    assert answer(path, '.worked <= duration("40h")') == [3]
    assert answer(path, '.worked >= duration("1d")') == [2]
    assert answer(path, 'max(.worked) == duration("100h")') == "passed"
    assert answer(path, '.start < time("13:00")') == [3]
    assert answer(path, ".worked <= .most") == [4]


ERRORS = [
    ["id", "name", "n"],
    [1, "Bolt", 5],
    [2, "#REF!", "#DIV/0!"],
    [3, "Nut", 7],
    [4, "Pin", 8],
]


@EVERY_FORMAT
def test_an_error_cell_is_addressed_and_handed_on(book, columns, observe):
    [seen] = observe(book(ERRORS), "not_null(.name)")
    assert [(each.line, each.observed) for each in seen.violations] == [(3, "#REF!")]
    assert columns(book(ERRORS))["name"] == ["Bolt", "#REF!", "Nut", "Pin"]
    assert columns(book(ERRORS))["n"] == ["5", "#DIV/0!", "7", "8"]


@pytest.mark.parametrize("suffix", ["xlsx"])
@pytest.mark.parametrize("column", [".name", ".n"])
def test_an_error_cell_violates_every_check_that_reads_it(book, observe, column):
    checks = [
        *("not_null(@)", "not_empty(@)", "unique(@)", "unique([.id, @])", "length(@) < 99"),
        *('@ != "x"', 'none_of(@, ["x"])', 'matches(@, ".*")', 'has_type(@, "string")'),
        *('.id > 0 WHERE @ == "x"', "count(@) >= 1", "count_distinct(@) >= 1", "null_rate(@) < 1"),
        *(
            "monotonic(@)",
            'coalesce(@, "x") != ""',
            "unique_rows()",
            "determines(.id, @)",
            '.id > 0 or @ == "x"',
            "row_count(1) GROUP BY @",
        ),
    ]
    found = observe(book(ERRORS), *(check.replace("@", column) for check in checks))
    lines = {
        c: {each.line for each in seen.violations} for c, seen in zip(checks, found, strict=True)
    }
    assert lines == {check: {3} for check in checks}


@pytest.mark.parametrize("suffix", ["xlsx"])
def test_what_an_error_cell_leaves_alone(book, answer):
    path = book(ERRORS)
    assert answer(path, "unique(.id)") == "passed"
    assert answer(path, 'has_schema({"name": "string"})') == "passed"
    assert answer(path, "length(.name) < 5", null_values={"name": ["#REF!"]}) == "passed"


@pytest.mark.parametrize("suffix", ["xlsx"])
def test_a_failed_lookup_is_null_among_numbers_and_an_error_among_texts(book, answer):
    assert answer(book([["n"], [1], ["#N/A"], [2]]), ".n > 0") == "passed"
    assert answer(book([["s"], ["a"], ["#N/A"], ["b"]]), "length(.s) < 9") == [3]


def test_a_chart_sheet_is_no_data(tmp_path, columns):
    book = openpyxl.Workbook()
    for row in (["n"], [1], [2]):
        book.active.append(row)
    chart = BarChart()
    chart.add_data(Reference(book.active, min_col=1, min_row=1, max_row=3))
    book.create_chartsheet("Plot", 0).add_chart(chart)
    book.save(path := str(tmp_path / "b.xlsx"))
    assert columns(path) == {"n": [1, 2]}
    with pytest.raises(IncqlError, match="is a chart"):
        columns(path, sheet="Plot")


def _with_openpyxl(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


def _with_xlsxwriter(path, rows, results=()):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for line, row in enumerate(rows):
            sheet.write_row(line, 0, row)
        for line, result in enumerate(results, 1):
            sheet.write_formula(line, 1, rows[line][1], None, result)


FORMULAS = [["n", "less"], [1, "=A2-1"], [2, "=A3-1"], [None, "=A4-1"]]


@pytest.mark.parametrize("write", [_with_openpyxl, _with_xlsxwriter])
def test_a_formula_that_was_never_calculated_is_an_error(tmp_path, observe, write):
    write(path := tmp_path / "b.xlsx", [*FORMULAS[:1], [5, 4], *FORMULAS[1:]])
    formulas, other = observe(path, ".less >= 0", ".n >= 0")
    seen = [(each.line, each.observed) for each in formulas.violations]
    assert seen == [(line, "#UNCALCULATED!") for line in (3, 4, 5)]
    assert "source.uncalculated" in [each.code for each in formulas.diagnostics]
    assert other.passed


def test_a_formula_with_its_result_is_that_value(tmp_path, columns):
    _with_xlsxwriter(path := tmp_path / "b.xlsx", FORMULAS, [0, 1, -1])
    assert columns(path)["less"] == [0, 1, -1]


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#NAME?", "#NEWER!"])
def test_an_error_of_a_newer_excel_is_an_error_cell_too(tmp_path, observe, error):
    from openpyxl import Workbook

    book = Workbook()
    for row in (["id", "name"], [1, "Bolt"], [2, error]):
        book.active.append(row)
    book.active["B3"].data_type = "e"
    book.save(tmp_path / "parts.xlsx")
    [seen] = observe(tmp_path / "parts.xlsx", "not_null(.name)")
    assert [(each.line, each.observed) for each in seen.violations] == [(3, error)]
