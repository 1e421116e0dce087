"""Which signals a model relies on for each fault."""

from typing import Any

import numpy as np
import pandas as pd

from cpslib.faults.base import Model
from cpslib.faults.classifier import FaultClassifier
from cpslib.faults.features import CONTEXT_ROWS, REFERENCE_ROWS
from cpslib.faults.runs import Runs

ROWS_PER_FAULT = 12  # evenly spaced over the fault's rows


def signals(classifier: FaultClassifier, X: Any, y: Any, groups: Any = None) -> pd.DataFrame:
    """Measure how far each fault's probability drops when one column gets normal readings.

    Two signals that carry the same information replace each other, so both may seem unimportant.

    Args:
        classifier: A fitted classifier.
        X: Readings, shape (n_rows, n_columns).
        y: Their true labels, shape (n_rows,).
        groups: The run of each row, shape (n_rows,).

    Returns:
        The mean drop in probability, with one row per fault and one column per signal.
    """
    runs, order = classifier._validate_runs(X, groups)
    classes = pd.Index(classifier.classes_)
    normal = pd.Series(y).mode()[0] if classifier.normal_ is None else classifier.normal_
    codes = classes.get_indexer(np.asarray(y))[order]
    drops = _compute_probability_drops(classifier.model_, runs, codes, classes.get_loc(normal))
    return pd.DataFrame(list(drops.values()), classes[list(drops)], classifier._get_column_labels())


def _compute_probability_drops(
    model: Model, runs: Runs, y: np.ndarray, normal: int
) -> dict[int, np.ndarray]:
    """Replace each column's history by that of the nearest normal row with no recent fault."""
    context = max(model.context, CONTEXT_ROWS)
    normal_rows = np.flatnonzero(y == normal)
    if not len(normal_rows):
        raise ValueError("y has no normal row, so there is nothing to compare a fault with.")
    fault_totals = np.cumsum((y != normal) & (y >= 0))
    recent_faults = fault_totals[normal_rows] - fault_totals[np.maximum(normal_rows - context, 0)]
    normal_rows = normal_rows[recent_faults == recent_faults.min()]

    def get_history(row: int) -> np.ndarray:
        """Return the first and last rows of the run up to `row`, repeating rows if it is short."""
        start = runs.starts[runs.get_run_indices(np.array(row))]
        indices = np.r_[start : start + REFERENCE_ROWS, row - context + 1 : row + 1]
        return runs.X[indices.clip(start, row)]

    # One variant for each replaced column, and a last one with none replaced.
    is_replaced = np.eye(runs.X.shape[1] + 1, runs.X.shape[1], dtype=bool)[:, None]
    drops = {}
    for fault in np.setdiff1d(y[y >= 0], normal):
        rows = np.flatnonzero(y == fault)
        positions = (np.arange(ROWS_PER_FAULT) * 2 + 1) * len(rows) // (2 * ROWS_PER_FAULT)
        probabilities = []
        for row in rows[np.unique(positions)]:
            is_other_run = runs.get_run_indices(normal_rows) != runs.get_run_indices(row)
            nearest = normal_rows[np.argmin(np.abs(normal_rows - row) + len(y) * is_other_run)]
            variants = np.where(is_replaced, get_history(nearest), get_history(row))
            stops = np.arange(1, len(variants) + 1) * variants.shape[1]
            probabilities.append(
                model.predict_proba(np.concatenate(variants), stops - 1, (0, *stops[:-1]))
            )
        mean = np.mean(probabilities, axis=0)[:, fault]
        drops[int(fault)] = np.maximum(mean[-1] - mean[:-1], 0)
    return drops
