"""The default model's features. Each is causal: it reads only its own row and earlier rows."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

CONTEXT_ROWS = 96  # rows that a feature may read, including the current one
REFERENCE_ROWS = 64  # rows at the start of a run, with which later rows are compared
SHORT_WINDOW = 4
MEDIUM_WINDOW = 16
LONG_WINDOW = 64
AUTOCORRELATION_LAGS = (3, 8)
FORWARD_FILL_LIMIT = 2  # consecutive missing readings that are replaced by the last one
# Detecting a change reads the previous row too, which may itself be forward-filled.
MAX_AGE = CONTEXT_ROWS - FORWARD_FILL_LIMIT - 2
MAX_MAGNITUDE = 1e30  # fits in float32
MIN_STD = 1e-12
MAX_SCALED_MAGNITUDE = 8  # after arcsinh: about 1,500 times the feature's typical range
QUANTILE_SAMPLE_SIZE = 1000
MAX_DISCRETE_VALUES = 16  # a signal with at most this many values is a state, not a measurement

# (readings of one run, row indices) -> features, shape (n_indices, n_components, n_features)
FeatureExtractor = Callable[[np.ndarray, np.ndarray], np.ndarray]


class MultiScaleFeatures:
    """Each signal's level, spread and trend over the last 4, 16 and 64 rows.

    Args:
        X: Labelled readings, shape (n_rows, n_columns), from which medians and steps are estimated.
        long_features: Whether to add statistics of the long window, which suit long faults.
        reference_features: Whether to add comparisons with the first rows of the run, which remove
            offsets between machines. They require `long_features`.
    """

    def __init__(
        self, X: np.ndarray, long_features: bool = False, reference_features: bool = False
    ) -> None:
        self.long_features = long_features
        self.reference_features = reference_features
        self.centre = estimate_quantiles(X, [0.5])[0]
        # A tenth of the median step is added to each spread, so that its logarithm is finite.
        steps = np.abs(np.diff(X, axis=0, prepend=np.nan))
        median_step = estimate_quantiles(np.where(steps > 0, steps, np.nan), [0.5])[0]
        self.floor = np.maximum(median_step / 10, MIN_STD)

    def __call__(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the features of `rows` of the run `X`, shape (len(rows), 1, n_features)."""
        return _concatenate_features(self.compute_features(X, rows))[:, None]

    def compute_features(self, X: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
        """Return each feature by name. Stored models depend on their order.

        Args:
            X: The readings of one run, shape (n_rows, n_columns).
            rows: The row indices to describe.

        Returns:
            Arrays of shape (len(rows), n_columns).
        """
        raw = (X - self.centre).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        x = forward_fill(raw)
        step = x - lag(x)
        short, medium, long = rolling_means(x, (SHORT_WINDOW, MEDIUM_WINDOW, LONG_WINDOW))
        squares, long_squares = rolling_means(x**2, (MEDIUM_WINDOW, LONG_WINDOW), SHORT_WINDOW)
        steps, long_steps = rolling_means(np.abs(step), (MEDIUM_WINDOW, LONG_WINDOW), SHORT_WINDOW)
        residual = x - medium
        std = self._compute_std(squares[rows], medium[rows])
        features = {
            "value": x[rows],
            "short_mean": short[rows],
            "medium_mean": medium[rows],
            "step": step[rows],
            "residual": residual[rows],
            "short_minus_long_mean": short[rows] - long[rows],
            "minimum": rolling_reduce(np.fmin, x, MEDIUM_WINDOW // 2)[rows],
            "maximum": rolling_reduce(np.fmax, x, MEDIUM_WINDOW // 2)[rows],
            "log_std": np.log(std),
            "log_mean_step": np.log(steps[rows] + self.floor),
            "log_rows_since_change": np.log1p(count_rows_since(step != 0)[rows]),
            "log_rows_since_reading": np.log1p(count_rows_since(~np.isnan(raw))[rows]),
        }
        if not self.long_features:
            return features

        long_std = self._compute_std(long_squares[rows], long[rows])
        long_step = long_steps[rows] + self.floor
        variance = rolling_mean(residual**2, LONG_WINDOW, SHORT_WINDOW)[rows] + self.floor**2
        features |= {
            "long_mean": long[rows],
            "trend": (medium[rows] - long[rows]) / long_std,
            "log_long_std": np.log(long_std),
            "log_roughness": np.log(long_step / long_std),
            **{
                f"autocorrelation_{shift}": (
                    rolling_mean(residual * lag(residual, shift), LONG_WINDOW)[rows] / variance
                )
                for shift in AUTOCORRELATION_LAGS
            },
            "skewness": rolling_mean(residual**2 * residual, LONG_WINDOW)[rows] / variance**1.5,
        }
        if not self.reference_features:
            return features

        reference_rows = np.minimum(rows, REFERENCE_ROWS - 1)
        reference_mean = long[reference_rows]
        reference_std = self._compute_std(long_squares[reference_rows], reference_mean)
        magnitude = np.abs(reference_mean + self.centre) + reference_std
        return features | {
            "short_shift": short[rows] - reference_mean,
            "medium_shift": medium[rows] - reference_mean,
            "relative_shift": (short[rows] - reference_mean) / magnitude,
            "standardised_shift": np.arcsinh((medium[rows] - reference_mean) / reference_std),
            "log_std_ratio": np.log(std / reference_std),
            "log_step_ratio": np.log(long_step / (long_steps[reference_rows] + self.floor)),
            "log_relative_std": np.log(long_std / magnitude),
        }

    def _compute_std(self, mean_square: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return compute_std(mean_square, mean) + self.floor


class ComponentFeatures:
    """The same features for each of several similar components, such as air conditioners.

    Args:
        X: Labelled readings, shape (n_rows, n_columns).
        components: The column indices of each component, with the signals in the same order.
            Every component also gets the remaining columns.
        plant_features: Whether to add features that relate a component to the whole plant.
    """

    def __init__(
        self, X: np.ndarray, components: Sequence[Sequence[int]], plant_features: bool = False
    ) -> None:
        self.plant_features = plant_features
        shared_columns = np.setdiff1d(np.arange(X.shape[1]), components)
        self.columns = np.array([[*columns, *shared_columns] for columns in components])
        readings = pd.DataFrame(X[:, self.columns].reshape(-1, self.columns.shape[1]), dtype=float)
        self.pairs = _find_comparable_pairs(readings)
        self.centre = readings.median().fillna(0).to_numpy()
        # A component's signals tend to go missing together, and one of each pattern is enough.
        patterns = {readings[index].isna().to_numpy().tobytes(): index for index in readings}
        self.missingness_columns = list(patterns.values())
        self.has_missing = bool(readings.isna().any(axis=None))

    def __call__(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the features of `rows` of the run `X`, shape (len(rows), n_components, n)."""
        features = self.compute_features(X)
        return _concatenate_features({name: values[rows] for name, values in features.items()})

    def compute_features(self, X: np.ndarray) -> dict[str, np.ndarray]:
        """Return each feature by name. Stored models depend on their order.

        Args:
            X: The readings of one run, shape (n_rows, n_columns).

        Returns:
            Arrays of shape (n_rows, n_components, n), where n depends on the feature.
        """
        raw = (X[:, self.columns] - self.centre).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        signals = forward_fill(raw)
        first, second = np.array(self.pairs, dtype=int).reshape(-1, 2).T
        series = np.dstack([signals, signals[:, :, first] - signals[:, :, second]])
        is_present = ~np.isnan(signals)
        rows_since_change = count_rows_since((signals != lag(signals)) & is_present)
        features = {
            "value_and_differences": series,
            "rows_since_change": rows_since_change,
            "rows_since_reading": count_rows_since(~np.isnan(raw[:, :, self.missingness_columns])),
            "step": series - lag(series),
            "minimum": rolling_reduce(np.fmin, series, SHORT_WINDOW),
            "maximum": rolling_reduce(np.fmax, series, SHORT_WINDOW),
            "medium_mean": rolling_mean(series, MEDIUM_WINDOW),
            "std": compute_std(
                rolling_mean(signals**2, MEDIUM_WINDOW), rolling_mean(signals, MEDIUM_WINDOW)
            ),
        }
        if self.plant_features or not self.has_missing:
            # This reveals an outage that the data source has filled with the last reading.
            features["rows_since_any_change"] = rows_since_change.min(axis=2, keepdims=True)
        if not self.plant_features:
            return features
        present_count = np.maximum(is_present.sum(axis=1, keepdims=True), 1)
        return features | {
            "long_mean": rolling_mean(signals, LONG_WINDOW),
            "offset_from_peers": signals - np.nansum(signals, 1, keepdims=True) / present_count,
            "component_index": np.indices((*raw.shape[:2], 1))[1],
        }


class ScaledFeatures:
    """Another extractor's features on a common scale, with outliers compressed by arcsinh.

    Features that are constant in training are dropped. A missing value becomes the median of the
    normal rows.

    Args:
        extractor: The extractor to wrap.
        table: Its features at the training rows, shape (n_rows, n_components, n_features).
        is_normal: Which of those rows are normal, shape (n_rows,).
        keep_missing: Whether features with missing values in `table` keep their NaNs.
    """

    def __init__(
        self,
        extractor: FeatureExtractor,
        table: np.ndarray,
        is_normal: np.ndarray,
        keep_missing: bool,
    ) -> None:
        self.extractor = extractor
        values = table.reshape(-1, table.shape[2])
        extent = np.fmax.reduce(values) - np.fmin.reduce(values)
        self.feature_indices = np.flatnonzero(extent > 0) if any(extent > 0) else np.array([0])
        normal_values = table[is_normal].reshape(-1, table.shape[2])
        self.centre = estimate_quantiles(normal_values, [0.5])[0, self.feature_indices]
        low, high = estimate_quantiles(values, [0.1, 0.9])
        width = np.where(high > low, high - low, np.where(extent > 0, extent, 1))
        self.scale = width[self.feature_indices] / 2
        stays_missing = keep_missing & np.isnan(values).any(axis=0)[self.feature_indices]
        self.fill = np.where(stays_missing, np.nan, 0).astype(np.float32)

    def __call__(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the scaled features of `rows` of the run `X`."""
        return self.transform(self.extractor(X, rows))

    def transform(self, table: np.ndarray) -> np.ndarray:
        """Scale a `table` of the wrapped extractor, shape (n_rows, n_components, n_features)."""
        with np.errstate(over="ignore"):
            scaled = (table.take(self.feature_indices, axis=2) - self.centre) / self.scale
        np.arcsinh(scaled, out=scaled)
        np.copyto(scaled, self.fill, where=np.isnan(scaled))
        return scaled.clip(-MAX_SCALED_MAGNITUDE, MAX_SCALED_MAGNITUDE, out=scaled)


def lag(values: np.ndarray, shift: int = 1) -> np.ndarray:
    """Return `values` delayed by `shift` rows, with NaN in the first `shift` rows."""
    delayed = np.full(values.shape, np.nan)
    delayed[shift:] = values[: max(len(values) - shift, 0)]
    return delayed


def forward_fill(values: np.ndarray) -> np.ndarray:
    """Return `values` with the last reading in up to `FORWARD_FILL_LIMIT` rows of each gap."""
    for _ in range(FORWARD_FILL_LIMIT):
        values = np.where(np.isnan(values), lag(values), values)
    return values


def count_rows_since(events: np.ndarray) -> np.ndarray:
    """For each cell of the boolean `events`, count the rows since the last True, up to MAX_AGE."""
    row_indices = np.arange(len(events)).reshape(-1, *[1] * (events.ndim - 1))
    last_event_rows = np.maximum.accumulate(np.where(events, row_indices, 0))
    return np.minimum(row_indices - last_event_rows, MAX_AGE)


def rolling_reduce(combine: np.ufunc, values: np.ndarray, width: int, span: int = 1) -> np.ndarray:
    """Reduce each row's trailing window by repeated doubling.

    Unlike a running sum, this leaves no rounding error from rows outside the window.

    Args:
        combine: An associative function, such as `np.add` or `np.fmin`.
        values: An array with time along the first axis.
        width: The window length, a power of two.
        span: The number of rows that each of `values` covers already.

    Returns:
        An array shaped like `values`.
    """
    values = values.copy()
    while span < width:
        values[span:] = combine(values[span:], values[:-span])
        span *= 2
    return values


def rolling_mean(values: np.ndarray, width: int, min_count: int = 1) -> np.ndarray:
    """Return `rolling_means` of `values` for a single `width`, given `min_count` readings."""
    return rolling_means(values, [width], min_count)[0]


def rolling_means(
    values: np.ndarray, widths: Sequence[int], min_count: int = 1
) -> list[np.ndarray]:
    """Return the mean of each row's trailing window, ignoring NaN.

    Args:
        values: An array with time along the first axis.
        widths: Window lengths, as ascending powers of two.
        min_count: A window with fewer readings gives NaN.

    Returns:
        One array per width, shaped like `values`.
    """
    total = np.where(np.isnan(values), 0, values)
    count = (~np.isnan(values)).astype(np.int16)
    means = []
    for span, width in zip([1, *widths], widths, strict=False):
        total = rolling_reduce(np.add, total, width, span)
        count = rolling_reduce(np.add, count, width, span)
        means.append(total / np.where(count < min_count, np.nan, count))
    return means


def compute_std(mean_square: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return the standard deviation of values with the given `mean_square` and `mean`."""
    return np.sqrt(np.maximum(mean_square - mean**2, 0))


def estimate_quantiles(table: np.ndarray, levels: Sequence[float]) -> np.ndarray:
    """Estimate each column's quantiles from a sample of the rows, ignoring NaN.

    Args:
        table: Values, shape (n_rows, n_columns).
        levels: Quantile levels, from 0 to 1.

    Returns:
        Shape (len(levels), n_columns). A column without values gets zeros.
    """
    if not len(table):
        return np.zeros((len(levels), table.shape[1]), table.dtype)
    ordered = np.sort(table[:: 1 + len(table) // QUANTILE_SAMPLE_SIZE], axis=0)  # NaN comes last
    last_indices = np.maximum(np.sum(~np.isnan(ordered), axis=0) - 1, 0)
    indices = np.outer(levels, last_indices).astype(int)
    return np.nan_to_num(np.take_along_axis(ordered, indices, axis=0))


def _concatenate_features(features: dict[str, np.ndarray]) -> np.ndarray:
    with np.errstate(over="ignore"):
        table = np.concatenate(list(features.values()), axis=-1, dtype=np.float32)
    return table.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE, out=table)


def _find_comparable_pairs(readings: pd.DataFrame) -> list[tuple[int, int]]:
    """Return pairs of signals whose ranges overlap; if there are many, the most correlated."""
    low, high = readings.quantile([0.05, 0.95]).to_numpy()
    is_continuous = readings.nunique().to_numpy() > MAX_DISCRETE_VALUES
    correlations = readings[:: 1 + len(readings) // 5000].corr().abs().fillna(0).to_numpy()
    pairs = [
        (a, b)
        for a, b in combinations(range(readings.shape[1]), 2)
        if (is_continuous[a] or is_continuous[b]) and max(low[a], low[b]) < min(high[a], high[b])
    ]
    return sorted(pairs, key=lambda pair: -correlations[pair])[: max(15, readings.shape[1] // 2)]
