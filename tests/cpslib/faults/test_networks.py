from dataclasses import replace

import pytest
import torch

from cpslib.faults.networks import CNN, LRCL, DeepConvLSTM, SharedLRCL
from cpslib.faults.task import EFFORTS, Settings
from cpslib.faults.windows import samples
from cpsstudy.imbalance.reference_lrcl import forward_per_sample


def make_network(kind, settings, channels=6):
    torch.manual_seed(0)
    network = kind(channels, 4, settings).double()
    network(torch.randn(3, 200, channels).double() + 1, torch.arange(2))  # moves the batch norms
    return network.eval()


@pytest.mark.parametrize("grad", [True, False])
@pytest.mark.parametrize(
    ("length", "step", "effort"),
    [(24, 2, "quick"), (9, 1, "quick"), (12, 7, "quick"), (12, 7, "paper")],
)
def test_lrcl_logits_match_per_sample_reference(length, step, effort, grad):
    network = make_network(LRCL, Settings(length, step, EFFORTS[effort]))
    rows = torch.randn(length + 30 * step, 6).double()
    separate = torch.tensor(samples(rows.numpy(), length, step))
    with torch.set_grad_enabled(grad):
        shared = network(rows[None], torch.arange(len(separate)))[0]
    torch.testing.assert_close(shared, forward_per_sample(network, separate))


@pytest.mark.parametrize("adapted", [True, False])
@pytest.mark.parametrize(("length", "step", "channels"), [(24, 2, 6), (12, 7, 5)])
def test_lrcl_gradients_match_per_sample_reference(length, step, channels, adapted):
    settings = Settings(length, step, replace(EFFORTS["quick"], adapted=adapted))
    network = make_network(LRCL, settings, channels)
    rows = torch.randn(3, length + 25 * step + 1, channels).double()
    separate = torch.stack([torch.tensor(samples(each.numpy(), length, step)) for each in rows])
    shared = network(rows, torch.arange(separate.shape[1]))
    outputs = shared, forward_per_sample(network, separate.flatten(0, 1))
    actual, expected = (
        torch.autograd.grad(o.square().sum(), network.parameters()) for o in outputs
    )
    torch.testing.assert_close(actual, expected)


@pytest.mark.parametrize("kind", [CNN, DeepConvLSTM, LRCL, SharedLRCL])
def test_network_output_depends_only_on_sample_rows(kind):
    network = make_network(kind, Settings(effort=EFFORTS["quick"]))
    rows = torch.randn(1, 100, 6).double()
    batched_logits = network(rows, torch.arange(20))[:, 5]
    torch.testing.assert_close(batched_logits, network(rows[:, 10:72], torch.arange(1))[:, 0])


@pytest.mark.parametrize("kind", [CNN, DeepConvLSTM, LRCL, SharedLRCL])
def test_cpu_fast_paths_match_gpu_layers(kind, monkeypatch):
    network = make_network(kind, Settings(components=((0, 1), (2, 3)))).train()
    rows = torch.randn(5, 62, 6).double()

    def compute_logits_and_gradients():
        logits = network(rows, torch.arange(1))
        return logits, torch.autograd.grad(logits.square().sum(), network.parameters())

    fast_path_result = compute_logits_and_gradients()
    monkeypatch.setattr(torch.Tensor, "is_cpu", False)
    torch.testing.assert_close(compute_logits_and_gradients(), fast_path_result)


def test_shared_lrcl_is_invariant_to_component_order():
    settings = replace(Settings(effort=EFFORTS["quick"]), components=((0, 1), (2, 3)))
    network = make_network(SharedLRCL, settings, channels=5)
    rows, first = torch.randn(1, 62, 5).double(), torch.arange(1)
    torch.testing.assert_close(network(rows, first), network(rows[..., [2, 3, 0, 1, 4]], first))
