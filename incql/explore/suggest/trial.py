"""Trying proposals on the table that they came from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from incql.checks.assertion import QualityAssertion
from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.observation import QualityObservation
from incql.explore.suggest.proposal import Proposal, is_near
from incql.frame.lazy import LazyFrame
from incql.ir.errors import DeadlineError, ScriptError
from incql.ir.printing import counted
from incql.runtime.observing import observe
from incql.runtime.run import Run
from incql.runtime.tasks import Job

# Takes a block's text, and the relations that it names as keywords.
Parser = Callable[..., Sequence[QualityAssertion]]

# An engine's time to plan a query grows faster than the query's width.
_RULES_AT_ONCE = 150


class Trial:
    def __init__(self, run: Run, frame: LazyFrame, parse: Parser) -> None:
        self._run, self._frame, self._parse = run, frame, parse

    def kept(
        self, proposals: Iterable[Proposal], others: Mapping[str, LazyFrame] | None = None
    ) -> dict[Proposal, Proposal]:
        """The line for each proposal that holds, and a commented one for each that nearly does."""
        tried = [(p, a) for p in proposals if (a := self._assertion(p, others or {})) is not None]
        lines: dict[Proposal, Proposal | None] = {}
        for start in range(0, len(tried), _RULES_AT_ONCE):
            batch = dict(tried[start : start + _RULES_AT_ONCE])
            observations = observe(self._run, [Job((self._frame,), tuple(batch.values()))])
            if any(observation.work_truncated for observation in observations):
                raise DeadlineError("the run reached its timeout before every rule was tried")
            lines |= dict(zip(batch, map(_line, batch, observations), strict=True))
        return {proposal: line for proposal, line in lines.items() if line is not None}

    def _assertion(
        self, proposal: Proposal, others: Mapping[str, LazyFrame]
    ) -> QualityAssertion | None:
        named = {name: frame for name, frame in others.items() if f", {name}, " in proposal.rule}
        try:
            [assertion] = self._parse(f"quality {{\n{proposal.rule}\n}}", **named)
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
    if not is_near(broken - (groups or 0), checked, proposal.near_share):
        return None
    evidence = f"broken by {broken:,} of {counted(checked, 'row')}"
    if groups:
        evidence = f"{counted(broken - groups, 'duplicate')} in {counted(checked, 'row')}"
    return Proposal(f"# {proposal.rule}", evidence)
