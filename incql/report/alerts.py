"""Posting a run to a webhook. Its URL is a secret, so no message here quotes it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from html import escape
from urllib.parse import urlsplit

from incql.checks.enums import QualityObservationStatus as Status
from incql.ir.errors import IncqlError
from incql.ir.printing import shortened
from incql.report.formats import rendered
from incql.report.outline import Outline, remark_lines
from incql.report.wording import printable

TIMEOUT_SECONDS = 10
_RETRIES = 2
_BUSY = (408, 429, 500, 502, 503, 504)
_TEAMS_HOSTS = (".webhook.office.com", ".logic.azure.com", ".powerplatform.com")
_LINES_LISTED = 10
_LONGEST_LINE = 200


class AlertError(IncqlError):
    code = "notify.failed"


def _changes(outline: Outline) -> list[str]:
    return [each.message for each in outline.remarks if each.code == "history.changed"]


def is_news(outline: Outline) -> bool:
    """A run that was recorded is posted only for a changed outcome, or a fault of its own."""
    is_recorded = any(each.code == "history.recorded" for each in outline.remarks)
    has_fault = any(each.severity == "error" for each in outline.remarks)
    return not is_recorded or has_fault or bool(_changes(outline))


def _lines(outline: Outline) -> list[str]:
    """Names and counts, and no address: a chat is no place for cells."""
    lines = _changes(outline) or [
        f"{entry.status}: {entry.name} on {entry.relation_and_table}"
        + (f" ({entry.finding})" if entry.status is Status.Failed and entry.finding else "")
        for entry in outline.worst_first
        if entry.status not in (Status.Passed, Status.Skipped)
    ]
    lines += (remark_lines(r)[0] for r in outline.remarks if r.severity == "error")
    more = [f"… and {len(lines) - _LINES_LISTED:,} more"] * (len(lines) > _LINES_LISTED)
    return [printable(shortened(line, _LONGEST_LINE)) for line in lines[:_LINES_LISTED]] + more


def _as_text(title: str, lines: Sequence[str]) -> object:
    """Slack reads `<…>` as a link or a mention even inside a block of code."""
    block = escape("\n".join(lines).replace("`", "'"), quote=False)
    return {"text": f"{title}\n```\n{block}\n```" if lines else title}


def _as_card(title: str, lines: Sequence[str]) -> object:
    """Unlike a `TextBlock`, a `TextRun` is never read as Markdown."""
    runs = [{"text": title, "weight": "Bolder"}, *({"text": line} for line in lines)]
    body = [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", **run}]} for run in runs]
    card = {"type": "AdaptiveCard", "version": "1.2", "body": body}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def alert_body(outline: Outline, url: str, form: str | None) -> str:
    if form == "json":
        return rendered(outline, "json")
    is_teams = form == "teams" if form else (urlsplit(url).hostname or "").endswith(_TEAMS_HOSTS)
    title = f"IncQL: gate {outline.gate.outcome}; {outline.summary}"
    return json.dumps((_as_card if is_teams else _as_text)(title, _lines(outline)))


def post(url: str, body: str) -> None:
    import requests
    from requests.adapters import HTTPAdapter, Retry

    # A server's Retry-After could hold the verdict back for hours.
    retry = Retry(
        total=_RETRIES,
        backoff_factor=0.5,
        status_forcelist=_BUSY,
        allowed_methods=None,
        respect_retry_after_header=False,
        raise_on_status=False,
    )
    with requests.Session() as http:
        for scheme in ("http://", "https://"):
            http.mount(scheme, HTTPAdapter(max_retries=retry))
        try:
            answer = http.post(
                url,
                body.encode(),
                headers={"Content-Type": "application/json"},
                timeout=TIMEOUT_SECONDS,
                allow_redirects=False,  # A redirected POST would lose its body.
                stream=True,
            )
        except (requests.RequestException, ValueError) as error:
            fault = f"the server could not be reached or did not answer ({type(error).__name__})"
        else:
            answer.close()
            fault = (
                "" if 200 <= answer.status_code < 300 else f"the server said {answer.status_code}"
            )
    if fault:
        raise AlertError(fault)
