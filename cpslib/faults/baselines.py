"""What the default is compared with: a plain baseline, and any scikit-learn classifier."""

__lazy_modules__ = ["xgboost", "sklearn.dummy"]

from typing import Any

import numpy as np
import pandas as pd
import xgboost
from sklearn.dummy import DummyClassifier

from cpslib.faults.base import FlatWindowModel, RunModel
from cpslib.faults.default_model import fit_default_features
from cpslib.faults.features import MAX_MAGNITUDE
from cpslib.faults.runs import Runs, sample_systematically
from cpslib.faults.samplers import (
    MAX_SAMPLER_READINGS,
    Samples,
    apply_sampler,
    clone_estimator,
    limit_samples,
    resample,
)
from cpslib.faults.splits import UNLABELLED
from cpslib.faults.task import Settings, Task
from cpslib.faults.windows import ChannelScaler

BASELINE_METHOD = "Rolling-XGBoost"
ROLLING_WINDOWS = (10, 60)
MAX_ESTIMATOR_ROWS = 50_000  # passed to a scikit-learn classifier by `SklearnAdapter`


def compute_rolling_statistics(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return each signal, and its mean and standard deviation over the last 10 and 60 rows.

    Args:
        X: The readings of one run, shape (n_rows, n_columns).
        rows: The row indices to describe.

    Returns:
        Shape (len(rows), 5 * n_columns).
    """
    blocks = [X]
    for width in ROLLING_WINDOWS:
        window = pd.DataFrame(X).rolling(width, min_periods=1)
        blocks += [window.mean(), window.std()]
    return np.hstack(blocks)[rows]


class RollingTrees(RunModel):
    """The plain baseline: XGBoost on rolling statistics."""

    context = max(ROLLING_WINDOWS)

    def _fit_observed(self, runs: Runs, y: np.ndarray, weights: np.ndarray, normal: int) -> None:
        rows = np.flatnonzero(y != UNLABELLED)
        counts = np.bincount(y[rows])
        weights = weights[rows] * np.sqrt(counts.mean() / counts)[y[rows]]
        classifier = xgboost.XGBClassifier(
            n_estimators=100,
            max_depth=4,
            max_bin=64,
            colsample_bynode=0.3,
            random_state=self.settings.seed,
        )
        classifier.fit(self._extract_features(runs, rows), y[rows], sample_weight=weights)
        self.booster = classifier.get_booster()

    def _predict_observed(self, runs: Runs, rows: np.ndarray) -> np.ndarray:
        if len(self.classes) == 1:
            return np.ones((len(rows), 1))
        outputs = runs.map_chunks(
            lambda chunk: self.booster.inplace_predict(self._extract_features(runs, chunk)), rows
        )
        return outputs if outputs.ndim == 2 else np.column_stack([1 - outputs, outputs])

    def _extract_features(self, runs: Runs, rows: np.ndarray) -> np.ndarray:
        table = runs.extract_features(compute_rolling_statistics, rows)
        return table.clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)


class SklearnAdapter(RunModel):
    """A scikit-learn classifier on the default's features, which are scaled and never missing.

    Args:
        estimator: The unfitted classifier.
        settings: Provides the seed.
    """

    def __init__(self, estimator: Any, settings: Settings) -> None:
        super().__init__(settings)
        self.estimator = estimator

    def _fit_observed(self, runs: Runs, y: np.ndarray, weights: np.ndarray, normal: int) -> None:
        rng = np.random.default_rng(self.settings.seed)
        rows = np.flatnonzero(y != UNLABELLED)
        rows = sample_systematically(rows, weights, min(len(rows), MAX_ESTIMATOR_ROWS), rng)
        self.extractor, table = fit_default_features(runs, y, rows, normal)
        self.fitted_estimator = _fit_estimator(
            self.estimator, table, y[rows], self.settings.seed, normal
        )

    def _predict_observed(self, runs: Runs, rows: np.ndarray) -> np.ndarray:
        def predict_chunk(chunk: np.ndarray) -> np.ndarray:
            table = runs.extract_features(self.extractor, chunk)
            return _predict_estimator(self.fitted_estimator, table, len(self.classes))

        return runs.map_chunks(predict_chunk, rows)


class WindowSklearnAdapter(FlatWindowModel):
    """A scikit-learn classifier on the same flattened window as the paper's XGBoost.

    Args:
        estimator: The unfitted classifier.
        sampler: A `Sampler`, or an imbalanced-learn sampler.
        settings: Provides the window length and the seed.
    """

    def __init__(self, estimator: Any, sampler: Any, settings: Settings) -> None:
        super().__init__(sampler, None, settings)
        self.estimator = estimator

    def fit(self, task: Task) -> None:
        """Fit the classifier to the training windows of `task`, subsampled if there are many."""
        seed = self.settings.seed
        self.scaler = ChannelScaler.fit(task.X[task.labelled])
        samples = Samples(self._make_windows(task.X), task.y[:, None], task.train)
        samples = limit_samples(samples, MAX_SAMPLER_READINGS)
        counts = np.bincount(samples.classes, minlength=task.n_classes)
        samples, target = apply_sampler(self.sampler, samples, counts, task.normal, seed)
        samples = resample(samples, target, np.random.default_rng(seed))
        windows, labels = samples.take(np.arange(len(samples)))
        classes, codes = np.unique(labels[:, -1], return_inverse=True)
        self.class_projection = np.eye(task.n_classes)[classes]
        normal = int(np.argmax(classes == task.normal))
        self.fitted_estimator = _fit_estimator(self.estimator, windows, codes, seed, normal)

    def _predict_run(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        windows = self._make_windows(X)
        class_count = len(self.class_projection)

        def predict_chunk(chunk: np.ndarray) -> np.ndarray:
            return _predict_estimator(self.fitted_estimator, windows[chunk], class_count)

        return Runs(X).map_chunks(predict_chunk, rows) @ self.class_projection


def _fit_estimator(
    estimator: Any, inputs: np.ndarray, y: np.ndarray, seed: int, normal: int
) -> Any:
    if not np.ptp(y):  # many classifiers reject a single class
        estimator = DummyClassifier()
    return clone_estimator(estimator, seed, normal).fit(inputs.reshape(len(inputs), -1), y)


def _predict_estimator(estimator: Any, inputs: np.ndarray, class_count: int) -> np.ndarray:
    table = inputs.reshape(len(inputs), -1)
    one_hot = np.eye(class_count)
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(table) @ one_hot[estimator.classes_]
    return one_hot[estimator.predict(table)]
