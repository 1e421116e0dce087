"""The interface of all fault models, its two base implementations, and two dummy models."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from cpslib.faults.features import CONTEXT_ROWS
from cpslib.faults.runs import Runs
from cpslib.faults.splits import UNLABELLED, hold_out_validation
from cpslib.faults.task import Settings, Task
from cpslib.faults.windows import ChannelScaler, pad_start, sliding_windows


class Model(ABC):
    """A fault model: `fit` it to a `Task`, then call `predict` or `predict_proba`.

    Args:
        settings: The window, the training budget and the seed.

    Attributes:
        context: The number of rows that one prediction reads, including its own.
    """

    context = 1

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def fit(self, task: Task) -> None:
        """Train on `task`."""

    @abstractmethod
    def predict_proba(
        self, X: np.ndarray, rows: np.ndarray, run_starts: tuple[int, ...] = (0,)
    ) -> np.ndarray:
        """Return class probabilities, each from its own row and earlier rows of the same run.

        Args:
            X: Readings, shape (n_rows, n_channels).
            rows: The ascending indices of the rows to predict.
            run_starts: The first row of each run.

        Returns:
            Shape (len(rows), n_classes).
        """

    def predict(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return a class code for each of the ascending `rows` of the single run `X`."""
        return self.decide(self.predict_proba(X, rows))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Return a class code for each row of `probabilities`, shape (n_rows, n_classes)."""
        return probabilities.argmax(axis=1)

    def make_task(self, runs: Runs, y: np.ndarray, weights: np.ndarray, normal: int) -> Task:
        """Return the task that trains this model on all the labelled rows.

        Args:
            runs: The readings.
            y: Class codes from 0, shape (n_rows,), with -1 for unlabelled rows.
            weights: Sample weights, shape (n_rows,).
            normal: The code of the normal class.
        """
        is_labelled = y != UNLABELLED
        rows = np.flatnonzero(is_labelled)
        return Task(
            runs.X, y, rows, rows[:0], is_labelled, y.max() + 1, normal, runs.starts, weights
        )


class WindowModel(Model):
    """A model of the paper's kind: it reads a window of raw readings from one continuous record.

    Args:
        sampler: A `Sampler`, or an imbalanced-learn sampler.
        loss: Makes the loss from the class counts, as the class `Unweighted` does.
        settings: The window, the training budget and the seed.
    """

    def __init__(self, sampler: Any, loss: Any, settings: Settings) -> None:
        super().__init__(settings)
        self.sampler = sampler
        self.loss = loss

    def make_task(self, runs: Runs, y: np.ndarray, weights: np.ndarray, normal: int) -> Task:
        """Join the runs into one record, and hold out rows for early stopping.

        Runs are separated by `context` mean rows, which scale to the zeros that pad a record. Each
        label is kept with a probability proportional to its weight. See `Model.make_task`.
        """
        X = runs.X
        class_count = y.max() + 1
        rng = np.random.default_rng(self.settings.seed)
        if np.ptp(weights[y != UNLABELLED]):
            y = np.where(rng.random(len(y)) * weights.max() < weights, y, UNLABELLED)
        if len(separators := np.repeat(runs.starts[1:], self.context)):
            mean_row = pd.DataFrame(X[y != UNLABELLED]).mean().to_numpy()
            X = np.insert(X, separators, mean_row, axis=0)
            y = np.insert(y, separators, UNLABELLED)
        return Task(X, y, *hold_out_validation(y, np.arange(len(y)), rng), class_count, normal)

    def predict_proba(
        self, X: np.ndarray, rows: np.ndarray, run_starts: tuple[int, ...] = (0,)
    ) -> np.ndarray:
        """See `Model.predict_proba`."""
        return np.concatenate([self._predict_run(*run) for run in Runs(X, run_starts).split(rows)])

    @abstractmethod
    def _predict_run(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the probabilities of the ascending `rows` of the single run `X`."""


class FlatWindowModel(WindowModel):
    """A model whose features are the standardised readings of one window."""

    scaler: ChannelScaler

    @property
    def context(self) -> int:  # type: ignore[override]
        """The window length."""
        return self.settings.window_length

    def _make_windows(self, X: np.ndarray) -> np.ndarray:
        """Return a view of the window that ends at each row, shape (n_rows, length, n_channels)."""
        return sliding_windows(pad_start(self.scaler(X), self.context), self.context)


class RunModel(Model):
    """A model that computes its own features from runs, with no sampler, loss or early stopping.

    Subclasses see only the classes that occur in training, numbered from 0.
    """

    context = CONTEXT_ROWS

    def fit(self, task: Task) -> None:
        """Train on the training rows of `task`, and on any set aside only for early stopping."""
        rows = np.union1d(task.train, task.validation[~task.labelled[task.validation]])
        codes = np.full(len(task.y), UNLABELLED)
        self.classes, codes[rows] = np.unique(task.y[rows], return_inverse=True)
        self.class_projection = np.eye(task.n_classes)[self.classes]
        weights = np.ones(len(codes)) if task.weights is None else task.weights
        normal = int(np.argmax(self.classes == task.normal))
        self._fit_observed(Runs(task.X, task.run_starts), codes, weights, normal)

    def predict_proba(
        self, X: np.ndarray, rows: np.ndarray, run_starts: tuple[int, ...] = (0,)
    ) -> np.ndarray:
        """See `Model.predict_proba`."""
        return self._predict_observed(Runs(X, run_starts), rows) @ self.class_projection

    @abstractmethod
    def _fit_observed(self, runs: Runs, y: np.ndarray, weights: np.ndarray, normal: int) -> None:
        """Train on the rows whose code in `y` is not -1."""

    @abstractmethod
    def _predict_observed(self, runs: Runs, rows: np.ndarray) -> np.ndarray:
        """Return the probabilities of the observed classes at the ascending `rows`."""


class AlwaysNormal(Model):
    """A dummy that predicts the normal class for every row."""

    def fit(self, task: Task) -> None:
        """Store the normal class of `task`."""
        self.probabilities = np.eye(task.n_classes)[task.normal]

    def predict_proba(
        self, X: np.ndarray, rows: np.ndarray, run_starts: tuple[int, ...] = (0,)
    ) -> np.ndarray:
        """See `Model.predict_proba`."""
        return np.tile(self.probabilities, (len(rows), 1))


class NearestInTime(Model):
    """A dummy that copies the label of the nearest training row of the same record.

    It reads no sensor, so its score measures how much a split leaks.
    """

    def fit(self, task: Task) -> None:
        """Store the positions and labels of the training rows of `task`."""
        self.boundaries = (task.train[:-1] + task.train[1:]) / 2
        self.probabilities = np.eye(task.n_classes)[task.y[task.train]]

    def predict_proba(
        self, X: np.ndarray, rows: np.ndarray, run_starts: tuple[int, ...] = (0,)
    ) -> np.ndarray:
        """See `Model.predict_proba`."""
        return self.probabilities[np.searchsorted(self.boundaries, rows)]
