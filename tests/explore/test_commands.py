import json
import re
from html.parser import HTMLParser

import pyarrow as pa
import pytest

ORDERS = """id,status,total,cents,seen,paid
1,open,10.50,1050,2026-01-01,2026-01-02
2,<script>alert(1)</script>,20.25,2025,2026-01-05,2026-01-02
2,open,twelve,1200,2026-01-01,2026-01-02
4,\x1b[31mred,7777.75,777775,2026-01-01,2026-01-02
"""


@pytest.fixture(autouse=True)
def orders(tmp_path):
    (tmp_path / "orders.csv").write_text(ORDERS)


def tags_of(page):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(page)
    return tags


def test_profile_shows_a_histogram_and_the_stray_cell(incql_command):
    done = incql_command("profile", "orders.csv")
    assert done.code == 0
    assert re.search(r"^id +integer +0% +3 +1 +2 +4 +▄█ ▄$", done.out, re.MULTILINE)
    assert 'orders.csv:4  expected a number  observed "twelve"' in done.out
    assert "\x1b" not in done.out


def test_profile_as_json(incql_command):
    report = json.loads(incql_command("profile", "orders.csv", "--format", "json").out)
    total = report["columns"]["total"]
    assert (total["min"], total["median"], total["n_stray"]) == (10.5, 20.25, 1)
    assert (report["constant_columns"], report["approximate"]) == (["paid"], False)
    assert report["columns"]["seen"]["max"] == "2026-01-05"


def test_the_page_has_plots_and_loads_and_runs_nothing(incql_command, tmp_path):
    assert incql_command("profile", "orders.csv", "--output", "p.html").code == 0
    page = (tmp_path / "p.html").read_text()
    tags = tags_of(page)
    assert sum(tag == "svg" and given.get("role") == "img" for tag, given in tags) == 6
    assert not any(tag in ("script", "link", "img") or "src" in given for tag, given in tags)
    assert all(given.get("href", "#").startswith("#") for _, given in tags)
    assert "&lt;script&gt;" in page


def test_a_notebook_shows_a_table(session):
    html = session.profile(pa.table({"<i>": [-1e308, 1e308], "b": [None, None]}))._repr_html_()
    names = [tag for tag, _ in tags_of(html)]
    assert (names.count("tr"), names.count("i")) == (3, 0)


@pytest.mark.parametrize("command", ["profile", "suggest"])
def test_an_output_cannot_be_the_input(incql_command, tmp_path, command):
    assert incql_command(command, "orders.csv", "--output", "./orders.csv").code == 2
    assert (tmp_path / "orders.csv").read_text() == ORDERS


def test_duplicates(incql_command):
    assert re.search(
        r"orders.csv:3 +2 +id=2", incql_command("duplicates", "orders.csv", "--key", "id").out
    )
    done = incql_command("duplicates", "orders.csv", "--key", "id,paid", "--format", "json")
    report = json.loads(done.out)
    assert (report["n_duplicate_rows"], report["duplicate_group_first_rows"]) == (1, [1])


def test_leakage(incql_command):
    text = incql_command("leakage", "orders.csv", "--target", "total").out
    assert "433 an affine image of the target: 100 * target + 0" in text
    times = ["--feature-time", "seen", "--target-time", "paid"]
    done = incql_command("leakage", "orders.csv", "--target", "total", *times, "--format", "json")
    report = json.loads(done.out)
    assert report["features"]["cents"]["verdict"] == 433
    assert (report["timing"]["verdict"], report["timing"]["max_future_lead"]) == (435, 3 * 86_400)
    assert "orders.csv:3" in incql_command("leakage", "orders.csv", *times).out
    assert incql_command("leakage", "orders.csv").code == 2


def test_a_refusal_is_json_too(incql_command):
    done = incql_command("duplicates", "orders.csv", "--key", "nope", "--format", "json")
    assert (done.code, json.loads(done.out)["error"]["status"]) == (2, 406)


def test_a_suggested_suite_gates(incql_command, tmp_path):
    suite = incql_command("suggest", "orders.csv", "--output", "orders.incql").out
    assert (tmp_path / "orders.incql").read_text() == suite
    assert incql_command("check", "orders.incql", "orders.csv").code == 0
    (tmp_path / "later.csv").write_text(ORDERS + "5,,1,100,2026-01-01,2026-01-02\n")
    assert incql_command("check", "orders.incql", "later.csv").code == 1


@pytest.mark.parametrize("output_format", ["text", "json"])
@pytest.mark.parametrize(
    "arguments",
    [
        ["profile", "--output", "p.html"],
        ["duplicates", "--key", "status"],
        ["leakage", "--target", "total", "--feature-time", "cents", "--target-time", "id"],
        ["suggest"],
    ],
)
def test_redaction(incql_command, tmp_path, arguments, output_format):
    done = incql_command(*arguments, "orders.csv", "--redact", "--format", output_format)
    shown = done.out + done.err + "".join(p.read_text() for p in tmp_path.glob("*.html"))
    assert done.code == 0
    assert not re.search("7777|twelve|open|alert|2026-", shown)


def test_a_suggested_suite_is_in_the_canonical_layout(incql_command, tmp_path):
    rows = "".join(f"{n},a rather long category name {n % 9},{n % 7}\n" for n in range(90))
    (tmp_path / "long.csv").write_text(f"id,kind,Unit Price\n{rows}1,,1\n")
    assert incql_command("suggest", "long.csv", "--output", "s.incql").code == 0
    assert incql_command("fmt", "--check", "s.incql").code == 0
    assert incql_command("check", "s.incql", "long.csv").code == 0


def test_a_name_is_no_command_to_a_ci_runner(incql_command, tmp_path):
    (tmp_path / "t.csv").write_text("::error::x,y\n1,2\n")
    assert "\n::error" not in incql_command("profile", "t.csv").out


def test_many_values_that_never_repeat_draw_no_bars(session):
    assert "█" not in str(session.profile(pa.table({"id": [f"a{n}" for n in range(99)]})))
