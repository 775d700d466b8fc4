"""How a later run knows a relation and a check again."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date

from incql.checks.arguments import expressions_of
from incql.checks.assertion import QualityAssertion
from incql.frame.lazy import LazyFrame
from incql.ir.expressions import Call, Column, Expr, Literal, rewriter
from incql.ir.functions import ARITHMETIC, COMPARISONS
from incql.ir.identity import digest, identity_text
from incql.ir.literals import parse_moment
from incql.ir.locations import Location
from incql.ir.printing import print_expression
from incql.ir.queries import SqlQuery
from incql.ir.relations import sources_in
from incql.ir.sources import FileSource, InMemoryTable, Source
from incql.runtime.run import Run
from incql.runtime.tasks import Job, Task

# What differs between the names of one table's deliveries: a date with any time after it, or the
# number of a day or a batch. Four digits alone may well be the number of a shop.
_DELIVERY = re.compile(
    r"(?<!\d)(?:19|20)\d\d[-_./]?(?:0[1-9]|1[0-2])"
    r"(?:[-_./]?[0-3]\d(?:[-_T ]?\d\d(?:[-_:]?\d\d){0,2})?)?"
    r"(?!\d)"
    r"|(?<![a-z])(?P<word>(?:year|month|week|day|night|hour|batch|run|load)[-_=]?)\d+",
    re.IGNORECASE,
)


def _blanked(node: Expr) -> Expr:
    """Without the constants that stand as bounds."""

    def blank(each: Expr) -> Expr | None:
        if isinstance(each, Literal):
            return Column("?")
        joins = (*COMPARISONS, *ARITHMETIC, "and", "or", "not")
        return None if isinstance(each, Call) and each.function in joins else each

    return rewriter(blank)(node)


def _subjects(value: object) -> Iterator[str]:
    return (print_expression(_blanked(each.node)) for each in expressions_of(value))


def _gist(assertion: QualityAssertion) -> str:
    """What it looks at, without its bounds, name, message or weight."""
    subjects = [*_subjects(assertion.arguments), *assertion.target.fields]
    return repr((str(assertion.kind), subjects, str(assertion.filter), assertion.group_by))


class Keys:
    """`folder` is what the paths of files are taken from, so that the working folder may vary."""

    def __init__(self, run: Run, folder: str) -> None:
        self._run, self._folder = run, folder
        self._relations: dict[int, str] = {}
        self._dates = dict(_spellings_of_dates(run.record.params))
        self._ambiguous: set[str] = set()

    def tell_apart(self, jobs: Iterable[Job]) -> None:
        """Two tables of one run are never deliveries of one, however alike their names are."""
        tables = defaultdict(set)
        for job in {id(job): job for job in jobs}.values():
            tables[self._of_job(job, in_full=False)].add(self._of_job(job, in_full=True))
        self._ambiguous = {key for key, own in tables.items() if len(own) > 1}

    def relation(self, job: Job) -> str:
        if id(job) not in self._relations:
            key = self._of_job(job, in_full=False)
            is_ambiguous = key in self._ambiguous
            self._relations[id(job)] = self._of_job(job, in_full=True) if is_ambiguous else key
        return self._relations[id(job)]

    def _of_job(self, job: Job, *, in_full: bool) -> str:
        return repr([self._of_frame(frame, in_full=in_full) for frame in job.frames])

    def _of_frame(self, frame: LazyFrame, *, in_full: bool) -> str:
        """Its steps, and its name or else the names of its tables."""
        plan = self._run.resolved(frame).plan
        text = identity_text(plan)
        for source in sources_in([plan]):
            # In full, a table keeps its whole identity, which has its database.
            if isinstance(source, FileSource) or not (in_full or isinstance(source, SqlQuery)):
                name = self._of(source)
                if not in_full:
                    is_replaced = frame.name is not None and isinstance(source, FileSource)
                    name = "" if is_replaced else _DELIVERY.sub(r"\g<word>#", name)
                text = text.replace(identity_text(source), name)
        return f"{frame.name}: {text}"

    def _of(self, source: Source) -> str:
        if isinstance(source, InMemoryTable):
            return ""
        name = source.label
        if isinstance(source, FileSource):
            if Location(source.path).is_local:
                name = os.path.relpath(source.path, self._folder).replace(os.sep, "/")
            name += "".join(f" {source.option(n)}" for n in ("sheet", "table") if source.option(n))
        return name

    def _digest(self, text: str) -> str:
        # The longest first, since a time starts with its date.
        for spelled in sorted(self._dates, key=len, reverse=True):
            text = text.replace(spelled, f"#{self._dates[spelled]}")
        return digest(text)

    def metric(self, job: Job, name: str) -> str:
        return self._digest(f"{self.relation(job)} {name}")

    def checks(self, tasks: Sequence[Task]) -> list[str]:
        """Checks that differ only in their bounds are told apart by their order."""
        seen, keys = Counter[str](), []
        for task in tasks:
            text = f"{self.relation(task.job)} {_gist(task.assertion)}"
            seen[text] += 1
            keys.append(self._digest(f"{text} {seen[text]}"))
        return keys


def _spellings_of_dates(params: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """A filter on a date that is a parameter picks the run's delivery, and is the same filter."""
    for name, text in params.items():
        if isinstance(moment := parse_moment(text), date):
            for spelled in (repr(moment), text, moment.isoformat(), str(moment)):
                yield spelled, name
