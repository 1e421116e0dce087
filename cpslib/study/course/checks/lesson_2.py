"""Checks for lesson 2: windows, overlap and leakage."""

import numpy as np

from cpslib.faults.windows import sliding_windows
from cpslib.study.course.feedback import Arguments, Check


def _draw_labels(rng: np.random.Generator) -> Arguments:
    return (
        rng.integers(4, size=rng.integers(8, 12)),
        int(rng.integers(3, 6)),
        int(rng.integers(1, 4)),
    )


def _draw_interleaved_split(rng: np.random.Generator) -> Arguments:
    # Training rows are multiples of 4 and test rows are odd, so that there is no tie.
    train = np.sort(rng.choice(10, 4, replace=False)) * 4
    return train, rng.permutation(4), np.sort(rng.choice(20, 3, replace=False)) * 2 + 1


def _draw_block_split(rng: np.random.Generator) -> Arguments:
    rows = np.arange(16) + rng.integers(5)
    start = rng.integers(4, 8)
    test = rows[start : start + 3]
    return np.setdiff1d(rows, test), test, int(rng.integers(1, 4))


def _compute_offsets(train: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Return each test row minus each training row, shape (len(test), len(train))."""
    return np.subtract.outer(test, train)


window_labels = Check(
    _draw_labels,
    lambda labels, length, step: sliding_windows(labels, length, step)[:, -1],
    {
        "You take the label of each window's first row. We ask about its last.": (
            lambda labels, length, step: sliding_windows(labels, length, step)[:, 0]
        ),
        "You take the label of the row after each window. Rows are numbered from 0: on which "
        "does the first window end?": lambda labels, length, step: labels[length::step],
        "Your windows move one row at a time. Use `step`.": (
            lambda labels, length, step: labels[length - 1 :]
        ),
        "You lose the last window when it ends exactly on the last row.": (
            lambda labels, length, step: labels[length - 1 : -1 : step]
        ),
        "Your first windows would start before the record does. Wait for a full one.": (
            lambda labels, length, step: labels[::step]
        ),
    },
)

nearest_in_time = Check(
    _draw_interleaved_split,
    lambda train, labels, test: labels[abs(_compute_offsets(train, test)).argmin(axis=1)],
    {
        "Those are positions in `train_rows`. Return the labels at those positions.": (
            lambda train, labels, test: abs(_compute_offsets(train, test)).argmin(axis=1)
        ),
        "Those are the nearest rows. Return their labels.": (
            lambda train, labels, test: train[abs(_compute_offsets(train, test)).argmin(axis=1)]
        ),
        "You always pick the last training row. A distance cannot be negative.": (
            lambda train, labels, test: labels[_compute_offsets(train, test).argmin(axis=1)]
        ),
        "You always pick the first training row. A distance cannot be negative.": (
            lambda train, labels, test: labels[_compute_offsets(train, test).argmax(axis=1)]
        ),
        "You have an answer for each training row. Search along the other axis.": (
            lambda train, labels, test: labels[abs(_compute_offsets(train, test)).argmin(axis=0)]
        ),
    },
)

purge = Check(
    _draw_block_split,
    lambda train, test, gap: train[abs(_compute_offsets(train, test)).min(axis=0) > gap],
    {
        "A row exactly `gap` away is still too near.": (
            lambda train, test, gap: train[abs(_compute_offsets(train, test)).min(axis=0) >= gap]
        ),
        "You clear only the rows before the test rows. Windows that end just after them overlap "
        "them too.": lambda train, test, gap: train[(train < test[0] - gap) | (train > test[-1])],
        "You clear only the rows after the test rows. Those just before overlap them too.": (
            lambda train, test, gap: train[(train < test[0]) | (train > test[-1] + gap)]
        ),
        "You keep the near rows and drop the far ones.": (
            lambda train, test, gap: train[abs(_compute_offsets(train, test)).min(axis=0) <= gap]
        ),
        "That mask is right. Return the rows that it picks.": (
            lambda train, test, gap: abs(_compute_offsets(train, test)).min(axis=0) > gap
        ),
    },
    {
        "There may be several test blocks, with good training rows between them.": (
            np.arange(2, 10),
            np.array([0, 1, 10, 11]),
            2,
        )
    },
)
