import numpy as np
import pytest

from cpslib.drift.kmeans import online_kmeans


def test_online_kmeans_drops_empty_cluster():
    rows = np.array([[0.0], [1.0], [0.2], [0.8], [0.9]])
    centres, variances, counts = online_kmeans(rows, np.array([[0.1], [7.0], [0.9]]), 1)
    assert centres.ravel() == pytest.approx([0.1, 0.9])
    assert variances.ravel() == pytest.approx([0.01, 0.02 / 3])
    assert counts.tolist() == [2, 3]


def test_online_kmeans_preserves_window_moments():
    rows = np.random.default_rng(0).random((200, 3))
    centres, variances, counts = online_kmeans(rows, rows[:2].copy(), 10)
    assert len(centres) == 10
    assert counts @ centres / 200 == pytest.approx(rows.mean(axis=0))
    assert counts @ (variances + centres**2) / 200 == pytest.approx((rows**2).mean(axis=0))
