"""Predicted probabilities as histograms, from which costs and calibration curves follow."""

import numpy as np
import pandas as pd

# If a miss costs c false alarms, the best threshold on the probability is 1 / (1 + c).
COSTS = 2 ** (np.arange(30, -31, -1) / 3)
THRESHOLDS = 1 / (1 + COSTS)


def compute_histogram(probabilities: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """Return rows, positive rows and summed probability between consecutive `THRESHOLDS`."""
    bins = np.digitize(probabilities, THRESHOLDS)
    weights = (None, is_positive, probabilities)
    return np.array([np.bincount(bins, each, len(THRESHOLDS) + 1) for each in weights])


def count_threshold_outcomes(histogram: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the true positives, false positives and false negatives at each of `THRESHOLDS`."""
    alarms, true_positives = histogram[:2, ::-1].cumsum(axis=1)[:, -2::-1]
    return true_positives, alarms - true_positives, histogram[1].sum() - true_positives


def compute_calibration_curve(histogram: np.ndarray, edges: np.ndarray) -> pd.DataFrame:
    """Return the rows, observed frequency and mean predicted probability between `edges`."""
    table = pd.DataFrame(histogram.T, columns=["rows", "observed", "predicted"]).query("rows > 0")
    table = table.groupby(np.digitize(table.predicted / table.rows, edges)).sum()
    return table.assign(
        observed=table.observed / table.rows, predicted=table.predicted / table.rows
    )
