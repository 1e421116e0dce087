"""Our two additions that make a network attend to a window's last rows, which carry its label."""

import torch
from torch import Tensor, nn


@torch.no_grad()
def initialize_near_identity(convolution: nn.Conv2d) -> None:
    """Shift the initial weights so that each filter roughly copies the latest row.

    Random kernels blur and delay that row, and training needs many updates to recover it.

    Args:
        convolution: A convolution along time. Its weights are modified in place.
    """
    filter_count, input_count = convolution.weight.shape[:2]
    # With alternating signs, a reading of either sign passes the ReLU of some filter.
    signs = (-1) ** torch.arange(filter_count)[:, None]
    convolution.weight.div_(2)
    convolution.weight[:, :, -1, 0] += signs if input_count == 1 else torch.eye(filter_count)


def scale_by_recency(flattened: Tensor, row_count: int) -> Tensor:
    """Scale a flattened window so that its last few rows weigh as much as all the others.

    The next layer's weights could undo this scaling. Without it, the last rows of a long window
    contribute little to that layer's input, and the layer memorises the other rows.

    Args:
        flattened: Values of shape (..., row_count * n_features), with the oldest row first.
        row_count: Rows in the window.

    Returns:
        The scaled values, in the same shape.
    """
    ages = torch.arange(row_count, dtype=flattened.dtype, device=flattened.device).flip(0)
    gains = 1 + row_count**0.5 * 0.5**ages
    gains = gains / gains.square().mean().sqrt()
    return (flattened.unflatten(-1, (row_count, -1)) * gains[:, None]).flatten(-2)
