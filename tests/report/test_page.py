"""The HTML report, in a real browser."""

import csv
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest
from attrs import evolve
from playwright.sync_api import sync_playwright

from incql import between, col, one_of, run_script, unique
from incql.checks.observations import Observations
from incql.report.formats import render_report
from tests.report.conftest import HOSTILE, SAMPLES
from tests.support.servers import missing

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        missing("Chromium")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=CHROMIUM)
        yield launched
        launched.close()


@pytest.fixture
def opened(browser):
    """Opens a run's page, which must load nothing else and log no error."""
    pages, events = [], []

    def open_page(observations, **settings):
        if observations is not None:
            render_report(observations, output="report.html")
        address = Path("report.html").resolve().as_uri()
        page = browser.new_page(offline=True, **settings)
        page.on("request", lambda request: request.url == address or events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error))
        page.goto(address)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert events == []


def shown(page):
    return page.locator(".check:not([hidden]) .name > :first-child").all_text_contents()


def cells(check):
    """Its table of failing rows, with a star before each marked cell."""
    return check.locator(".rows tr").evaluate_all(
        """rows => rows.map(row => [...row.cells].map(
            cell => (cell.querySelector("mark") ? "*" : "") + cell.textContent))"""
    )


def test_the_verdict_and_the_failures_come_first(orders, opened):
    page = opened(run_script(orders))
    assert page.inner_text("h1") == "Gate failed"
    assert shown(page)[:2] == ["totals_add_up", "WARN unique(.id)"]
    first = page.locator(".check").first
    first.locator("summary").first.click()
    assert "orders.csv:4" in first.inner_text() and "Ask billing." in first.inner_text()
    bar = first.locator(".bar")
    assert bar.get_attribute("aria-label") == "rows: 1 pass, 2 fail, 1 null, 0 NaN"
    widths = [part.bounding_box()["width"] for part in bar.locator("i").all()]
    assert widths[1] == pytest.approx(2 * widths[0], abs=1)
    first.locator(".sql summary").click()
    assert "SELECT" in first.locator("pre").first.inner_text()


def test_by_keyboard(orders, opened):
    page = opened(run_script(orders))
    page.keyboard.press("/")
    page.keyboard.type("TWELVE billing")
    assert shown(page) == ["totals_add_up"]
    for key in ("Control+a", "Backspace", "Tab", "ArrowRight"):
        page.keyboard.press(key)
    assert shown(page) == ["totals_add_up", "WARN unique(.id)"]
    for key in ("ArrowRight", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("#shown") == "5 of 7 shown"
    assert "row_count(min_count=1)" in page.locator(".check:not([hidden])").first.inner_text()


def test_markup_stays_text_on_a_dark_phone(hostile, opened):
    page = opened(hostile, viewport={"width": 360, "height": 700}, color_scheme="dark")
    page.click("#unfold")
    assert HOSTILE[0] in page.inner_text("main")
    assert (page.title(), page.locator("script").count()) == ("IncQL: gate failed", 1)
    assert page.locator("u, s, td :not(span, mark)").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    edges = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    assert max(page.locator("td").evaluate_all(edges)) <= 360
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, background[4:-1].split(","))) < 60


def test_without_scripts(orders, opened):
    page = opened(run_script(orders), java_script_enabled=False)
    page.click(".check summary")
    assert "twelve" in page.inner_text("main")
    assert not page.is_visible("#search")


def test_two_thousand_checks(orders, opened):
    run = run_script(orders)
    many = [evolve(run[n % 7], assertion=run[n % 7].assertion.named(f"c{n}.")) for n in range(2000)]
    page = opened(Observations(many, run.executions))
    assert Path("report.html").read_text(encoding="utf-8").count('id="query-1"') == 1
    page.fill("#search", "c1999.")
    assert shown(page) == ["c1999."]


