"""Changes are found in signals with a daily or weekly cycle, and the cycle itself is no change."""

import numpy as np
import pandas as pd
import pytest

from cpscli.drift.decomposition import estimate_cycle, estimate_noise_floor

ROWS_PER_DAY = 1440
ROWS = np.arange(6 * ROWS_PER_DAY)
DAYS = ROWS / ROWS_PER_DAY
SINE = 10 * np.sin(2 * np.pi * DAYS)
SHIFTS = 8.0 * (abs(ROWS % ROWS_PER_DAY - 850) < 363)


def between(start_day, stop_day=np.inf):
    return (start_day <= DAYS) & (stop_day > DAYS)


def make_table(signal, interval="min"):
    """`temp` is 50 plus `signal` plus unit noise. `pressure` is noise."""
    noise = np.random.default_rng(1).normal(size=(len(signal), 2))
    times = pd.date_range("2026-03-02", periods=len(signal), freq=interval)
    frame = pd.DataFrame({"temp": 50 + signal + noise[:, 0], "pressure": noise[:, 1]}).round(3)
    return frame.assign(time=times)


def get_days(timestamps):
    return list((pd.to_datetime(timestamps) - pd.Timestamp("2026-03-02")) / pd.Timedelta("1D"))


@pytest.fixture(params=["whole", "nightly"])
def monitor_table(request, find_events):
    def find_all_events(frame):
        if request.param == "whole":
            return find_events(frame)
        nights = frame.groupby(frame.time.dt.date)
        return pd.concat([find_events(night, "--state", "s") for _, night in nights])

    return find_all_events


@pytest.mark.parametrize("cycle", [SINE, SHIFTS], ids=["sine", "shifts"])
@pytest.mark.parametrize(
    "disturbance",
    [20 * between(0.4), -40 * between(0.25, 0.35), 5 * DAYS, np.where(between(1, 1.7), np.nan, 0)],
    ids=["step", "stop", "ramp", "gap"],
)
def test_estimate_cycle_ignores_disturbances(cycle, disturbance):
    values = cycle + disturbance + np.random.default_rng(0).normal(size=len(ROWS))
    estimate = estimate_cycle(values, ROWS, ROWS_PER_DAY, 48)
    error = estimate - (cycle - cycle.mean())[:ROWS_PER_DAY]
    assert error.std() < 0.35


def test_noise_floor_grows_with_variation_between_days():
    noise = np.random.default_rng(0).normal(size=len(ROWS))
    assert estimate_noise_floor(noise + 10 * between(3), ROWS_PER_DAY, 50) < 1
    assert estimate_noise_floor(noise + np.sin(5 * DAYS), ROWS_PER_DAY, 50) > 5


@pytest.mark.parametrize("cycle", [SINE, SHIFTS], ids=["sine", "shifts"])
def test_cycle_alone_raises_no_event(monitor_table, cycle):
    assert monitor_table(make_table(cycle)).empty


def test_differences_between_days_raise_no_event(find_events):
    amplitudes = np.repeat([1, 1.1, 0.9, 1.05, 0.85, 1], ROWS_PER_DAY)
    assert find_events(make_table(amplitudes * SINE)).empty


@pytest.mark.parametrize(
    ("change", "expected_kinds", "expected_onsets"),
    [
        (4 * between(3.3), ["abrupt"], [3.3]),
        (-15 * between(2.25, 2.75), ["abrupt", "reoccurring"], [2.25, 2.75]),
        (
            -40 * between(0.25, 0.34) + 5 * between(4),
            ["abrupt", "reoccurring", "abrupt"],
            [0.25, 0.34, 4],
        ),
        (-(50 + SINE) * between(3.2, 4.9), ["abrupt", "reoccurring"], [3.2, 4.9]),
    ],
    ids=["step", "dip", "stop on the first day", "long stop"],
)
def test_level_changes_are_found_in_time(monitor_table, change, expected_kinds, expected_onsets):
    events = monitor_table(make_table(SINE + change))
    events = events[events["columns"] != "pressure"]  # the detector's own false alarms
    assert list(events.kind) == expected_kinds
    assert set(events["columns"]) == {"temp"}
    assert get_days(events.onset) == pytest.approx(expected_onsets, abs=0.01)
    assert get_days(events.time) == pytest.approx(expected_onsets, abs=250 / ROWS_PER_DAY)
    assert events.what.str.endswith("with the daily cycle removed").all()


def test_ramp_is_reported_once(monitor_table):
    events = monitor_table(make_table(SINE + 5 * (DAYS - 2).clip(0)))
    assert list(events.kind) == ["gradual"]
    assert 2 < get_days(events.time)[0] < 3


def test_frozen_sensor_has_no_level_change(find_events):
    frame = make_table(SINE)
    frame["temp"] = frame.temp.mask(between(2.4, 3.6)).ffill()
    events = find_events(frame)
    frozen = events[np.array(get_days(events.time)) < 3.6]
    assert "stuck" in set(frozen.kind)
    assert not frozen.what.str.contains("level").any()
    assert events.kind[len(frozen)] == "reoccurring"


def test_step_in_first_week_is_found_beside_weekly_cycle(find_events):
    days = np.arange(28 * 96) / 96
    is_working = (days % 7 < 5) & (abs(days % 1 - 0.55) < 0.2)
    events = find_events(make_table(8 * is_working + 30 * (days >= 4), "15min"))
    assert get_days(events.onset) == [4]
    assert events.what[0].endswith("with the weekly cycle removed")


def test_changed_schedule_is_not_reported_every_day(find_events):
    days = np.arange(40 * 288) / 288
    shift_centre = np.where(days < 32, 0.5, 0.7)
    events = find_events(make_table(8.0 * (abs(days % 1 - shift_centre) < 0.2), "5min"))
    assert all(32 < day < 34.5 for day in get_days(events.onset))


def test_first_night_defers_a_change_that_may_repeat(run_cli, find_events):
    frame = make_table(SHIFTS * between(0, 1))
    first_night = run_cli("drift", frame[:ROWS_PER_DAY], "--state", "s")
    assert "Deferred 2 changes" in first_night.stderr
    events = find_events(frame[ROWS_PER_DAY : 2 * ROWS_PER_DAY], "--state", "s")
    assert list(events.kind) == ["abrupt", "reoccurring"]
