"""A simulated valve, whose faults show only in time: one within a window, one across windows.

>>> readings, labels = simulate_valve(2000)
>>> readings.shape, FAULTS[labels.max()]
((2000, 2), 'stuck')
"""

import numpy as np

SENSORS = ("pressure", "current")
FAULTS = ("normal", "chatter", "stuck")
RATE = 10  # rows per second


def simulate_valve(rows: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Simulate a valve's standardised pressure and motor current.

    Args:
        rows: Length of the record.
        seed: Seed of the noise and the faults.

    Returns:
        The readings, shape (rows, 2), and each row's index into `FAULTS`, shape (rows,).
    """
    rng = np.random.default_rng(seed)
    readings = rng.normal(size=(rows, 2))
    labels = np.zeros(rows, dtype=np.int64)
    stop = 0
    while (start := stop + int(rng.integers(60, 200))) < rows - 50:
        stop = start + int(rng.integers(30, 46))
        fault = rng.integers(1, 3)
        labels[start:stop] = fault
        if FAULTS[fault] == "chatter":  # an oscillation with the variance of the normal noise
            wave = 1.35 * np.sin(2 * np.pi * (np.arange(stop - start) / 4 + rng.random()))
            readings[start:stop, 1] = wave + 0.3 * readings[start:stop, 1]
        else:  # a pressure spike at each end of the episode, and normal readings between
            readings[start : start + 2, 0] += 6
            readings[stop : stop + 2, 0] -= 6
    return readings.astype(np.float32), labels
