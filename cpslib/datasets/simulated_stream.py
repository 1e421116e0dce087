"""Simulated streams that return their true changes.

>>> stream = simulate_stream(2000, 10, [Change(1000, "shift", columns=(2, 7), size=1.0)])
>>> stream.rows.shape, int(stream.labels[-1])
((2000, 10), 1)
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
CHANGE_KINDS = ("shift", "scale", "correlation", "ramp", "return")


@dataclass(frozen=True)
class Change:
    """From `row` on, the stream is in another concept. Changes add to those before them.

    ``"shift"`` adds `size` standard deviations to `columns`, and ``"ramp"`` does so evenly over
    `duration` rows. ``"scale"`` multiplies their spread by `size`. ``"correlation"`` gives the
    other columns a correlation of `size` with the first. ``"return"`` goes back to `concept`.
    """

    row: int
    kind: str
    columns: tuple[int, ...] = (0,)
    size: float = 1.0
    duration: int = 0
    concept: int = 0


@dataclass(frozen=True, eq=False)
class SimulatedStream:
    """A stream with its ground truth.

    Attributes:
        rows: The signals, shape (n_rows, n_columns).
        labels: Each row's concept, numbered from 0, shape (n_rows,).
        changes: The changes between concepts.
    """

    rows: FloatArray
    labels: NDArray[np.int64]
    changes: tuple[Change, ...]


def _simulate_autoregressive(
    rng: Generator, length: int, window: int, autocorrelation: float = 0.9
) -> FloatArray:
    from scipy.signal import lfilter  # slow to import, and only this background needs it

    innovations = rng.normal(size=length) * np.sqrt(1 - autocorrelation**2)
    return np.asarray(
        lfilter([1], [1, -autocorrelation], innovations, zi=[autocorrelation * rng.normal()])[0]
    )


def _simulate_cycle(rng: Generator, length: int, period: float) -> FloatArray:
    noise = rng.uniform(0.05, 0.5)
    wave = np.sqrt(2) * np.sin(2 * np.pi * (np.arange(length) / period + rng.random()))
    return np.asarray(np.sqrt(1 - noise**2) * wave + noise * rng.normal(size=length))


def _simulate_switching_load(rng: Generator, length: int, window: int) -> FloatArray:
    """A load that a thermostat turns on and off, about once in one to three windows."""
    duty = rng.uniform(0.25, 0.75)
    period = rng.uniform(1, 3) * window
    cycles = np.cumsum(period * rng.uniform(0.6, 1.4, size=int(length / (0.6 * period)) + 3))
    phase = np.interp(
        np.arange(length) + cycles[0] * (1 + rng.random()), cycles, range(len(cycles))
    )
    load = ((phase % 1 < duty) - duty) / np.sqrt(duty * (1 - duty))
    return np.asarray(0.995 * load + 0.1 * rng.normal(size=length))


def _simulate_appliance(rng: Generator, length: int, window: int) -> FloatArray:
    """An appliance that is mostly off, and at random times runs for up to 2.5 windows."""
    load = np.zeros(length)
    row = 0
    mean_idle_rows = rng.uniform(3, 10) * window
    while (row := row + int(rng.exponential(mean_idle_rows))) < length:
        duration = max(1, int(rng.uniform(0.5, 2.5) * window))
        load[row : row + duration] = rng.uniform(1, 3)
        row += duration
    load *= 1 + 0.05 * rng.normal(size=length)
    return np.asarray((load - load.mean()) / (load.std() or 1))


# Each makes one stationary column of mean 0 and variance 1, at the time scale of `window`.
BACKGROUNDS: dict[str, Callable[[Generator, int, int], FloatArray]] = {
    "gaussian": lambda rng, length, window: rng.normal(size=length),
    "student": lambda rng, length, window: rng.standard_t(3, size=length) / np.sqrt(3),
    "autoregressive": _simulate_autoregressive,
    "fast cycles": lambda rng, length, window: _simulate_cycle(
        rng, length, rng.uniform(3, 3 * window)
    ),
    "slow cycles": lambda rng, length, window: _simulate_cycle(
        rng, length, rng.uniform(10, 40) * window
    ),
    "switching loads": _simulate_switching_load,
    "appliances": _simulate_appliance,
}
MIXED_BACKGROUNDS = tuple(name for name in BACKGROUNDS if name not in ("slow cycles", "appliances"))


def simulate_stream(
    n_rows: int,
    n_columns: int = 10,
    changes: Sequence[Change] = (),
    background: str = "gaussian",
    window: int = 50,
    seed: int = 0,
) -> SimulatedStream:
    """Simulate independent stationary columns, and apply changes to them.

    Args:
        n_rows: The number of rows.
        n_columns: The number of columns.
        changes: The changes, in order of row.
        background: A key of `BACKGROUNDS`, or ``"mixed"`` for a random one in each column.
        window: The background's time scale, in rows.
        seed: The random seed.

    Returns:
        The stream, with `rows` of shape (n_rows, n_columns) and each row's concept in `labels`.
    """
    _validate_arguments(n_rows, n_columns, changes, background)
    rng = np.random.default_rng(seed)
    names = (
        rng.choice(MIXED_BACKGROUNDS, n_columns)
        if background == "mixed"
        else [background] * n_columns
    )
    rows = np.column_stack([BACKGROUNDS[name](rng, n_rows, window) for name in names])
    labels = np.zeros(n_rows, dtype=np.int64)

    concepts = [(np.zeros(n_columns), np.ones(n_columns), np.eye(n_columns))]
    level, scale, mixing = concepts[0]
    for change, end in zip(changes, [later.row for later in changes[1:]] + [n_rows], strict=False):
        previous_level = level
        columns = list(change.columns)
        if change.kind == "return":
            if not 0 <= change.concept < len(concepts):
                raise ValueError(f"{change} returns to a concept that has not occurred")
            level, scale, mixing = concepts[change.concept]
        else:
            level, scale, mixing = level.copy(), scale.copy(), mixing.copy()
            if change.kind == "scale":
                scale[columns] *= change.size
            elif change.kind == "correlation":
                mixing[columns] = np.eye(n_columns)[columns]
                mixing[columns[1:], columns[1:]] = np.sqrt(1 - change.size**2)
                mixing[columns[1:], columns[0]] = change.size
            else:
                level[columns] += change.size * scale[columns]
            concepts.append((level, scale, mixing))
        span = slice(change.row, end)
        ramp_rows = change.duration if change.kind == "ramp" else 1
        progress = np.minimum(np.arange(1, end - change.row + 1) / ramp_rows, 1)[:, None]
        rows[span] = (
            rows[span] @ mixing.T * scale + previous_level + progress * (level - previous_level)
        )
        labels[span] = change.concept if change.kind == "return" else len(concepts) - 1
    return SimulatedStream(rows, labels, tuple(changes))


def random_changes(n_rows: int, n_columns: int, every: int, seed: int = 0) -> list[Change]:
    """Draw abrupt changes: shifts and scalings of some columns, and returns to earlier concepts.

    Args:
        n_rows: The stream's number of rows.
        n_columns: The stream's number of columns.
        every: The mean number of rows between changes.
        seed: The random seed.

    Returns:
        The `changes` argument for `simulate_stream`.
    """
    rng = np.random.default_rng(seed)
    changes: list[Change] = []
    row = 0
    current = 0
    concept_count = 1
    while (row := row + max(1, int(every * rng.uniform(0.6, 1.4)))) < n_rows - every / 2:
        if concept_count > 1 and rng.random() < 0.5:
            current = int(
                rng.choice([concept for concept in range(concept_count) if concept != current])
            )
            changes.append(Change(row, "return", (), concept=current))
            continue
        count = min(n_columns, max(2, int(n_columns * rng.uniform(0.1, 0.5))))
        columns = tuple(sorted(rng.choice(n_columns, count, replace=False).tolist()))
        sign = float(rng.choice([-1, 1]))
        if rng.random() < 0.7:
            changes.append(Change(row, "shift", columns, sign * rng.uniform(1.5, 4)))
        else:
            changes.append(Change(row, "scale", columns, rng.uniform(2, 4) ** sign))
        current = concept_count
        concept_count += 1
    return changes


def _validate_arguments(
    n_rows: int, n_columns: int, changes: Sequence[Change], background: str
) -> None:
    if n_rows < 1 or n_columns < 1:
        raise ValueError(f"n_rows and n_columns must be >= 1; got {n_rows} and {n_columns}.")
    if background not in (*BACKGROUNDS, "mixed"):
        raise ValueError(f"background {background!r} is not one of {[*BACKGROUNDS, 'mixed']}")
    rows = [change.row for change in changes]
    if any(earlier >= later for earlier, later in pairwise([0, *rows, n_rows])):
        raise ValueError(f"changes must be in order, at rows 1 to {n_rows - 1}; got rows {rows}.")
    for change in changes:
        if change.kind not in CHANGE_KINDS:
            raise ValueError(f"{change}: kind must be one of {CHANGE_KINDS}")
        if not all(0 <= column < n_columns for column in change.columns):
            raise ValueError(f"{change}: the stream's columns are 0 to {n_columns - 1}")
        if change.kind == "ramp" and change.duration < 1:
            raise ValueError(f"{change}: a ramp's duration must be >= 1")
        if change.kind == "correlation" and (len(change.columns) < 2 or abs(change.size) > 1):
            raise ValueError(f"{change}: a correlation needs two columns and a size from -1 to 1")
