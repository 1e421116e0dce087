"""Counters, such as a meter's total, only move one way. Their increments are the signal."""

import numpy as np
import pandas as pd

MIN_INCREMENT_COUNT = 20  # with fewer, the column is a signal with a few steps
MAX_RESET_FRACTION = 0.01  # of the non-zero increments, which may have the opposite sign
JUMP_FACTOR = 20  # a jump exceeds the largest recent increment by this factor
SIGNIFICANT_DIGITS = 12  # of a total; smaller differences are rounding error


def is_counter(column: np.ndarray) -> bool:
    """Return whether `column` is monotonic from its start, apart from rare resets.

    Wear that is constant at first and then rises is not a counter.
    """
    increments = np.diff(column[~np.isnan(column)])
    changed_rows = np.flatnonzero(increments)
    if len(changed_rows) < MIN_INCREMENT_COUNT or changed_rows[0] >= len(increments) / 5:
        return False
    reset_count, increment_count = sorted([(increments > 0).sum(), (increments < 0).sum()])
    return bool(reset_count <= MAX_RESET_FRACTION * increment_count)


def compute_increments(column: np.ndarray, previous_total: float = np.nan) -> np.ndarray:
    """Return each value's difference from the previous non-missing one."""
    is_valid = ~np.isnan(column)
    totals = column[is_valid]
    resolution = 10.0 ** (np.floor(np.log10(abs(totals) + 1e-100)) - SIGNIFICANT_DIGITS)
    rounded = np.round(np.diff(totals, prepend=previous_total) / resolution) * resolution
    increments = np.full(len(column), np.nan)
    increments[is_valid] = rounded.astype(np.float32)
    return increments


def find_jumps(column: np.ndarray, times: np.ndarray | None, window: int) -> np.ndarray:
    """Return the rows at which a counter jumps. A detector of increments sees only an outlier.

    A reset to near zero, a catch-up after a gap and a lasting change of rate are not jumps. Ruling
    out the last takes one more row.
    """
    increments = abs(np.diff(column))
    recent_max = pd.Series(increments).rolling(window).max().shift().to_numpy()
    rows = np.flatnonzero(((increments > JUMP_FACTOR * recent_max) & (recent_max > 0))[:-1])
    rows = rows[~(increments[rows + 1] > increments[rows] / 2)]
    rows = rows[abs(column[rows + 1]) > abs(column[rows]) / JUMP_FACTOR]
    if times is not None:
        rows = rows[abs(times[rows + 1] - times[rows]) <= 2 * abs(times[rows] - times[rows - 1])]
    return rows + 1
