import numpy as np
import pytest

from tests.history.series import alarms, caught, false_alarms, judged, made

SERIES = made(7)
STEADY = ("daily", "daily, growing 2%", "daily, shrinking", "negative", "mean", "hourly", "weekly")


@pytest.mark.parametrize("name", SERIES)
def test_a_sound_series_seldom_alarms(name):
    assert false_alarms(SERIES[name]) <= (0.04 if "monthly" in name else 0.01)


@pytest.mark.parametrize("name", [*STEADY, "cumulative", "monthly"])
def test_zeros_halves_and_doubles_are_caught(name):
    assert caught(SERIES[name], 0) == 1
    assert min(caught(SERIES[name], factor) for factor in (0.5, 2)) >= 0.9


@pytest.mark.parametrize("name", STEADY)
def test_no_judgement_depends_on_a_later_period(name):
    series = SERIES[name]
    cut = series.rhythm.warm_up + 20
    assert judged(series, series.values[:cut]) == judged(series)[:cut]


def test_an_outage_of_any_length_is_flagged_and_its_end_is_not():
    values = SERIES["daily"].values.copy()
    values[60:160] = 0
    assert np.flatnonzero(alarms(SERIES["daily"], values)).tolist() == list(range(60, 160))


@pytest.mark.parametrize("share", [0.7, 0.85, 0.95])
def test_a_feed_that_fades_out_ends_as_an_outage(share):
    values = np.round(3000 * share ** np.maximum(np.arange(300) - 50, 0))
    assert all(alarms(SERIES["daily"], values)[np.flatnonzero(values)[-1] + 14 :])


@pytest.mark.parametrize("factor", [0.5, 1.5, 100])
def test_a_lasting_shift_alarms_for_a_week_at_most(factor):
    values = SERIES["daily"].values.astype(float)
    values[100:] *= factor
    found = judged(SERIES["daily"], values)
    flagged = [n for n, each in enumerate(found) if each and each.side]
    assert flagged == list(range(100, flagged[-1] + 1)) and 3 <= len(flagged) <= 7
    assert found[flagged[-1]].is_new_level


def test_a_total_that_stops_growing_is_flagged():
    values = SERIES["cumulative"].values.copy()
    values[100:] = values[99]
    assert all(alarms(SERIES["cumulative"], values)[100:])


def test_a_batch_in_one_hour_of_the_week_leaves_the_other_hours_alone():
    hours = np.arange(168 * 7)
    values = np.random.default_rng(1).poisson(300 + 5000 * (hours % 168 == 146))
    flagged = np.flatnonzero(alarms(SERIES["hourly"], values))
    assert set(flagged % 24) <= {146 % 24} and flagged.max(initial=0) < 168 * 5
