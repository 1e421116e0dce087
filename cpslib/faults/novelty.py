"""Novelty detection: whether a row is unlike all the training rows."""

import warnings

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from sklearn.cluster import KMeans

from cpslib.faults.default_model import subsample_rows
from cpslib.faults.features import (
    MAX_MAGNITUDE,
    MultiScaleFeatures,
    count_rows_since,
    estimate_quantiles,
    forward_fill,
    rolling_mean,
)
from cpslib.faults.runs import Runs, assign_inner_folds
from cpslib.faults.splits import UNLABELLED

WINDOW = 8  # rows: short, so that the features recover soon after a fault ends
MIN_LOG_STD = 0.1  # a standard deviation is assumed to vary by at least 10%
MAX_CLUSTERS = 4  # operating modes of the normal class
MIN_ROWS_PER_FEATURE = 8  # in each cluster
SHRINKAGE = 0.3  # of the correlation matrix, towards the identity
THRESHOLD_FOLDS = 5
THRESHOLD_QUANTILE = 0.99  # of the held-out distances
THRESHOLD_MARGIN = 1.25  # multiplies that quantile
MIN_RANGE_READINGS = 50  # that a column needs for its range to be checked


class NoveltyFeatures(MultiScaleFeatures):
    """Each signal's last reading, and its mean and spread over the last `WINDOW` rows."""

    def compute_features(self, X: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
        """See `MultiScaleFeatures.compute_features`."""
        x = forward_fill((X - self.centre).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE))
        mean = rolling_mean(x, WINDOW)[rows]
        std = self._compute_std(rolling_mean(x**2, WINDOW, WINDOW)[rows], mean)
        return {"value": x[rows], "mean": mean, "log_std": np.log(std)}

    @property
    def min_stds(self) -> np.ndarray:
        """A lower bound on the standard deviation of each feature."""
        return np.r_[self.floor, self.floor, np.full(len(self.floor), MIN_LOG_STD)]


class GaussianCluster:
    """The mean and covariance of some rows. Calling it returns Mahalanobis distances.

    Args:
        table: Features, shape (n_rows, n_features).
        min_stds: A lower bound on each feature's standard deviation.
    """

    def __init__(self, table: np.ndarray, min_stds: np.ndarray) -> None:
        is_present = ~np.isnan(table)
        self.centre = np.nansum(table, axis=0, dtype=float) / np.maximum(is_present.sum(axis=0), 1)
        stds = np.sqrt(np.mean(np.where(is_present, table - self.centre, 0) ** 2, axis=0))
        self.scale = np.where(is_present.any(axis=0), np.maximum(stds, min_stds), np.inf)
        scores = self.standardize(table)
        identity = np.eye(table.shape[1])
        correlation = (1 - SHRINKAGE) * scores.T @ scores / len(table) + SHRINKAGE * identity
        self.whiten = solve_triangular(cholesky(correlation), identity).astype(np.float32)

    def standardize(self, table: np.ndarray) -> np.ndarray:
        """Return the z-scores of `table`, shape (n_rows, n_features), with 0 for NaN."""
        return np.where(np.isnan(table), 0, (table - self.centre) / self.scale)

    def __call__(self, table: np.ndarray) -> np.ndarray:
        """Return the distance of each row of `table`, shape (n_rows,)."""
        return np.linalg.norm(self.standardize(table) @ self.whiten, axis=1)


class ClassRegion:
    """The clusters of one class, and a threshold on the distance from them.

    The threshold is a median over folds of held-out runs or times, so that one outlying run does
    not inflate it.

    Args:
        table: The features of the class's rows, shape (n_rows, n_features).
        run_indices: The run of each row.
        min_stds: A lower bound on each feature's standard deviation.
        max_clusters: The maximum number of clusters.
    """

    def __init__(
        self, table: np.ndarray, run_indices: np.ndarray, min_stds: np.ndarray, max_clusters: int
    ) -> None:
        self.clusters = _fit_clusters(table, min_stds, max_clusters)
        folds = assign_inner_folds(run_indices, np.zeros(len(table)), THRESHOLD_FOLDS)
        quantiles = []
        for fold in np.unique(folds) if np.ptp(folds) else ():
            clusters = _fit_clusters(table[folds != fold], min_stds, max_clusters)
            distances = _compute_min_distance(clusters, table[folds == fold])
            quantiles.append(max(np.quantile(distances, THRESHOLD_QUANTILE), 1))
        self.threshold = float(THRESHOLD_MARGIN * np.median(quantiles or [1]))

    def __call__(self, table: np.ndarray) -> np.ndarray:
        """Return the distance of each row of `table`, in units of the threshold."""
        return _compute_min_distance(self.clusters, table) / self.threshold


