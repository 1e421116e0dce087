"""A table as separate runs, such as machines or days. No window spans two runs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cpslib.faults.features import CONTEXT_ROWS, REFERENCE_ROWS, FeatureExtractor

BLOCKS_PER_FOLD = 3  # of each run, if runs cannot be held out whole
CHUNK_READINGS = 200_000  # converted to features at a time, to bound the memory


@dataclass(frozen=True)
class Runs:
    """Readings in which each run is contiguous and in time order.

    Attributes:
        X: Readings, shape (n_rows, n_columns).
        starts: The first row of each run.
    """

    X: np.ndarray
    starts: tuple[int, ...] = (0,)

    @classmethod
    def gather(cls, X: np.ndarray, groups: Any) -> tuple["Runs", np.ndarray]:
        """Sort the rows by group, keeping their order within each group.

        Args:
            X: Readings, shape (n_rows, n_columns).
            groups: The run of each row, shape (n_rows,), or None for a single run.

        Returns:
            The runs, and for each of their rows its index in `X`.
        """
        if groups is None:
            return cls(X), np.arange(len(X))
        codes = encode_groups(groups, len(X))[0]
        order = np.argsort(codes, kind="stable")
        return cls(X[order], tuple(np.flatnonzero(np.diff(codes[order], prepend=-1)))), order

    @property
    def chunk_size(self) -> int:
        """The number of rows that hold about `CHUNK_READINGS` readings."""
        return 1 + CHUNK_READINGS // self.X.shape[1]

    def get_run_indices(self, rows: np.ndarray) -> np.ndarray:
        """Return the index of the run that contains each of the row indices `rows`."""
        return np.searchsorted(self.starts, rows, side="right") - 1

    def split(self, rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield each run that contains any of the ascending `rows`, and their indices within it."""
        rows_by_run = np.split(rows, np.searchsorted(rows, self.starts[1:]))
        stops = (*self.starts[1:], len(self.X))
        for start, stop, run_rows in zip(self.starts, stops, rows_by_run, strict=True):
            if len(run_rows):
                yield self.X[start:stop], run_rows - start

    def extract_features(self, extractor: FeatureExtractor, rows: np.ndarray) -> np.ndarray:
        """Apply a feature extractor, one chunk of one run at a time.

        Args:
            extractor: It may read a run's first `REFERENCE_ROWS` and last `CONTEXT_ROWS` rows.
            rows: Ascending row indices.

        Returns:
            The extractor's outputs, concatenated along the first axis.
        """
        tables = []
        for X, run_rows in self.split(rows):
            follows_gap = np.diff(run_rows) > CONTEXT_ROWS + REFERENCE_ROWS
            starts_chunk = np.diff(run_rows // self.chunk_size) > 0
            for chunk in np.split(run_rows, np.flatnonzero(follows_gap | starts_chunk) + 1):
                offset = max(chunk[0] - CONTEXT_ROWS - REFERENCE_ROWS, 0)
                inputs = np.vstack([X[:REFERENCE_ROWS], X[REFERENCE_ROWS + offset : chunk[-1] + 1]])
                tables.append(extractor(inputs, chunk - offset))
        return np.concatenate(tables)

    def map_chunks(
        self, function: Callable[[np.ndarray], np.ndarray], rows: np.ndarray
    ) -> np.ndarray:
        """Apply `function` to at most `chunk_size` of `rows` at a time, and join the results."""
        starts = range(0, len(rows), self.chunk_size)
        return np.concatenate([function(rows[start : start + self.chunk_size]) for start in starts])


def encode_groups(groups: Any, row_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Validate `groups`, and encode them as integers.

    Args:
        groups: The run of each row, shape (row_count,) or (row_count, 1).
        row_count: The expected length.

    Returns:
        The code of each row, and the distinct groups in order of first appearance.
    """
    groups = np.asarray(groups, None if hasattr(groups, "shape") else object)  # NaN stays NaN
    if groups.shape not in ((row_count,), (row_count, 1)):
        raise ValueError(
            f"groups must name one run for each of the {row_count} rows; got shape {groups.shape}."
        )
    codes, names = pd.factorize(groups.ravel())
    if (codes < 0).any():
        raise ValueError(f"groups is missing at row {np.argmax(codes < 0)}.")
    return codes, names


def sample_systematically(
    rows: np.ndarray, weights: np.ndarray, size: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw rows evenly over time, with replacement and in proportion to their weights.

    Args:
        rows: Ascending row indices to draw from.
        weights: The weight of every row of the table, indexed by `rows`.
        size: The number of draws.
        rng: The source of randomness.

    Returns:
        Ascending row indices, shape (size,).
    """
    cumulative_weights = np.cumsum(weights[rows] / weights[rows].max())
    positions = (np.arange(size) + rng.random(size)) * (cumulative_weights[-1] / size)
    return rows[np.searchsorted(cumulative_weights, positions)]


def assign_inner_folds(run_indices: np.ndarray, y: np.ndarray, fold_count: int) -> np.ndarray:
    """Assign whole runs to folds if most classes occur in several runs, or else blocks of time.

    Adjacent runs share a fold, because they often come from one machine or one day.

    Args:
        run_indices: The run of each row, shape (n_rows,).
        y: The class of each row, shape (n_rows,).
        fold_count: The number of folds.

    Returns:
        The fold of each row, shape (n_rows,).
    """
    run_codes = np.unique(run_indices, return_inverse=True)[1]
    class_codes = np.unique(y, return_inverse=True)[1]
    run_has_class = np.zeros((run_codes.max() + 1, class_codes.max() + 1), dtype=bool)
    run_has_class[run_codes, class_codes] = True
    runs_per_class = run_has_class.sum(axis=0)
    if np.median(runs_per_class) < 2:
        return _partition_by_key(run_codes, fold_count * BLOCKS_PER_FOLD) % fold_count
    rarest_classes = np.where(run_has_class, runs_per_class, np.inf).argmin(axis=1)
    run_folds = (_partition_by_key(rarest_classes, fold_count) + rarest_classes) % fold_count
    return run_folds[run_codes]


def _partition_by_key(keys: np.ndarray, part_count: int) -> np.ndarray:
    """Divide the items of each key, in their order, into `part_count` equal parts."""
    ranks = pd.Series(keys).groupby(keys).cumcount().to_numpy()
    return ranks * part_count // np.bincount(keys)[keys]
