"""Which signals change during a fault, and which predict the label on their own."""

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from sklearn.tree import DecisionTreeClassifier

from cpscli.diagnosis.labelled_data import LabelledData
from cpscli.drift.counters import compute_increments
from cpslib.faults.blocks import Folds, find_episodes
from cpslib.faults.splits import UNLABELLED

MAX_SIGNALS = 3
MAX_COMPARED_EPISODES = 200
REFERENCE_ROW_COUNT = 100  # normal rows nearest to an episode, with which it is compared
MIN_EFFECT = 0.5  # standard deviations of a level, or the logarithm of a ratio of noise
MIN_EFFECT_FRACTION = 0.25  # of the largest effect
MIN_T_STATISTIC = 2.5  # across episodes
MISSINGNESS_WEIGHT = 3  # a signal that is missing throughout a fault has this effect
MIN_SINGLE_COLUMN_F1 = 0.9
MAX_TREE_ROWS = 20_000


def find_changed_signals(data: LabelledData, fault: int) -> list[str]:
    """Return the signals whose level, noise or missingness changes most in episodes of `fault`.

    Each episode is compared with the normal rows around it, so a slow drift or a change of duty
    does not count. Unlike a model's reliance, this names both of two redundant signals.
    """
    table = data.table
    values = table.values.copy() if data.counters else table.values
    for column in map(table.names.index, data.counters):
        values[:, column] = compute_increments(values[:, column])
    normal_rows = np.flatnonzero(data.y == data.normal)
    episodes = find_episodes(data.y, None if table.groups is None else table.groups.codes)
    episodes = episodes[episodes[:, 2] == fault]
    during = []
    reference = []
    for first, last, _ in episodes[:: len(episodes) // MAX_COMPARED_EPISODES + 1]:
        start = max(normal_rows.searchsorted(first) - REFERENCE_ROW_COUNT // 2, 0)
        reference.append(_compute_statistics(values[normal_rows[start:][:REFERENCE_ROW_COUNT]]))
        during.append(_compute_statistics(values[first : last + 1]))
    level, _, noise, missing = (pd.DataFrame(each) for each in np.swapaxes(during, 0, 1))
    normal_level, spread, normal_noise, normal_missing = map(
        pd.DataFrame, np.swapaxes(reference, 0, 1)
    )

    min_scale = pd.DataFrame(values).std() / 10  # for a signal that is constant when normal
    episode_effects = [
        (level - normal_level) / np.fmax(spread.median(), min_scale),
        np.log((noise + min_scale) / (normal_noise + min_scale)),
        MISSINGNESS_WEIGHT * (missing - normal_missing),
    ]
    effects = pd.concat(map(_average_significant, episode_effects), axis=1).max(axis=1)
    effects = effects[effects >= max(MIN_EFFECT, MIN_EFFECT_FRACTION * effects.max())]
    return [table.names[column] for column in effects.nlargest(MAX_SIGNALS).index]


def find_decisive_columns(data: LabelledData, folds: Folds) -> list[str]:
    """Return the columns whose current value alone gives the class, or whether there is a fault.

    Such a column is an excellent sensor or a noisy copy of the label. The data cannot tell which.
    """
    rows = np.flatnonzero(data.y != UNLABELLED)
    rows = rows[:: len(rows) // MAX_TREE_ROWS + 1]
    y = data.y[rows]
    row_folds = folds.folds[rows]
    if len(np.unique(row_folds)) < 2:
        return []
    decisive_columns = []
    for name, column in zip(data.table.names, data.table.values[rows].T, strict=True):
        X = column.clip(-1e30, 1e30)[:, None]  # the tree computes in float32
        y_pred = np.empty_like(y)
        for fold in np.unique(row_folds):
            is_test = row_folds == fold
            tree = DecisionTreeClassifier(max_leaf_nodes=2 * len(data.classes), random_state=0)
            y_pred[is_test] = tree.fit(X[~is_test], y[~is_test]).predict(X[is_test])
        # If the faults are of very different sizes, detecting only the largest is not decisive.
        recalls = (
            pd.Series(y_pred != data.normal).groupby(y).mean().drop(data.normal, errors="ignore")
        )
        detection_f1 = f1_score(y != data.normal, y_pred != data.normal, zero_division=0)
        if min(detection_f1, recalls.mean()) >= MIN_SINGLE_COLUMN_F1:
            decisive_columns.append(name)
    return decisive_columns


def _compute_statistics(rows: np.ndarray) -> np.ndarray:
    """Return each column's mean, standard deviation, noise and missing fraction."""
    frame = pd.DataFrame(rows)
    return np.array([frame.mean(), frame.std(), frame.diff().abs().mean(), frame.isna().mean()])


def _average_significant(effects: pd.DataFrame) -> pd.Series:
    """Return each column's absolute mean effect, or 0 if the episodes (rows) disagree."""
    magnitudes = effects.mean().abs()
    return magnitudes.mask(magnitudes < MIN_T_STATISTIC * effects.sem(), 0)
