"""Simulated changes that detectors often miss. Each is in column 0, and comes at a random row."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from cpslib.validation import FloatArray

Scenario = tuple[FloatArray, int]  # the rows, and the row index of the change
STREAM_WINDOWS = 120


def _draw_change(rng: Generator, window: int, min_windows: float = 20) -> tuple[FloatArray, int]:
    """Draw a change 1 to 1.5 times `min_windows` into the stream. Also return each row's offset."""
    change = int(window * min_windows * rng.uniform(1, 1.5))
    return np.arange(STREAM_WINDOWS * window, dtype=float) - change, change


def _compute_sine(phase: FloatArray) -> FloatArray:
    return np.sin(2 * np.pi * phase)


def _compute_square(phase: FloatArray) -> FloatArray:
    return np.where(phase % 1 < 0.5, 1, -1) / np.sqrt(2)  # with a sine's mean and variance


def _compute_sawtooth(phase: FloatArray) -> FloatArray:
    return (2 * (phase % 1) - 1) * np.sqrt(3 / 2)


def _simulate_wave_change(
    waveform: Callable[[FloatArray], FloatArray],
    period: float,
    noise: float,
    rng: Generator,
    window: int,
) -> Scenario:
    """A sine with a period of 0.4 windows changes to `waveform`, with `period` in windows."""
    offsets, change = _draw_change(rng, window)
    before = _compute_sine(offsets / (0.4 * window))
    wave = np.where(offsets < 0, before, waveform(offsets / (period * window)))
    return (wave + noise * rng.normal(size=len(offsets)))[:, None], change


def _simulate_knocking(rng: Generator, window: int) -> Scenario:
    offsets, change = _draw_change(rng, window)
    is_pulse = (offsets >= 0) & (offsets % (window // 2) == 0)
    return (rng.normal(size=len(offsets)) + 50 * is_pulse)[:, None], change


def _simulate_error_rate(before: float, after: float, rng: Generator, window: int) -> Scenario:
    offsets, change = _draw_change(rng, window)
    errors = rng.random(len(offsets)) < np.where(offsets < 0, before, after)
    return errors.astype(float)[:, None], change


def _simulate_step(min_windows: float, walk_count: int, rng: Generator, window: int) -> Scenario:
    offsets, change = _draw_change(rng, window, min_windows)
    random_walks = rng.normal(size=(len(offsets), walk_count)).cumsum(axis=0)
    signal = rng.normal(size=len(offsets)) + 10 * (offsets >= 0)
    return np.column_stack([signal, random_walks]), change


def _simulate_second_step(delay: int, rng: Generator, window: int) -> Scenario:
    """A 3σ step comes `delay` windows after a 6σ step in another of four columns."""
    offsets, change = _draw_change(rng, window)
    rows = rng.normal(size=(len(offsets), 4))
    rows[:, 0] += 3 * (offsets >= 0)
    rows[:, 1] += 6 * (offsets >= -delay * window)
    return rows, change


def _simulate_change_in_drift(
    rate: float, step: float, slope_factor: float, rng: Generator, window: int
) -> Scenario:
    """A rise of `rate` σ a window has lasted 30 windows. Then comes a step, or another slope."""
    offsets, change = _draw_change(rng, window, 50)
    windows = offsets / window
    level = rate * np.where(offsets < 0, np.maximum(windows, -30), slope_factor * windows)
    rows = rng.normal(size=(len(offsets), 4))
    rows[:, 0] += level + step * (offsets >= 0)
    return rows, change


# Each scenario's simulator, and the number of windows within which the change must be detected.
CHANGE_SCENARIOS: dict[str, tuple[Callable[[Generator, int], Scenario], int]] = {
    "A sine's period halves": (partial(_simulate_wave_change, _compute_sine, 0.2, 0.3), 5),
    "A sine's period falls by a quarter": (
        partial(_simulate_wave_change, _compute_sine, 0.3, 0.1),
        5,
    ),
    "A sine becomes a square wave": (partial(_simulate_wave_change, _compute_square, 0.4, 0.1), 5),
    "A sine becomes a sawtooth": (partial(_simulate_wave_change, _compute_sawtooth, 0.4, 0.1), 5),
    "Knocking starts: a 50σ pulse twice a window": (_simulate_knocking, 5),
    "An error rate goes from 10% to 30%": (partial(_simulate_error_rate, 0.1, 0.3), 15),
    "An error rate goes from 40% to 60%": (partial(_simulate_error_rate, 0.4, 0.6), 15),
    "A 10σ step": (partial(_simulate_step, 20, 0), 1),
    "The same, beside seven random walks": (partial(_simulate_step, 20, 7), 5),
    "The same, 3 to 5 windows into the stream": (partial(_simulate_step, 3, 0), 5),
    "A 3σ step, 3 windows after a 6σ step in another column": (
        partial(_simulate_second_step, 3),
        5,
    ),
    "A 5σ step during a gradual drift": (partial(_simulate_change_in_drift, 0.06, 5, 1), 5),
    "A slow rise (0.06σ a window) turns into a fall": (
        partial(_simulate_change_in_drift, 0.06, 0, -1),
        40,
    ),
    "A steep rise (2.5σ a window) turns into a fall": (
        partial(_simulate_change_in_drift, 2.5, 0, -1),
        15,
    ),
}
