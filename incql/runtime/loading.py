"""The stages that read sources: describing and loading them, and noticing that they changed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache, partial

from attrs import evolve

from incql.checks.arguments import Pairs
from incql.checks.assertion import QualityAssertion
from incql.checks.enums import QualityAssertionScope, Shape, kind_named
from incql.checks.observation import QualityMetric, Violation
from incql.checks.other_relations import other_relations
from incql.engines.moving import MovingDescription
from incql.frame.lazy import LazyFrame
from incql.ir.build import call
from incql.ir.diagnostics import SemanticTarget
from incql.ir.errors import IncqlError, PlanError, reworded
from incql.ir.locations import Location
from incql.ir.queries import QueryScan, SqlQuery
from incql.ir.relations import Aggregate, Relation, Scan, sources_in
from incql.ir.sources import FileSource, NamedRelation, Source
from incql.ir.tables import BadLines, Description, LoadedTable
from incql.plan.bind.relations import Tables
from incql.plan.federation import Site, placed_at
from incql.plan.lower.base import Verdict, violation_metrics
from incql.plan.needs import Needs
from incql.plan.planner import Settings, plan
from incql.readers.scratch import temporary_space
from incql.readers.stamps import is_local, refuse_changed, stamp_of
from incql.runtime.guarding import Guarded
from incql.runtime.partitions import rows_in_use, uses_of
from incql.runtime.parts import Workload, part_of
from incql.runtime.redaction import redacted_table
from incql.runtime.run import Run, Uses
from incql.runtime.tasks import Job, Task

Described = Mapping[Source, Description | LoadedTable | IncqlError]
_READABLE_LINES = kind_named("readable_lines")


def _announce(run: Run, source: Source) -> None:
    run.deadline.refuse_if_passed()
    run.progress(f"reading {run.shown(source.label)}")


def _described(run: Run, source: Source, uses: Uses) -> Description | IncqlError:
    if isinstance(source, NamedRelation):
        return PlanError(
            f"no relation is named `{source.name}`",
            code="relation.unknown",
            hint=f"give it with relations= or --data {source.name}=PATH",
        )
    if isinstance(source, SqlQuery):
        # `load` describes it, once the relations that it reads are loaded.
        return PlanError("the query's relations are not loaded")
    if isinstance(source, FileSource) and is_local(source):
        run.stamps[source] = stamp_of(source)
    run.filtered_by.pop(source, None)
    try:
        _announce(run, source)
        with temporary_space():
            context = run.context_at(site := run.sites.of(source))
            if run.increments is not None:
                context = evolve(context, memory=run.increments.memory(source))
            if uses and all(uses):
                run.filtered_by[source] = uses
                context = evolve(context, choose_rows=partial(rows_in_use, run, source, uses))
            found = run.database_at(site).describe(source, context)
        if isinstance(found, MovingDescription):
            run.moving[source] = found
        return found
    except IncqlError as error:
        return reworded(error, Location(source.text).hidden_in)


def plans_of(run: Run, tasks: Sequence[Task], frames: Sequence[LazyFrame]) -> list[Relation]:
    """The plans of the frames, of the selected checks, and of the relations that these name."""
    read: dict[int, LazyFrame] = {}
    for task in (task for task in tasks if task.selected):
        read |= {id(frame): frame for frame in (*task.job.frames, *other_relations(task.assertion))}
    return [frame.plan for frame in (*map(run.resolved, read.values()), *frames)]


def describe(run: Run, plans: Sequence[Relation]) -> Described:
    """A source that the run has loaded already stays as it was, so that all its work agrees.

    Only one that lacks partitions which these plans need is read again.
    """

    def described(source: Source) -> Description | LoadedTable | IncqlError:
        is_partitioned = isinstance(source, FileSource) and source.option("hive_partitioning")
        uses = uses_of(source, plans) if is_partitioned else frozenset()
        if source in run.moving:
            return run.moving[source]
        if source in run.tables and uses <= run.filtered_by.get(source, uses):
            return run.tables[source]
        return _described(run, source, uses)

    return {source: described(source) for source in sources_in(plans)}


def _loaded(
    run: Run, source: Source, site: Site, description: Description, needs: Needs, work: Workload
) -> LoadedTable:
    wanted = needs.with_the_rest() if run.options.shows_whole_rows else needs
    if isinstance(description, MovingDescription):
        table = description.load_part(part_of(run, source, description, wanted, work))
    else:
        table = run.database_at(site).load(description, wanted)
    table = evolve(table, node=placed_at(table.node, run.holder_of(site)))
    if not run.options.shows_whole_rows:
        return table
    # What the reader says of a column that is only shown must not reach the gate.
    said = (
        each
        for each in table.diagnostics
        if not (about := each.target and each.target.fields) or any(n in needs for n in about)
    )
    return evolve(table, diagnostics=tuple(said))


def _queries_within(source: Source) -> int:
    within = sources_in([QueryScan(source)]) if isinstance(source, SqlQuery) else ()
    return sum(isinstance(each, SqlQuery) for each in within)


def load(run: Run, described: Described, needs: Needs, work: Workload) -> Tables:
    """A query may read any column of its bindings, and tells its own only once they are loaded."""
    queries = (each for each in described if isinstance(each, SqlQuery))
    bound = set(sources_in(plan for query in queries for _, plan in query.relations))
    everything = Needs()
    everything.add_everything()
    for source in sorted(described, key=_queries_within):
        found, site = described[source], None
        try:
            if isinstance(source, SqlQuery) and source not in run.tables:
                from incql.runtime.queries import describe_query

                site, found = describe_query(run, source, needs)
            elif isinstance(found, Description):
                site = run.sites.of(source)
            if isinstance(found, Description):
                _announce(run, source)
                with temporary_space():
                    asked = everything if source in bound else needs
                    found = _loaded(run, source, site, found, asked, work)
                found = redacted_table(found, source.label) if run.options.redact else found
        except IncqlError as error:
            found = error
        run.tables[source] = found
    return {source: run.tables[source] for source in described}


def count_rows(run: Run, tasks: Sequence[Task], tables: Tables) -> dict[Relation, int | IncqlError]:
    """The size of each relation that a budget of rows applies to."""
    if run.options.max_rows is None:
        return {}
    frames = [
        f for task in tasks if task.check and task.check.reads_rows for f in task.check.frames
    ]
    sizes: dict[Relation, int | IncqlError] = {}
    for root, relation in plan((), frames, tables, Settings(clock=run.clock)).relations.items():
        try:
            if isinstance(relation, IncqlError):
                raise relation
            [(sizes[root],)] = run.fetch(Aggregate(relation.node, (), (("rows", call("count")),)))
        except IncqlError as error:
            sizes[root] = error
    return sizes


def refuse_changed_inputs(run: Run, tasks: Sequence[Task]) -> None:
    """Each query reads a file anew, so checks of one that changed may have seen no one version."""

    @cache
    def change_in(root: Relation) -> IncqlError | None:
        try:
            refuse_changed(run.stamps[each] for each in sources_in([root]) if each in run.stamps)
        except IncqlError as error:
            return error
        return None

    for task in tasks:
        frames = (*task.check.frames, *task.check.others) if task.check else ()
        task.error = next(filter(None, (change_in(frame.plan) for frame in frames)), task.error)


def _verdict_on(bad_lines: BadLines, rows: int) -> Verdict:
    count = bad_lines.count
    metrics = [QualityMetric.count("row_count", rows), *violation_metrics(rows + count, count)]
    violations = [
        Violation(
            file=bad.file, line=bad.line, expected=f"a row, but {bad.fault}", observed=bad.text
        )
        for bad in bad_lines.first
    ]
    return Verdict(False, metrics, violations=violations, address_count=count)


def unreadable_lines(run: Run, tasks: Sequence[Task], relations: Guarded) -> list[Task]:
    """A failed task for each source that left out bad lines, so that no gate can miss them."""
    added = []
    for source, table in relations.tables.items():
        if not isinstance(table, LoadedTable) or table.bad_lines is None:
            continue
        frames = (frame for task in tasks if task.check for frame in task.check.frames)
        frame = next((f for f in frames if f.plan == Scan(source)), LazyFrame(Scan(source)))
        assertion = QualityAssertion(
            name=_READABLE_LINES.value,
            kind=_READABLE_LINES,
            shape=Shape.Row,
            target=SemanticTarget(),
            scope=QualityAssertionScope.Relation,
            arguments=Pairs(()),
        )
        verdict = _verdict_on(*table.bad_lines)
        task = Task(Job((frame,), (assertion,)), assertion, verdict=verdict)
        task.violations = verdict.violations[: run.options.max_reports]
        task.relations = [relations.of_source(frame)]
        added.append(task)
    return added
