"""What every lowered check gives the runtime: measures, then a verdict, then addresses."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from attrs import evolve, field, frozen

from incql.checks.assertion import QualityAssertion, limits_of
from incql.checks.observation import EMPTY_SCOPE, QualityMetric, Violation
from incql.checks.trends import Trend
from incql.frame.column import ColumnExpr, col, output_name
from incql.ir.build import FALSE, NO_POSITION, case
from incql.ir.diagnostics import ExecutionDiagnostic, failure, warning
from incql.ir.errors import UnsupportedError
from incql.ir.expressions import Expr, Literal, SortKey
from incql.ir.relations import Filter, Relation, first_rows
from incql.ir.tables import Locator
from incql.plan.bind.bound import Bound
from incql.plan.bind.expressions import Columns, ExpressionBinder
from incql.plan.bind.keys import key_of
from incql.plan.bind.relations import BoundRelation, Guard, RelationBinder
from incql.plan.breakdown import Breakdown
from incql.plan.lower.wording import Case, Wording, key_texts
from incql.plan.past import Memo, Past
from incql.plan.questions import Question

Values = Mapping[str, Any]
NO_ROWS = warning("aggregate.no_rows", "the aggregate was taken over no rows")
NO_GROUPS = failure("aggregate.no_groups", "there is no group: no row is in scope")


@frozen
class Measure:
    """A value that is computed from aggregates of a relation, each of which is a metric."""

    source: Relation
    value: Expr


@frozen(eq=False)
class Listing:
    """A query for addresses. Its first column is the row's position, and `read` takes the rest."""

    query: Relation
    read: Callable[[Sequence[Any]], Violation]
    locate: Locator
    # Where it lists rows of a relation: their columns, which the query could select too.
    columns: Columns | None = None
    # If only some of its rows are wanted, their places in it.
    wanted: Sequence[int] | None = None
    # From what `read` takes, the position of another row that the address names.
    other_row: Callable[[Sequence[Any]], int | None] | None = None
    # Where the check counts these rows in another way than it lists them: what adds up to them.
    counts: Sequence[Measure] = ()


@frozen
class Verdict:
    """What a check concludes from its measures."""

    passed: bool
    metrics: list[QualityMetric]
    diagnostics: list[ExecutionDiagnostic] = field(factory=list)
    # The addresses that need no query, and how many there are in all.
    violations: list[Violation] = field(factory=list)
    address_count: int = 0
    # Nothing failed, but there was too little to judge by, and a diagnostic says what.
    is_skipped: bool = False
    # Where the addresses are not the first of the check's own listings.
    listings: Sequence[Listing] | None = None
    trends: list[Trend] = field(factory=list)
    memo: Memo | None = None
    # If it failed, that is above `warn_above` and within `tolerate`.
    only_warns: bool = False


@frozen(eq=False)
class Marked:
    """A relation's rows, each once, with whether each violates a check, and how.

    The counts, the addresses, the file of violations and the split all read this.
    """

    node: Relation
    violation: Expr  # True for a violating row; else false or null.
    cases: Sequence[Case]


@frozen(eq=False)
class Planning:
    """All that lowering one assertion needs."""

    assertion: QualityAssertion
    binder: RelationBinder
    relation: BoundRelation
    key: tuple[ColumnExpr, ...] = ()
    redact: bool = False
    # The rows that a budget leaves out. With any, a check fails only where that is proven.
    unseen_rows: int = 0
    past: Past | None = None
    # Where `relation` was widened by windows: the columns as the rule reads them, the way to
    # widen another node of the same rows, and what must hold of those windows.
    rule_columns: Columns | None = None
    prepare: Callable[[Relation], Relation] = lambda node: node
    guards: tuple[Guard, ...] = ()

    def rows(self) -> ExpressionBinder:
        relation = evolve(self.relation, columns=self.rule_columns or self.relation.columns)
        return self.binder.rows(relation, blank_is_null=self.assertion.empty_allowed)

    def labelled(self, fields: Sequence[ColumnExpr]) -> dict[str, Bound]:
        """Fields by the name that an address shows."""
        rows = self.binder.rows(self.relation)
        bound = [(each, rows.bind(each.node)) for each in fields]
        return {value.column or output_name(each): value for each, value in bound}

    def row_key(self) -> dict[str, Bound]:
        return self.labelled(self.assertion.key or self.key or [col(n) for n in self.relation.key])

    def listing(self, rows: Marked, key: Mapping[str, Bound], limit: int) -> Listing:
        """The first violating rows. With no order of their own, they go by their key."""
        relation = self.relation
        wording = Wording(rows.cases, key_texts(key), redact=self.redact)
        by_key = list(map(SortKey, key_of(*self.row_key().values()).columns))
        order = [SortKey(relation.position)] if relation.position else relation.order or by_key
        order = [*order, *relation.copies]
        if any(each.blame for each in rows.cases):
            blame = case(*((each.when, Literal(int(each.blame))) for each in rows.cases))
            order = [SortKey(blame), *order]
        columns = [relation.position or NO_POSITION, *wording.columns()]
        query = first_rows(Filter(rows.node, rows.violation), order, limit, columns)
        return Listing(
            query, wording.read, relation.locate, relation.columns, other_row=wording.other_row
        )


