"""The networks' training loop and optimizer."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
import torch

from cpslib.faults.methods import make_model
from cpslib.faults.optimizers import MOMENTUM, Muon
from cpslib.faults.scores import average, confusion
from cpslib.faults.splits import make_split
from cpslib.faults.task import EFFORTS, Settings, Task

# Faults 1 and 2 raise a signal each, in runs of six rows. The other two signals are noise.
rng = np.random.default_rng(0)
Y = np.repeat(rng.choice(3, 700, p=[0.75, 0.2, 0.05]), 6)
X = rng.normal(size=(len(Y), 4)) + 5 * (Y[:, None] == np.arange(1, 5))
SPLIT = make_split("forward", Y)


def fit_model(method, length=17, passes=2):
    model = make_model(method, Settings(length, effort=replace(EFFORTS["quick"], passes=passes)))
    model.fit(Task(*SPLIT.mask_held_out(X, Y), SPLIT.train, SPLIT.validation, SPLIT.labelled, 3))
    return model


@pytest.mark.parametrize(
    ("method", "length"),
    [("wLRCL-D", 9), ("wLRCL-D", 100), ("DeepConvLSTM-D", 100), ("CNN-D", 17), ("CNN-D", 100)],
)
def test_network_learns_level_shift_at_any_window_length(method, length):
    y_pred = fit_model(method, length, passes=16).predict(X, SPLIT.test)
    assert average(confusion(Y[SPLIT.test], y_pred, 3)) > 0.8


def test_update_count_is_independent_of_sampler(monkeypatch):
    steps, step = [], Muon.step
    monkeypatch.setattr(Muon, "step", lambda self: (steps.append(1), step(self)))
    for method in ("LRCL", "LRCL-D", "LRCL-O"):
        steps.clear()
        assert fit_model(method).updates == len(steps) == 18  # 2 passes of 9 batches


@contextmanager
def set_default_float64():
    torch.set_default_dtype(torch.float64)
    try:
        yield
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("setting", [torch.no_grad, torch.inference_mode, set_default_float64])
def test_fit_is_independent_of_global_torch_settings(setting):
    with setting():
        inside = fit_model("wLRCL").predict_proba(X, SPLIT.test)
    np.testing.assert_array_equal(inside, fit_model("wLRCL").predict_proba(X, SPLIT.test))


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="this torch has no Muon")
@pytest.mark.parametrize("shape", [(8, 40), (40, 8)])
def test_muon_matches_torch_within_bfloat16_rounding(shape):
    torch.manual_seed(0)
    actual, expected = (torch.zeros(shape, requires_grad=True) for _ in range(2))
    optimizers = (
        Muon([actual], 0.1),
        torch.optim.Muon([expected], 0.1, weight_decay=0, momentum=MOMENTUM),
    )
    for gradient in torch.randn(3, *shape):
        actual.grad, expected.grad = gradient.clone(), gradient.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert (actual - expected).norm() < 0.05 * expected.norm()
