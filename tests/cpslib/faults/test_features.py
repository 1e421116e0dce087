import numpy as np
import pandas as pd
import pytest

from cpslib.faults.features import (
    CONTEXT_ROWS,
    MAX_AGE,
    ComponentFeatures,
    MultiScaleFeatures,
    count_rows_since,
    forward_fill,
    rolling_mean,
    rolling_reduce,
)

NAN = np.nan


def make_readings_with_gaps(row_count, column_count):
    rng = np.random.default_rng(0)
    shape = row_count, column_count
    return np.where(rng.random(shape) < 0.4, NAN, rng.normal(size=shape))


@pytest.mark.parametrize("row_count", [1, 3, 200])
@pytest.mark.parametrize("width", [1, 4, 64])
def test_rolling_statistics_match_pandas(row_count, width):
    X = make_readings_with_gaps(row_count, 3)
    window = pd.DataFrame(X).rolling(width, min_periods=1)
    np.testing.assert_allclose(rolling_mean(X, width), window.mean(), atol=1e-12)
    np.testing.assert_array_equal(rolling_reduce(np.fmin, X, width), window.min())


def test_forward_fill_fills_only_short_gaps():
    filled = forward_fill(np.array([[NAN, 1, NAN, NAN, NAN, 2]]).T)
    np.testing.assert_array_equal(filled[:, 0], [NAN, 1, 1, 1, NAN, 2])


def test_count_rows_since_is_capped():
    events = np.zeros((200, 1), dtype=bool)
    events[[0, 3]] = True
    assert count_rows_since(events)[[0, 1, 2, 3, 4, 199], 0].tolist() == [0, 1, 2, 0, 1, MAX_AGE]


def test_multi_scale_features_of_a_ramp_by_name():
    X = np.arange(201.0)[:, None]
    features = MultiScaleFeatures(X, True, True).compute_features(X, np.array([100]))
    expected = {"value": 0, "step": 1, "medium_mean": -7.5, "minimum": -7, "short_shift": 67}
    assert {name: features[name].item() for name in expected} == expected


def test_component_features_read_only_their_context():
    X = make_readings_with_gaps(400, 4)
    X[150:, 0] = np.where(np.isnan(X[150:, 0]), NAN, 1)  # constant for longer than the context
    extractor = ComponentFeatures(X, [[0, 1], [2, 3]], plant_features=True)
    rows = np.arange(200, 330)
    expected = [extractor(X[row - CONTEXT_ROWS + 1 : row + 1], np.array([-1]))[0] for row in rows]
    np.testing.assert_array_equal(extractor(X, rows), expected)


def test_component_features_share_columns_outside_the_components():
    X = np.array([[0.0, 0, 0], [1, 5, 2], [0, 0, 0]])
    features = ComponentFeatures(X, [[0], [2]], plant_features=True).compute_features(X)
    assert features["value_and_differences"][1].tolist() == [[1, 5], [2, 5]]
    assert features["offset_from_peers"][1].tolist() == [[-0.5, 0], [0.5, 0]]


def test_component_features_measure_an_outage_with_or_without_filling():
    X = np.random.default_rng(0).normal(size=(50, 4))
    X[40:, 2:] = NAN
    extractor = ComponentFeatures(X, [[0, 1], [2, 3]], plant_features=True)
    for readings in (X, pd.DataFrame(X).ffill().to_numpy()):
        ages = extractor.compute_features(readings)["rows_since_any_change"]
        assert ages[-1].ravel().tolist() == [0, 10]


def test_component_features_subtract_only_comparable_signals():
    X = np.random.default_rng(0).normal([20, 1000, 21], 1, (200, 3))
    assert ComponentFeatures(X, [[0, 1, 2]]).pairs == [(0, 2)]


def test_component_features_keep_small_steps_of_a_large_counter():
    X = 1e12 + np.arange(5.0)[:, None]
    assert ComponentFeatures(X, [[0]])(X, np.arange(5))[:, 0, 0].tolist() == [-2, -1, 0, 1, 2]
