"""A small simulated file to try the commands on: a pump, read once a minute.

The lessons have a slower pump of their own, with other sensors, in `cpslib.study.course.pump`.
"""

__lazy_modules__ = ["scipy.signal"]

import numpy as np
import pandas as pd
from scipy.signal import lfilter

# Each signal's mean and noise scale.
SIGNALS = {
    "flow": (42.0, 1.0),
    "pressure": (3.2, 0.06),
    "temperature": (55.0, 0.5),
    "vibration": (1.8, 0.12),
    "current": (11.0, 0.25),
}
# Each state's offset to the signals, in units of their noise scale.
HIGH_DUTY = np.array([6, 0, 0, 0, 5])
FAULTS = {"leak": np.array([0, -2.6, 0, 0, 0]), "hot bearing": np.array([0, 0, 4.5, 3.5, 0])}


def simulate_pump(rows: int = 4000, seed: int = 0) -> pd.DataFrame:
    """Simulate a pump that runs at high duty in its middle third, with short faults throughout.

    Args:
        rows: The number of one-minute rows.
        seed: The random seed.

    Returns:
        A table with the columns ``time``, the five `SIGNALS` and the label ``fault``.
    """
    rng = np.random.default_rng(seed)
    state = lfilter([0.8], [1, -0.6], rng.normal(size=(rows, len(SIGNALS))), axis=0)
    state[rows // 3 : 2 * rows // 3] += HIGH_DUTY
    fault = np.full(rows, "normal", dtype=object)
    for start in range(40, rows - 70, 120):
        name = str(rng.choice(list(FAULTS), p=[0.6, 0.4]))
        start += int(rng.integers(45))
        episode = slice(start, start + rng.integers(10, 25))
        state[episode] += rng.uniform(0.8, 1.2) * FAULTS[name]
        fault[episode] = name
    means, scales = np.array(list(SIGNALS.values())).T
    table = pd.DataFrame(means + scales * state, columns=list(SIGNALS)).round(3)
    table.insert(0, "time", pd.date_range("2026-03-16", periods=rows, freq="min"))
    return table.assign(fault=fault)
