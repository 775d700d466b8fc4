import math
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from incql import IncqlError, col, gate, parse_quality
from incql.checks.catalogue.leakage import no_leakage, no_overlap, not_after
from incql.explore.leakage import find_leakage
from incql.frame.lazy import as_frame
from incql.session.session import runner_of

TARGET = [1.0, 2.0, 3.0, 4.0]


def scan(session, feature, target=TARGET, **options):
    """The report, which the check must agree with."""
    table = pa.table({"f": feature, "y": target})
    report = session.leakage(table, "y", **options)["f"]
    check = no_leakage("y", "f", "suspicious", **options).allow_nan()
    [checked] = session.observe_quality(table, check)
    assert checked.status == ("passed" if report.verdict == 430 else "failed")
    assert [int(v.observed[:3]) for v in checked.violations] in ([], [report.verdict])
    assert report.temporal_checked is False
    return report


def test_correlation_is_suspicious_and_not_proven(session):
    a = scan(session, [1.0, 2.1, 2.9, 4.2])
    assert (a.verdict, a.suspicious_correlation, a.proven_affine) == (431, True, False)
    assert a.abs_pearson == pytest.approx(0.9961393366299974, abs=1e-12, rel=0)
    assert a.affine_worst_row == 2
    assert a.affine_max_residual == pytest.approx(1 + 2 * 3.2 / 3 - 2.9)


def test_a_copy(session):
    b = scan(session, [1, 2, 3, 4])
    assert (b.verdict, b.proven_target_copy) == (432, True)


def test_an_affine_image(session):
    c = scan(session, [8.0, 11.0, 14.0, 17.0])
    assert (c.verdict, c.proven_affine, c.proven_target_copy) == (433, True, False)
    assert (c.affine_slope, c.affine_intercept, c.affine_max_residual) == (3.0, 5.0, 0.0)


def test_a_constant_feature_proves_nothing(session):
    const = scan(session, [7.0] * 4)
    assert (const.verdict, const.proven_affine, const.affine_slope) == (430, False, None)
    assert const.feature_constant_on_compared
    assert scan(session, [0] * 20, [0] * 19 + [1]).verdict == 430


@pytest.mark.parametrize(
    ("feature", "target", "verdict"),
    [
        (TARGET, [5.0] * 4, 434),
        ([1.0, 2.0, None, math.nan], TARGET, 434),
        ([None] * 4, TARGET, 434),
        (pa.array([], pa.int64()), pa.array([], pa.int64()), 434),
        ([1.0, math.inf, 3.0, 4.0], TARGET, 432),
        (list("abca"), list("abca"), 432),
        (list("abca"), list("abcb"), 434),
        (list("aaaa"), TARGET, 434),
        (TARGET, list("abca"), 434),
        (list("1234"), TARGET, 432),
        ([[1], [2], [3], [4]], TARGET, 434),
        ([date(2026, 1, n) for n in (1, 2, 3, 4)], TARGET, 434),
        ([1, 0, 0, 1], [True, False, False, True], 432),
        ([False, True, True, False], [True, False, False, True], 433),
        ([3.0, 1.0, 4.0, 2.0], TARGET, 430),
        ([-1e308, 1e308, 0.0, 5e307], [-1.0, 1.0, 0.0, 0.5], 433),
        ([-(2**63), 2**63 - 1, 0, -(2**63)], [1, 2, 3, 4], 430),
        # One huge row must not widen the tolerance of the small ones.
        ([0.0, 2.5, 3.5, 2e18], [0.0, 1.0, 2.0, 1e18], 431),
        ([0, 3, 3, 2 * 10**18], [0, 1, 2, 10**18], 431),
        # Nor is noise in the last digits of a huge feature a line.
        ([1e16, 1e16 + 4, 1e16, 1e16 + 2], TARGET, 430),
    ],
)
def test_verdicts(session, feature, target, verdict):
    assert scan(session, feature, target).verdict == verdict


def test_lines_through_zero_are_proven_on_random_floats(session):
    y = np.random.default_rng(1).normal(size=2_000)
    table = pa.table({"y": y, "a": 3 * y + 5, "b": -1.8 * y + 0.32, "c": y / 7})
    assert [report.verdict for report in session.leakage(table, "y").values()] == [433] * 3


