"""Assignment 3, on lessons 5 and 6: kinds of drift, and IKASL's parts."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import ks_2samp

from cpscli.course.assignments.pump_data import draw_seed
from cpscli.course.assignments.questions import Assignment, NumericQuestion
from cpslib.datasets.simulated_stream import Change, simulate_stream

ROW_COUNT = 8000
COLUMN_COUNT = 8
ROW_TOLERANCE = 100
CHANGE_SIZES = {"shift": 1.0, "scale": 2.0, "correlation": 0.8}


def make_assignment(rng: np.random.Generator) -> Assignment:
    """Draw one student's data and questions."""
    rows = rng.integers(1000, ROW_COUNT - 1000, 3).tolist()
    columns = rng.permutation(COLUMN_COUNT).tolist()
    column_groups = [columns[:1], columns[1:2], sorted(columns[2:4])]
    changes = [
        Change(row, kind, tuple(group), size)
        for row, group, (kind, size) in zip(rows, column_groups, CHANGE_SIZES.items(), strict=True)
    ]
    # Each change has columns of its own, so they can be simulated one at a time.
    values = simulate_stream(ROW_COUNT, COLUMN_COUNT, seed=draw_seed(rng)).rows
    for change in changes:
        changed = simulate_stream(ROW_COUNT, COLUMN_COUNT, [change], seed=draw_seed(rng)).rows
        values[:, change.columns] = changed[:, change.columns]
    values = values.round(3)
    level, spread, correlation = changes
    return Assignment(
        "Finding drift",
        f"The stream has {ROW_COUNT:,} rows, and the columns `x0` to `x{COLUMN_COUNT - 1}`. It has "
        "three abrupt drifts, which last to its end. Give a column by its number: 3 for `x3`.",
        pd.DataFrame(values).add_prefix("x"),
        [
            _ask_ks_distances(rng, values),
            _ask_kmeans_centres(rng, values),
            _ask_energy_distance(rng, values),
            _ask_change("One column's level changes.", "the column", level),
            _ask_change("One column's spread changes.", "the column", spread),
            _ask_change("Two columns become correlated.", "the columns, lower first", correlation),
        ],
    )


def _ask_ks_distances(rng: np.random.Generator, values: np.ndarray) -> NumericQuestion:
    window = int(rng.integers(100, 300))
    distances = ks_2samp(values[:window], values[-window:]).statistic
    return NumericQuestion(
        f"Give the KS distance between the first {window} rows and the last {window} rows, for "
        "each column in order.",
        1,
        distances.tolist(),
        "lesson 5, “Beyond the mean”",
    )


def _ask_kmeans_centres(rng: np.random.Generator, values: np.ndarray) -> NumericQuestion:
    row_count = int(rng.integers(40, 120))
    centres = values[:3, :2].copy()
    counts = np.ones(3)
    for row in values[3:row_count, :2]:
        winner = cdist(centres, [row]).argmin()
        counts[winner] += 1
        centres[winner] += (row - centres[winner]) / counts[winner]
    return NumericQuestion(
        "Run online k-means on the columns `x0` and `x1`. Rows 0, 1 and 2 are the initial centres, "
        f"each with a count of 1. Then process rows 3 to {row_count - 1} in order. Give the three "
        "final centres, as an array of shape (3, 2).",
        2,
        centres.ravel().tolist(),
        "lesson 6, exercise 1",
    )


def _ask_energy_distance(rng: np.random.Generator, values: np.ndarray) -> NumericQuestion:
    node_count = int(rng.integers(10, 30))
    first = values[:node_count]
    last = values[-node_count:]
    between = cdist(first, last).mean()
    within = cdist(first, first).mean() + cdist(last, last).mean()
    return NumericQuestion(
        f"Take the first {node_count} rows as the nodes of one layer, and the last {node_count} "
        "as those of another, all with equal weights. Give the energy distance between the layers.",
        1,
        [2 * between - within],
        "lesson 6, exercise 3",
        {"That is only the mean distance between the layers, m(A, B).": [between]},
    )


def _ask_change(description: str, requested_columns: str, change: Change) -> NumericQuestion:
    return NumericQuestion(
        f"{description} Give the row of that change, to within {ROW_TOLERANCE} rows, and then "
        f"{requested_columns}.",
        2,
        [change.row, *change.columns],
        "lesson 5, “What it changes” and “Against what?”",
        tolerance=[ROW_TOLERANCE, *(0 for _ in change.columns)],
    )
