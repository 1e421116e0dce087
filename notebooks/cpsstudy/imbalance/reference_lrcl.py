"""The reference LRCL, which computes each sample on its own, for the speed chapter and tests."""

from torch import Tensor

from cpslib.faults.networks import LRCL


def forward_per_sample(network: LRCL, samples: Tensor) -> Tensor:
    """Compute the output of `network` with torch's own layers, sharing nothing between samples.

    Args:
        network: The network whose weights are used.
        samples: Shape (n_samples, n_windows, window_length, n_channels).

    Returns:
        Logits, shape (n_samples, n_windows, n_classes).
    """
    inner = network.inner_lstm
    outer = network.outer_lstm
    feature_maps = network.convolutions(samples.flatten(0, 1)[:, None]).transpose(1, 2).flatten(2)
    encodings = inner.second(inner.first(feature_maps)[0])[0].reshape(*samples.shape[:2], -1)
    return network.output(outer.second(outer.first(network.rescale(encodings))[0])[0])