def test_decimals_are_proven_exactly(session, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("c,f\n-40.00,-40.000\n-17.78,-0.004\n36.60,97.880\n100.00,212.000\n")
    report = session.leakage(path, "c")["f"]
    assert (report.verdict, report.affine_max_residual) == (433, 0)


def test_a_fragile_line_is_suspicious_and_not_proven(session):
    seconds = 1.7e9 + np.arange(50.0)
    report = scan(session, (seconds - 1.7e9) / 7, seconds)
    assert (report.verdict, report.abs_pearson) == (431, pytest.approx(1))


def test_correlation_agrees_with_numpy_at_large_offsets(session):
    rng = np.random.default_rng(2)
    y = rng.integers(0, 1000, 500)
    f = -y + rng.integers(0, 2000, 500)
    report = scan(session, f + 2**62, y + 1e12)
    assert report.abs_pearson == pytest.approx(-np.corrcoef(f, y)[0, 1], abs=1e-12)


def test_the_two_thresholds(session):
    target = list(range(10))
    feature = [*target[:9], -50]
    report = scan(session, feature, target)
    assert (report.verdict, report.equal_fraction) == (431, 0.9)
    assert (report.suspicious_equality, report.suspicious_correlation) == (True, False)
    assert scan(session, feature, target, equality_threshold=0.91).verdict == 430
    loose = scan(session, feature, target, equality_threshold=1, correlation_threshold=0.1)
    assert loose.verdict == 431


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ({"correlation_threshold": 1.5}, 436),
        ({"equality_threshold": math.nan}, 436),
        ({"features": ["nope"]}, 406),
        ({"features": []}, 422),
    ],
)
def test_refusals_carry_their_status(session, arguments, status):
    with pytest.raises(IncqlError) as refusal:
        session.leakage(pa.table({"f": TARGET, "y": TARGET}), "y", **arguments)
    assert refusal.value.status == status


def test_more_features_take_no_more_scans(session):
    def queries(features):
        rng = np.random.default_rng(features)
        table = pa.table({f"f{n}": rng.normal(size=9) for n in range(features + 1)})
        with runner_of(session).run() as run:
            assert len(find_leakage(run, as_frame(table), "f0", None, 0.95, 0.9)) == features
            return len(run.executions)

    assert queries(1) == queries(30)


def test_redaction_withholds_the_line(session):
    report = session.leakage(pa.table({"f": [8, 11, 14, 17], "y": TARGET}), "y", redact=True)["f"]
    assert (report.verdict, report.affine_slope, report.affine_intercept) == (433, None, None)


def timing(session, feature, target=(15.0, 25.0, 30.0), **options):
    return session.leakage_timing(pa.table({"f": feature, "t": target}), "f", "t", **options)


def test_a_feature_from_the_future(session):
    t = timing(session, [10.0, 20.0, 45.0])
    assert (t.verdict, t.proven_future_information) == (435, True)
    assert (t.n_future_rows, t.first_future_row, t.max_future_lead) == (1, 2, 15.0)
    assert timing(session, [10.0, 20.0, 45.0], redact=True).max_future_lead is None


def test_nothing_late_has_no_lead(session):
    t = timing(session, [10.0, 25.0, 25.0])
    assert (t.verdict, t.n_future_rows, t.first_future_row) == (430, 0, None)
    assert (t.max_future_lead, t.n_unrepresentable_lead_rows, t.n_simultaneous_rows) == (None, 0, 1)


def test_a_lead_too_large_to_state_hides_the_others(session):
    t = timing(session, [10.0, 1.5e308], [0.0, -1.5e308])
    assert (t.verdict, t.n_future_rows, t.n_unrepresentable_lead_rows) == (435, 2, 1)
    assert t.max_future_lead is None


@pytest.mark.parametrize(
    ("feature", "target", "lead"),
    [
        ([2**62 + 1], [2**62], 1),
        ([2**63 - 1], [-(2**63)], 2.0**64),
        ([datetime(2026, 1, 2, 6)], [date(2026, 1, 1)], timedelta(hours=30)),
        (["2026-01-01T09:00:00-05:00"], ["2026-01-01T10:00:00Z"], timedelta(hours=4)),
        (["2026-01-02"], [datetime(2026, 1, 1, tzinfo=UTC)], timedelta(days=1)),
    ],
)
def test_leads_of_integers_and_times(session, feature, target, lead):
    assert timing(session, feature, target).max_future_lead == lead
    [checked] = session.observe_quality(pa.table({"f": feature, "t": target}), not_after("f", "t"))
    assert checked.metric("violation_count") == 1


