import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from cpslib.datasets.table.container import Table
from cpslib.datasets.table.leakage import drop_leaks, find_label_columns, find_leaks

ROWS = np.arange(3000)


def simulate_columns(n_faults, seed):
    """Return class indices, columns that are derived from them, and sensor columns."""
    rng = np.random.default_rng(seed)
    episode, age = np.divmod(ROWS, 150)
    fault = age >= rng.integers(100, 125, 20)[episode]
    y = fault * (1 + episode % n_faults)
    noise = rng.normal(size=len(y))
    late = np.roll(fault, 3)
    derived = {
        "code": y * 10.0,
        "any fault": fault,
        "one fault": y == 1,
        "all is well": ~fault,
        "late flag": late,
        "flag with slips": fault ^ (rng.random(len(y)) < 0.004),
        "work order": np.where(fault, 5000 + episode, np.nan),
        "work order for one in five": np.where(fault & (episode % 5 == 0), episode, np.nan),
        "late work order": np.where(late, 5000 + episode, np.nan),
        "work order or zero": fault * rng.integers(1000, 9999, 20)[episode],
        "hand-held probe": np.where(fault, noise, np.nan),
        "quality of good parts": np.where(fault, np.nan, noise),
        "minutes down": pd.Series(fault).groupby(episode).cumsum(),
        "minutes to repair": 150 - age,
        "change point": np.diff(y, prepend=0) != 0,
        "segment number": (np.diff(y, prepend=0) != 0).cumsum(),
    }
    sensors = {
        "strong": noise + 30 * y,
        "whole degrees": (20 + 0.3 * noise + 15 * fault).round(),
        "flow that stops": np.where(fault, 0, 40 + noise),
        "drip meter": np.where(fault, 5 + noise, 0),
        "stuck": pd.Series(noise).mask(fault).ffill(),
        "held": (noise + 10 * fault)[ROWS // 7 * 7],
        "smooth": lfilter([0.4], [1, -0.6], fault),
        "chattering switch": noise + 4 * fault > 2,
        "patchy in faults": np.where(fault & (rng.random(len(y)) < 0.7), np.nan, noise),
        "lab sample": np.where(ROWS % 1050 == 140, noise, np.nan),
        "duty": ROWS // 1000 % 2,
        "meter": (1 + abs(noise)).cumsum(),
        "constant": np.ones(len(y)),
        "empty": np.full(len(y), np.nan),
    }
    return y, derived, sensors


def make_table(y, signals, groups=None):
    values = pd.DataFrame(signals).to_numpy(float)
    return Table(list(signals), values, np.arange(len(y)), None, pd.Categorical(y), groups)


@pytest.mark.parametrize("n_faults", [1, 4])
@pytest.mark.parametrize("seed", range(3))
def test_drop_leaks_drops_derived_columns_only(n_faults, seed, caplog):
    y, derived, sensors = simulate_columns(n_faults, seed)
    table = drop_leaks(make_table(y, derived | sensors), 0)
    assert table.names == list(sensors)
    np.testing.assert_array_equal(table.values[:, 0], sensors["strong"])
    assert [message.split("'")[1] for message in caplog.messages] == list(derived)


def test_find_leaks_handles_one_label_per_run():
    run = ROWS // 250
    y = run % 3
    noise = np.random.default_rng(0).normal(size=len(ROWS))
    signals = {"sensor": noise + 20 * y, "severity": 50 * y, "rig": run % 2}
    assert list(find_leaks(make_table(y, signals, pd.Categorical(run)), 0)) == ["severity"]


def test_find_leaks_handles_independent_labels():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=len(ROWS))
    signals = {"sensor": rng.normal(size=len(y)) + 20 * y, "flag": y > 0}
    assert list(find_leaks(make_table(y, signals), 0)) == ["flag"]


def test_find_leaks_keeps_smooth_trend():
    assert not find_leaks(make_table((ROWS > 2000).astype(int), {"warmth": 20 + ROWS / 100}), 0)
    age = ROWS % 500
    assert not find_leaks(make_table((age > 400).astype(int), {"wear": np.exp(age / 100)}), 0)


def test_find_leaks_ignores_outage_of_all_sensors():
    y, _, sensors = simulate_columns(1, 0)
    assert not find_leaks(make_table(y, {"a": np.where(y, np.nan, sensors["strong"])}), 0)


def test_a_make_table_leaks_alone_is_refused():
    y, derived, _ = simulate_columns(1, 0)
    with pytest.raises(ValueError, match=r"No signal is left\. 'code'"):
        drop_leaks(make_table(y, derived), 0)


@pytest.mark.parametrize(
    ("name", "values", "is_label"),
    [
        ("Fault Detection Ground Truth", ROWS // 500 % 2, True),
        ("isAnomalous", ROWS % 2, True),
        ("pump_failure_mode", ROWS // 500, True),
        ("target", ROWS % 7, True),
        ("Target speed", 1500 * (ROWS // 1000), False),
        ("Fault current", ROWS % 7, False),
        ("Anomaly score", ROWS / 3000, False),
        ("default_mode", ROWS // 500 % 2, False),
    ],
)
def test_find_label_columns_uses_name_and_values(name, values, is_label):
    table = make_table(ROWS % 2, {name: values, "flow": np.sin(ROWS)})
    assert find_label_columns(table) == ([name] if is_label else [])
