"""The events that `cpslib drift` finds, and how it describes them."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cpscli.drift.changes import ChangeEvent, describe_column_change, format_from_to
from cpscli.drift.counters import is_counter
from cpscli.drift.cycles import find_cycles
from cpscli.drift.stalls import StallDetector
from cpscli.drift.state import MonitorState
from cpslib.datasets.table.read import read_table

ROWS_PER_DAY = 1440


def parse_events(result):
    return pd.read_csv(io.StringIO(result.stdout))


def process_in_batches(frame, batch_size):
    """Return the final state and the events, as for a live pipe."""
    frame.to_csv("all.csv", index=False)
    table = read_table("all.csv")
    state = MonitorState()
    events = []
    for start in range(0, len(table), batch_size):
        (run,) = state.process_table(table.take(slice(start, start + batch_size)))
        events += run.events
    return state, events


def assert_one_step(events, expected_onset, column="flow"):
    assert list(events["columns"]) == [column]
    assert abs(pd.Timestamp(events.onset[0]) - expected_onset) <= pd.Timedelta("25min")


def test_event_describes_old_and_new_level(find_events, make_log):
    frame = make_log(900, 400)
    events = find_events(frame.assign(flow=2980 + (frame.flow - 40) / -20))
    assert events.what[0].startswith("flow: level from 2980.0 to 2979.6")
    assert format_from_to(0.001234, 0.5) == "from 0.001 to 0.500"
    assert format_from_to(1915363.2, 1912092) == "from 1915363 to 1912092"


def test_describe_column_change_reports_correlation_and_rhythm():
    a, b = np.random.default_rng(0).normal(size=(2, 400))
    (change,) = describe_column_change(np.c_[a, b], np.c_[a, -a], ["a", "b"], 0, ())
    assert change.partner == "b" and change.description.endswith("to -1.00")
    both = ChangeEvent(
        0,
        0,
        "abrupt",
        [change, *describe_column_change(np.c_[a, b], np.c_[a, -a], ["a", "b"], 1, ())],
    )
    assert both.columns == ["a", "b"] and both.description == f"a: {change.description}"
    slow, fast = (np.sin(2 * np.pi * np.arange(400) / period)[:, None] for period in (20, 10))
    (change,) = describe_column_change(slow, fast, ["a"], 0, ["rhythm"])
    assert change.description == "rhythm (period) from 20.0 to 10.0 rows"


def test_counter_is_monitored_by_increments(find_events, make_log):
    frame = make_log(1200, 600)
    frame = frame.assign(meter=frame.flow.cumsum(), flow=np.arange(1200))
    events = find_events(frame)
    assert_one_step(events, frame.time[600], "meter")
    assert events.what[0].startswith("increments of meter: level from 39.9 to 4")
    assert not is_counter((np.arange(300.0) - 150).clip(0) ** 2)  # wear
    assert not is_counter(np.arange(300.0) // 100)


def test_counter_jump_is_reported_but_not_reset_or_gap(find_events, make_log):
    frame = make_log(1200)[["time"]]
    frame = frame.assign(wear=frame.index / 100 + 5 * (frame.index >= 600), meter=frame.index % 700)
    frame = frame.drop(index=range(900, 1000))
    events = find_events(frame)
    assert (list(events.onset), list(events.what)) == (
        [str(frame.time[600])],
        ["wear: level from 6.0 to 11.0"],
    )
    for size in (7, 600):
        assert [change.onset for change in process_in_batches(frame, size)[1]] == [600]


def test_counter_rate_change_is_not_a_jump(find_events, make_log):
    frame = make_log(1200)[["time"]]
    events = find_events(frame.assign(wear=np.cumsum(1 + 50 * (frame.index >= 600))))
    assert_one_step(events, frame.time[600], "wear")
    assert events.what[0] == "increments of wear: level from 1.0 to 51.0"


@pytest.mark.parametrize(("minutes", "in_seconds"), [(15, False), (1, True)])
def test_daily_cycle_is_found_in_short_file_or_seconds(
    run_cli, find_events, make_log, minutes, in_seconds
):
    frame = make_log(3 * ROWS_PER_DAY)[::minutes]
    frame["flow"] += 20 * (abs(frame.index % ROWS_PER_DAY - 800) < 300)
    if in_seconds:
        frame["time"] = 60 * frame.index
    result = run_cli("drift", frame)
    assert parse_events(result).empty and "the daily cycle" in result.stderr
    frame["flow"] += 10 * (frame.index >= 1.5 * ROWS_PER_DAY)
    assert list(find_events(frame)["columns"]) == ["flow"]


def test_short_gap_does_not_hide_dead_sensor(find_events, make_log):
    frame = make_log(1200)
    frame.loc[[*range(100, 170), *range(600, 1200)], "temp"] = np.nan
    assert_one_step(find_events(frame), frame.time[600], "temp")


def test_cyclic_noise_is_not_drift(find_events, make_log):
    frame = make_log(4 * ROWS_PER_DAY)[["time", "flow"]]
    frame["flow"] = 40 + (frame.flow - 40) * np.where(frame.index % ROWS_PER_DAY > 600, 3, 1)
    assert find_events(frame).empty


def test_warm_up_is_reclassified_from_counter_to_signal(make_log, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = make_log(1500, 900)
    frame.loc[:99, "flow"] = 40 - 10 * np.exp(np.arange(100) / -15)
    early_state, _ = process_in_batches(frame[:90], 30)
    assert early_state.monitors[None].groups[0].config.counters == [0]
    state, events = process_in_batches(frame, 30)
    assert state.monitors[None].groups[0].config.counters == []
    (event,) = (event for event in events if event.onset > 200)
    assert abs(event.onset - 900) <= 25
    new_level = frame.flow[event.onset : event.alarm + 1].mean()
    assert event.description.startswith(f"flow: level from 40.1 to {new_level:.1f}")


@pytest.mark.parametrize(("value", "kind"), [(np.nan, "silent"), (55.0, "stuck")])
def test_stalled_sensor_is_reported(find_events, make_log, value, kind):
    frame = make_log(1000)
    events = find_events(frame.assign(temp=frame.temp.mask(frame.index >= 600, value)))
    events = events[events.kind == kind]
    assert (list(events.onset), list(events["columns"])) == ([str(frame.time[600])], ["temp"])


def test_stall_detector_is_batch_invariant_and_ignores_slow_columns():
    def find_stalls(column, size):
        detector = StallDetector()
        starts = range(0, len(column), size)
        events = [
            (n, stall) for n in starts for stall in detector.find_stalls(column[n : n + size], 50)
        ]
        return sorted((kind, n + first, n + alarm) for n, (kind, first, alarm) in events)

    rows = np.arange(4000)
    column = np.random.default_rng(0).normal(size=4000)
    column[500:700], column[900:930], column[1500:1900], column[3000:] = np.nan, np.nan, 3, np.nan
    expected = [("silent", 500, 599), ("silent", 3000, 3099), ("stuck", 1500, 1600)]
    assert (
        find_stalls(column, 4000) == find_stalls(column, 7) == find_stalls(column, 100) == expected
    )
    for slow in (
        np.where(rows % 120, np.nan, rows % 7),
        rows // 300 % 2.0,
        np.sin(rows / 300).round(2),
    ):
        assert not find_stalls(slow, 4000)


@pytest.mark.parametrize("shape", [np.sin, lambda angle: np.sign(np.sin(angle) - 0.3)])
def test_daily_cycle_is_not_drift_in_any_batching(find_events, make_log, shape):
    frame = make_log(5 * ROWS_PER_DAY, 3 * ROWS_PER_DAY + 500)
    frame["temp"] += 5 * shape(2 * np.pi * frame.index / ROWS_PER_DAY)
    assert find_events(frame[: 3 * ROWS_PER_DAY]).empty
    whole = find_events(frame)
    assert_one_step(whole, frame.time[3 * ROWS_PER_DAY + 500])
    nights = [
        find_events(frame[n * ROWS_PER_DAY :][:ROWS_PER_DAY], "--state", "s") for n in range(5)
    ]
    assert pd.concat(nights[2:]).to_numpy().tolist() == whole.to_numpy().tolist()
    assert [
        c.description for c in process_in_batches(frame, 97)[1] if c.alarm >= 2 * ROWS_PER_DAY
    ] == list(whole.what)


def test_find_cycles_rejects_random_walks_and_alternating_concepts():
    def find_periods(values, timed=True):
        times = np.datetime64("2026", "us") + np.arange(len(values)) * np.timedelta64(1, "m")
        return [cycle.rows for cycle in find_cycles(values, times if timed else None).values()]

    noise, rows = np.random.default_rng(0).normal(size=(20_000, 2)), np.arange(20_000)[:, None]
    for values in (noise, noise.cumsum(axis=0), noise + 3 * (rows // 400 % 2), noise + rows / 500):
        assert not find_periods(values)
    assert find_periods(noise + 0.3 * np.sin(2 * np.pi * rows / ROWS_PER_DAY)) == [
        ROWS_PER_DAY,
        ROWS_PER_DAY,
    ]
    assert find_periods(noise + np.sin(2 * np.pi * rows / 400), timed=False) == [400, 400]


def test_summary_names_unmonitored_segments(run_cli, make_log):
    frame = make_log(1000)
    messages = run_cli("drift", frame.assign(temp=frame.temp.mask(frame.index < 400))).stderr
    assert "Not judged: from 2026-01-13 00:00:00 to 2026-01-13 01:39:00 (too early)" in messages
    assert "'temp' from 2026-01-13 00:00:00 to 2026-01-13 06:39:00 (no readings)" in messages


def test_label_is_excluded_and_scored(run_cli, find_events, make_log):
    frame = make_log(1500, 500).assign(mode=np.arange(1500) // 500)
    result = run_cli("drift", frame, "--label", "mode")
    assert_one_step(parse_events(result), frame.time[500])
    assert "found 1 of 2 changes" in result.stderr and "F1 is 0.67" in result.stderr
    named = frame.rename(columns={"mode": "Label"})
    assert run_cli("drift", named).stdout == result.stdout
    assert len(find_events(named, "--columns", "label")) == 2


def test_groups_and_files_have_separate_detectors(run_cli, find_events, make_log):
    one, two = make_log(900, seed=1).assign(unit=1), make_log(900, 500).assign(unit=2)
    both = pd.concat([one.assign(flow=one.flow + 100), two]).sort_values("time", kind="stable")
    run_cli("drift", both, error="--group 'unit'")
    run_cli("drift", pd.concat([one, two]), error="--group 'unit'")
    events = find_events(both, "--group", "unit")
    assert_one_step(events, two.time[500])
    assert list(events.group) == [2]
    run_cli("drift", both[:700], "--group", "unit", "--state", "s")
    pd.testing.assert_frame_equal(find_events(both[600:], "--state", "s"), events)
    Path("runs").mkdir()
    for name, frame in {"a": one, "b": two, "c": two[:20]}.items():
        frame.to_csv(f"runs/{name}.csv", index=False)
    result = run_cli("drift", "runs", "--report", "r.html")
    assert list(parse_events(result).file) == ["b.csv"] and "c.csv: Too short" in result.stderr
    assert Path("r.html").read_text(encoding="utf-8").count("<img") == 3


@pytest.mark.parametrize(
    ("amplitude", "step", "at"), [(20, 5, 3 * ROWS_PER_DAY), (5, 10, ROWS_PER_DAY + 700)]
)
def test_step_is_found_beside_larger_daily_cycle(find_events, make_log, amplitude, step, at):
    frame = make_log(5 * ROWS_PER_DAY).drop(
        index=range(2 * ROWS_PER_DAY + 100, 2 * ROWS_PER_DAY + 500)
    )  # a gap keeps the phase
    frame["temp"] += amplitude * np.sin(2 * np.pi * frame.index / ROWS_PER_DAY) + step * (
        frame.index >= at
    )
    events = find_events(frame, "--ignore", "flow")
    assert_one_step(events, frame.time[at], "temp")
    assert pd.Timestamp(events.time[0]) < frame.time[at + ROWS_PER_DAY]
    old, new = map(float, events.what[0].split(",")[0].removeprefix("temp: level from").split("to"))
    assert (old, new) == pytest.approx((55, 55 + step), abs=0.5)
