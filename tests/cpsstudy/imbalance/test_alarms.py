import numpy as np
from sklearn.metrics import confusion_matrix

from cpslib import FaultClassifier
from cpslib.datasets.simulated_pump import simulate_pump
from cpsstudy.imbalance import thresholds
from cpsstudy.imbalance.alarms import alarm_table
from cpsstudy.imbalance.reliance import signals

Y_TRUE = np.array([1, 1, 1, 2, 2, 0, 0, 0, 0, 0, 3, 0])
Y_PRED = np.array([0, 0, 1, 1, 0, 0, 1, 1, 0, 2, 0, 0])


def test_alarm_table_counts_episodes_and_contiguous_alarms():
    table = alarm_table(Y_TRUE, Y_PRED, rows_per_day=6)
    expected = [[1, 1, 1, 2, 1, 0.5], [1, 0, 1, np.nan, 1, 0.5], [1, 0, 0, np.nan, 0, 0]]
    np.testing.assert_array_equal(table.loc[[1, 2, 3]], expected)


def test_alarm_table_separates_interleaved_groups():
    table = alarm_table(np.repeat(Y_TRUE, 2), np.repeat(Y_PRED, 2), groups=np.tile(["a", "b"], 12))
    assert table.loc[1].tolist()[:5] == [2, 2, 2, 2, 2]


def test_alarm_table_ignores_alarms_on_unlabelled_rows():
    assert alarm_table(np.array([1, 0, -1, 0]), np.array([1, 0, 1, 0])).false_alarms[1] == 0


def test_signals_attributes_each_fault_to_its_signal():
    pump = simulate_pump(1500)
    X = pump[["flow", "pressure", "temperature", "current"]]
    drops = signals(FaultClassifier().fit(X, pump.fault), X, pump.fault)
    assert drops.idxmax(axis=1).to_dict() == {"hot bearing": "temperature", "leak": "pressure"}


def test_threshold_outcomes_match_scikit_learn():
    rng = np.random.default_rng(0)
    probabilities = rng.random(500)
    is_positive = rng.random(500) < probabilities
    counts = np.transpose(
        thresholds.count_threshold_outcomes(
            thresholds.compute_histogram(probabilities, is_positive)
        )
    )
    for threshold, row in zip(thresholds.THRESHOLDS, counts, strict=True):
        _, false_positives, false_negatives, true_positives = confusion_matrix(
            is_positive, probabilities >= threshold
        ).ravel()
        assert row.tolist() == [true_positives, false_positives, false_negatives]


def test_calibration_curve_matches_hand_computation():
    counts = thresholds.compute_histogram(np.array([0.1, 0.3, 0.8, 0.8]), np.array([0, 0, 1, 0]))
    table = thresholds.compute_calibration_curve(counts, np.array([0.5]))
    np.testing.assert_allclose(
        table[["rows", "predicted", "observed"]], [[2, 0.2, 0], [2, 0.8, 0.5]]
    )
