"""Faster CPU equivalents of the networks' layers, which share work between overlapping windows."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

CONVOLUTION_GROUPS = 4  # signals in one call: few filters on one signal leave vector lanes unused


def gather_windows(sequence: Tensor, starts: Tensor, length: int) -> Tensor:
    """Copy windows out of a sequence.

    Args:
        sequence: Values of shape (n_segments, n_steps, ...).
        starts: Index of each window's first step, shape (n_windows,).
        length: Steps in a window.

    Returns:
        The windows, shape (n_segments, n_windows, length, ...).
    """
    indices = starts[:, None] + torch.arange(length, device=starts.device)
    return sequence.index_select(1, indices.flatten()).unflatten(1, indices.shape)


def convolve_in_groups(blocks: Any, rows: Tensor) -> Tensor:
    """Apply per-channel convolutions to several signals at once, with block-diagonal kernels.

    Args:
        blocks: A sequence of blocks, each a convolution followed by per-filter layers.
        rows: Readings, shape (n_segments, n_rows, n_channels).

    Returns:
        Feature maps, shape (n_segments, n_map_rows, n_filters * n_channels).
    """
    segment_count, row_count, channel_count = rows.shape
    group_count = math.gcd(segment_count * channel_count, CONVOLUTION_GROUPS)
    maps = rows.transpose(0, 1).reshape(row_count, group_count, 1, -1).permute(1, 2, 0, 3)
    for convolution, *later_layers in blocks:
        weights = torch.block_diag(*[convolution.weight.flatten(1)] * group_count)
        kernels = weights.view(len(weights), -1, *convolution.kernel_size)
        maps = functional.conv2d(maps.flatten(0, 1), kernels, convolution.bias.repeat(group_count))
        maps = maps.unflatten(0, (group_count, -1))
        for layer in later_layers:
            maps = layer(maps)
    maps = maps.permute(2, 1, 0, 3).flatten(2).unflatten(2, (segment_count, channel_count))
    return maps.permute(2, 0, 1, 3).flatten(2)


def run_lstm_on_shared_inputs(
    lstm: nn.LSTM, sequence: Tensor, starts: Tensor, length: int
) -> Tensor:
    """Run an LSTM (equations 2 to 5) over overlapping windows, projecting each input only once.

    Args:
        lstm: An LSTM of one layer.
        sequence: Inputs, shape (n_segments, n_steps, input_size).
        starts: Index of each window's first step, shape (n_windows,).
        length: Steps in a window.

    Returns:
        Hidden states, shape (n_segments * n_windows, length, hidden_size).
    """
    input_weights, hidden_weights, input_bias, hidden_bias = lstm.parameters()
    projected = functional.linear(sequence, input_weights, input_bias + hidden_bias)
    step_inputs: Iterable[Tensor]
    if projected.requires_grad:  # a single gather has a single gradient to accumulate
        step_inputs = gather_windows(projected, starts, length).flatten(0, 1).unbind(1)
    else:  # one step's inputs fit in the cache
        step_inputs = (
            gather_windows(projected, starts + offset, 1).flatten(0, 2) for offset in range(length)
        )
    hidden = cell = sequence.new_zeros(len(sequence) * len(starts), lstm.hidden_size)
    states: list[Tensor] = []
    for step_input in step_inputs:
        gates = torch.addmm(step_input, hidden, hidden_weights.T) if states else step_input
        input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=1)
        cell = torch.addcmul(forget_gate.sigmoid() * cell, input_gate.sigmoid(), candidate.tanh())
        hidden = output_gate.sigmoid() * cell.tanh()
        states.append(hidden)
    return torch.stack(states).transpose(0, 1)
