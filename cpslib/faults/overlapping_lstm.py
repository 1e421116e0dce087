"""The forward and backward passes of two stacked LSTMs over overlapping windows, in NumPy.

For layers of a few dozen units on a CPU, this takes about half the time of `nn.LSTM`. Each row is
multiplied by the input weights once, however many windows contain it. Arrays have the shape
(units, windows), so that every operation runs along contiguous memory.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor, nn
from torch.nn import functional

GATE_COUNT = 4  # in torch's order: input, forget, candidate, output
_THREAD_POOLS = ThreadpoolController()


def run_lstms_over_windows(
    first: nn.LSTM, second: nn.LSTM, rows: Tensor, length: int, step: int
) -> Tensor:
    """Run two stacked LSTMs over every window of `rows`.

    They run as one wider LSTM, in which the units of `second` lag those of `first` by one row.

    Args:
        first: The lower LSTM.
        second: The upper LSTM.
        rows: Inputs, shape (n_segments, n_rows, n_features).
        length: Rows in a window.
        step: Rows between the starts of consecutive windows.

    Returns:
        The hidden states of `second`, shape (n_segments, n_windows, length, hidden_size).
    """
    first_input_weights, first_hidden_weights, *first_biases = first.parameters()
    second_input_weights, second_hidden_weights, *second_biases = second.parameters()
    # The last column is the bias, which multiplies a state that is constantly 1.
    zeros = first_hidden_weights.new_zeros(GATE_COUNT * first.hidden_size, second.hidden_size)
    blocks = [
        torch.column_stack([first_hidden_weights, zeros, torch.add(*first_biases)]),
        torch.column_stack(
            [second_input_weights, second_hidden_weights, torch.add(*second_biases)]
        ),
    ]
    weights = torch.cat([block.unflatten(0, (GATE_COUNT, -1)) for block in blocks], dim=1)

    segment_count = len(rows)
    window_count = (rows.shape[1] - length) // step + 1
    # Grouped by row index modulo `step`, the inputs of all windows at one time step are contiguous.
    phases = functional.pad(rows, (0, 0, 0, -rows.shape[1] % step)).unflatten(1, (-1, step))
    inputs = first_input_weights @ phases.permute(2, 1, 0, 3).flatten(1, 2).mT
    inputs = inputs.unflatten(1, (GATE_COUNT, -1))
    states = _Recurrence.apply(inputs, weights, length, segment_count, window_count * segment_count)
    return states.unflatten(2, (window_count, segment_count)).permute(3, 2, 0, 1)


@contextmanager
def _limit_blas_threads() -> Iterator[None]:
    """Use one BLAS thread: the products are small, and NumPy's idle threads would slow torch's."""
    with _THREAD_POOLS.limit(limits=1, user_api="blas"):
        yield


def _apply_sigmoid_in_place(values: np.ndarray) -> np.ndarray:
    return torch.from_numpy(values).sigmoid_().numpy()


class _Recurrence(torch.autograd.Function):
    """Equations 2 to 5, and their derivatives."""

    @staticmethod
    @_limit_blas_threads()
    def forward(
        ctx: Any, inputs: Tensor, weights: Tensor, length: int, segment_count: int, batch_size: int
    ) -> Tensor:
        step, _, first_size, _ = inputs.shape
        unit_count = weights.shape[1]
        # tanh(x) = 2 sigmoid(2x) - 1, so one call of the faster sigmoid serves all four gates.
        gate_scales = weights.new_tensor([1, 1, 2, 1])[:, None, None]
        scaled_inputs = (inputs * gate_scales).numpy()
        scaled_weights = (weights * gate_scales).flatten(0, 1).numpy()
        ctx.input_slices = []
        for t in range(length):
            offset = t // step * segment_count
            ctx.input_slices.append(np.s_[t % step, :, :, offset : offset + batch_size])
        hidden = np.ones((length + 2, unit_count + 1, batch_size), scaled_inputs.dtype)
        hidden[0, :unit_count] = 0
        cell = np.zeros((unit_count, batch_size), scaled_inputs.dtype)
        ctx.activations = []
        for t in range(length + 1):
            gates = (scaled_weights @ hidden[t]).reshape(GATE_COUNT, unit_count, batch_size)
            if t < length:
                gates[:, :first_size] += scaled_inputs[ctx.input_slices[t]]
            input_gate, forget_gate, candidate, output_gate = _apply_sigmoid_in_place(gates)
            candidate += candidate - 1
            if t == 0:
                input_gate[first_size:] = 0  # the second LSTM starts one step later
            retained_cell = forget_gate * cell
            cell = retained_cell + input_gate * candidate
            cell_tanh = 2 * _apply_sigmoid_in_place(2 * cell) - 1
            np.multiply(output_gate, cell_tanh, out=hidden[t + 1, :unit_count])
            if any(ctx.needs_input_grad):
                ctx.activations.append((gates, retained_cell, cell_tanh))
        ctx.hidden = hidden
        ctx.weights = weights.flatten(0, 1).numpy()
        ctx.input_shape = scaled_inputs.shape
        return torch.from_numpy(hidden[2:, first_size:unit_count])

    @staticmethod
    @_limit_blas_threads()
    def backward(ctx: Any, *output_gradients: Tensor) -> tuple[Tensor | None, ...]:
        """`d_name` is the gradient of `name`. Each gate is overwritten with its own gradient."""
        d_states = output_gradients[0].contiguous().numpy()
        hidden = ctx.hidden
        weights = ctx.weights
        first_size = ctx.input_shape[2]
        unit_count = len(weights) // GATE_COUNT
        d_inputs = np.zeros(ctx.input_shape, weights.dtype)
        d_weights = np.zeros_like(weights)
        d_hidden = np.zeros((unit_count, hidden.shape[2]), weights.dtype)
        d_cell = np.zeros_like(d_hidden)
        for t in reversed(range(len(ctx.activations))):
            gates, retained_cell, cell_tanh = ctx.activations.pop()
            input_gate, forget_gate, candidate, output_gate = gates
            if t:
                d_hidden[first_size:] += d_states[t - 1]
            d_cell += d_hidden * (output_gate - hidden[t + 1, :unit_count] * cell_tanh)
            output_gate[:] = d_hidden * hidden[t + 1, :unit_count] * (1 - output_gate)
            d_candidate = d_cell * input_gate
            input_gate[:] = d_candidate * candidate * (1 - input_gate)
            np.multiply(d_candidate, 1 - candidate * candidate, out=candidate)
            retained_cell *= d_cell * (1 - forget_gate)
            d_cell *= forget_gate
            forget_gate[:] = retained_cell
            if t < len(ctx.input_slices):
                d_inputs[ctx.input_slices[t]] += gates[:, :first_size]
            d_gates = gates.reshape(len(weights), -1)
            d_weights += d_gates @ hidden[t].T
            d_hidden = weights[:, :unit_count].T @ d_gates
        d_gate_weights = torch.from_numpy(d_weights).unflatten(0, (GATE_COUNT, -1))
        return torch.from_numpy(d_inputs), d_gate_weights, None, None, None
