"""A session's methods that describe a table that has no rules yet."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from incql.checks import arguments
from incql.checks.leakage import CORRELATION_THRESHOLD, EQUALITY_THRESHOLD
from incql.frame.column import ColumnExpr, FieldsLike
from incql.frame.inputs import as_frame
from incql.runtime.collect import bind_whole
from incql.session.base import SessionBase

if TYPE_CHECKING:
    from incql.explore.records import DuplicateReport, LeakageReport, TableProfile, TimingReport


class Exploring(SessionBase):
    """Each reads every row. `redact` and `max_reports` override the session's options."""

    def profile(
        self,
        data: Any,
        *,
        approximate: bool = False,
        max_reports: int | None = None,
        redact: bool | None = None,
    ) -> TableProfile:
        """Counts and statistics of every column. They are exact unless `approximate`."""
        from incql.explore.measuring import argument
        from incql.explore.profile import profile_of
        from incql.report.profile_display import displayable

        frame, estimates = as_frame(data), argument("approximate", arguments.flag, approximate)
        with self._run(max_reports=max_reports, redact=redact) as run:
            relation = bind_whole(run, frame)
            return displayable(profile_of(run, relation, frame.label, approximate=estimates))

    def duplicates(
        self,
        data: Any,
        key: FieldsLike,
        decimals: int | None = None,
        *,
        max_reports: int | None = None,
        redact: bool | None = None,
    ) -> DuplicateReport:
        """The rows that share a key: exactly, or with its numbers rounded to `decimals` places."""
        from incql.explore.duplicates import find_duplicates

        with self._run(max_reports=max_reports, redact=redact) as run:
            return find_duplicates(run, as_frame(data), key, decimals)

    def leakage(
        self,
        data: Any,
        target: ColumnExpr | str,
        features: FieldsLike | None = None,
        *,
        correlation_threshold: float = CORRELATION_THRESHOLD,
        equality_threshold: float = EQUALITY_THRESHOLD,
        redact: bool | None = None,
    ) -> LeakageReport:
        """A verdict for each feature, by its name. The default is every column but the target."""
        from incql.explore.leakage import find_leakage

        with self._run(redact=redact) as run:
            return find_leakage(
                run, as_frame(data), target, features, correlation_threshold, equality_threshold
            )

    def leakage_timing(
        self,
        data: Any,
        feature_time: ColumnExpr | str,
        target_time: ColumnExpr | str,
        *,
        redact: bool | None = None,
    ) -> TimingReport:
        """The rows whose feature was observed after the target event."""
        from incql.explore.timing import check_timing

        with self._run(redact=redact) as run:
            return check_timing(run, as_frame(data), feature_time, target_time)

    def suggest(self, data: Any, *, redact: bool | None = None) -> str:
        """The text of a quality block that passes on this data, with the evidence for each line."""
        from incql.explore.suggest import suggest_suite
        from incql.session.scripts import parse_quality

        with self._run(redact=redact) as run:
            return suggest_suite(run, as_frame(data), parse_quality)