def _fit_clusters(
    table: np.ndarray, min_stds: np.ndarray, max_clusters: int
) -> list[GaussianCluster]:
    overall = GaussianCluster(table, min_stds)
    feature_count = table.shape[1]
    cluster_count = min(max_clusters, len(table) // (MIN_ROWS_PER_FEATURE * feature_count))
    if cluster_count < 2:
        return [overall]
    with warnings.catch_warnings(action="ignore"):  # about empty clusters, which are dropped
        kmeans = KMeans(cluster_count, n_init=2, random_state=0)
        assignments = kmeans.fit_predict(overall.standardize(table))
    large_clusters = np.flatnonzero(np.bincount(assignments) > feature_count)
    return [GaussianCluster(table[assignments == index], min_stds) for index in large_clusters]


def _compute_min_distance(clusters: list[GaussianCluster], table: np.ndarray) -> np.ndarray:
    return np.min([cluster(table) for cluster in clusters], axis=0)


class NoveltyDetector:
    """The region of each class, the range of each column, and the longest outage in training.

    Args:
        runs: The readings.
        y: Class codes from 0, shape (n_rows,), with -1 for unlabelled rows.
        normal: The code of the normal class.
        seed: The random seed.
    """

    def __init__(self, runs: Runs, y: np.ndarray, normal: int, seed: int) -> None:
        labelled_rows = np.flatnonzero(y != UNLABELLED)
        self.normal = normal
        self.class_priors = np.bincount(y[labelled_rows]) / len(labelled_rows)
        self.max_outage_length = compute_outage_length(runs, labelled_rows).max()
        self.low = np.fmin.reduce(runs.X[labelled_rows])
        self.high = np.fmax.reduce(runs.X[labelled_rows])
        rows = subsample_rows(y, np.ones(len(y)), np.random.default_rng(seed))
        self.extractor = NoveltyFeatures(runs.X[rows])
        table = runs.extract_features(self.extractor, rows)[:, 0]
        self.regions = [
            ClassRegion(
                table[y[rows] == code],
                runs.get_run_indices(rows[y[rows] == code]),
                self.extractor.min_stds,
                MAX_CLUSTERS if code == normal else 1,
            )
            for code in range(len(self.class_priors))
        ]

    def __call__(self, runs: Runs, rows: np.ndarray, y_pred: np.ndarray) -> np.ndarray:
        """Return each row's distance from the normal class or its predicted one, whichever is less.

        Args:
            runs: The readings.
            rows: Ascending row indices.
            y_pred: The predicted class code of each of `rows`.

        Returns:
            Distances in units of the class's threshold: a row is familiar up to 1.
        """

        def compute_distances(indices: np.ndarray) -> np.ndarray:
            table = runs.extract_features(self.extractor, rows[indices])[:, 0]
            distances = self.regions[self.normal](table)
            for code in set(y_pred[indices].tolist()) - {self.normal}:
                mask = y_pred[indices] == code
                distances[mask] = np.minimum(distances[mask], self.regions[code](table[mask]))
            return distances

        return runs.map_chunks(compute_distances, np.arange(len(rows)))

    def find_out_of_range_columns(
        self, X: np.ndarray, tolerance: float
    ) -> list[tuple[int, float, float]]:
        """Find the columns whose readings all lie far outside the training range.

        Args:
            X: Readings, shape (n_rows, n_columns).
            tolerance: The allowed distance from that range, as a multiple of its width.

        Returns:
            The index, 1st percentile and 99th percentile of each such column. It is empty if over a
            third of the columns qualify, which indicates another operating state, not other units.
        """
        low, high = estimate_quantiles(X, [0.01, 0.99])
        distance = np.maximum(low - self.high, self.low - high)
        width = self.high - self.low
        is_checked = np.sum(~np.isnan(X), axis=0) >= MIN_RANGE_READINGS
        columns = np.flatnonzero(is_checked & (distance > tolerance * width) & (width > 0))
        if len(columns) > max(1, is_checked.sum() / 3):
            return []
        return [(int(column), low[column], high[column]) for column in columns]


def compute_outage_length(runs: Runs, rows: np.ndarray) -> np.ndarray:
    """For each of the ascending `rows` of `runs`, count the rows since the last reading."""
    lengths = []
    for X, run_rows in runs.split(rows):
        has_reading = np.append(True, ~np.isnan(X).all(axis=1))
        lengths.append(count_rows_since(has_reading)[1 + run_rows])
    return np.concatenate(lengths)
