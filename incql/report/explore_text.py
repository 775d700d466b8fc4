"""The reports on duplicates and leakage, for a terminal or a notebook."""

from __future__ import annotations

from incql.checks.leakage import FeatureLeakage, LeakageVerdict
from incql.checks.observation import Violation
from incql.explore.records import DuplicateReport, LeakageReport, TimingReport
from incql.ir.printing import counted
from incql.report.explore_wording import figure, share
from incql.report.sheet import Sheet
from incql.report.wording import cell, diagnostic_text, place

_WORST_FIRST = (
    LeakageVerdict.TargetCopy,
    LeakageVerdict.AffineImage,
    LeakageVerdict.Suspicious,
    LeakageVerdict.CannotDecide,
    LeakageVerdict.NoSignal,
)
_TIMING = {
    LeakageVerdict.FutureInformation: "the feature was observed after the event",
    LeakageVerdict.CannotDecide: "cannot decide: not every row could be compared",
    LeakageVerdict.NoSignal: "no feature was observed after its event",
}


def _facts(facts: dict[str, object]) -> list[tuple[str, str]]:
    return [
        (name, f"{value:,}" if isinstance(value, int) else str(value))
        for name, value in facts.items()
        if value not in (None, "")
    ]


def duplicates_sheet(report: DuplicateReport) -> Sheet:
    grid = "" if report.decimals is None else f" at {counted(report.decimals, 'decimal')}"
    found = counted(report.n_duplicate_rows, "duplicate row")
    headline = f"{report.relation}: {found} by {', '.join(report.key)}{grid}"
    repeat = Violation(
        report.first_duplicate_row, report.first_duplicate_file, report.first_duplicate_line
    )
    facts = _facts(
        {
            "rows": report.n_rows,
            "distinct keys": report.n_groups,
            "repeated keys": report.n_duplicate_groups,
            "largest group": report.largest_group_size,
            "rows with a null key": report.n_null_key_rows,
            "rows with an unreadable key": report.n_unreadable_key_rows or None,
            "first duplicate": place(repeat),
        }
    )
    groups = [
        [
            place(Violation(group.row, group.file, group.line)),
            f"{group.size:,}",
            ", ".join(f"{name}={cell(text)}" for name, text in (group.key or {}).items()),
        ]
        for group in report.groups
    ]
    heads = ["first at" * bool(groups and groups[0][0]), "rows", "key" * (not report.redacted)]
    more = f"and {counted(report.n_duplicate_groups - len(groups), 'more group')}"
    notes = [more] * report.reports_truncated + list(map(diagnostic_text, report.diagnostics))
    return Sheet(headline, facts, heads, groups, notes=notes)


def _finding(feature: FeatureLeakage) -> str:
    slope, intercept = feature.affine_slope, feature.affine_intercept
    if feature.verdict is not LeakageVerdict.AffineImage or slope is None or intercept is None:
        return feature.reason
    sign = "-" if intercept < 0 else "+"
    return f"{feature.reason}: {figure(slope)} * target {sign} {figure(abs(intercept))}"


def _strength(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


def leakage_sheet(report: LeakageReport) -> Sheet:
    is_scored = report.method == "predictive"
    features = sorted(report.values(), key=lambda each: _WORST_FIRST.index(each.verdict))
    rows = [
        [
            each.feature,
            f"{each.n_compared:,}",
            _strength(each.predictive_score if is_scored else each.abs_pearson),
            share(each.n_equal, each.n_compared) if each.n_compared else "",
            f"{each.verdict} {_finding(each)}",
        ]
        for each in features
    ]
    proven = sum(each.verdict.is_proven for each in features)
    suspicious, undecided = (
        sum(each.verdict is verdict for each in features)
        for verdict in (LeakageVerdict.Suspicious, LeakageVerdict.CannotDecide)
    )
    return Sheet(
        f"{report.relation}: {counted(len(features), 'feature')} against {report.target}; "
        f"{proven:,} proven, {suspicious:,} suspicious, {undecided:,} undecided",
        heads=["feature", "rows", "score" if is_scored else "correlation", "equal", "verdict"],
        rows=rows,
        notes=list(map(diagnostic_text, report.diagnostics)),
    )


def timing_sheet(report: TimingReport) -> Sheet:
    first = Violation(report.first_future_row, report.first_future_file, report.first_future_line)
    without_time = report.n_rows - report.n_compared - report.n_unreadable_rows
    return Sheet(
        f"{report.relation}: {report.feature_time} against {report.target_time}; "
        f"{report.verdict} {_TIMING[report.verdict]}",
        _facts(
            {
                "rows compared": report.n_compared,
                "rows that lack a time": without_time or None,
                "rows that cannot be read": report.n_unreadable_rows or None,
                "rows at the same instant": report.n_simultaneous_rows,
                "rows after the event": report.n_future_rows,
                "the first of them": place(first),
                "largest lead": figure(report.max_future_lead),
                "leads too large to state": report.n_unrepresentable_lead_rows or None,
            }
        ),
        notes=list(map(diagnostic_text, report.diagnostics)),
    )