@pytest.mark.parametrize("feature", [[None] * 3, [1.0, math.nan, 2.0], ["1", "soon", "2"]])
def test_times_that_cannot_be_compared_decide_nothing(session, feature):
    assert timing(session, feature).verdict == 434


TRAINING = pa.table(
    {
        "id": [1, 2, 3, 4],
        "y": TARGET,
        "near": [1.0, 2.1, 2.9, 4.2],
        "noise": [3, 1, 4, 2],
        "word": list("abcd"),
    }
)


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ("no_leakage(.y, [.near, .noise])", "passed"),
        ('no_leakage(.y, [.near, .noise], fail_on="suspicious")', "failed"),
        ("no_leakage(.y, [.noise, .id])", "failed"),
        ("no_leakage(.y, [.word])", "failed"),
        ("no_leakage(.y, [.noise]) WHERE .id > 2", "failed"),
        ("no_leakage(.y, [.noise]) WHERE 1 / (.id - 1) > 0", "failed"),
        ("no_leakage(.y, [.noise]) GROUP BY .word", "unsupported"),
        ("no_leakage(.y, [.nope])", "errored"),
        ("not_after(.id, .y)", "passed"),
        ("not_after(.near, .y)", "failed"),
    ],
)
def test_checks_in_a_block(session, rule, status):
    [checked] = session.observe_quality(TRAINING, parse_quality(f"quality {{ {rule} }}"))
    assert checked.status == status


def test_a_wide_check_names_the_feature_that_leaks(session):
    features = [(col("noise") + n).alias(f"f{n}") for n in range(14)]
    [checked] = session.observe_quality(TRAINING, no_leakage("y", [*features, "id"]))
    assert [violation.column for violation in checked.violations] == ["id"]
    assert checked.metric("feature_count") == 15


def test_a_nan_that_the_check_cannot_compare_is_a_violation(session):
    table = pa.table({"y": [*TARGET, 5.0], "f": [3, 1, 4, 2, math.nan]})
    check = no_leakage("y", "f")
    strict, lenient = session.observe_quality(table, [check, check.allow_nan()])
    assert [(each.row, each.column) for each in strict.violations] == [(4, "f")]
    assert (strict.status, lenient.status) == ("failed", "passed")


def test_a_budget_proves_nothing(session):
    observations = session.observe_quality(TRAINING, no_leakage("y", "id"), max_rows=3)
    assert (observations[0].status, gate(observations).outcome) == ("skipped", "errored")


def test_no_overlap_lists_the_shared_rows(session):
    checks = [no_overlap("id", pa.table({"id": ids})) for ids in ([9, 3, 3, None], [7])]
    shared, apart = session.observe_quality(TRAINING, checks)
    assert ([violation.row for violation in shared.violations], apart.status) == ([2], "passed")


def test_a_target_stored_again_as_float32_is_proven(session):
    y = np.random.default_rng(1).normal(size=1000)
    report = scan(session, y.astype("float32"), y)
    assert (report.verdict, report.affine_slope, report.affine_intercept) == (433, 1.0, 0.0)


def test_decimals_that_no_one_type_holds(session):
    shares = pa.array([Decimal(n) / 10 for n in (0, 7, -9, 3)], pa.decimal128(38, 38))
    report = scan(session, shares, [0, 1, 2, 3])
    assert (report.verdict, report.n_equal) == (430, 1)


def test_the_worst_row_has_its_file_and_line(session, tmp_path):
    (tmp_path / "t.csv").write_text("f,y\n1,1\n2.1,2\n2.9,3\n4.2,4\n")
    report = session.leakage(tmp_path / "t.csv", "y")["f"]
    assert (report.affine_worst_row, report.affine_worst_line) == (2, 4)
    assert report.affine_worst_file.endswith("t.csv")


def test_a_lead_of_a_nanosecond_is_not_the_same_instant(session):
    times = {name: pa.array([n], pa.timestamp("ns")) for name, n in (("seen", 5), ("event", 4))}
    report = session.leakage_timing(pa.table(times), "seen", "event")
    assert (report.verdict, report.max_future_lead) == (435, timedelta(microseconds=1))


def test_a_bad_argument_is_named(session):
    with pytest.raises(IncqlError, match="`features`: expected a field"):
        session.leakage(TRAINING, "y", [3])
