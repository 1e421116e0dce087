"""`--state` continues a stream without losing or repeating a row."""

import re

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

from cpscli.drift import incremental


def test_absent_tag_is_silent(run_cli, find_events, make_log):
    frame = make_log(1200)
    rows = frame.assign(temp=frame.temp[:600]).melt("time", var_name="tag").dropna()
    run_cli("drift", rows[rows.time < frame.time[600]], "--state", "s")
    events = find_events(rows[rows.time >= frame.time[600]], "--state", "s")
    assert list(events["columns"]) == ["temp"]
    assert list(events.onset) == [str(frame.time[600])]
    assert list(events.kind) == ["silent"]


def test_overlap_tolerates_rounding_and_corrections(run_cli, make_log):
    frame = make_log(900)
    run_cli("drift", frame[:700], "--state", "s")
    for again in (frame.round({"flow": 1, "temp": 1}), frame.assign(flow=frame.flow + 2)):
        assert "Skipped 400 rows" in run_cli("drift", again[300:700], "--state", "s").stderr


def test_row_numbers_count_empty_lines_across_files(run_cli, find_events, make_log):
    frame = make_log(1200, 800)[["flow", "temp"]]
    frame[(frame.index % 3 == 1) & (frame.index < 1100) | (frame.index // 150 == 3)] = np.nan
    whole = find_events(frame)
    assert len(whole) == 1 and abs(whole.onset[0] - 800) <= 25
    run_cli("drift", frame[:400], "--state", "s")
    pd.testing.assert_frame_equal(find_events(frame[400:], "--state", "s"), whole)


@pytest.mark.parametrize("clock", ["date", "seconds", "time of day"])
def test_processed_rows_are_skipped_by_time(run_cli, make_log, clock):
    frame = make_log(1400, 1000)
    times = {"date": frame.time, "seconds": frame.index * 60, "time of day": frame.time.dt.time}
    frame["time"] = times[clock]
    whole = run_cli("drift", frame).stdout
    run_cli("drift", frame[:900], "--state", "s")
    assert "Skipped 900 rows" in run_cli("drift", frame[:900], "--state", "s").stderr
    frame.loc[210, "flow"] = 41.5
    assert run_cli("drift", frame[200:], "--state", "s").stdout == whole
    other = make_log(600, seed=1).assign(time=frame.time)
    if clock != "time of day":  # which is simply the next day's
        run_cli("drift", other, "--state", "s", error="had other readings")
    assert "in 600 rows" in run_cli("drift", other, "--state", "s", "--rewind").stderr


@pytest.mark.parametrize(("rows", "offset"), [(600, 0), (3, 0), (3, 7)])
def test_restarted_clock_is_refused(run_cli, make_log, rows, offset):
    first, second = (make_log(600, seed=n).assign(time=lambda f: 60 * f.index) for n in (0, 1))
    run_cli("drift", first.assign(n=first.index), "--state", "s")
    second = second.assign(time=second.time + offset, n=second.index)[:rows]
    run_cli("drift", second, "--state", "s", error="--rewind")


def test_coarse_clock_loses_no_row_between_files(run_cli, make_log):
    frame = make_log(900)
    frame["time"] = frame.time.dt.floor("10min")
    run_cli("drift", frame[:505], "--state", "s")
    assert "in 395 rows" in run_cli("drift", frame[490:], "--state", "s").stderr


def test_wrong_year_does_not_hide_later_files(run_cli, find_events, make_log):
    run_cli("drift", make_log(9000, start="2027-01-13"), "--state", "s")
    later = make_log(1600, 1000, seed=1)
    run_cli(
        "drift", later[:600], "--state", "s", error="ends at 2027-01-19 05:59:00, and it has not"
    )
    run_cli("drift", later[:600], "--state", "s", "--rewind")
    (onset,) = find_events(later[600:], "--state", "s").onset
    assert abs(pd.Timestamp(onset) - later.time[1000]) <= pd.Timedelta("25min")
    assert (
        "in 600 rows" in run_cli("drift", make_log(600, start="2027-01-13"), "--state", "s").stderr
    )


@pytest.mark.parametrize("first", [300, 21_000])
@pytest.mark.parametrize("absent", [True, False])
def test_late_column_is_monitored(run_cli, find_events, make_log, first, absent):
    frame = make_log(first + 1000, first + 500).assign(time=lambda f: f.index)
    early = frame[:first].drop(columns="flow") if absent else frame[:first].assign(flow=np.nan)
    run_cli("drift", early, "--state", "s")
    events = find_events(frame[first:], "--state", "s")
    assert list(events["columns"]) == ["flow"] and abs(events.onset[0] - first - 500) <= 25


def test_state_remembers_ignored_columns(run_cli, find_events, make_log):
    frame = make_log(1400, 1000)
    run_cli("drift", frame[:500], "--ignore", "flow", "--state", "s")
    run_cli("drift", frame[500:600].drop(columns="flow"), "--state", "s")
    assert find_events(frame[600:], "--state", "s").empty


def test_state_is_locked_by_one_run(run_cli, make_log, monkeypatch):
    monkeypatch.setattr(incremental, "LOCK_TIMEOUT_SECONDS", 0)
    with FileLock(".s.lock"):
        run_cli("drift", make_log(500), "--state", "s", error="Another run is using")
    run_cli("drift", make_log(500), "--state", "s")


def write_speeds(speeds, start):
    times = pd.date_range(start, periods=len(speeds), freq="min")
    cells = [f"{speed:,.0f}".replace(",", ".") for speed in speeds]
    pd.DataFrame({"time": times, "speed": cells}).to_csv("night.csv", sep=";", index=False)


def test_state_remembers_decimal_mark(run_cli, find_events):
    noise = 20 * np.random.default_rng(0).normal(size=600)
    write_speeds(900 + noise, "2026-01-13 00:00")
    run_cli("drift", "night.csv", "--state", "given", "--decimal", ",")
    run_cli("drift", "night.csv", "--state", "inferred")
    write_speeds(1270 + noise, "2026-01-13 10:00")
    (description,) = find_events("night.csv", "--state", "given").what
    assert re.fullmatch(r"speed: level from (89|90)\d to 12[67]\d", description)
    run_cli("drift", "night.csv", "--state", "inferred", error="--decimal")


def test_state_remembers_encoding_until_another_is_given(run_cli, make_log):
    frame = make_log(1500).rename(columns={"temp": "°C"})
    for start, encoding, options in [
        (0, "cp1252", ["--encoding", "cp1252"]),
        (500, "cp1252", []),
        (1000, "utf-8", ["--encoding", "utf-8"]),
    ]:
        frame[start:][:500].to_csv("night.csv", index=False, encoding=encoding)
        assert "in 500 rows" in run_cli("drift", "night.csv", "--state", "s", *options).stderr
