"""Checks for lesson 3: under-sampling, SMOTE, weights and thresholds."""

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.class_weight import compute_sample_weight

from cpslib.faults.calibration import adjust_priors
from cpslib.study.course.feedback import Arguments, Check


def _draw_smote_arguments(rng: np.random.Generator) -> Arguments:
    return rng.uniform(0, 9, (4, 2)).round(2), int(rng.integers(4)), rng.choice([0.1, 0.25, 0.8])


def _find_neighbour(rows: np.ndarray, index: int, rank: int = 0) -> np.ndarray:
    return rows[NearestNeighbors(n_neighbors=len(rows) - 1).fit(rows).kneighbors()[1][index, rank]]


def _draw_labels(rng: np.random.Generator) -> Arguments:
    return (rng.permutation(np.repeat([0, 1, 2], rng.integers([4, 2, 1], [8, 4, 3]))),)


def _compute_row_weights(labels: np.ndarray) -> np.ndarray:
    return compute_sample_weight("balanced", labels) * len(set(labels))


def _correct_probabilities(p: np.ndarray, kept_fraction: float) -> np.ndarray:
    return adjust_priors(np.column_stack([1 - p, p]), np.array([1 / kept_fraction, 1]))[:, 1]


smote_row = Check(
    _draw_smote_arguments,
    lambda rows, parent, fraction: np.average(
        [rows[parent], _find_neighbour(rows, parent)], 0, [1 - fraction, fraction]
    ),
    {
        "You get the parent back. The row nearest to it is itself, at distance 0: skip that "
        "one.": lambda rows, parent, fraction: rows[parent],
        "You move from the neighbour to the parent. A `fraction` of 0 should give the parent.": (
            lambda rows, parent, fraction: (
                fraction * rows[parent] + (1 - fraction) * _find_neighbour(rows, parent)
            )
        ),
        "You move away from the neighbour. Check the order of your subtraction.": (
            lambda rows, parent, fraction: (
                (1 + fraction) * rows[parent] - fraction * _find_neighbour(rows, parent)
            )
        ),
        "You add a fraction of the neighbour itself. Add a fraction of the difference to it.": (
            lambda rows, parent, fraction: rows[parent] + fraction * _find_neighbour(rows, parent)
        ),
        "You move to the farthest row, not the nearest.": (
            lambda rows, parent, fraction: (
                (1 - fraction) * rows[parent] + fraction * _find_neighbour(rows, parent, -1)
            )
        ),
    },
)

row_weights = Check(
    _draw_labels,
    _compute_row_weights,
    {
        "Those are the classes' weights. Now give each row the weight of its class.": (
            lambda labels: len(labels) / np.bincount(labels)
        ),
        "Your common class weighs most. Divide the other way round.": (
            lambda labels: 1 / _compute_row_weights(labels)
        ),
        "The ratios are right. Multiply by N, the number of rows.": (
            lambda labels: _compute_row_weights(labels) / len(labels)
        ),
        "That is scikit-learn's rule, which also divides by the number of classes. The ratios "
        "are right; follow the formula above.": (
            lambda labels: compute_sample_weight("balanced", labels)
        ),
    },
    {"Do not assume three classes.": (np.array([0, 3, 0, 1, 0, 2, 0, 1]),)},
)

undo_under_sampling = Check(
    lambda rng: (rng.integers(1, 10, 3) / 10, rng.choice([0.05, 0.1, 0.25])),
    _correct_probabilities,
    {
        "You scale the probability, but it is the odds that sampling scaled. A certain fault "
        "should stay certain.": lambda p, kept_fraction: p * kept_fraction,
        "Wrong way: you make faults likelier still. Under-sampling had raised the odds.": (
            lambda p, kept_fraction: _correct_probabilities(p, 1 / kept_fraction)
        ),
        "Those are the true odds. Turn them back into a probability.": (
            lambda p, kept_fraction: kept_fraction * p / (1 - p)
        ),
        "You return the probabilities unchanged.": lambda p, kept_fraction: p,
    },
)
