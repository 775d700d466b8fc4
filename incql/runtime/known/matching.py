"""Telling a run's new violations from the known ones, and keeping the file up to date."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Sequence, Set

from attrs import define, evolve, field

from incql.checks.observation import QualityMetric, known_in_words
from incql.ir.build import call, count_where
from incql.ir.codes import SAW_NOTHING
from incql.ir.diagnostics import ExecutionDiagnostic, note, warning
from incql.ir.errors import DeclarationError, IncqlError, PlanError
from incql.ir.names import folded
from incql.ir.relations import Aggregate, Relation, numbered
from incql.plan.bind.keys import key_of
from incql.plan.bind.relations import NewColumns
from incql.plan.lower.base import LoweredCheck, is_tolerated, only_warns
from incql.plan.lower.counting import CountingCheck
from incql.plan.lower.keyed import KeyCheck
from incql.plan.lower.same_rows import SameRowsCheck
from incql.plan.planner import Settings, plan
from incql.runtime.known.file import Entries, read_entries, write_entries
from incql.runtime.known.identity import entries_in
from incql.runtime.known.owners import owners_of
from incql.runtime.run import Run
from incql.runtime.tasks import Task


@define
class _Match:
    """What became of one check's entries."""

    # The entries that a violation of this run has.
    present: Counter[str] = field(factory=Counter)
    # For each listing by its index, the rows of its first new violations.
    first_new: dict[int, list[int]] = field(factory=dict)


def _holds_unique(check: LoweredCheck, node: Relation, key: Set[str]) -> bool:
    assertion = check.planning.assertion
    return (
        isinstance(check, KeyCheck)
        and assertion.kind in ("unique", "primary_key")
        and not (assertion.group_by or assertion.filter is not None)
        and (check.planning.relation.node, check.labelled.keys()) == (node, key)
    )


