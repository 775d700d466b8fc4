"""Applying actions: the schema and every `Fail` are checked now, and the tables stay lazy."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from attrs import evolve

from incql.checks.arguments import label as checked_name
from incql.dq.actions import (
    DataQuality,
    as_actions,
    refuse_conflicts,
    refuse_repeated_columns,
    signal_of,
)
from incql.dq.classified import Classified
from incql.dq.classifier import Classifier
from incql.dq.criteria import Criteria, any_true
from incql.dq.errors import DataQualityProcessingError
from incql.dq.operators import Enrich, Fail, Filter, Operator, Select, Summary
from incql.dq.signals import Signal, with_tags
from incql.dq.summary import Summarized
from incql.frame.column import ColumnExpr, col
from incql.frame.lazy import LazyFrame, as_frame
from incql.ir.build import NO_POSITION, call, count_where, when
from incql.ir.errors import DeclarationError, PlanError
from incql.ir.relations import Aggregate, numbered, sources_in
from incql.plan.bind.relations import BoundRelation
from incql.runtime.collect import whole_relation
from incql.runtime.routing import Routed, unused_name
from incql.runtime.run import Run

Tables = dict[str, LazyFrame]


def declared(data: object, actions: object) -> tuple[Tables, tuple[DataQuality, ...]]:
    """The tables by name and their actions. One relation is the table that the actions name."""
    chosen = as_actions(actions)
    if not chosen:
        raise DeclarationError("there is nothing to apply: the list of actions is empty")
    given = data if isinstance(data, Mapping) else {chosen[0].table: data}
    tables = {checked_name(name): as_frame(table).named(name) for name, table in given.items()}
    refuse_conflicts(chosen, tables)
    return tables, chosen


def apply_actions(run: Run, tables: Tables, actions: Sequence[DataQuality]) -> Tables:
    """The given tables after their actions, then the tables that those make."""
    kept = dict(tables)
    derived: Tables = {}
    for name, frame in tables.items():
        own = [action for action in actions if action.table == name]
        if own:
            table = _ClassifiedTable(run, frame, own)
            table.raise_if_failed()
            kept[name] = table.remaining()
            derived |= table.derived()
    return {name: frame.named(name) for name, frame in (kept | derived).items()}


def _fits(classifier: Classifier, column: str, relation: BoundRelation, table: str) -> bool:
    try:
        found = relation.columns.resolve(column)
    except PlanError as error:
        if error.code != "column.unknown":
            raise
        policy, code, fault = classifier.on_missing_column, error.code, error.message
    else:
        wanted = classifier.wanted_type(found)
        if wanted is None:
            return True
        policy, code = classifier.on_wrong_type, "type.mismatch"
        fault = f"`{column}` is of type {found.type}, where a {wanted} is needed"
    if policy == "ignore":
        return False
    message = f"{type(classifier).__name__}() cannot classify `{table}`: {fault}"
    raise DataQualityProcessingError(message, table=table, code=code)


def _fitting_signals(action: DataQuality, relation: BoundRelation) -> Iterator[Signal]:
    for each in action.classifiers:
        if isinstance(each, Classifier):
            yield from (
                s for column, s in each.signals() if _fits(each, column, relation, action.table)
            )
        else:
            yield signal_of(each)


class _ClassifiedTable:
    """A table with the codes of all its actions, in columns that only operators bring to light."""

    def __init__(self, run: Run, frame: LazyFrame, actions: Sequence[DataQuality]) -> None:
        self._run, self._name = run, frame.label
        frame = run.resolved(frame)
        relation = whole_relation(run, frame, delivers_rows=True)
        stamps = tuple(run.stamps[each] for each in sources_in([frame.plan]) if each in run.stamps)
        own = relation.columns.by_name
        self._actions = [(action, list(_fitting_signals(action, relation))) for action in actions]
        self._columns: dict[Signal, str] = {}
        for _, signals in self._actions:
            refuse_repeated_columns(self._name, own, (signal.name for signal in signals))
            for signal in signals:
                self._columns.setdefault(signal, unused_name(f"dq.code.{len(self._columns)}", own))
        plan = frame.plan
        if any(isinstance(each, Fail) for action in actions for each in action.operators):
            # A Fail that let the table through vouches only for the files as they are now.
            plan = Routed(plan, (), "accepted", run.clock, stamps)
        named = tuple((name, signal) for signal, name in self._columns.items())
        self._frame = run.resolved(evolve(frame, plan=Classified(plan, named, run.clock)))

    def raise_if_failed(self) -> None:
        run = self._run
        relation = whole_relation(run, self._frame, delivers_rows=True)
        fails = [(op, signals) for _, op, signals in self._operators() if isinstance(op, Fail)]
        if not fails:
            return
        measures = []
        for fail, signals in fails:
            matches = run.binder.rows(relation).condition(
                self._matches(fail.criteria, signals).node
            )
            first = call("min", when(matches.value, relation.position or NO_POSITION, NO_POSITION))
            measures += [count_where(matches.value), first]
        [(rows, *found)] = run.fetch(
            Aggregate(relation.node, (), numbered([call("count"), *measures]))
        )
        for (fail, signals), matching, position in zip(fails, found[::2], found[1::2], strict=True):
            limit = fail.threshold.breach(matching, rows)
            if limit is None:
                continue
            columns = ", ".join(f"`{signal.name}`" for signal in fail.criteria.reads(signals))
            message = (
                f"{matching:,} of {rows:,} rows of `{self._name}` match "
                f"{type(fail.criteria).__name__}() on {columns}, which {limit}"
            )
            if position is not None:
                message += f"; the first is at {relation.locate([position])[0]}"
            raise DataQualityProcessingError(
                message, table=self._name, matching_rows=matching, row_count=rows
            )

    def remaining(self) -> LazyFrame:
        """The table without the rows that a `Filter` takes, and with the columns of an `Enrich`."""
        taken = [
            self._matches(operator.criteria, signals)
            for _, operator, signals in self._operators()
            if isinstance(operator, Filter)
        ]
        added = [signal for action, own in self._actions for signal in action.enriching(own)]
        return self._showing(self._frame.filter(~any_true(taken)) if taken else self._frame, added)

    def derived(self) -> Tables:
        return {
            name: self._made_by(operator, signals)
            for action, operator, signals in self._operators()
            if (name := action.table_of(operator))
        }

    def _operators(self) -> Iterator[tuple[DataQuality, Operator, list[Signal]]]:
        return ((a, each, signals) for a, signals in self._actions for each in a.operators)

    def _matches(self, criteria: Criteria, signals: Sequence[Signal]) -> ColumnExpr:
        return criteria.matches([col(self._columns[signal]) for signal in criteria.reads(signals)])

    def _made_by(self, operator: Operator, signals: list[Signal]) -> LazyFrame:
        if isinstance(operator, Enrich):
            return self._showing(self._frame, with_tags(signals, operator.tags))
        if isinstance(operator, Summary):
            rows = ((self._columns[s], s, s.parameters) for s in with_tags(signals, operator.tags))
            return LazyFrame(Summarized(self._frame.plan, tuple(rows)))
        assert isinstance(operator, Filter | Select)
        shown = {"none": [], "criteria": operator.criteria.reads(signals), "all": signals}
        picked = self._frame.filter(self._matches(operator.criteria, signals))
        return self._showing(picked, shown[operator.include_quality_columns])

    def _showing(self, frame: LazyFrame, signals: Sequence[Signal]) -> LazyFrame:
        names = {self._columns[signal]: signal.name for signal in signals}
        hidden = [column for column in self._columns.values() if column not in names]
        frame = frame.drop(hidden) if hidden else frame
        return frame.rename(names) if names else frame
