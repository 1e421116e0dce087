"""Probability calibration on held-out logits."""

__lazy_modules__ = ["scipy.optimize", "scipy.special"]

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax


@dataclass(frozen=True)
class TemperatureCalibrator:
    """Converts the logits of one or more models to probabilities.

    Attributes:
        model_weights: The weight of each model, shape (n_models,).
        prior: The class frequencies that the models were trained on, shape (n_classes,).
        bias: Added to the logits.
        inverse_temperature: Scales the logits' departure from the prior. Zero gives the prior.
        prior_weight: The weight of the prior in the final mixture, which bounds the log loss.
    """

    model_weights: np.ndarray
    prior: np.ndarray
    bias: np.ndarray | float = 0.0
    inverse_temperature: float = 1.0
    prior_weight: float = 0.0

    def __call__(self, logits: np.ndarray) -> np.ndarray:
        """Return probabilities for `logits` of shape (n_models, n_rows, n_classes)."""
        evidence = np.tensordot(self.model_weights, logits, axes=1) - np.log(self.prior)
        calibrated = np.log(self.prior) + self.bias + self.inverse_temperature * evidence
        return (1 - self.prior_weight) * softmax(
            calibrated, axis=1
        ) + self.prior_weight * self.prior

    def refit(self, logits: np.ndarray, y: np.ndarray) -> "TemperatureCalibrator":
        """Return a copy whose temperature and prior weight minimise the log loss.

        Args:
            logits: Held-out logits, shape (n_models, n_rows, n_classes).
            y: The true class codes, shape (n_rows,).
        """
        if not len(y):
            return self

        def make_copy(values: np.ndarray) -> TemperatureCalibrator:
            return replace(
                self, inverse_temperature=float(values[0]), prior_weight=float(values[1])
            )

        def compute_loss(values: np.ndarray) -> float:
            likelihoods = make_copy(values)(logits)[np.arange(len(y)), y]
            return (values[0] - 1) ** 2 / len(y) - np.log(likelihoods).mean()

        bounds = [(0.1, 3), (1e-4, 0.1)]
        return make_copy(minimize(compute_loss, [1, 0.01], bounds=bounds, method="SLSQP").x)


def adjust_priors(probabilities: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """Apply Bayes' rule for a change in the class frequencies.

    Args:
        probabilities: Shape (n_rows, n_classes).
        factors: How many times as frequent each class becomes, shape (n_classes,).

    Returns:
        The adjusted probabilities, shape (n_rows, n_classes).
    """
    weighted = probabilities * factors
    return weighted / weighted.sum(axis=1, keepdims=True)
