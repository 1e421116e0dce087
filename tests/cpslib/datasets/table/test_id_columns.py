import numpy as np
import pandas as pd
import pytest

from cpslib.datasets.table.segments import reject_concurrent_segments

START = pd.Timestamp("2026-01-13")


def simulate_machines(count=4, jitter=40, level_step=8, dropout=0.05, rounds=200):
    """Return the rows of machines that each report every 15 minutes, sorted by time."""
    rng = np.random.default_rng(0)
    step, machine = np.divmod(np.arange(rounds * count), count)
    seconds = 900 * step + rng.integers(0, jitter + 1, len(step))
    frame = pd.DataFrame({"time": START + pd.to_timedelta(seconds, "s"), "ahu": 1 + machine})
    frame["temp"] = (70 + level_step * machine + rng.normal(size=len(step))).round(1)
    return frame[rng.random(len(frame)) >= dropout].sort_values("time", kind="stable")


@pytest.mark.parametrize(
    "settings",
    [{}, {"count": 2}, {"count": 30}, {"jitter": 0}, {"jitter": 899}, {"level_step": 0}],
    ids=str,
)
def test_read_table_names_unnamed_id_column(read_content, settings):
    frame = simulate_machines(**settings)
    with pytest.raises(ValueError, match="`group='ahu'`"):
        read_content(frame)
    assert read_content(frame, group="ahu").names == ["temp"]
    assert len(read_content(frame, ignore=["ahu"])) >= 0.99 * len(frame)


def test_read_table_finds_machines_that_start_late(read_content):
    frame = simulate_machines(count=2, rounds=5000)
    assert read_content(frame[(frame.ahu == 1) | (frame.index > 6000)]).likely_group == "ahu"


def test_read_table_finds_id_of_concatenated_machines(read_content):
    frame = simulate_machines().sort_values("ahu", kind="stable")
    assert read_content(frame).likely_group == "ahu"
    with pytest.raises(ValueError, match="same dates more than once"):
        reject_concurrent_segments(read_content(frame.drop(columns="ahu")))
    reject_concurrent_segments(read_content(frame[frame.ahu == 1]))


@pytest.mark.parametrize(("count", "jitter"), [(2, 0), (2, 40), (3, 0), (6, 40)])
def test_read_table_rejects_interleaved_machines_without_id(read_content, count, jitter):
    frame = simulate_machines(count, jitter, dropout=0.02).drop(columns="ahu")
    with pytest.raises(ValueError, match=f"Each time has {count} rows"):
        read_content(frame)
    assert len(read_content(frame, ignore=["time"])) == len(frame)


@pytest.mark.parametrize("clock", ["regular", "irregular", "2 per second", "10 per second"])
def test_read_table_accepts_one_machine_with_discrete_signals(read_content, clock):
    rng = np.random.default_rng(0)
    rows = np.arange(1500)
    seconds = {
        "regular": 60 * rows,
        "irregular": rng.integers(1, 200, len(rows)).cumsum(),
        "2 per second": rows // 2,
        "10 per second": rows // 10,
    }[clock]
    load = rng.normal(size=len(rows))
    frame = pd.DataFrame(
        {
            "time": START + pd.to_timedelta(seconds, "s"),
            "amperes": (20 + 3 * load).round().astype(int),
            "power": 5 + load + rng.normal(0, 0.05, len(rows)),
            "relay": rng.integers(2, size=len(rows)),
            "stage": rows // 100 % 3,
        }
    )
    table = read_content(frame)
    assert table.values.shape == (1500, 4)
    assert table.likely_group is None


@pytest.mark.parametrize("name", ["plant_1a", "plant_1b", "plant_31a", "plant_31b"])
def test_read_table_names_id_column_of_real_plants(real_data, read_content, name):
    with (real_data / "phm15" / f"{name}.csv").open() as stream:
        text = "".join(stream.readlines(300_000))
    with pytest.raises(ValueError, match="`group='column 1'`"):
        read_content(text)
    assert read_content(text, group="column 1").names[0] == "column 3"
