import numpy as np
import pytest
import torch
from torch.nn import functional

from cpslib.faults.losses import Adaptive, Focal, InverseFrequency, LogitAdjusted, Unweighted

LOGITS = torch.tensor([[0.8, 0.2], [0.5, 0.5], [0.9, 0.1], [0.75, 0.25]]).log()
LABELS = torch.tensor([0, 0, 0, 1])
COUNTS = np.array([3, 1])


def test_inverse_frequency_matches_equation_8():
    expected = -np.log([0.8, 0.5, 0.9]).sum() / 3 - np.log(0.25) / 1
    assert InverseFrequency(COUNTS)(LOGITS, LABELS).item() == pytest.approx(expected)


def test_loss_ignores_unlabelled_windows():
    labels = torch.tensor([0, -1, -1, 1])
    expected = functional.cross_entropy(LOGITS, labels, ignore_index=-1)
    torch.testing.assert_close(Unweighted(COUNTS)(LOGITS, labels), expected)


def test_focal_and_logit_adjusted_match_hand_computation():
    assert Focal(COUNTS)(LOGITS[3:], LABELS[3:]).item() == pytest.approx(-(0.75**2) * np.log(0.25))
    assert LogitAdjusted(COUNTS)(LOGITS[3:], LABELS[3:]).item() == pytest.approx(-np.log(0.1))


def test_adaptive_raises_weight_of_missed_class():
    loss = Adaptive(np.array([6, 2, 2]))
    before = loss.weights.clone()
    loss.update_weights(np.array([[10, 0, 0], [5, 5, 0], [0, 0, 0]]))
    assert (loss.weights / before).tolist() == pytest.approx(np.exp([-1 / 3, 0.5, 0]))
