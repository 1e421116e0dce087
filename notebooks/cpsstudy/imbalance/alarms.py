"""Alarm counts and daily rates for each fault."""

import numpy as np
import pandas as pd

from cpslib.faults.alarms import count_alarms
from cpslib.faults.splits import UNLABELLED


def alarm_table(
    truth: np.ndarray,
    called: np.ndarray,
    normal: int = 0,
    groups: np.ndarray | None = None,
    rows_per_day: float | None = None,
) -> pd.DataFrame:
    """Return the table of `cpslib.faults.alarms.count_alarms`, with `false_alarms_per_day` added.

    Args:
        truth: Class codes in time order, shape (n_rows,), with -1 for a missing label.
        called: Predicted class codes, shape (n_rows,).
        normal: The code of the normal class.
        groups: The run of each row, shape (n_rows,).
        rows_per_day: Converts labelled rows to days. Without it the daily rate is NaN.

    Example:
        >>> y_true = np.array([0, 1, 1, 1, 0, 0])
        >>> y_pred = np.array([0, 0, 1, 1, 0, 1])
        >>> alarm_table(y_true, y_pred).loc[1, ["caught", "median_delay", "false_alarms"]].tolist()
        [1.0, 1.0, 1.0]
    """
    table = count_alarms(truth, called, normal, groups)
    day_count = np.sum(np.asarray(truth) != UNLABELLED) / (rows_per_day or np.nan)
    return table.assign(false_alarms_per_day=table.false_alarms / day_count)
