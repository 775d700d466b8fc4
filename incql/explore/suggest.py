"""A first suite for a table: proposed from its profile, then tried on the table itself."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence

from attrs import evolve

from incql.checks.assertion import QualityAssertion
from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.observation import QualityObservation
from incql.explore.profile import profile_of
from incql.explore.proposals import Proposal, column_proposals, counted, is_near, table_keys
from incql.explore.records import TableProfile
from incql.frame.lazy import LazyFrame
from incql.ir.errors import DeadlineError, ScriptError
from incql.ir.limits import MAX_ASSERTIONS
from incql.ir.printing import quote
from incql.ir.types import TYPE_NAMES
from incql.plan.bind.relations import BoundRelation
from incql.runtime.collect import whole_relation
from incql.runtime.observing import observe
from incql.runtime.run import Run
from incql.runtime.tasks import Job
from incql.syntax.formatting import formatted
from incql.syntax.text import Script

Parser = Callable[[str], Sequence[QualityAssertion]]

# What the table's own lines and the closing checks take of a run's assertions.
_ROOM = MAX_ASSERTIONS - 10


class _Trial:
    def __init__(self, run: Run, frame: LazyFrame, parse: Parser) -> None:
        self._run, self._frame, self._parse = run, frame, parse

    def kept(self, proposals: Iterable[Proposal]) -> dict[Proposal, Proposal]:
        """The line for each proposal that holds, and a commented one for each that nearly does."""
        tried = {p: a for p in proposals if (a := self._assertion(p)) is not None}
        tried = dict(list(tried.items())[:_ROOM])
        if not tried:
            return {}
        observations = observe(self._run, [Job((self._frame,), tuple(tried.values()))])
        if any(observation.work_truncated for observation in observations):
            raise DeadlineError("the run reached its timeout before every rule was tried")
        lines = zip(tried, map(_line, tried, observations), strict=True)
        return {proposal: line for proposal, line in lines if line is not None}

    def _assertion(self, proposal: Proposal) -> QualityAssertion | None:
        try:
            [assertion] = self._parse(f"quality {{\n{proposal.rule}\n}}")
        except ScriptError:  # A value that no script can spell, such as text with a NUL.
            return None
        return assertion


def _line(proposal: Proposal, observation: QualityObservation) -> Proposal | None:
    if observation.status is Status.Passed:
        return proposal
    broken, checked = observation.metric("violation_count"), observation.metric("checked_count")
    if observation.status is not Status.Failed or not broken or not checked:
        return None
    groups = observation.metric("duplicate_group_count")
    if not is_near(broken - (groups or 0), checked):
        return None
    evidence = f"broken by {broken:,} of {counted(checked, 'row')}"
    if groups:
        evidence = f"{counted(broken - groups, 'duplicate')} in {counted(checked, 'row')}"
    return Proposal(f"# {proposal.rule}", evidence)


def _shape_lines(profile: TableProfile, relation: BoundRelation) -> Iterator[Proposal]:
    yield Proposal(f"row_count({min(profile.n_rows, 1)})", counted(profile.n_rows, "row"))
    typed, untyped, empty = [], [], []
    for name, column in profile.columns.items():
        bound = relation.columns.by_name[name]
        is_settled = column.type in TYPE_NAMES and not bound.strays and not bound.doubt
        if is_settled and column.n_finite:
            typed.append(column)
        elif column.n_null == column.n_rows:
            empty.append(name)
        else:
            untyped.append(name)
    if typed:
        yield Proposal("has_schema({", "")
        for column in typed:
            entry = f"{quote(column.name)}: {quote(column.type)},"
            yield Proposal(entry, counted(column.n_distinct_finite, "distinct value"))
        yield Proposal("})", counted(len(typed), "column"))
    for names, evidence in ((untyped, "present, of no one type"), (empty, "no values")):
        if names:
            yield Proposal(f"has_columns([{', '.join(map(quote, names))}])", evidence)


def _written(line: Proposal) -> str:
    return f"{line.rule}  # {line.evidence}" if line.evidence else line.rule


def _block(paragraphs: Sequence[Sequence[Proposal]]) -> str:
    """In the layout of `incql fmt`."""
    texts = ("".join(f"{_written(line)}\n" for line in lines) for lines in paragraphs)
    return formatted(Script.of_text("quality {\n" + "\n".join(texts) + "}\n"))


def suggest_suite(run: Run, frame: LazyFrame, parse: Parser) -> str:
    # A rule that was tried on the first rows only is not known to hold.
    run.options = evolve(run.options, max_rows=None, max_reports=0)
    relation = whole_relation(run, frame)
    profile = profile_of(run, relation, frame.label, approximate=False)
    proposed = [
        list(column_proposals(column, is_first=not index))
        for index, column in enumerate(profile.columns.values())
    ]
    trial = _Trial(run, frame, parse)
    kept = trial.kept(proposal for proposals in proposed for proposal in proposals)
    paragraphs = [[kept[p] for p in proposals if p in kept] for proposals in proposed]
    opening = list(_shape_lines(profile, relation))
    has_key = any(
        not column.n_null and any(line.rule.startswith("unique(") for line in lines)
        for column, lines in zip(profile.columns.values(), paragraphs, strict=True)
    )
    if not has_key:
        keys = list(trial.kept(table_keys(profile)).values())
        opening += [line for line in keys if not line.rule.startswith("#")][:1] or keys[-1:]
    return _block([opening, *paragraphs])
