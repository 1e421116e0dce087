import numpy as np
import pytest

from cpslib.drift.scaling import RangeScaler


def test_range_scaler_clips_single_outlier():
    scaler = RangeScaler(1)
    scaled, moments, _ = scaler.scale(np.array([[2.0], [2], [1e9], [4], [6]]))
    assert scaled.ravel().tolist() == [0, 0, 1, 0.5, 1]
    assert moments.ravel() == pytest.approx([4, np.std([2, 2, 6, 4, 6])])


def test_range_scaler_covers_clipped_range_of_all_windows():
    scaler = RangeScaler(3)
    rows = np.random.default_rng(0).normal(size=(2, 200, 3))
    for window in rows:
        scaler.scale(window)
    ordered = np.sort(rows, axis=1)
    assert scaler.low == pytest.approx(ordered[:, 4].min(axis=0))
    assert scaler.low + scaler.span == pytest.approx(ordered[:, -5].max(axis=0))


def test_range_scaler_handles_binary_constant_and_absent_columns():
    scaler = RangeScaler(4)
    nan = np.nan
    rows = np.array([[0, 0, 1, 1, nan], [0, 0, 1, 2, 2], [7] * 5, [nan, nan, nan, 1, 2]]).T
    scaled, moments, coverage = scaler.scale(rows.copy())
    assert scaler.is_binary[:3].tolist() == [True, False, True]
    assert coverage.tolist() == [0.8, 1, 1, 0]
    assert scaled[4, 0] == 0 and not scaled[:, 2:].any()
    assert np.isnan(moments[0]).tolist() == [False, False, False, True]
