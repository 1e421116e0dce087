"""Predictions as an operator sees them: detected episodes, delays and false alarms."""

__lazy_modules__ = ["cpslib.faults.blocks"]

import numpy as np
import pandas as pd

from cpslib.faults.blocks import find_episodes
from cpslib.faults.runs import Runs
from cpslib.faults.splits import UNLABELLED


def count_alarms(
    y_true: np.ndarray,
    y_pred: np.ndarray,
    normal: int = 0,
    groups: np.ndarray | None = None,
) -> pd.DataFrame:
    """Count the episodes, detections and false alarms of each fault.

    Args:
        y_true: Class codes in time order, shape (n_rows,), with -1 for a missing label.
        y_pred: Predicted class codes, shape (n_rows,).
        normal: The code of the normal class.
        groups: The run of each row, shape (n_rows,). No episode or alarm spans two runs.

    Returns:
        One row per fault code, with these columns. `episodes`: contiguous segments of the fault.
        `caught`: episodes with a row predicted as that fault. `noticed`: episodes with a row
        predicted as any fault. `median_delay`: rows until an episode is caught. `false_alarms`:
        contiguous segments predicted as the fault, whose labelled rows all have another class.
    """
    runs, order = Runs.gather(np.empty((len(y_true), 0)), groups)
    y_true = np.asarray(y_true)[order]
    y_pred = np.asarray(y_pred)[order]
    run_indices = runs.get_run_indices(np.arange(len(y_true)))
    is_alarm = (y_pred != normal) & (y_pred != UNLABELLED)
    starts_segment = (np.diff(y_pred, prepend=-2) != 0) | (np.diff(run_indices, prepend=-1) != 0)
    segments = np.cumsum(starts_segment)
    episodes = find_episodes(y_true, run_indices)
    rows = {}
    for fault in np.setdiff1d(np.union1d(y_true, y_pred), [normal, UNLABELLED]):
        spans = [slice(first, last + 1) for first, last, code in episodes if code == fault]
        matches = (y_pred[span] == fault for span in spans)
        delays = [match.argmax() for match in matches if match.any()]
        is_predicted = (y_true != UNLABELLED) & (y_pred == fault)
        true_segments = segments[is_predicted & (y_true == fault)]
        rows[fault] = (
            len(spans),
            len(delays),
            sum(is_alarm[span].any() for span in spans),
            np.median(delays) if delays else np.nan,
            len(np.setdiff1d(segments[is_predicted], true_segments)),
        )
    columns = ["episodes", "caught", "noticed", "median_delay", "false_alarms"]
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="fault"), columns)
