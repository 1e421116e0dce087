"""The baseline drift detectors, each run over a grid of its settings.

A baseline gets standardised columns, with gaps filled. After an alarm it is reset, and raises no
further alarm within the tolerance.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from river import drift
lazy from scipy.stats import rankdata
lazy from sklearn.linear_model import LogisticRegression

from cpslib.drift.jit import jit
from cpslib.study.drift.peers import per_column
from cpslib.validation import FloatArray

GridAlarms = Iterator[tuple[str, list[int]]]  # each setting's name, and the rows of its alarms


def standardize_columns(rows: pd.DataFrame) -> FloatArray:
    """Fill gaps with the previous value, and scale each column to mean 0 and variance 1."""
    filled = rows.ffill().bfill()
    return np.ascontiguousarray(((filled - filled.mean()) / filled.std()).fillna(0.0))


def run_adwin(rows: FloatArray, tolerance: int) -> GridAlarms:
    """Run river's ADWIN on each column."""
    row_lists = rows.tolist()
    for delta in (0.1, 2e-3, 1e-5, 1e-10, 1e-15, 1e-20, 1e-30, 1e-50, 1e-100):
        yield f"δ = {delta:g}", per_column(partial(drift.ADWIN, delta), row_lists, tolerance)


def run_page_hinkley(rows: FloatArray, tolerance: int) -> GridAlarms:
    """Reproduce river's Page-Hinkley test on each column, compiled because river's is slow."""
    for delta, fraction in product((0.005, 0.2, 0.6), (0.1, 0.2, 0.4, 0.8)):
        threshold = fraction * tolerance
        is_alarm = _detect_page_hinkley(rows, delta, threshold, tolerance)
        yield f"δ = {delta}, threshold {threshold:g}", np.flatnonzero(is_alarm).tolist()


@jit()
def _detect_page_hinkley(
    rows: FloatArray, delta: float, threshold: float, tolerance: int
) -> NDArray[np.bool_]:
    """Flag the alarms of `per_column` with river's `PageHinkley`."""
    min_instances, alpha = 30, 1 - 0.0001  # river's defaults
    is_alarm = np.zeros(len(rows), np.bool_)
    last_alarm = -tolerance - 1
    counts = np.zeros(rows.shape[1])  # 0 resets a column
    mean, rise, fall, min_rise, max_fall = np.zeros((5, rows.shape[1]))
    for row in range(len(rows)):
        drift_detected = False
        for column in range(rows.shape[1]):
            if counts[column] == 0:
                mean[column] = rise[column] = fall[column] = 0.0
                min_rise[column], max_fall[column] = np.inf, -np.inf
            counts[column] += 1
            mean[column] += (rows[row, column] - mean[column]) / counts[column]
            deviation = rows[row, column] - mean[column]
            rise[column] = alpha * rise[column] + deviation - delta
            fall[column] = alpha * fall[column] + deviation + delta
            min_rise[column] = min(min_rise[column], rise[column])
            max_fall[column] = max(max_fall[column], fall[column])
            statistic = max(rise[column] - min_rise[column], max_fall[column] - fall[column])
            if counts[column] >= min_instances and statistic > threshold:
                drift_detected = True
                counts[column] = 0
        if drift_detected and row - last_alarm > tolerance:
            is_alarm[row] = True
            last_alarm = row
            counts.fill(0)
    return is_alarm


