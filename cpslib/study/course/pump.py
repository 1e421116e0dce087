"""The course's running example: a simulated pump, small enough to plot and quick to learn.

>>> readings, labels = simulate_pump(weeks=2)
>>> readings.shape, FAULTS[labels.max()]
((1344, 4), 'leak')
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from cpslib.faults.splits import DAY, WEEK

UNITS = {"vibration": "mm/s", "temperature": "°C", "flow": "L/min", "pressure": "bar"}
FAULTS = ("normal", "bearing", "blockage", "leak")
SENSOR_MEANS = np.array([3.0, 55, 120, 4])
SENSOR_SCALES = np.array([0.3, 2, 5, 0.15])
# For each fault: its fraction of the rows, and its offset of each sensor in SENSOR_SCALES.
FAULT_EFFECTS = {
    1: (0.04, (2.4, 1.6, 0, 0)),
    2: (0.02, (0, 0, -2.0, 1.6)),
    3: (0.01, (0, 0, -0.6, -1.8)),
}
# For each duty (usual, heavy, throttled): its offset of each sensor in SENSOR_SCALES.
DUTY_OFFSETS = np.array([(0, 0, 0, 0), (2.0, 2.0, 2.5, 0), (0, -1.5, -2.0, 2.0)])


def simulate_pump(
    weeks: int, seed: int = 0, duties: Sequence[int] = (0,), rarer: float = 1
) -> tuple[pd.DataFrame, np.ndarray]:
    """Simulate a pump whose four sensors report every 15 minutes.

    Args:
        weeks: Length of the record, at 672 rows a week.
        seed: Seed of the noise and the faults.
        duties: Indices into `DUTY_OFFSETS`, which apply in order for equal durations.
        rarer: Divides each fault's fraction of the rows. At least 1.

    Returns:
        The readings, with the keys of `UNITS` as columns, and each row's index into `FAULTS`.
    """
    if rarer < 1:
        raise ValueError(f"rarer must be >= 1; got {rarer}.")
    rng = np.random.default_rng(seed)
    row_count = weeks * WEEK
    time = np.arange(row_count)
    slow_noise = lfilter([0.25], [1, -0.9], rng.normal(size=(row_count, 4)), axis=0)
    daily_cycle = np.outer(np.sin(2 * np.pi * time / DAY), [0.3, 0.6, 0.5, 0])
    values = slow_noise + daily_cycle + rng.normal(0, 0.7, (row_count, 4))
    values += DUTY_OFFSETS[np.asarray(duties)[time * len(duties) // row_count]]

    labels = np.zeros(row_count, dtype=np.int64)
    for fault, (fraction, offsets) in FAULT_EFFECTS.items():
        while np.mean(labels == fault) < fraction / rarer:
            start = rng.integers(row_count)
            episode = slice(start, start + rng.integers(12, 33))  # three to eight hours
            if not labels[episode].any():
                labels[episode] = fault
                values[episode] += rng.uniform(0.6, 1.4) * np.array(offsets)
    return pd.DataFrame(SENSOR_MEANS + SENSOR_SCALES * values, columns=list(UNITS)), labels
