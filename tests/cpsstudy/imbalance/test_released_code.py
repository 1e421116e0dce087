import numpy as np
import torch
from torch.nn import functional

from cpslib.faults.methods import make_model
from cpslib.faults.samplers import Samples
from cpslib.faults.task import EFFORTS, Settings
from cpslib.faults.windows import samples
from cpsstudy.imbalance.released_code import (
    RELEASED,
    AcrossWindowsLRCL,
    SampleNormalizedLoss,
    make_released_model,
)


def test_inner_lstm_steps_through_windows_for_each_row_position():
    torch.manual_seed(0)
    network = AcrossWindowsLRCL(3, 4, Settings(12, 2, EFFORTS["paper"])).double().eval()
    rows = torch.randn(54, 3).double()
    expected = []
    for sample in torch.tensor(samples(rows.numpy(), 12, 2)):
        maps = network.convolve(sample)  # windows, row positions, features
        inner = network.inner_lstm
        states = [inner.second(inner.first(sequence)[0])[0] for sequence in maps.unbind(1)]
        outer = network.outer_lstm
        expected.append(network.output(outer.second(outer.first(torch.hstack(states))[0])[0]))
    torch.testing.assert_close(network(rows[None], torch.arange(3))[0], torch.stack(expected))


def test_sample_normalized_loss_matches_torch_applied_per_sample():
    torch.manual_seed(0)
    loss = SampleNormalizedLoss(np.array([90, 9, 1]))
    logits = torch.randn(3, 20, 3)
    labels = torch.randint(-1, 3, (3, 20))
    expected = [
        functional.cross_entropy(sample_logits, sample_labels, loss.weights, ignore_index=-1)
        for sample_logits, sample_labels in zip(logits, labels, strict=True)
    ]
    actual = loss(logits.flatten(0, 1), labels.flatten())
    torch.testing.assert_close(actual, torch.stack(expected).mean())


def test_released_model_orders_faults_before_normal():
    classes = np.array([0, 2, 1, 0, 1, 2, 0])
    training_samples = Samples(np.zeros((7, 1, 1)), classes[:, None], np.arange(7))
    model = make_released_model(make_model("wLRCL", Settings()), RELEASED)
    order = model.order_samples(training_samples, np.random.default_rng(0))
    assert sorted(order) == list(range(7))
    assert classes[order].tolist() == [1, 1, 2, 2, 0, 0, 0]
    assert model.loss is SampleNormalizedLoss