class LoweredCheck(ABC):
    """A check as plans: what to measure, how to judge it, and where its addresses are."""

    # The relation that it refers to, beside those that it is about.
    other: BoundRelation | None = None
    # What it asks of a Python function.
    question: Question | None = None

    def __init__(self, planning: Planning) -> None:
        self.planning = planning

    @abstractmethod
    def measures(self) -> dict[str, Measure]:
        """What the engine must compute."""

    def breakdown(self) -> Breakdown | None:
        """What the engine must compute of each group, for `judge` to see them all."""
        return None

    @abstractmethod
    def judge(self, values: Values) -> Verdict:
        """The verdict, from the value of each measure."""

    def listings(self, values: Values, limit: int) -> list[Listing]:
        """The queries for the addresses of a failed check, in the order of the report."""
        return []

    @property
    def routes_rows(self) -> bool:
        """Whether every failure lies in rows, so that setting those aside deals with it."""
        return False

    def mark(self, node: Relation) -> Marked:
        """Mark the rows of `node`: the checked relation's node, or an earlier `Marked.node`."""
        raise UnsupportedError(
            f"{self.planning.assertion.name} has no rows of its own to point to",
            code="check.no_rows",
        )

    def violating_rows(self, values: Values) -> Marked:
        """All the rows that the addresses of a failed check are the first of."""
        return self.explained(self.mark(self.planning.relation.node))

    def explained(self, rows: Marked) -> Marked:
        """The same rows with cases that cost more to tell, which only addresses need."""
        return rows

    def guards(self, values: Values | None = None) -> tuple[Guard, ...]:
        """What must hold for its answer to stand. The values of its measures can spare some."""
        return self.planning.guards

    def undecided_rows(self) -> Expr:
        """True of the rows of `mark` whose outcome lost digits could change."""
        return FALSE


def empty_scope(row_count: int) -> ExecutionDiagnostic:
    cause = "no row is in scope" if row_count else "the relation has no rows"
    return warning(EMPTY_SCOPE, f"{cause}, so nothing was checked")


def only_nulls(*, or_nans: bool) -> ExecutionDiagnostic:
    seen = "null or NaN" if or_nans else "null"
    return warning("check.only_nulls", f"every row in scope is {seen}, so none was checked")


def unusable_cells(faults: int, reader: str = "aggregate") -> ExecutionDiagnostic:
    rows = "1 row holds" if faults == 1 else f"{faults:,} rows hold"
    return failure("aggregate.unusable_cells", f"{rows} a value that the {reader} cannot use")


def counts(values: Values, *names: str) -> list[QualityMetric]:
    return [QualityMetric.count(name, int(values[name])) for name in names]


def violation_metrics(checked: int, violations: int) -> list[QualityMetric]:
    return [
        QualityMetric.count("checked_count", checked),
        QualityMetric.count("violation_count", violations),
        QualityMetric.ratio("violation_rate", violations, checked),
    ]


def is_tolerated(planning: Planning, violations: int, checked: int) -> bool:
    rows = checked + planning.unseen_rows
    return all(limit.allows(violations, rows) for limit in limits_of(planning.assertion))


def only_warns(planning: Planning, violations: int, checked: int) -> bool:
    """Whether so many violations, if they fail the check, do so only as a warning."""
    assertion, rows = planning.assertion, checked + planning.unseen_rows
    is_too_many = assertion.tolerance and not assertion.tolerance.allows(violations, rows)
    return assertion.warning_limit is not None and not is_too_many
