"""The default fault model, selected and calibrated on held-out runs or blocks of time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from cpslib.faults.calibration import TemperatureCalibrator, adjust_priors
from cpslib.faults.components import find_components
from cpslib.faults.ensemble import AveragingEnsemble, ComponentEnsemble, PooledBooster
from cpslib.faults.features import (
    LONG_WINDOW,
    ComponentFeatures,
    FeatureExtractor,
    MultiScaleFeatures,
    ScaledFeatures,
)
from cpslib.faults.runs import Runs, assign_inner_folds, sample_systematically
from cpslib.faults.scores import average, confusion
from cpslib.faults.splits import UNLABELLED

# Adjacent rows are redundant, so training uses one labelled row in 4, within these bounds.
SUBSAMPLE_FACTOR = 4
MIN_TRAINING_ROWS = 6000
MAX_TRAINING_ROWS = 20_000
MAX_COMPONENT_READINGS = 8_000_000  # `ComponentEnsemble` gets all rows, up to this many readings
INNER_FOLDS = 3
INNER_SUBSAMPLE_FACTOR = 3  # the inner folds use one in this many of the training rows
TIE_TOLERANCE = 0.02  # a smaller difference in macro-F1 between the candidates may be a tie
# The fraction of fault rows that must be in long episodes for the long features, and in runs that
# start in another class for the reference features.
MIN_LONG_EPISODE_FRACTION = 0.5
MIN_ONSET_FRACTION = 0.25

Scorer = Callable[[np.ndarray], np.ndarray]  # features -> logits


@dataclass(frozen=True)
class Candidate:
    """A model that the inner folds may select.

    Attributes:
        extractor: Computes its features.
        table: Its features at the subsampled training rows.
        train: Fits it to some features and their row indices.
    """

    extractor: FeatureExtractor
    table: np.ndarray
    train: Callable[[np.ndarray, np.ndarray], Scorer]


class PooledTrees:
    """An `AveragingEnsemble` on multi-scale features, or boosted trees that components share.

    If the columns form similar components, inner cross-validation selects one of the two. The trees
    are a `PooledBooster`, or with over `MAX_TRAINING_ROWS` labelled rows a `ComponentEnsemble`.

    Args:
        components: The column indices of each component. By default they are inferred.
        seed: The random seed.
    """

    def __init__(self, components: Sequence[Sequence[int]] | None = None, seed: int = 0) -> None:
        self.components = components
        self.seed = seed

    def fit(self, runs: Runs, y: np.ndarray, weights: np.ndarray, normal: int = 0) -> Self:
        """Select, train and calibrate the model.

        Args:
            runs: The readings.
            y: Class codes from 0, all of which occur, and -1 for unlabelled rows; shape (n_rows,).
            weights: Sample weights, shape (n_rows,).
            normal: The code of the normal class.
        """
        rng = np.random.default_rng(self.seed)
        is_labelled = y != UNLABELLED
        counts = np.bincount(y[is_labelled])
        rows = subsample_rows(y, weights, rng)
        sample_counts = np.bincount(y[rows])
        candidates = self.make_candidates(runs, y, rows, normal)
        logits, y_true = self._cross_validate(candidates, runs, y, rows)
        tolerance = TIE_TOLERANCE if self.components or _is_long_record(y) else 0
        best = _select_candidate(logits, y_true, counts / sample_counts, tolerance)
        calibrator = TemperatureCalibrator(np.ones(1), sample_counts / len(rows))
        calibrator = calibrator.refit(logits[[best]], y_true)

        extractor = candidates[best].extractor
        table = candidates[best].table
        if best > 0 and _is_long_record(y):
            rows = subsample_rows(y, weights, rng, MAX_COMPONENT_READINGS // runs.X.shape[1])
            table = runs.extract_features(extractor, rows)
        # These are lists because a stored model of format 1 has several members.
        self.extractors_ = [extractor]
        self.scorers_ = [candidates[best].train(table, rows)]
        self.calibrator_ = replace(calibrator, prior=np.bincount(y[rows]) / len(rows))
        self.sampling_ratios_ = np.bincount(y[is_labelled], weights[is_labelled]) / np.bincount(
            y[rows]
        )
        # Calibration scales the evidence by the inverse temperature, so the offsets scale with it.
        self.offsets_ = (calibrator.inverse_temperature / 2 - 1) * np.log(counts / counts.sum())
        return self

    def predict_proba(self, runs: Runs, rows: np.ndarray) -> np.ndarray:
        """Return calibrated probabilities for the ascending `rows` of `runs`.

        Returns:
            Shape (len(rows), n_classes).
        """

        def predict_chunk(chunk: np.ndarray) -> np.ndarray:
            tables = {each: runs.extract_features(each, chunk) for each in set(self.extractors_)}
            members = zip(self.scorers_, self.extractors_, strict=True)
            logits = np.array([scorer(tables[extractor]) for scorer, extractor in members])
            return adjust_priors(self.calibrator_(logits), self.sampling_ratios_)

        return runs.map_chunks(predict_chunk, rows)

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """Return a class code for each row of `probabilities`, favouring rare classes.

        To suit macro-F1, it decides as if each class had the square root of its true size.
        """
        return (probabilities * np.exp(self.offsets_)).argmax(axis=1)

    def make_candidates(
        self, runs: Runs, y: np.ndarray, rows: np.ndarray, normal: int
    ) -> list[Candidate]:
        """Return the general candidate, and the one for components if there are any.

        Args:
            runs: The readings.
            y: Class codes, as for `fit`.
            rows: The subsampled training rows.
            normal: The code of the normal class.
        """
        one_hot = np.eye(y.max() + 1, dtype=np.float32)

        def make_trainer(scorer_class: type) -> Callable[[np.ndarray, np.ndarray], Scorer]:
            return lambda table, indices: scorer_class(table, one_hot[y[indices]], self.seed)

        extractor, table = fit_default_features(runs, y, rows, normal)
        candidates = [Candidate(extractor, table, make_trainer(AveragingEnsemble))]
        self.components_ = self.components or find_components(runs.X[rows])
        if self.components_:
            features = ComponentFeatures(runs.X[rows], self.components_, _is_long_record(y))
            extractor, table = _fit_scaled_features(features, runs, y, rows, normal)
            scorer_class = ComponentEnsemble if _is_long_record(y) else PooledBooster
            candidates.append(Candidate(extractor, table, make_trainer(scorer_class)))
        return candidates

    def _cross_validate(
        self, candidates: list[Candidate], runs: Runs, y: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return out-of-fold logits, shape (n_candidates, n, n_classes), and the n true classes."""
        y_true = y[rows]
        logits = np.zeros((len(candidates), len(rows), y.max() + 1))
        is_scored = np.zeros(len(rows), dtype=bool)
        folds = assign_inner_folds(runs.get_run_indices(rows), y_true, INNER_FOLDS)
        is_used = np.random.default_rng(self.seed).random(len(rows)) < 1 / INNER_SUBSAMPLE_FACTOR
        for fold in range(INNER_FOLDS):
            train = is_used & (folds != fold)
            test = is_used & (folds == fold)
            if train.any() and test.any():
                is_scored[test] = np.isin(y_true[test], y_true[train])  # skip unseen classes
                for index, candidate in enumerate(candidates):
                    scorer = candidate.train(candidate.table[train], rows[train])
                    logits[index, test] = scorer(candidate.table[test])
        return logits[:, is_scored], y_true[is_scored]


