"""Checks for lesson 8: late labels, memory and deviation features."""

import numpy as np
import pandas as pd

from cpslib.faults.windows import sliding_windows
from cpslib.study.course.feedback import Arguments, Check


def _draw_replay_arguments(rng: np.random.Generator) -> Arguments:
    return int(rng.integers(12, 30)), int(rng.integers(1, 5)), int(rng.integers(3, 7))


def _find_training_rows(now: int, delay: int, memory: int) -> np.ndarray:
    rows = np.arange(now + 1)
    return rows[rows + delay <= now][-memory:]


def _draw_labels(rng: np.random.Generator) -> Arguments:
    labels = rng.permutation([0] * 6 + [1, 1, 2, 2])
    return labels, int(rng.integers(1, 3)), int(rng.integers(2, 5))


def _find_windows_without_fault(labels: np.ndarray, fault: int, memory: int) -> np.ndarray:
    return (sliding_windows(labels, memory) != fault).all(axis=1)


def _draw_signal(rng: np.random.Generator) -> Arguments:
    return rng.integers(20, size=7) * 1.0, int(rng.choice([3, 5]))


def _make_rolling_window(
    values: np.ndarray, span: int, min_periods: int = 1, centred: bool = False
) -> pd.Series:
    return pd.Series(values).rolling(span, min_periods=min_periods, center=centred)


training_rows = Check(
    _draw_replay_arguments,
    _find_training_rows,
    {
        "You train on rows whose labels have not come yet. Use `delay`.": (
            lambda now, delay, memory: _find_training_rows(now, 0, memory)
        ),
        "You are one row behind: the label of row `now - delay` has just come.": (
            lambda now, delay, memory: _find_training_rows(now - 1, delay, memory)
        ),
        "You have one row too many.": (
            lambda now, delay, memory: _find_training_rows(now, delay, memory + 1)
        ),
        "You keep every row. Use `memory`.": (
            lambda now, delay, _: _find_training_rows(now, delay, now + 1)
        ),
    },
    {"Early on, the memory is not full. There is no row before row 0.": (4, 2, 6)},
)

blind_share = Check(
    _draw_labels,
    lambda *arguments: _find_windows_without_fault(*arguments).mean(),
    {
        "That is the fraction that does hold the fault.": (
            lambda labels, fault, memory: (
                1 - _find_windows_without_fault(labels, fault, memory).mean()
            )
        ),
        "That is a count. Make it a fraction of all the windows.": (
            lambda labels, fault, memory: _find_windows_without_fault(labels, fault, memory).sum()
        ),
        "You miss the last window, which ends on the last row.": (
            lambda labels, fault, memory: _find_windows_without_fault(labels, fault, memory)[
                :-1
            ].mean()
        ),
        "You look for any fault. Look for this one.": (
            lambda labels, _, memory: _find_windows_without_fault(labels > 0, True, memory).mean()
        ),
        "That formula is for independent rows, but faults come in runs. Count the windows.": (
            lambda labels, fault, memory: np.mean(labels != fault) ** memory
        ),
    },
)

deviation = Check(
    _draw_signal,
    lambda values, span: values - _make_rolling_window(values, span).median(),
    {
        "You use the mean, which a fault would drag along. Use the median.": (
            lambda values, span: values - _make_rolling_window(values, span).mean()
        ),
        "Your baseline is centred, so it looks into the future.": (
            lambda values, span: values - _make_rolling_window(values, span, centred=True).median()
        ),
        "Your baseline is the whole record, which includes the future.": (
            lambda values, span: values - np.median(values)
        ),
        "Your first rows have no value. Use as many rows as there are so far.": (
            lambda values, span: values - _make_rolling_window(values, span, span).median()
        ),
        "That is the baseline. Subtract it.": (
            lambda values, span: _make_rolling_window(values, span).median()
        ),
    },
)
