"""Scores from confusion matrices, and bootstrap intervals from whole weeks."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal

import numpy as np

Classes = Sequence[int] | np.ndarray | None
Metric = Literal["precision", "recall", "f1"]


def confusion(
    truth: np.ndarray, predicted: np.ndarray, n_classes: int, groups: np.ndarray | None = None
) -> np.ndarray:
    """Count the rows by true class and predicted class.

    Args:
        truth: True class codes, shape (n_rows,).
        predicted: Predicted class codes, shape (n_rows,).
        n_classes: The number of classes.
        groups: A group code for each row, such as its week, to get one matrix per group.

    Returns:
        Shape (n_classes, n_classes), or (n_groups, n_classes, n_classes) with `groups`.
    """
    group_codes = np.zeros(len(truth), dtype=int) if groups is None else groups
    counts = np.zeros((group_codes.max(initial=0) + 1, n_classes, n_classes), dtype=np.int64)
    np.add.at(counts, (group_codes, truth, predicted), 1)
    return counts[0] if groups is None else counts


def per_class(counts: np.ndarray, metric: Metric = "f1") -> np.ndarray:
    """Compute the score of each class.

    Args:
        counts: Confusion matrices, shape (..., n_classes, n_classes).
        metric: "precision", "recall" or "f1".

    Returns:
        Shape (..., n_classes). A class without true rows has NaN, not zero.
    """
    true_positives = np.diagonal(counts, axis1=-2, axis2=-1)
    support = counts.sum(axis=-1)
    predicted = counts.sum(axis=-2)
    total = {"precision": predicted, "recall": support, "f1": (support + predicted) / 2}[metric]
    return np.where(support > 0, true_positives / np.where(total > 0, total, 1), np.nan)


def average(
    counts: np.ndarray, metric: Metric = "f1", *, weighted: bool = False, classes: Classes = None
) -> np.ndarray:
    """Average a score over the classes that have true rows.

    Args:
        counts: Confusion matrices, shape (..., n_classes, n_classes).
        metric: "precision", "recall" or "f1".
        weighted: Whether to weight each class by its support. If False, the macro average.
        classes: The class codes to include. By default all.

    Returns:
        One score per matrix, shape (...).
    """
    support = counts.sum(axis=-1)
    weights = support if weighted else support > 0
    if classes is not None:
        weights = weights * np.isin(np.arange(counts.shape[-1]), classes)
    with np.errstate(invalid="ignore"):
        return np.nansum(per_class(counts, metric) * weights, axis=-1) / weights.sum(axis=-1)


def resample(weekly: np.ndarray, draws: int = 2000, seed: int = 0) -> np.ndarray:
    """Bootstrap whole weeks, because adjacent rows are not independent.

    Args:
        weekly: One confusion matrix per week, shape (n_weeks, n_classes, n_classes).
        draws: The number of bootstrap samples.
        seed: The random seed. Models scored on the same weeks get the same samples.

    Returns:
        The summed matrix of each sample, shape (draws, n_classes, n_classes).
    """
    weekly = weekly[weekly.sum(axis=(1, 2)) > 0]
    return np.tensordot(_draw_week_counts(len(weekly), draws, seed), weekly, axes=1)


@lru_cache(maxsize=16)
def _draw_week_counts(week_count: int, draws: int, seed: int) -> np.ndarray:
    """Return how often each sample contains each week, shape (draws, week_count)."""
    rng = np.random.default_rng(seed)
    return rng.multinomial(week_count, np.full(week_count, 1 / week_count), draws).astype(float)


def interval(draws: np.ndarray) -> tuple[float, float]:
    """Return the bounds of the 90% interval of a score.

    Args:
        draws: The score of each bootstrap sample from `resample`, shape (n_draws,).
    """
    low, high = np.nanquantile(draws, [0.05, 0.95])
    return float(low), float(high)
