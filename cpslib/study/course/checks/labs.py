"""Checks for the two labs."""

import numpy as np

from cpslib.study.course.feedback import Arguments, Check


def _draw_split(rng: np.random.Generator) -> Arguments:
    step = int(rng.integers(2, 4))
    ends = step * rng.permutation(np.arange(5, 17))
    return np.sort(ends[:3]), np.sort(ends[3:8]), step, int(rng.integers(2, 5))


def _has_lag(
    train_ends: np.ndarray, test_ends: np.ndarray, min_lag: float, max_lag: float
) -> np.ndarray:
    """Return whether a training sample ends `min_lag` to `max_lag` rows after each test sample."""
    lags = train_ends - test_ends[:, None]
    return ((min_lag <= lags) & (lags <= max_lag)).any(axis=1)


def _draw_sweep(rng: np.random.Generator) -> Arguments:
    windows = rng.permutation([2, 5, 10, 20, 30])
    return windows, rng.choice(np.arange(30, 90, 4), 5, replace=False) / 100, 0.15


find_leaked_samples = Check(
    _draw_split,
    lambda train, test, step, count: _has_lag(train, test, 0, (count - 1) * step),
    {
        "Those are the leaked samples. Return true or false for every test sample.": (
            lambda train, test, step, count: test[_has_lag(train, test, 0, (count - 1) * step)]
        ),
        "A sample's other windows end before its last one, not after it.": (
            lambda train, test, step, count: _has_lag(train, test, (1 - count) * step, 0)
        ),
        "Consecutive windows end `step` rows apart, not one row.": (
            lambda train, test, step, count: _has_lag(train, test, 0, count - 1)
        ),
        "You count one window too many. The last window is one of the `window_count`.": (
            lambda train, test, step, count: _has_lag(train, test, 0, count * step)
        ),
    },
)

select_window = Check(
    _draw_sweep,
    lambda windows, f1, margin: min(windows[f1.max() - f1 <= margin]),
    {
        "That is the window with the best F1. Use `margin`.": (
            lambda windows, f1, margin: windows[f1.argmax()]
        ),
        "That is the longest of the good windows. A shorter one raises its alarms sooner.": (
            lambda windows, f1, margin: max(windows[f1.max() - f1 <= margin])
        ),
        "That is the first good window in the array, which need not be sorted.": (
            lambda windows, f1, margin: windows[f1.max() - f1 <= margin][0]
        ),
    },
)
