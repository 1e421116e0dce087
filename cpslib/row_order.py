"""Detects shuffled rows from the index of a DataFrame."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

# An index may step back this often without being shuffled, as after `pd.concat` or a clock change.
MAX_REVERSAL_FRACTION = 0.02


def check_row_order(
    index: pd.Index, order: np.ndarray | slice = np.s_[:], run_starts: Sequence[int] = (0,)
) -> None:
    """Raise ValueError if a DataFrame's index shows that its rows are not in time order.

    Args:
        index: The index. Of a MultiIndex, the last level of times is used, or else the last level.
        order: The row indices, sorted by run.
        run_starts: The position in `order` at which each run starts.
    """
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    time_types = pd.DatetimeIndex | pd.TimedeltaIndex | pd.PeriodIndex
    time_levels = [level for level in levels if isinstance(level, time_types)]
    keys = (time_levels or levels)[-1][order]
    if not time_levels and not pd.api.types.is_numeric_dtype(keys):
        return
    within_run = np.isin(np.arange(1, len(keys)), run_starts, invert=True)
    reversal_count = np.sum((keys[1:] < keys[:-1]) & within_run)
    if not time_levels:  # row numbers descend if a newest-first table was sorted by time
        reversal_count = min(reversal_count, np.sum((keys[1:] > keys[:-1]) & within_run))
    # Only times that repeat can come from a clock change, or from runs that share one clock.
    is_strict = bool(time_levels) and keys.is_unique
    if reversal_count > (0 if is_strict else 1 + MAX_REVERSAL_FRACTION * len(keys)):
        raise ValueError(
            f"The rows of X are not in time order: its index steps back at {reversal_count:,} of "
            f"{len(keys):,} rows. Each prediction reads the preceding rows, so do not shuffle, "
            "resample or sort them by label. If X holds several runs, pass groups. If the rows are "
            "in order, call reset_index(drop=True)."
        )
