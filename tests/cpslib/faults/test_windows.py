import numpy as np
from sklearn.preprocessing import StandardScaler

from cpslib.faults.windows import ChannelScaler, compute_sample_span, samples, sliding_windows


def test_sliding_windows_match_hand_computation():
    X = np.arange(7)[:, None]
    assert sliding_windows(X, 3, 2)[..., 0].tolist() == [[0, 1, 2], [2, 3, 4], [4, 5, 6]]


def test_samples_are_views_one_window_apart():
    X = np.arange(300.0).reshape(100, 3)
    view = samples(X, 24, 2)
    assert view.shape == (20, 20, 24, 3)
    assert np.shares_memory(view, X)
    assert np.array_equal(view[1, 0], X[2:26])
    assert np.array_equal(view[0, -1, -1], X[compute_sample_span(24, 2) - 1])


def test_channel_scaler_matches_scikit_learn():
    X = np.random.default_rng(0).normal(5, 3, (50, 4))
    np.testing.assert_allclose(
        ChannelScaler.fit(X)(X), StandardScaler().fit_transform(X), atol=1e-6
    )


def test_channel_scaler_forward_fills_and_zeroes_constant_channels():
    X = np.array([[np.nan, 0.1, np.nan], [1, 0.1, np.nan], [np.nan, 0.1, np.nan], [3, 0.1, np.nan]])
    scaler = ChannelScaler.fit(X)
    assert scaler(X).tolist() == [[0, 0, 0], [-1, 0, 0], [-1, 0, 0], [1, 0, 0]]
    assert scaler(np.array([[2.0, 9, 9]])).tolist() == [[0, 0, 0]]
