import numpy as np
import pytest
from scipy.special import softmax

from cpslib.faults.calibration import TemperatureCalibrator, adjust_priors

UNIFORM_PRIOR = np.full(3, 1 / 3)


def make_logits(row_count=4000):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 1.5, (row_count, 3))
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


def test_calibrator_corrects_overconfident_logits():
    logits, y = make_logits()
    calibrator = TemperatureCalibrator(np.ones(1), UNIFORM_PRIOR).refit(3 * logits[None], y)
    assert calibrator.inverse_temperature == pytest.approx(1 / 3, abs=0.03)
    assert np.abs(calibrator(3 * logits[None]) - softmax(logits, axis=1)).mean() < 0.015


def test_adjust_priors_applies_bayes_rule():
    np.testing.assert_allclose(
        adjust_priors(np.array([[0.5, 0.5]]), np.array([9, 1])), [[0.9, 0.1]]
    )
