"""Blocked cross-validation folds. No episode of a fault is in both training and test rows."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator, StratifiedGroupKFold
from sklearn.utils import check_consistent_length

from cpslib.faults.features import CONTEXT_ROWS
from cpslib.faults.runs import encode_groups
from cpslib.faults.splits import FOLDS, UNLABELLED, near

TARGET_BLOCK_COUNT = 24  # if the record is long enough, and its episodes short enough
BACKGROUND_CLASS_FRACTION = 0.75  # a class with this fraction of the rows may be cut into blocks


@dataclass(frozen=True)
class Folds:
    """An assignment of rows to blocks, and of blocks to folds.

    Attributes:
        blocks: The block of each row, shape (n_rows,).
        folds: The fold that tests each row, shape (n_rows,).
        gap: The number of rows on each side of a test block that are not trained on.
    """

    blocks: np.ndarray
    folds: np.ndarray
    gap: int

    def get_training_mask(self, fold: int) -> np.ndarray:
        """Return which rows may be trained on when `fold` is tested, shape (n_rows,)."""
        return ~near(self.folds == fold, self.gap)


def find_episodes(y: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
    """Find the contiguous segments of each class. A briefly interrupted fault is one episode.

    Args:
        y: Class codes, shape (n_rows,), with -1 for unlabelled rows, which are skipped.
        groups: An integer code for each row's run. No episode spans two runs.

    Returns:
        The first row, last row and class of each episode in time order, shape (n_episodes, 3).
    """
    rows = np.flatnonzero(y != UNLABELLED)
    labels = y[rows]
    runs = np.zeros(len(rows)) if groups is None else groups[rows]
    firsts = np.flatnonzero((np.diff(labels, prepend=-1) != 0) | (np.diff(runs, prepend=-1) != 0))
    lasts = np.append(firsts[1:], len(rows)) - 1
    majority_class = np.bincount(labels).argmax()
    tables = []
    for label in np.unique(labels):
        first = firsts[labels[firsts] == label]
        last = lasts[labels[firsts] == label]
        lengths = last - first + 1
        is_brief_gap = 4 * (first[1:] - last[:-1] - 1) < np.minimum(lengths[1:], lengths[:-1])
        is_merged = is_brief_gap & (label != majority_class) & (runs[first[1:]] == runs[last[:-1]])
        first = first[np.append(True, ~is_merged)]
        last = last[np.append(~is_merged, True)]
        tables.append(np.column_stack([rows[first], rows[last], np.full(len(first), label)]))
    episodes = np.concatenate(tables)
    return episodes[np.argsort(episodes[:, 0])]


def make_folds(y: np.ndarray, context: int, groups: np.ndarray | None = None) -> Folds:
    """Assign whole blocks of time, or whole groups, to folds that are stratified by class.

    Args:
        y: Class codes, shape (n_rows,), with -1 for unlabelled rows.
        context: The gap between training and test rows. A short record gets a shorter gap.
        groups: The run of each row, shape (n_rows,). Each run is then one block, with no gap.

    Raises:
        ValueError: If the labelled rows do not form two blocks.
    """
    if context < 0:
        raise ValueError(f"The gap (context) must be >= 0; got {context}.")
    rows = np.flatnonzero(y != UNLABELLED)
    if not len(rows):
        raise ValueError(f"y has no labelled rows: all {len(y)} values are missing.")
    gap = min(context, len(rows) // 20) if groups is None else 0
    blocks = _assign_blocks(y, gap) if groups is None else np.unique(groups, return_inverse=True)[1]
    fold_count = min(FOLDS, len(np.unique(blocks[rows])))
    if fold_count < 2:
        unit = "one group" if groups is not None else "one unbroken episode"
        raise ValueError(f"All the labels lie in {unit}, so nothing is left to test on.")
    block_folds = np.zeros(blocks.max() + 1, dtype=int)
    with warnings.catch_warnings(action="ignore"):  # about rare classes, which the caller reports
        splits = StratifiedGroupKFold(fold_count).split(rows, y[rows], blocks[rows])
        for fold, test in enumerate(test for _, test in splits if len(test)):
            block_folds[blocks[rows[test]]] = fold
    return Folds(blocks, block_folds[blocks], gap)


class BlockedFolds(BaseCrossValidator):
    """`make_folds` as a scikit-learn cross-validator.

    Args:
        gap: The number of rows on each side of a test block that are not trained on.
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(self, gap: int = CONTEXT_ROWS) -> None:
        self.gap = gap

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Any, Any]]:
        """Yield the training and test row indices of each fold.

        Args:
            X: The readings. Only their length is used.
            y: Labels, shape (n_rows,). Required.
            groups: The run of each row, shape (n_rows,), to hold out whole runs.
        """
        if y is None:
            raise ValueError("BlockedFolds needs y, to keep each episode of a fault whole.")
        check_consistent_length(X, y)
        codes = pd.factorize(np.asarray(y, dtype=object).ravel())[0]
        runs = None if groups is None else encode_groups(groups, len(codes))[0]
        folds = make_folds(codes, self.gap, runs)
        for fold in np.unique(folds.folds):
            yield np.flatnonzero(folds.get_training_mask(fold)), np.flatnonzero(folds.folds == fold)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds. The arguments are as for `split`."""
        return FOLDS if y is None else sum(1 for _ in self.split(X, y, groups))


def _assign_blocks(y: np.ndarray, gap: int) -> np.ndarray:
    """Return each row's block. Episodes stay whole, since one part of an episode leaks the rest."""
    first, last, label = find_episodes(y).T
    boundaries = first[1:][first[1:] > np.maximum.accumulate(last)[:-1]]
    fractions = np.bincount(y[y != UNLABELLED]) / (y != UNLABELLED).sum()
    if fractions.max() >= BACKGROUND_CLASS_FRACTION:
        # Cut half-way between faults, so that the gaps do not remove the short ones.
        is_background = (label == fractions.argmax()) & np.isin(first, [first[0], *boundaries])
        boundaries = (first + last + 1)[is_background] // 2
    labels_before = np.concatenate([[0], np.cumsum(y != UNLABELLED)])
    label_count = labels_before[-1]
    block_size = max(label_count // TARGET_BLOCK_COUNT, min(4 * gap, label_count // (3 * FOLDS)), 1)
    starts = [0]
    offsets = labels_before[boundaries]
    while (index := np.searchsorted(offsets, labels_before[starts[-1]] + block_size)) < len(
        offsets
    ):
        starts.append(boundaries[index])
    if len(starts) == 1:
        starts += list(boundaries[-1:])
    return np.searchsorted(starts, np.arange(len(y)), side="right") - 1