class KnownViolations:
    """It reads the file before any data, so that a fault in it costs no run."""

    def __init__(self, run: Run, tasks: Sequence[Task]) -> None:
        options = run.options
        if options.known is None:
            raise DeclarationError("update_known and prune_known need known, the file to change")
        if options.update_known and options.prune_known:
            raise DeclarationError("update_known and prune_known exclude each other")
        if options.update_known and options.redact:
            raise DeclarationError(
                "update_known writes cells' values, so it cannot go with redact",
                code="output.redact",
            )
        self._run, self._path = run, options.known
        is_first = options.update_known and not os.path.lexists(self._path)
        self._entries: Entries = defaultdict(Counter) if is_first else read_entries(self._path)
        self._owners = owners_of(tasks)
        self._matches: dict[Task, _Match] = {}
        self._shared_keys: dict[tuple[Relation, tuple[str, ...]], int] = {}

    def set_aside(self, tasks: Sequence[Task], settings: Settings) -> None:
        """Judge each check again, by its new violations alone."""
        for task in tasks:
            if not (task.is_live and task.planned and task.verdict):
                continue
            if isinstance(task.planned.lowered, CountingCheck | SameRowsCheck):
                try:
                    self._judge(task, task.planned.lowered, tasks, settings)
                except IncqlError as error:
                    task.error = error
            elif not task.verdict.passed:
                said = "only a row's violation can be known, and this check judges rows as a whole"
                task.diagnostics.append(note("known.not_by_row", said))

    def _judge(
        self, task: Task, check: LoweredCheck, tasks: Sequence[Task], settings: Settings
    ) -> None:
        verdict, own = task.verdict, self._entries[self._owners[task]]
        assert verdict is not None
        match, listings = _Match(), []
        # A fault that is no row's, such as a missing column, is always new.
        of_rows = verdict.address_count - len(verdict.violations)
        if of_rows:
            if isinstance(check, CountingCheck) and not check.row_key:
                raise PlanError(
                    "known violations need a key that tells the rows apart",
                    code="known.no_key",
                    hint="give --key, KEY after FROM, or .keyed_by()",
                )
            listings = check.listings(task.values, of_rows)
            match = self._matched(task, self._unredacted(task, settings) or check, of_rows)
        known = match.present.total()
        new = verdict.address_count - known
        counts = {"known_count": known, "new_count": new}
        if self._saw_every_row(task):
            counts["fixed_count"] = (own - match.present).total()
            self._matches[task] = match
        # A group's tolerance is about that group's rows, so only a whole check's applies anew.
        is_allowed = not task.assertion.group_by and not verdict.violations
        checked = next((int(m.value) for m in verdict.metrics if m.name == "checked_count"), 0)
        passed = verdict.passed or not new
        passed |= is_allowed and is_tolerated(check.planning, new, checked)
        task.verdict = evolve(
            verdict,
            passed=passed,
            only_warns=only_warns(check.planning, new, checked)
            if is_allowed
            else verdict.only_warns,
            metrics=[*verdict.metrics, *(QualityMetric.count(*each) for each in counts.items())],
            address_count=new,
            listings=[
                evolve(listing, wanted=match.first_new[index])
                for index, listing in enumerate(listings)
                if match.first_new.get(index)
            ],
        )
        if known:
            task.diagnostics += self._doubts_about_key(check, tasks)

    def _unredacted(self, task: Task, settings: Settings) -> LoweredCheck | None:
        """Under redaction, the check with its cells, which are compared and never shown."""
        if not settings.redact or task.check is None:
            return None
        [planned] = plan([task.check], (), self._run.tables, evolve(settings, redact=False)).checks
        if isinstance(planned, IncqlError):
            raise planned
        return planned.lowered

    def _matched(self, task: Task, check: LoweredCheck, limit: int) -> _Match:
        run, match = self._run, _Match()
        run.progress(f"finding the known violations of {task.assertion.name}")
        own, columns = self._entries[self._owners[task]], set(map(folded, task.fields))
        accepts_all = run.options.update_known and self._saw_every_row(task)
        for index, listing in enumerate(check.listings(task.values, limit)):
            for number, entry in enumerate(entries_in(run, check, listing, columns)):
                if accepts_all or match.present[entry] < own[entry]:
                    match.present[entry] += 1
                elif len(first := match.first_new.setdefault(index, [])) < run.options.max_reports:
                    first.append(number)
            task.execution_ids.append(run.executions[-1].execution_id)
        return match

    def _saw_every_row(self, task: Task) -> bool:
        """If not, an entry that the run did not meet need not be fixed."""
        budget, said = self._run.options.max_rows, task.verdict.diagnostics if task.verdict else ()
        is_cut = budget is not None and max(task.sizes, default=0) > budget
        return not is_cut and not any(each.code in SAW_NOTHING for each in said)

    def _doubts_about_key(
        self, check: LoweredCheck, tasks: Sequence[Task]
    ) -> list[ExecutionDiagnostic]:
        """Where a check of the run holds the key unique, its repeats are violations themselves."""
        node, key = check.planning.relation.node, check.planning.row_key()
        others = (task.planned.lowered for task in tasks if task.is_live and task.planned)
        if not key or any(_holds_unique(other, node, key.keys()) for other in others):
            return []
        if (about := (node, tuple(key))) not in self._shared_keys:
            parts, outputs = NewColumns(self._run.binder), NewColumns(self._run.binder)
            for column in key_of(*key.values()).columns:
                parts.add(column)
            is_shared = call("gt", outputs.add(call("count")), 1)
            groups = Aggregate(node, parts.outputs, outputs.outputs)
            [(self._shared_keys[about],)] = self._run.fetch(
                Aggregate(groups, (), numbered([count_where(is_shared)]))
            )
        if not self._shared_keys[about]:
            return []
        fault = (
            f"rows share their key ({', '.join(key)}), so among those a fixed violation could "
            "hide a new one with the same value"
        )
        return [warning("known.shared_key", fault, "give a key that tells every row apart")]

    def close(self) -> list[ExecutionDiagnostic]:
        """Change the file if that was asked for, and say how the run compares with it."""
        totals, changes = Counter[str](), Counter[str]()
        entries, path = dict(self._entries), self._path
        for task, owner in self._owners.items():
            if task.is_live and task.verdict:
                counts = (m for m in task.verdict.metrics if m.unit == "count")
                totals.update({metric.name: int(metric.value) for metric in counts})
                if match := self._matches.get(task):
                    changes["added"] += (match.present - entries[owner]).total()
                    changes["removed"] += (entries[owner] - match.present).total()
                    entries[owner] = match.present
        said = [note("known.summary", f"violations: {known_in_words(totals.get)}")]
        owners = set(self._owners.values())
        relations = {owner.relation for owner in owners}
        stale = [o for o in entries if o not in owners and o.relation in relations]
        unowned = sum(entries.pop(owner).total() for owner in stale)
        if self._run.options.update_known or self._run.options.prune_known:
            write_entries(path, entries)
            done = f"{changes['added']:,} added, {changes['removed'] + unowned:,} removed"
            said.append(note("known.written", f"wrote {path}: {done}"))
        elif unowned:
            fault = f"{path} has entries that belong to no check of this suite ({unowned:,})"
            said.append(note("known.unowned", fault, "remove them with --prune-known"))
        return said
