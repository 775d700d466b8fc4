import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from incql.report import alerts

SECRET = "T0/B0/s3cr3t"


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        status = server.answers.pop(0) if server.answers else 200
        if status == "silence":
            server.released.wait(5)
            return
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Retry-After", "3600")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def hook(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.posts, server.answers, server.released = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/services/{SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def check(incql_command, tmp_path):
    def run(*flags, data="id\nanna\nanna\n", rules="quality { unique(.id) }"):
        (tmp_path / "rules.incql").write_text(rules)
        (tmp_path / "orders.csv").write_text(data)
        finished = incql_command("check", "rules.incql", "orders.csv", *flags)
        assert "s3cr3t" not in finished.out + finished.err
        return finished

    return run


def test_the_summary_has_names_and_counts_and_no_cell(check, hook):
    assert check("--notify", hook.url).code == 1
    [post] = hook.posts
    assert list(post) == ["text"] and post["text"].startswith("IncQL: gate failed; 0 passed, 1 f")
    assert "unique:id on orders.csv (2 of 2 rows" in post["text"] and "anna" not in post["text"]


def test_a_recorded_warning_that_becomes_a_failure_is_posted(check, hook):
    rules = "quality { (.n > 0).tolerate(rows=2).warn_above(rows=0) AS positive }"
    for bad in (1, 2, 3, 4, 1):
        check("--history", "h.db", "--notify", hook.url, data="n\n" + "0\n" * bad, rules=rules)
    assert [post["text"].splitlines()[2] for post in hook.posts] == [
        f"{change}: positive on orders.csv"
        for change in ("newly failing", "beyond a warning", "back to a warning")
    ]


def test_a_recorded_empty_delivery_is_posted_though_no_check_failed(check, hook):
    flags = ("--history", "h.db", "--notify", hook.url)
    assert [check(*flags, data=data).code for data in ("id\n1\n", "id\n")] == [0, 2]
    [post] = hook.posts
    assert "gate errored" in post["text"] and "nothing was checked" in post["text"]


def test_a_name_is_no_mention_link_or_end_of_the_block(check, hook):
    check("--notify", hook.url, rules='quality { unique(.id) AS "``` <!channel> <http://x|y>" }')
    assert "<" not in hook.posts[0]["text"] and hook.posts[0]["text"].count("```") == 2


def test_teams_gets_a_card_of_plain_runs(check, hook):
    check("--notify", hook.url, "--notify-format", "teams")
    [attachment] = hook.posts[0]["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    runs = [run for block in attachment["content"]["body"] for run in block["inlines"]]
    assert {run["type"] for run in runs} == {"TextRun"} and "unique:id" in runs[1]["text"]


def test_the_json_report_is_posted_whole(check, hook):
    finished = check("--notify", hook.url, "--notify-format", "json", "--format", "json")
    assert hook.posts == [json.loads(finished.out)]


def test_a_run_that_cannot_start_is_posted_too(check, hook):
    assert check("--notify", hook.url, rules="quality { unique(").code == 2
    assert "gate errored" in hook.posts[0]["text"] and "rules.incql:1" in hook.posts[0]["text"]


@pytest.mark.parametrize(
    ("answers", "posts", "said"),
    [
        ([503], 2, None),
        ([429] * 9, 3, "the server said 429"),
        ([404], 1, "the server said 404"),
        ([302], 1, "the server said 302"),
        (["silence"] * 9, 3, "did not answer"),
    ],
)
def test_retries_are_bounded_and_the_verdict_stands(check, hook, monkeypatch, answers, posts, said):
    if "silence" in answers:
        monkeypatch.setattr(alerts, "TIMEOUT_SECONDS", 0.5)
    hook.answers += answers
    finished = check("--notify", hook.url, data="id\n1\n")
    assert finished.code == 0 and "gate passed" in finished.out and len(hook.posts) == posts
    assert said in finished.err if said else "not sent" not in finished.err


def test_a_closed_port_is_reported(check, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/{SECRET}"
        finished = check("--notify", url, "--debug")
    assert finished.code == 1 and "the alert was not sent" in finished.err


@pytest.mark.parametrize("url", [SECRET, f"file:///{SECRET}", f"http://127.0.0.1:x/{SECRET}"])
def test_what_is_no_webhook_is_refused_before_the_run_and_not_quoted(check, url):
    finished = check("--notify", url, "--debug")
    assert finished.code == 2 and "notify must be a URL" in finished.err