def test_twenty_checks_of_two_relations_fit_one_screen(orders, opened):
    lines = "\n".join(f".quantity > {n}" for n in range(-7, 3))
    Path("s.incql").write_text(
        f"""a = read_csv("orders.csv")
        b = a.filter(.id > 1)
        quality {{ FROM a
        {lines} }}
        quality {{ FROM b
        {lines} }}"""
    )
    before = datetime.now(UTC)
    page = opened(run_script("s.incql"), viewport={"width": 1280, "height": 720})
    boxes = [check.bounding_box() for check in page.locator(".check").all()]
    assert len(boxes) == 20 and max(box["y"] + box["height"] for box in boxes) <= 720
    assert page.locator(".relation h2").all_text_contents() == [
        "a orders.csv · 4 rows · 2 failed, 8 passed",
        "b orders.csv · 3 rows · 2 failed, 8 passed",
    ]
    started = datetime.fromisoformat(page.get_attribute("time", "datetime"))
    assert before.replace(microsecond=0) <= started <= datetime.now(UTC)
    assert "checked orders.csv with s.incql" in page.inner_text("header")
    page.fill("#search", "zzz")
    assert page.locator(".relation:visible").count() == 0


def test_a_failure_unfolds_to_whole_rows_that_can_be_saved(incql_command, opened):
    Path("t.csv").write_text("id,a,b,note\n1,1,1,x\n2,-1,5,=é\n2,3,,\n", encoding="utf-8")
    Path("s.incql").write_text("quality {\n.a > 0\nabs(.a - .b) < 2\nnot_null(.b)\n}")
    assert incql_command("check", "s.incql", "t.csv", "--output", "report.html").code == 1
    page = opened(None)
    page.click("#unfold")
    positive, computed, present = page.locator(".check").all()
    assert cells(positive) == [
        ["Place", "Expected", "id", "a", "b", "note"],
        ["t.csv:3", "> 0", "2", "*-1", "5", "=é"],
    ]
    assert cells(computed)[1][-4:] == ["2", "*-1", "*5", "=é"]
    assert cells(present)[1] == ["t.csv:4", "not null", "2", "3", "*null", "null"]
    with page.expect_download() as saving:
        positive.get_by_text("Download CSV").click()
    with open(saving.value.path(), encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [
            ["place", "column", "expected", "observed", "id", "a", "b", "note"],
            ["t.csv:3", "a", "> 0", "-1", "2", "-1", "5", "'=é"],
        ]


def test_a_report_of_the_first_release_shows_what_its_addresses_hold(tmp_path, monkeypatch, opened):
    monkeypatch.chdir(tmp_path)
    page = opened(SAMPLES / "version-1.json")
    assert page.locator("time").count() == 0
    assert "*twelve" in cells(page.locator(".check").first)[2]


def test_a_check_shows_as_it_was_written(orders, opened):
    Path("s.incql").write_text(
        """param most = 9
        shared = quality { .id > 0 }
        quality {
            0 < .quantity <= most  # a comment
            between(
                .price,  # in dollars (
                0, 50,
            ).message("AS \\"x")
            .status in ["new", "#", "shipped"] WHERE (.id > 1)
            has_schema({id: "integer"})
            not_null(c) FOR c IN [.id, .status]
            shared WHERE .price > 1
            shared
        }"""
    )
    assert shown(opened(run_script("s.incql", "orders.csv"))) == [
        "0 < .quantity <= most",
        "between(.price, 0, 50)",
        '.status in ["new", "#", "shipped"] WHERE (.id > 1)',
        'has_schema({id: "integer"})',
        "not_null(.id)",
        "not_null(.status)",
        ".id > 0 WHERE .price > 1",
        ".id > 0",
    ]


def test_a_check_from_python_shows_as_a_script_would_have_it(orders, session, opened):
    checks = [
        col("id") > 0,
        between("price", max=50, closed="lower"),
        one_of("status", ["new", "shipped"]),
        unique("email").where(col("id") > 1).grouped_by("status"),
    ]
    assert shown(opened(session.observe_quality("orders.csv", checks))) == [
        ".id > 0",
        'between(.price, max=50, closed="lower")',
        'one_of(.status, ["new", "shipped"])',
        "unique(.email) WHERE .id > 1 GROUP BY .status",
    ]


def test_rows_with_their_group_s_commonest_value_are_not_marked(tmp_path, monkeypatch, opened):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("zip,city\n1,Bonn\n1,Bonn\n1,Bon\n")
    Path("s.incql").write_text('quality { FROM read("t.csv")\n determines(.zip, .city) }')
    page = opened(run_script("s.incql", whole_rows=True))
    assert page.locator(".rows tbody tr").count() == 3
    assert page.locator("mark").all_text_contents() == ["Bon"]
