"""The columns and rows that a run needs of a table whose rows must move."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from attrs import frozen

from incql.checks import rules
from incql.checks.templates import selectors_of
from incql.engines.moving import MovingDescription, Part
from incql.frame.column import ColumnExpr
from incql.frame.lazy import LazyFrame
from incql.ir.expressions import Expr, column_names
from incql.ir.relations import Filter, Project, Relation, Scan, nodes, numbered, sources_in
from incql.ir.sources import Source
from incql.ir.tables import Wanted
from incql.ir.types import Kind, Scalar
from incql.plan.metrics import ONE_ROW
from incql.plan.needs import Needs, expressions_in
from incql.runtime.run import Run
from incql.runtime.tasks import Task
from incql.sql.dialect import DUCKDB
from incql.sql.render import render

if TYPE_CHECKING:
    from incql.plan.pushdown import Test

# Of these it is known that they read no cell of a row which is out of their scope.
_SCOPED = (
    rules.RowRule,
    rules.AggregateRule,
    rules.CoverageRule,
    rules.KeyRule,
    rules.DependencyRule,
    rules.LookupRule,
    rules.PairRule,
    rules.SameRowsRule,
)


@frozen(eq=False)
class Workload:
    """All that a stage of a run does with its sources."""

    tasks: Sequence[Task]
    # The relations that the caller will query itself, and what it will read of them.
    frames: Sequence[LazyFrame]
    fields: Sequence[ColumnExpr] | None
    # Whether the checks are only planned.
    plans_only: bool


@frozen
class _Narrowed:
    """What a run needs, less the names that it needs only of other sources."""

    wanted: Wanted
    own: Needs
    others: Needs

    def __contains__(self, name: object) -> bool:
        return name in self.wanted and (name in self.own or name not in self.others)


def part_of(
    run: Run, source: Source, description: MovingDescription, wanted: Wanted, work: Workload
) -> Part:
    from incql.plan.pushdown import Junction, server_test

    tasks = [task for task in work.tasks if task.check is not None and task.is_live]
    own = [task for task in tasks if source in sources_in(_plans(run, task))]
    is_framed = source in sources_in(frame.plan for frame in work.frames)
    is_certain = not is_framed and not any(selectors_of(task.assertion) for task in own)
    is_queried = any(_is_bound_to_a_query(source, p) for task in own for p in _plans(run, task))
    columns = (
        _Narrowed(wanted, _needs(run, own, work), _needs(run, set(tasks) - set(own), work))
        if is_certain and not is_queried
        else wanted
    )
    if work.plans_only and not is_framed and not is_queried:
        return Part(columns, Junction(False, ()))
    calculate = cache(partial(_calculated, run))

    @cache
    def test_of(condition: Expr | None) -> Test | None:
        types = description.testable
        return server_test(condition, types, run.clock, calculate) if condition else None

    filters = [c for frame in work.frames for c in _filters_on(source, frame.plan)]
    scopes: list[Expr | None] = []
    for task in own:
        assert task.check is not None
        for index, plan in enumerate(_plans(run, task)):
            is_checked = index < len(task.check.frames)
            if not (is_checked and plan == Scan(source) and run.options.max_rows is None):
                filters += _filters_on(source, plan)
            elif not _only_counts(task):
                scopes.append(_scope_of(task))
    tests = list(dict.fromkeys(map(test_of, (*filters, *scopes))))
    if None in tests:
        return Part(columns)
    # A check of the table itself reports how many rows it has, in scope or not.
    is_counted = any(f.plan == Scan(source) for t in own if t.check for f in t.check.frames)
    return Part(columns, Junction(False, tuple(filter(None, tests))), is_counted)


def _calculated(run: Run, value: Expr) -> Scalar:
    if value.type is None or not (value.type.is_temporal or value.type.kind is Kind.INTEGER):
        return None
    [[found]] = run.embedded.fetch_arrow(
        render(Project(ONE_ROW, numbered([value])), DUCKDB)
    ).columns
    scalar: Scalar = found.as_py()
    return scalar


def _plans(run: Run, task: Task) -> list[Relation]:
    """Those of the checked relations, and then those that the check refers to."""
    assert task.check is not None
    given = (value for _, value in task.assertion.arguments if isinstance(value, LazyFrame))
    others = (run.resolved(frame) for frame in given)
    return [frame.plan for frame in (*task.check.frames, *task.check.others, *others)]


def _is_bound_to_a_query(source: Source, plan: Relation) -> bool:
    queries = (node for node in nodes(plan) if isinstance(node, Scan) and node.inputs)
    return any(source in sources_in(query.inputs) for query in queries)


def _needs(run: Run, tasks: Sequence[Task] | set[Task], work: Workload) -> Needs:
    needs = Needs()
    if work.fields is None:
        needs.add_everything()
    needs.add_fields((*run.options.key, *(work.fields or ())))
    for task in tasks:
        assert task.check is not None
        needs.add_check(task.assertion, task.check.rule)
        needs.add_fields(task.job.primary_key)
        for frame in task.check.frames:
            needs.add_frame(frame)
    return needs


def _filters_on(source: Source, plan: Relation) -> Iterator[Expr | None]:
    """For each scan of the source, the condition that its rows meet first, if there is one."""
    if isinstance(plan, Filter) and plan.input == Scan(source):
        yield plan.condition
    elif plan == Scan(source):
        yield None
    else:
        for each in plan.inputs:
            yield from _filters_on(source, each)


def _only_counts(task: Task) -> bool:
    assert task.check is not None
    rule, assertion = task.check.rule, task.assertion
    if isinstance(rule, rules.SchemaRule):
        return not rule.typed_columns
    read = expressions_in((rule, assertion.filter, assertion.group_by))
    return type(rule) in (rules.AggregateRule, rules.PairRule) and not column_names(*read)


def _scope_of(task: Task) -> Expr | None:
    from incql.plan.pushdown import reads_rows_apart

    assert task.check is not None
    rule, scope = task.check.rule, task.assertion.filter
    if scope is None or type(rule) not in _SCOPED:
        return None
    may_aggregate = not isinstance(rule, rules.RowRule | rules.LookupRule)
    read = expressions_in((rule, task.assertion.group_by, task.assertion.key))
    return scope.node if reads_rows_apart(*read, may_aggregate=may_aggregate) else None
