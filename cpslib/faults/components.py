"""Infers from the readings which columns are the same signals on similar components."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

MAX_DISTANCE_RATIO = 0.5  # of the distance within one signal to the distance between signals
MIN_DISTANCE = 0.05  # added to the distance between any two columns, as a noise floor


def find_components(X: np.ndarray) -> list[list[int]] | None:
    """Find the column layout in which each signal is distributed alike on all components.

    The columns may be ordered by component or by signal, with a few others at either end.

    Args:
        X: Readings, shape (n_rows, n_columns).

    Returns:
        The column indices of each component, or None if no layout fits.
    """
    distances = _compute_column_distances(X)
    best_score = 0.0
    best_layout = None
    for layout in _enumerate_layouts(X.shape[1]):
        component_count, signal_count = layout.shape
        within_signal = distances[layout[:, None], layout[None]].sum(axis=(0, 1))
        within_signal /= component_count * (component_count - 1)
        between_signals = distances[layout[:, :, None], layout[:, None]].sum()
        between_signals /= layout.size * (signal_count - 1)
        # Each column that matches its signal raises the score, and each mismatch lowers it.
        score = (component_count - 1) * (MAX_DISTANCE_RATIO * between_signals - within_signal).sum()
        if score > best_score:
            best_score = score
            best_layout = layout.tolist()
    return best_layout


def _compute_column_distances(X: np.ndarray) -> np.ndarray:
    """Return pairwise distances between columns, by their quantiles and their cardinality."""
    table = pd.DataFrame(X, dtype=float)
    quantiles = table.quantile(np.linspace(0.02, 0.98, 25)).to_numpy()
    differences = np.array([np.abs(quantiles - q[:, None]).mean(axis=0) for q in quantiles.T])
    low, high = quantiles[[0, -1]]
    extent = np.maximum.outer(high, high) - np.minimum.outer(low, low)
    # The number of distinct values survives standardisation, which makes all quantiles similar.
    cardinality = np.log(table.nunique().replace(0, np.nan).to_numpy()) / np.log(len(X) + 1)
    distances = differences / np.where(extent > 0, extent, 1)
    distances += np.abs(cardinality - cardinality[:, None])
    # An empty column has NaN distances, and matches any other.
    return np.nan_to_num(distances) + MIN_DISTANCE * (1 - np.eye(len(distances)))


def _enumerate_layouts(column_count: int) -> Iterator[np.ndarray]:
    """Yield column indices of shape (n_components, n_signals) that leave few columns unused."""
    for signal_count in range(2, column_count // 2 + 1):
        component_count, unused_count = divmod(column_count, signal_count)
        if unused_count > min(column_count // 4, 8):
            continue
        for start in range(unused_count + 1):
            columns = start + np.arange(component_count * signal_count)
            yield columns.reshape(component_count, signal_count)
            yield columns.reshape(signal_count, component_count).T
