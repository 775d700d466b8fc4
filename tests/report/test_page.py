"""The HTML report, in a real browser."""

import shutil
from pathlib import Path

import pytest
from attrs import evolve
from playwright.sync_api import sync_playwright

from incql import run_script
from incql.checks.observations import Observations
from incql.report.formats import render_report
from tests.report.conftest import HOSTILE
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
    return page.locator(".check:not([hidden]) .name b").all_text_contents()


def test_the_verdict_and_the_failures_come_first(orders, opened):
    page = opened(run_script(orders))
    assert page.inner_text("h1") == "Gate failed"
    assert shown(page)[:2] == ["totals_add_up", "unique:id"]
    first = page.locator(".check").first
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
    assert shown(page) == ["totals_add_up", "unique:id"]
    for key in ("ArrowRight", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("#shown") == "5 of 7 shown"
    assert "row_count(min_count=1)" in page.locator(".check:not([hidden])").first.inner_text()


def test_markup_stays_text_on_a_dark_phone(hostile, opened):
    page = opened(hostile, viewport={"width": 360, "height": 700}, color_scheme="dark")
    assert HOSTILE[0] in page.inner_text("main")
    assert (page.title(), page.locator("script").count()) == ("IncQL: gate failed", 1)
    assert page.locator("u, s, td *").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    edges = "cells => cells.map(cell => cell.getBoundingClientRect().right)"
    assert max(page.locator("td").evaluate_all(edges)) <= 360
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, background[4:-1].split(","))) < 60


def test_without_scripts(orders, opened):
    page = opened(run_script(orders), java_script_enabled=False)
    assert "twelve" in page.inner_text("main")
    assert not page.is_visible("#search")


def test_two_thousand_checks(orders, opened):
    run = run_script(orders)
    many = [evolve(run[n % 7], assertion=run[n % 7].assertion.named(f"c{n}.")) for n in range(2000)]
    page = opened(Observations(many, run.executions))
    assert Path("report.html").read_text(encoding="utf-8").count('id="query-1"') == 1
    page.fill("#search", "c1999.")
    assert shown(page) == ["c1999."]
