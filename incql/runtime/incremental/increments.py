"""An incremental run: saved states take the place of files, in every plan that allows it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import duckdb
from attrs import evolve

from incql.ir.build import call, count_where
from incql.ir.diagnostics import ExecutionDiagnostic, note, warning
from incql.ir.errors import IncqlError
from incql.ir.expressions import Call, Literal, SortKey, calls
from incql.ir.file_sets import Files, FileSet, FileTable
from incql.ir.functions import Trait
from incql.ir.identity import digest, identity_text
from incql.ir.locations import Location
from incql.ir.printing import counted, shortened
from incql.ir.relations import Aggregate, Append, Filter, Limit, Project, Relation, Sort, nodes
from incql.ir.sources import FileSource, IcebergTable, Source
from incql.ir.tables import LoadedTable
from incql.ir.version import __version__
from incql.plan.federation import unplaced
from incql.plan.incremental.merging import Merging, Tally, tally_of
from incql.plan.incremental.signatures import Signature, Signer, UnrepeatableError, combined
from incql.plan.incremental.splitting import Split, only_from, split_of
from incql.plan.lower.base import Listing, Measure
from incql.plan.metrics import ONE_ROW, MeasuredGroups
from incql.readers.stamps import stamp_of
from incql.runtime.incremental.memory import SourceMemory
from incql.runtime.incremental.shared_keys import SharedKeys
from incql.runtime.incremental.tallying import (
    MOST_GROUPS,
    FileStates,
    Tallier,
    TooManyGroupsError,
    memory_of,
    with_subsets,
)
from incql.runtime.remembering import StateStore
from incql.runtime.tasks import Task

if TYPE_CHECKING:
    from incql.runtime.run import Run

_TOO_MANY_GROUPS = f"its files have more than {MOST_GROUPS:,} groups"
# Gives what stands for an aggregate, or None to leave it as it is.
_Merge = Callable[[Merging], Relation | None]


def _identity(table: FileTable) -> str:
    memory, peculiarities = memory_of(table), table.files.peculiarities
    return repr([(memory.token(file), peculiarities.get(file)) for file in table.chosen])


def _why_unsplit(plan: Sequence[Relation]) -> str:
    if any(isinstance(node, Append) for node in plan):
        return "it puts the rows of several relations together"
    if any(isinstance(node, Limit) for node in plan):
        return "it takes only the first rows"
    return "it compares rows with each other"


class RunIncrements:
    def __init__(self, run: Run, store: StateStore) -> None:
        self._run, self._store, self._tallier = run, store, Tallier(run)
        self._memories: dict[Source, SourceMemory] = {}
        local = run.clock.now.astimezone(ZoneInfo(run.clock.timezone))
        clock = {*map(Literal, (run.clock.now, local.replace(tzinfo=None), local.date()))}
        self._signer: Callable[[FileSet], Signer] = cache(
            partial(Signer, identity=_identity, clock=clock)
        )
        self._units = cache(self._find_units)
        # Each count that was merged, by file, which tells where its rows are.
        self._counts: dict[tuple[FileTable, Signature], dict[int, int]] = {}
        self.rows: dict[Source, tuple[int, int]] = {}

    def memory(self, source: Source) -> SourceMemory | None:
        if not isinstance(source, FileSource | IcebergTable):
            return None
        place = source.catalog if isinstance(source, IcebergTable) else source.path
        place = os.path.abspath(place) if Location(place).is_local else place
        self._memories[source] = SourceMemory(
            self._run.shown(source.label),
            digest(repr((place, identity_text(source), self._run.options.redact))),
            f"{__version__} {duckdb.__version__} {self._run.clock.timezone}",
            self._store,
            lambda plan: unplaced(with_subsets(self._rewritten(plan, self._merged, Aggregate))),
            keeps_values=not self._run.options.redact,
        )
        return self._memories[source]

    def merged(self, plan: Relation) -> Relation:
        return self._rewritten(plan, self._merged)

    def readable(self, plan: Relation) -> Relation:
        return with_subsets(plan)

    def _rewritten(
        self, plan: Relation, merge: _Merge, grouped: type[Aggregate] = MeasuredGroups
    ) -> Relation:
        """Groups that no check asked for by name are keys or whole rows, which are not stored."""
        is_wanted = isinstance(plan, Aggregate) and (not plan.keys or isinstance(plan, grouped))
        if is_wanted and isinstance(plan, Aggregate) and (split := split_of(plan.input)):
            signer, redact = self._signer(split.table.files), self._run.options.redact
            return merge(Merging(plan, split, signer, redact=redact)) or plan
        return plan.with_inputs(lambda source: self._rewritten(source, merge, grouped))

    def _find_units(self, split: Split) -> Sequence[Files]:
        if split.keys is None:
            return [(file,) for file in split.table.chosen]
        signer, redact = self._signer(split.table.files), self._run.options.redact
        return SharedKeys(split, signer, self._tallier, redact=redact).units()

    def _is_too_large(self, tally: Tally) -> bool:
        memory = memory_of(tally.split.table)
        return any(memory.recalled(None, f"too large {each.text}") for each in tally.states)

    def _states(self, tally: Tally, *, is_search: bool = False) -> FileStates | None:
        if self._is_too_large(tally):
            return None
        try:
            found = self._tallier.states(tally, self._units(tally.split), is_search=is_search)
        except TooManyGroupsError:
            for each in tally.states if tally.keys else ():
                memory_of(tally.split.table).keep(None, f"too large {each.text}", True)
            return None
        signed = self._signer(tally.split.table.files).relation(tally.rows)
        for place, part in enumerate(tally.parts, len(tally.keys)):
            if calls(part, Trait.COUNTS):
                self._counts[tally.split.table, combined(signed.rows, signed.value(part))] = {
                    file: sum(int(row[place] or 0) for row in rows)
                    for file, rows in found.rows.items()
                }
        return found

    def _merged(self, merging: Merging) -> Relation | None:
        if merging.tally is None or (found := self._states(merging.tally)) is None:
            return None
        rows = [row for own in found.rows.values() for row in own]
        return merging.result(self._tallier.table(merging.columns, found.types, rows))

    def _count_by_file(self, count: Measure) -> dict[int, int] | None:
        if not isinstance(count.value, Call):
            return {}
        if (split := split_of(count.source)) is None:
            return None
        tally = tally_of(count.source, split, self._signer(split.table.files), [count.value])
        [signature] = tally.states
        if (split.table, signature) not in self._counts and not signature.reads_clock:
            self._states(tally, is_search=True)
        return self._counts.get((split.table, signature))

    def narrowed(self, listing: Listing) -> Listing:
        query = listing.query
        # The listing's own query meets any fault again, and reports it.
        with suppress(IncqlError):
            with suppress(UnrepeatableError):
                query = self._in_first_files(listing) or query
            query = with_subsets(self.merged(query), is_search=True)
        return evolve(listing, query=query)

    def _in_first_files(self, listing: Listing) -> Relation | None:
        match listing.query:
            case Project(Limit(Sort(Filter() as rows, (SortKey(by, False), *_)), int(most), 0)):
                split = split_of(rows)
            case _:
                return None
        stated = listing.counts or [Measure(rows.input, count_where(rows.condition))]
        counts = list(map(self._count_by_file, stated))
        if split is None or None in counts:
            return None
        signer, table = self._signer(split.table.files), split.table
        position = signer.relation(table).value(table.files.position)
        is_by_position = signer.relation(rows).value(by) == position
        chosen: list[int] = []
        for unit in self._units(split):
            if found := sum(each.get(file, 0) for each in counts if each for file in unit):
                chosen += unit
                # The rows of several files may all lie in the last.
                most -= found if is_by_position and not unit[1:] else 0
                if most <= 0:
                    break
        return only_from(listing.query, split, tuple(sorted(chosen))) if chosen else None

    def why_in_full(self, task: Task) -> str | None:
        """Why a planned check reads every file of a source that has states."""
        reasons: list[str] = []

        def merge(merging: Merging) -> Relation | None:
            is_too_large = merging.tally is not None and self._is_too_large(merging.tally)
            reasons.extend([_TOO_MANY_GROUPS] if is_too_large else merging.obstacles)
            return ONE_ROW

        for plan in _plans_of(task):
            rest = list(nodes(self._rewritten(plan, merge)))
            if any(isinstance(node, FileTable) for node in rest):
                reasons.append(_why_unsplit(rest))
        return reasons[0] if reasons else None

    def what_runs_in_full(self, tasks: Sequence[Task]) -> list[ExecutionDiagnostic]:
        by_reason: dict[str, list[str]] = {}
        for task in tasks:
            if task.is_live and (reason := self.why_in_full(task)):
                by_reason.setdefault(reason, []).append(task.assertion.name)
        said = [
            f"{shortened(', '.join(names), 400)} run{'s' * (len(names) == 1)} in full: {reason}"
            for reason, names in by_reason.items()
        ]
        said += (
            f"{self._run.shown(source.label)} is read in full, since it can have no states"
            for source, table in self._run.tables.items()
            if isinstance(table, LoadedTable) and _file_table(table) is None
        )
        return [note("incremental.in_full", each) for each in said]

    def close(self, tasks: Sequence[Task]) -> list[ExecutionDiagnostic]:
        said = self.what_runs_in_full(tasks)
        for source, memory in self._memories.items():
            said += memory.diagnostics
            loaded, stamp = self._run.tables.get(source), self._run.stamps.get(source)
            table = _file_table(loaded) if isinstance(loaded, LoadedTable) else None
            if table is None or (stamp is not None and stamp_of(stamp.source) != stamp):
                continue
            with suppress(IncqlError):  # The checks have met the same fault.
                said.append(self._account(source, table))
            try:
                memory.save()
            except IncqlError as error:
                said.append(warning("incremental.not_saved", f"no state is saved: {error}"))
        return said

    def _account(self, source: Source, table: FileTable) -> ExecutionDiagnostic:
        memory = memory_of(table)
        rows = self._count_by_file(Measure(table, call("count"))) or {}
        read = sum(rows.get(file, 0) for file in memory.measured)
        self.rows[source] = read, sum(rows.values()) - read
        others = len(table.chosen) - len(memory.measured)
        said = (
            f"{memory.label}: read {counted(read, 'row')} of "
            f"{counted(len(memory.measured), 'file')}, and reused "
            f"{counted(self.rows[source][1], 'row')} of {counted(others, 'file')}"
        )
        if searched := len(memory.searched - memory.measured):
            verb = "was" if searched == 1 else "were"
            said += f", of which {searched:,} {verb} searched for keys or addresses"
        return note("incremental.rows", said)


def _file_table(table: LoadedTable) -> FileTable | None:
    node = unplaced(table.node)
    return node if isinstance(node, FileTable) else None


def _plans_of(task: Task) -> Iterator[Relation]:
    if task.planned is None:
        return
    for name, measure in task.planned.measures.items():
        yield Aggregate(measure.source, (), ((name, measure.value),))
    if breakdown := task.planned.lowered.breakdown():
        keys = tuple((f"key {place}", key) for place, key in enumerate(breakdown.keys))
        yield MeasuredGroups(breakdown.source, keys, tuple(breakdown.values.items()))
