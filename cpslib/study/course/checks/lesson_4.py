"""Checks for lesson 4: the layers and the loss of LRCL."""

import numpy as np
import torch
from scipy.special import expit

from cpslib.faults.losses import Unweighted
from cpslib.study.course.feedback import Arguments, Check


def _draw_signal_and_kernel(rng: np.random.Generator) -> Arguments:
    return rng.integers(-3, 6, rng.integers(5, 8)) * 1.0, rng.permutation([-1.0, 1, 2])


def _draw_gate_inputs(rng: np.random.Generator) -> Arguments:
    return tuple(rng.integers(-20, 21, 5) / 10)


def _compute_lstm_step(
    cell: float, forget: float, write: float, candidate: float, read: float
) -> tuple[float, float]:
    """One step of torch's own LSTM, with the gates' inputs as its biases."""
    gates = torch.tensor([write, forget, candidate, read])
    zeros = torch.zeros(4, 1).double()
    state = zeros[:1], zeros[:1] + cell
    output, new_cell = torch.lstm_cell(zeros[:1], state, zeros, zeros, gates, zeros[:, 0])
    return new_cell.item(), output.item()


def _draw_batch(rng: np.random.Generator) -> Arguments:
    p = np.array([rng.permutation([0.1, 0.2, 0.7]) for _ in range(4)])
    return p, rng.permutation([0, 0, 1, 2]), np.array([1.0, *rng.integers(2, 10, 2)])


def _compute_loss(p: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    loss = Unweighted(np.ones(len(weights)))
    loss.weights = torch.tensor(weights)
    return float(loss(torch.tensor(p).log(), torch.tensor(labels)))


def _select_true_class(p: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return p[np.arange(len(labels)), labels]


feature_map = Check(
    _draw_signal_and_kernel,
    lambda signal, kernel: np.correlate(signal, kernel).clip(0),
    {
        "The sums are right. Now apply the ReLU.": np.correlate,
        "Your kernel is reversed, as in `np.convolve`. A network does not flip it.": (
            lambda signal, kernel: np.convolve(signal, kernel, "valid").clip(0)
        ),
        "You pad the ends. Keep only the positions where the whole kernel fits.": (
            lambda signal, kernel: np.correlate(signal, kernel, "same").clip(0)
        ),
        "You stop one position early. The kernel also fits on the very last rows.": (
            lambda signal, kernel: np.correlate(signal, kernel)[:-1].clip(0)
        ),
        "A ReLU sets a negative number to 0. It does not change its sign.": (
            lambda signal, kernel: abs(np.correlate(signal, kernel))
        ),
    },
    {"The kernel may have any length.": (np.array([1.0, 4, 2, 5]), np.array([-1.0, 1]))},
)

lstm_step = Check(
    _draw_gate_inputs,
    _compute_lstm_step,
    {
        "Return the new cell first, and the output second.": (
            lambda *gates: _compute_lstm_step(*gates)[::-1]
        ),
        "The forget gate and the write gate are swapped.": (
            lambda cell, forget, write, *other_gates: _compute_lstm_step(
                cell, write, forget, *other_gates
            )
        ),
        "Despite its name, the forget gate is the fraction that is kept.": (
            lambda cell, forget, *other_gates: _compute_lstm_step(cell, -forget, *other_gates)
        ),
        "The cell is right, but the output reads the old one.": (
            lambda cell, *gates: (
                _compute_lstm_step(cell, *gates)[0],
                expit(gates[-1]) * np.tanh(cell),
            )
        ),
        "The cell is right. The output needs the tanh of the cell.": (
            lambda *gates: (
                _compute_lstm_step(*gates)[0],
                expit(gates[-1]) * _compute_lstm_step(*gates)[0],
            )
        ),
    },
)

weighted_loss = Check(
    _draw_batch,
    _compute_loss,
    {
        "The weights are not used.": (
            lambda p, labels, weights: _compute_loss(p, labels, np.ones(len(weights)))
        ),
        "The sign is wrong. A loss is positive, and falls as the model improves.": (
            lambda p, labels, weights: -_compute_loss(p, labels, weights)
        ),
        "That is the sum over the windows. Take the mean.": (
            lambda p, labels, weights: len(labels) * _compute_loss(p, labels, weights)
        ),
        "You divide by the sum of the weights, as torch does. Here, divide by the number of "
        "windows.": (
            lambda p, labels, weights: _compute_loss(p, labels, weights) / weights[labels].mean()
        ),
        "The weight multiplies the logarithm, and does not go inside it.": (
            lambda p, labels, weights: (
                -np.log(weights[labels] * _select_true_class(p, labels)).mean()
            )
        ),
        "The logarithm is missing.": (
            lambda p, labels, weights: -(weights[labels] * _select_true_class(p, labels)).mean()
        ),
    },
)
