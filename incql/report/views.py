"""How records show as an Arrow table and in a notebook. Importing this tells them."""

from __future__ import annotations

from typing import Any

from incql.checks.observations import Observations
from incql.ir.display import VIEWS


def _as_arrow(observations: Observations) -> Any:
    from incql.report.arrow import arrow_table

    return arrow_table(observations)


def _as_html(record: object) -> str:
    from incql.report.notebook import notebook_html

    return notebook_html(record)


def _as_text(record: object) -> str:
    from incql.report.notebook import notebook_text

    return notebook_text(record)


VIEWS.update(arrow=_as_arrow, html=_as_html, text=_as_text)