def _is_long_record(y: np.ndarray) -> bool:
    return bool(np.sum(y != UNLABELLED) > MAX_TRAINING_ROWS)


def _select_candidate(
    logits: np.ndarray, y_true: np.ndarray, class_weights: np.ndarray, tolerance: float
) -> int:
    """Return the index of the candidate with the higher macro-F1.

    The last one wins within `tolerance`, because only it transfers faults between components.
    """
    counts = [confusion(y_true, each.argmax(axis=1), len(class_weights)) for each in logits]
    scores = average(np.array(counts) * class_weights[:, None])
    return 0 if scores[0] - tolerance > scores[-1] else len(logits) - 1


def fit_default_features(
    runs: Runs, y: np.ndarray, rows: np.ndarray, normal: int
) -> tuple[ScaledFeatures, np.ndarray]:
    """Fit the multi-scale features that suit the faults in `y`.

    Args:
        runs: The readings.
        y: Class codes, shape (n_rows,), with -1 for unlabelled rows.
        rows: The ascending labelled rows to fit on.
        normal: The code of the normal class.

    Returns:
        The extractor, and its features at `rows`, shape (len(rows), 1, n_features).
    """
    long_fraction, onset_fraction = _compute_episode_fractions(runs, y, normal)
    extractor = MultiScaleFeatures(
        runs.X[rows],
        long_features=bool(long_fraction >= MIN_LONG_EPISODE_FRACTION),
        reference_features=bool(len(runs.starts) > 1 and onset_fraction >= MIN_ONSET_FRACTION),
    )
    return _fit_scaled_features(extractor, runs, y, rows, normal)


