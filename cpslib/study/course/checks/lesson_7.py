"""Checks for lesson 7: scoring a detector."""

import numpy as np
from scipy.stats import binom

from cpslib.drift.scoring import Score, score
from cpslib.study.course.feedback import Arguments, Check


def _draw_alarms(rng: np.random.Generator) -> Arguments:
    changes = np.array([100, 200, 300])
    alarms = rng.choice(changes, 5) + rng.choice([-15, -3, 4, 11, 17, 45], 5)
    return np.unique(alarms).tolist(), changes.tolist(), int(rng.choice([20, 25]))


def _compute_lags(alarms: list[int], changes: list[int]) -> np.ndarray:
    return np.subtract.outer(alarms, changes)


def _compute_delays(alarms: list[int], changes: list[int], tolerance: int) -> tuple[int, ...]:
    return score(alarms, changes, tolerance).delays


def _select_lags(lags: np.ndarray, min_lag: float, max_lag: float) -> list[np.ndarray]:
    """For each change, its lags in this range."""
    return [
        change_lags[(min_lag <= change_lags) & (change_lags <= max_lag)] for change_lags in lags.T
    ]


def _select_first_lags(lags: np.ndarray, min_lag: float, max_lag: float) -> np.ndarray:
    return np.concatenate([change_lags[:1] for change_lags in _select_lags(lags, min_lag, max_lag)])


def _draw_counts(rng: np.random.Generator) -> Arguments:
    return tuple(rng.integers(1, 9, (3, 3)))


def _compute_f1(found: np.ndarray, false_alarms: np.ndarray, missed: np.ndarray) -> float:
    return Score((0,) * np.sum(found), np.sum(false_alarms), np.sum(missed)).f1


def _draw_test_counts(rng: np.random.Generator) -> Arguments:
    return rng.choice([0.01, 0.05, 0.1]), int(rng.integers(2, 5)), int(rng.integers(2, 9))


delays = Check(
    _draw_alarms,
    _compute_delays,
    {
        "You count every alarm that is in time. A change takes only its first.": (
            lambda alarms, changes, tolerance: np.concatenate(
                _select_lags(_compute_lags(alarms, changes), -tolerance / 4, tolerance)
            )
        ),
        "You accept no early alarm. Read rule 2 again.": (
            lambda alarms, changes, tolerance: _select_first_lags(
                _compute_lags(alarms, changes), 0, tolerance
            )
        ),
        "You accept an alarm a whole tolerance early. Read rule 2 again.": (
            lambda alarms, changes, tolerance: _select_first_lags(
                _compute_lags(alarms, changes), -tolerance, tolerance
            )
        ),
        "You accept an alarm however late it is.": (
            lambda alarms, changes, tolerance: _select_first_lags(
                _compute_lags(alarms, changes), -tolerance / 4, np.inf
            )
        ),
        "Your signs are the wrong way round.": (
            lambda alarms, changes, tolerance: np.negative(
                _compute_delays(alarms, changes, tolerance)
            )
        ),
    },
    {"Both ends of the range count.": ([95, 220], [100, 200], 20)},
)

pooled_f1 = Check(
    _draw_counts,
    _compute_f1,
    {
        "You average the streams' own scores, so a stream with one change counts as much as one "
        "with fifty. Add the counts up first.": (
            lambda *counts: np.mean(
                [_compute_f1(*stream_counts) for stream_counts in zip(*counts, strict=True)]
            )
        ),
        "That is precision: missed changes cost nothing.": (
            lambda found, false_alarms, _: _compute_f1(found, false_alarms, false_alarms)
        ),
        "That is recall: false alarms cost nothing.": (
            lambda found, _, missed: _compute_f1(found, missed, missed)
        ),
        "A found change counts twice, once among the alarms and once among the changes.": (
            lambda found, false_alarms, missed: _compute_f1(found, 2 * false_alarms, 2 * missed)
        ),
    },
    {"If nothing is found, F1 is 0.": (np.array([0, 0]), np.array([0, 0]), np.array([2, 1]))},
)

chance_of_alarm = Check(
    _draw_test_counts,
    lambda alpha, columns, windows: binom.sf(0, columns * windows, alpha),
    {
        "That is the expected number of false alarms, which can exceed 1. Start from the chance "
        "that no test rejects.": lambda alpha, columns, windows: alpha * columns * windows,
        "That is the chance of no alarm at all.": (
            lambda alpha, columns, windows: binom.pmf(0, columns * windows, alpha)
        ),
        "Every column is tested in every window. How many tests is that?": (
            lambda alpha, columns, windows: binom.sf(0, columns + windows, alpha)
        ),
        "That is the chance that every test rejects. One is enough.": (
            lambda alpha, columns, windows: alpha ** (columns * windows)
        ),
    },
)
