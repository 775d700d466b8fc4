"""How `Observations` show as an Arrow table and in a notebook. Importing this tells them."""

from __future__ import annotations

from typing import Any

from incql.checks.gate import gate
from incql.checks.observations import VIEWS, Observations


def _as_arrow(observations: Observations) -> Any:
    from incql.report.arrow import arrow_table

    return arrow_table(observations)


def _as_html(observations: Observations) -> str:
    from incql.report.notebook import notebook_table
    from incql.report.outline import Outline

    return notebook_table(Outline(observations, gate(observations)))


VIEWS.update(arrow=_as_arrow, html=_as_html)
