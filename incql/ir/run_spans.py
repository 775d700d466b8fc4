"""The earlier periods that `last_run` can read, such as "mean of 7" and "7 days ago"."""

from __future__ import annotations

import re

from attrs import frozen

from incql.ir.expressions import Expr, Literal

LONGEST = 60
SPELLINGS = f'like "mean of 7", "min of 7", "max of 7" or "7 days ago", up to {LONGEST}'
_WRITTEN = re.compile(r"(mean|min|max) of ([0-9]{1,3})|([0-9]{1,3}) days? ago")


@frozen
class RunSpan:
    """The `summary` of the last `size` periods. With none, the day `size` days before the run's."""

    summary: str | None
    size: int


def parse_run_span(text: str) -> RunSpan | None:
    found = _WRITTEN.fullmatch(text)
    size = int(found[2] or found[3]) if found else 0
    return RunSpan(found[1], size) if found and 0 < size <= LONGEST else None


def run_span_of(last_run: Expr) -> RunSpan | None:
    last = last_run.operands[-1]
    return parse_run_span(str(last.value)) if isinstance(last, Literal) else None
