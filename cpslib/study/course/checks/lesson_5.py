"""Checks for lesson 5: distances between windows."""

import numpy as np
from scipy.stats import ks_2samp

from cpslib.study.course.feedback import Arguments, Check, Function


def _draw_windows(rng: np.random.Generator) -> Arguments:
    scale = [1, 10]
    old = rng.permuted(np.tile([[0], [1], [5]], 2), axis=0)
    new = rng.integers(-3, 8, (2, 2))
    return old * scale, new * scale


def _compute_mean_change(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    return new.mean(axis=0) - old.mean(axis=0)


def _draw_samples(rng: np.random.Generator) -> Arguments:
    return rng.integers(10, size=4), rng.integers(10, size=5)


def _make_ks_distance(alternative: str) -> Function:
    return lambda old, new: ks_2samp(old, new, alternative, method="asymp").statistic


def _compute_cdf_gaps(old: np.ndarray, new: np.ndarray, points: np.ndarray) -> np.ndarray:
    return abs(np.mean(old[:, None] <= points, axis=0) - np.mean(new[:, None] <= points, axis=0))


def _draw_series(rng: np.random.Generator) -> Arguments:
    window = int(rng.integers(2, 4))
    return rng.integers(10, size=4 * window), window


def _compute_window_means(values: np.ndarray, window: int) -> np.ndarray:
    return np.convolve(values, np.ones(window), "valid")[::window] / window


def _compute_offsets_from_first(values: np.ndarray, window: int) -> np.ndarray:
    return _compute_window_means(values, window) - values[:window].mean()


shift = Check(
    _draw_windows,
    lambda old, new: abs(_compute_mean_change(old, new)) / old.std(axis=0),
    {
        "A fall is as much a change as a rise. Drop the sign.": (
            lambda old, new: _compute_mean_change(old, new) / old.std(axis=0)
        ),
        "Those are in the columns' own units. Divide by the old standard deviation.": (
            lambda old, new: abs(_compute_mean_change(old, new))
        ),
        "You divide by the new window's standard deviation. Use the old window's.": (
            lambda old, new: abs(_compute_mean_change(old, new)) / new.std(axis=0)
        ),
        "You pool all the columns. Work on each, with `axis=0`.": (
            lambda old, new: abs(new.mean() - old.mean()) / old.std()
        ),
        "You use one standard deviation for all the columns. Each has its own.": (
            lambda old, new: abs(_compute_mean_change(old, new)) / old.std()
        ),
        "Nearly: use NumPy's default standard deviation, without `ddof=1`.": (
            lambda old, new: abs(_compute_mean_change(old, new)) / old.std(axis=0, ddof=1)
        ),
    },
)

ks_distance = Check(
    _draw_samples,
    _make_ks_distance("two-sided"),
    {
        "You see only gaps where the old curve is above the new. Drop the sign.": _make_ks_distance(
            "greater"
        ),
        "You see only gaps where the new curve is above the old. Drop the sign.": _make_ks_distance(
            "less"
        ),
        "You look only at the old values. The widest gap may lie at a new one.": (
            lambda old, new: _compute_cdf_gaps(old, new, old).max()
        ),
        "You look only at the new values. The widest gap may lie at an old one.": (
            lambda old, new: _compute_cdf_gaps(old, new, new).max()
        ),
        "That is the mean gap. Take the widest.": (
            lambda old, new: _compute_cdf_gaps(old, new, np.append(old, new)).mean()
        ),
    },
)

from_reference = Check(
    _draw_series,
    lambda values, window: abs(_compute_offsets_from_first(values, window))[1:],
    {
        "Your reference moves along with the stream. Keep it at the first window.": (
            lambda values, window: abs(np.diff(_compute_window_means(values, window)))
        ),
        "Leave out the first window, which you compare with itself.": (
            lambda values, window: abs(_compute_offsets_from_first(values, window))
        ),
        "A distance has no sign.": (
            lambda values, window: _compute_offsets_from_first(values, window)[1:]
        ),
        "Your reference is the whole stream, which includes the future.": (
            lambda values, window: abs(_compute_window_means(values, window) - values.mean())[1:]
        ),
        "You lose the last window.": (
            lambda values, window: abs(_compute_offsets_from_first(values, window))[1:-1]
        ),
    },
)