def _fit_scaled_features(
    extractor: FeatureExtractor, runs: Runs, y: np.ndarray, rows: np.ndarray, normal: int
) -> tuple[ScaledFeatures, np.ndarray]:
    table = runs.extract_features(extractor, rows)
    keep_missing = isinstance(extractor, ComponentFeatures)  # only boosted trees accept NaN
    scaled = ScaledFeatures(extractor, table, y[rows] == normal, keep_missing)
    return scaled, scaled.transform(table)


def _compute_episode_fractions(runs: Runs, y: np.ndarray, normal: int) -> tuple[float, float]:
    """Return the fractions of fault rows in long episodes, and in runs that start in another class.

    Each is a mean over the faults. A long window around a brief fault mostly covers other rows, and
    a run that is faulty from its start has no reference to compare with.
    """
    rows = np.flatnonzero(y != UNLABELLED)
    table = pd.DataFrame({"row": rows, "label": y[rows], "run": runs.get_run_indices(rows)})
    episodes = (table[["label", "run"]].diff() != 0).any(axis=1).cumsum()
    episode_length, run_length = (
        grouped.row.transform("max") - grouped.row.transform("min") + 1
        for grouped in (table.groupby(episodes), table.groupby("run"))
    )
    table["is_long"] = episode_length >= np.minimum(LONG_WINDOW / 2, run_length / 5)
    table["has_onset"] = table.label != table.groupby("run").label.transform("first")
    fractions = table[table.label != normal].groupby("label").mean().mean()
    return fractions.is_long, fractions.has_onset


def subsample_rows(
    y: np.ndarray, weights: np.ndarray, rng: np.random.Generator, max_rows: int | None = None
) -> np.ndarray:
    """Draw training rows, giving each class a quota proportional to the square root of its size.

    Args:
        y: Class codes from 0, all of which occur, and -1 for unlabelled rows; shape (n_rows,).
        weights: Sample weights, shape (n_rows,).
        rng: The source of randomness.
        max_rows: The sum of the quotas. By default it follows from `SUBSAMPLE_FACTOR`.

    Returns:
        Ascending row indices. A class never gets more draws than it has rows.
    """
    counts = np.bincount(y[y != UNLABELLED])
    total = max_rows or np.clip(
        counts.sum() // SUBSAMPLE_FACTOR, MIN_TRAINING_ROWS, MAX_TRAINING_ROWS
    )
    quotas = np.ceil(total * np.sqrt(counts) / np.sqrt(counts).sum()).astype(int)
    drawn = [
        sample_systematically(np.flatnonzero(y == code), weights, size, rng)
        for code, size in enumerate(np.minimum(quotas, counts))
    ]
    return np.sort(np.concatenate(drawn))
