"""Step 1 of IKASL: one pass of k-means reduces a window to a few cluster centres (section 4)."""

import numpy as np

from cpslib.drift.jit import jit, jit_internal
from cpslib.validation import FloatArray


@jit_internal(fastmath={"reassoc"})
def find_nearest(
    points: FloatArray, point_count: int, inputs: FloatArray, row: int
) -> tuple[int, float]:
    """Return the index in ``points[:point_count]`` nearest to ``inputs[row]``, and the distance."""
    nearest_index = 0
    min_squared = np.inf
    for i in range(point_count):
        squared = 0.0
        for j in range(points.shape[1]):
            squared += (points[i, j] - inputs[row, j]) ** 2
        # Ties are common in integer data. The tolerance resolves them in favour of the first
        # point; otherwise rounding errors would make the result depend on a column's units.
        if squared < min_squared * (1 - 1e-6) - 1e-12:
            nearest_index = i
            min_squared = squared
    return nearest_index, np.sqrt(min_squared)


@jit()
def online_kmeans(
    rows: FloatArray, seeds: FloatArray, k: int
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Cluster `rows` in one pass.

    Args:
        rows: The window, shape (n_rows, n_columns).
        seeds: The initial centres, shape (n_seeds, n_columns). As in the paper, they are the
            previous layer's nodes.
        k: The minimum number of initial centres. With `seeds` alone their number could only
            decrease, so we add evenly spaced rows until there are `k`.

    Returns:
        Each non-empty cluster's mean and variances, both of shape (n_clusters, n_columns), and
        its number of rows, shape (n_clusters,).
    """
    row_count, column_count = rows.shape
    added_count = max(k - len(seeds), 0)
    k = len(seeds) + added_count
    centres = np.empty((k, column_count))
    for i in range(k):
        if i < len(seeds):
            initial = seeds[i]
        else:
            initial = rows[(2 * (i - len(seeds)) + 1) * row_count // (2 * added_count)]
        for j in range(column_count):
            centres[i, j] = initial[j]

    counts = np.zeros(k)
    sums = np.zeros((k, column_count))
    squares = np.zeros((k, column_count))
    for row in range(row_count):
        winner, _ = find_nearest(centres, k, rows, row)
        counts[winner] += 1
        # The initial centre counts as one row; otherwise the first row would replace it.
        learning_rate = 1 / (counts[winner] + 1)
        for j in range(column_count):
            centres[winner, j] += learning_rate * (rows[row, j] - centres[winner, j])
            sums[winner, j] += rows[row, j]
            squares[winner, j] += rows[row, j] ** 2

    variances = np.empty((k, column_count))
    cluster_count = 0
    for i in range(k):
        if counts[i] > 0:
            for j in range(column_count):
                mean = sums[i, j] / counts[i]
                centres[cluster_count, j] = mean
                variances[cluster_count, j] = max(squares[i, j] / counts[i] - mean**2, 0.0)
            counts[cluster_count] = counts[i]
            cluster_count += 1
    return centres[:cluster_count], variances[:cluster_count], counts[:cluster_count]
