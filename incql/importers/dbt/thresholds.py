"""How dbt turns what a test finds into a pass, a warning or a failure."""

from __future__ import annotations

import re

from attrs import evolve, frozen

from incql.checks.arguments import choice, count
from incql.checks.assertion import QualityAssertion
from incql.importers.dbt.data_test import ROW_COUNT
from incql.importers.dbt.jinja import typed
from incql.importers.dbt.project import Project
from incql.importers.entries import Entry
from incql.importers.queries import Query
from incql.importers.rule_file import ChecksByPart, RuleSeverity

_ANY = "!= 0"


def _most(condition: str) -> int | None:
    """The count up to which a condition such as `> 10` is false, and above which it is true."""
    match re.fullmatch(r"(>=?|!=|<>)([0-9]{1,18})", _squeezed(condition)):
        case None:
            return None
        case found:
            sign, bound = found[1], int(found[2])
    if sign == ">=":
        return bound - 1 if bound else None
    return bound if sign == ">" or bound == 0 else None


def _squeezed(text: str) -> str:
    return "".join(text.lower().split())


@frozen
class Thresholds:
    """Under the severity `warn`, dbt never reads `error_if`, and `fail_if` is its `warn_if`."""

    severity: RuleSeverity
    fail_if: str
    warn_if: str
    fail_calc: str | None
    limit: int | None

    @classmethod
    def of(cls, config: Entry) -> Thresholds:
        severity = config.get(
            "severity", lambda s: choice("warn", "error")(str(s).lower()), "error"
        )
        warn_if = config.get("warn_if", str, _ANY)
        return cls(
            "error" if severity == "error" else "warning",
            config.get("error_if", str, _ANY) if severity == "error" else warn_if,
            warn_if,
            config.get("fail_calc", str),
            config.get("limit", lambda limit: count(typed(limit))),
        )

    def has_own_calc(self, usual: str) -> bool:
        return self.fail_calc is not None and _squeezed(self.fail_calc) != _squeezed(usual)

    def tolerated(self, usual_calc: str) -> tuple[int, int] | None:
        """The counts up to which it neither warns nor fails, where two such numbers say it all."""
        failing, warning = _most(self.fail_if), _most(self.warn_if)
        if failing is None or warning is None or self.has_own_calc(usual_calc):
            return None
        if (self.limit is not None and self.limit <= failing) or (
            failing and usual_calc != ROW_COUNT
        ):
            return None
        return min(warning, failing), failing

    def of_query(self, project: Project, query: Query, usual_calc: str = ROW_COUNT) -> ChecksByPart:
        """The checks of the rows that dbt counts, by the part that their names get."""
        if (counts := self.tolerated(usual_calc)) is not None:
            return {None: tolerating(query.check(), *counts)}
        rows = query.text
        if self.limit is not None:
            rows = f"SELECT * FROM ({rows}\n) AS limited LIMIT {self.limit}"
        calculated = project.sql(self.fail_calc or usual_calc)
        # A sum of no failures is 0.
        total = f"SELECT coalesce({calculated}, 0) AS failures FROM ({rows}\n) AS found"

        def unless(condition: str) -> QualityAssertion:
            return evolve(query, text=total).check(~project.sql(f"failures {condition}").value)

        checks: ChecksByPart = {None: unless(self.fail_if)}
        if _squeezed(self.warn_if) != _squeezed(self.fail_if):
            checks["warn_if"] = unless(self.warn_if).with_severity("warning")
        return checks


def tolerating(check: QualityAssertion, silent: int, most: int) -> QualityAssertion:
    check = check.tolerate(rows=most) if most else check
    return check.warn_above(rows=silent) if silent < most else check
