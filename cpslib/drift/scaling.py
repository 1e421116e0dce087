"""Scale each window of a stream to [0, 1], using only the rows seen so far.

The paper does not say how it scales its inputs, so this module is our addition.
"""

import numpy as np

from cpslib.drift.jit import jit, jit_internal
from cpslib.validation import FloatArray

MIN_SPAN = 1e-300  # scales a constant column to 0, whatever its units
MIN_VALUE_COUNT = 3  # with fewer values in a window, an outlier is indistinguishable from the level
VALUES_PER_OUTLIER = 50  # on each side of a window, one value in this many is clipped


class RangeScaler:
    """Tracks the range of each column. A single outlier does not widen it.

    Attributes:
        low: Each column's minimum, shape (n_columns,).
        span: Each column's maximum minus its minimum, shape (n_columns,).
        is_binary: Whether each column has had at most two values, shape (n_columns,).
    """

    def __init__(self, n_columns: int) -> None:
        self.low = np.full(n_columns, np.inf)
        self.span = np.full(n_columns, MIN_SPAN)
        self.is_binary = np.ones(n_columns, dtype=bool)
        self._high = np.full(n_columns, -np.inf)

    def scale(self, rows: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Extend the ranges to cover `rows`, and scale them.

        Args:
            rows: One window, shape (n_rows, n_columns), with NaN for missing values.

        Returns:
            The scaled rows; the columns' means and standard deviations in the stream's units,
            shape (2, n_columns); and the fraction of the rows in which each column has a value.
            An absent column has zeros in the scaled rows, and NaN as its moments.
        """
        return _scale_window(rows, self.low, self._high, self.span, self.is_binary)


@jit()
def _scale_window(
    rows: FloatArray, low: FloatArray, high: FloatArray, span: FloatArray, is_binary: np.ndarray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    row_count, column_count = rows.shape
    scaled = np.zeros((row_count, column_count))
    moments = np.full((2, column_count), np.nan)
    coverage = np.zeros(column_count)
    values = np.empty(row_count)
    buffer = np.empty(row_count)
    for j in range(column_count):
        value_count = 0
        for i in range(row_count):
            if not np.isnan(rows[i, j]):
                values[value_count] = rows[i, j]
                value_count += 1
        if value_count < MIN_VALUE_COUNT:
            continue
        coverage[j] = value_count / row_count
        clipped_count = (value_count + VALUES_PER_OUTLIER - 1) // VALUES_PER_OUTLIER
        minimum = _select_order_statistic(values, value_count, clipped_count, 1.0, buffer)
        maximum = _select_order_statistic(values, value_count, clipped_count, -1.0, buffer)
        if high[j] > low[j] and (minimum < low[j] or maximum > high[j]):
            is_binary[j] = False
        low[j] = min(low[j], minimum)
        high[j] = max(high[j], maximum)
        span[j] = max(high[j] - low[j], MIN_SPAN)

        missing_count = 0
        total = 0.0
        squares = 0.0
        has_inner_value = False
        for i in range(row_count):
            value = rows[i, j]
            if np.isnan(value):  # impute from the window's own values, which keeps its variance
                value = values[missing_count % value_count]
                missing_count += 1
            value = min(max(value, minimum), maximum)
            has_inner_value |= (low[j] < value) & (value < high[j])
            scaled_value = (value - low[j]) / span[j]
            scaled[i, j] = scaled_value
            total += scaled_value
            squares += scaled_value * scaled_value
        is_binary[j] &= not has_inner_value
        moments[0, j] = low[j] + span[j] * total / row_count
        moments[1, j] = span[j] * np.sqrt(max(squares / row_count - (total / row_count) ** 2, 0.0))
    return scaled, moments, coverage


@jit_internal(inline="always")
def _select_order_statistic(
    values: FloatArray, value_count: int, rank: int, sign: float, buffer: FloatArray
) -> float:
    """Return the value at `rank` from the bottom, or from the top if `sign` is -1."""
    for i in range(rank + 1):
        buffer[i] = np.inf
    for i in range(value_count):
        value = sign * values[i]
        index = rank
        if value < buffer[index]:
            while index > 0 and value < buffer[index - 1]:
                buffer[index] = buffer[index - 1]
                index -= 1
            buffer[index] = value
    return sign * buffer[rank]


@jit()
def scale_nodes(
    nodes: FloatArray, window_moments: FloatArray, low: FloatArray, span: FloatArray
) -> FloatArray:
    """Scale the previous layer's nodes in the same way as the new window.

    Args:
        nodes: Nodes in the stream's units, shape (n_nodes, n_columns).
        window_moments: The new window's moments. A column that `nodes` lack gets its mean.
        low: See `RangeScaler`.
        span: See `RangeScaler`.

    Returns:
        The scaled nodes, with zeros in any column that the new window lacks.
    """
    scaled = np.zeros_like(nodes)
    for i in range(len(nodes)):
        for j in range(len(span)):
            if not np.isnan(window_moments[0, j]):
                value = window_moments[0, j] if np.isnan(nodes[i, j]) else nodes[i, j]
                scaled[i, j] = (value - low[j]) / span[j]
    return scaled


@jit()
def unscale_nodes(
    nodes: FloatArray,
    means: FloatArray,
    standard_deviations: FloatArray,
    window_moments: FloatArray,
    low: FloatArray,
    span: FloatArray,
) -> None:
    """Convert a new layer in place to the stream's units, which stay valid when a range grows.

    Args:
        nodes: Scaled nodes, shape (n_nodes, n_columns).
        means: The scaled means of their rows, of the same shape.
        standard_deviations: The scaled standard deviations of their rows, of the same shape.
        window_moments: The window's moments. A column that is NaN there becomes NaN.
        low: See `RangeScaler`.
        span: See `RangeScaler`.
    """
    for i in range(len(nodes)):
        for j in range(len(span)):
            origin = np.nan if np.isnan(window_moments[0, j]) else low[j]
            nodes[i, j] = origin + span[j] * nodes[i, j]
            means[i, j] = origin + span[j] * means[i, j]
            standard_deviations[i, j] *= span[j]