def run_kswin(rows: FloatArray, tolerance: int) -> GridAlarms:
    """Reproduce river's KSWIN with `window_size` twice `stat_size`, where it does not sample.

    River calls SciPy for every value, which would take hours here. The p-value depends only on
    the statistic, so the statistic is computed once, and a threshold on it replaces `alpha`.
    """
    for size in (tolerance // 8, tolerance // 4, tolerance // 2, 3 * tolerance // 4):
        statistics = np.max([compute_ks_statistics(column, size) for column in rows.T], axis=0)
        for threshold in (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99):
            candidates = np.flatnonzero(statistics >= threshold)
            alarms = _enforce_min_distance(candidates, max(2 * size, tolerance + 1))
            yield f"stat_size {size}, KS ≥ {threshold}", alarms


def compute_ks_statistics(values: FloatArray, size: int) -> FloatArray:
    """At each row, the Kolmogorov-Smirnov distance of the last `size` values from those before."""
    ranks = np.unique_inverse(values).inverse_indices
    leaf_count = 1 << int(ranks.max()).bit_length()
    return np.asarray(_slide_ks_window(ranks, leaf_count, size))


@jit()
def _slide_ks_window(ranks: NDArray[np.intp], leaf_count: int, size: int) -> FloatArray:
    """Update a segment tree over the ranks, in which a recent value adds 1 and an older one -1.

    A node holds the sum of its range, and the largest and smallest prefix sum. The root's prefix
    sums are the differences between the two empirical distribution functions, times `size`.
    """
    statistics = np.zeros(len(ranks))
    total, largest, smallest = np.zeros((3, 2 * leaf_count), np.int32)
    for row in range(len(ranks)):
        for source_row, increment in ((row, 1), (row - size, -2), (row - 2 * size, 1)):
            if source_row < 0:
                continue
            node = leaf_count + ranks[source_row]
            total[node] += increment
            largest[node] = smallest[node] = total[node]
            while node > 1:
                node //= 2
                left = 2 * node
                total[node] = total[left] + total[left + 1]
                largest[node] = max(largest[left], total[left] + largest[left + 1])
                smallest[node] = min(smallest[left], total[left] + smallest[left + 1])
        if row >= 2 * size - 1:
            statistics[row] = max(largest[1], -smallest[1]) / size
    return statistics


def run_d3(rows: FloatArray, tolerance: int) -> GridAlarms:
    """Run D3 (doi:10.1145/3357384.3358144), which trains a linear model on new against old rows."""
    for new_count, old_count in ((tolerance // 2, tolerance), (tolerance // 4, 3 * tolerance // 2)):
        length = old_count + new_count
        ends = np.arange(length, len(rows) + 1, new_count)
        areas = np.array([_compute_roc_auc(rows[end - length : end], new_count) for end in ends])
        for threshold in (0.6, 0.7, 0.8, 0.9, 0.95, 0.99, 0.999):
            candidates = ends[areas >= threshold] - 1
            alarms = _enforce_min_distance(candidates, max(old_count, tolerance + 1))
            yield f"{new_count} new rows against {old_count}, AUC ≥ {threshold}", alarms


def _compute_roc_auc(rows: FloatArray, new_count: int) -> float:
    """Score each row with a model fitted on the other half of the rows."""
    is_new = np.arange(len(rows)) >= len(rows) - new_count
    scores = np.empty(len(rows))
    for fold in (0, 1):
        model = LogisticRegression(solver="liblinear", random_state=0)
        model.fit(rows[fold::2], is_new[fold::2])
        scores[1 - fold :: 2] = rows[1 - fold :: 2] @ model.coef_[0] + model.intercept_
    mean_rank = rankdata(scores)[is_new].mean()
    return float((mean_rank - (new_count + 1) / 2) / (len(rows) - new_count))


def run_periodic(rows: FloatArray, tolerance: int) -> GridAlarms:
    """Run the dummy, which raises alarms at fixed intervals and ignores the values."""
    for multiple in (1, 1.25, 1.5, 2, 2.5, 3, 4, 6):
        period = int(multiple * tolerance)
        yield f"every {period} rows", list(range(period, len(rows), period))


def _enforce_min_distance(candidates: NDArray[np.intp], min_distance: int) -> list[int]:
    """Keep each candidate row that is at least `min_distance` rows after the last one kept."""
    alarms = []
    index = 0
    while index < len(candidates):
        alarms.append(int(candidates[index]))
        index = int(np.searchsorted(candidates, alarms[-1] + min_distance))
    return alarms


BASELINE_DETECTORS: dict[str, Callable[[FloatArray, int], GridAlarms]] = {
    "ADWIN": run_adwin,
    "Page-Hinkley": run_page_hinkley,
    "KSWIN": run_kswin,
    "D3": run_d3,
    "Periodic": run_periodic,
}
