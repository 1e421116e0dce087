import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

from cpslib.faults.scores import average, confusion, interval, per_class, resample


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", ["macro", "weighted"])
def test_average_matches_scikit_learn(seed, kind):
    rng = np.random.default_rng(seed)
    y_true, y_pred = rng.choice([0, 1, 4], 60), rng.choice([0, 2, 4], 60)
    expected = precision_recall_fscore_support(
        y_true, y_pred, labels=[0, 1, 4], average=kind, zero_division=0
    )
    counts = confusion(y_true, y_pred, 5)
    actual = [
        average(counts, m, weighted=kind == "weighted") for m in ("precision", "recall", "f1")
    ]
    assert actual == pytest.approx(expected[:3])


def test_per_class_is_nan_if_absent_and_zero_if_missed():
    scores = per_class(confusion(np.array([0, 1]), np.array([0, 2]), 3))
    np.testing.assert_array_equal(scores, [1, 0, np.nan])


def test_resample_draws_whole_weeks():
    correct, incorrect = 500 * np.eye(2), 500 * np.eye(2)[::-1]
    assert interval(average(resample(np.array([correct, incorrect])))) == (0, 1)
    assert interval(average(resample(np.array([correct + incorrect, correct + incorrect])))) == (
        0.5,
        0.5,
    )
